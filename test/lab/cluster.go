package lab

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Patience is how long a loaded machine may take over one step, such as starting a pod.
const Patience = 3 * time.Minute

// Slowdown multiplies every timeout of Eventually, for a node that is emulated.
var Slowdown = func() int {
	factor, _ := strconv.Atoi(os.Getenv("E2E_SLOWDOWN")) // unset means none
	return max(factor, 1)
}()

// OOMGroup is set where an OOM kill takes every process of a container, which is the kubelet's default on cgroup v2.
var OOMGroup = os.Getenv("E2E_OOM_GROUP") == "true"

// The cluster must be named, so that no test ever runs against kubectl's current context.
var errNoCluster = errors.New("E2E_CONTEXT names no cluster; run 'make e2e', or see docs/development.md")

// KubectlCommand prepares a run of kubectl against the tests' cluster.
func KubectlCommand(args ...string) *exec.Cmd {
	name := os.Getenv("E2E_CONTEXT")
	cmd := exec.Command("kubectl", append([]string{"--context", name}, args...)...)
	if name == "" {
		cmd.Err = errNoCluster
	}
	return cmd
}

// TryKubectl runs kubectl and gives its stdout. It waits for an API server that is restarting.
func TryKubectl(stdin string, args ...string) (string, error) {
	for deadline := time.Now().Add(Patience); ; time.Sleep(time.Second) {
		cmd := KubectlCommand(args...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := output(cmd)
		if err == nil || !strings.Contains(err.Error(), "The connection to the server") || time.Now().After(deadline) {
			return out, err
		}
	}
}

// Kubectl runs kubectl, which must succeed, and gives its stdout.
func Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := TryKubectl("", args...)
	must(t, err)
	return out
}

// InstallCRDs applies definitions that tests share, and waits until they are served. They stay.
func InstallCRDs(t testing.TB, manifest string) {
	t.Helper()
	Eventually(t, Patience, func() error {
		if _, err := TryKubectl(manifest, "apply", "--server-side", "--force-conflicts", "-f", "-"); err != nil {
			return err
		}
		// This fails at once while a new definition has no conditions.
		_, err := TryKubectl(manifest, "wait", "--for", "condition=Established", "-f", "-")
		return err
	})
}

// RestartAPIServer kills the API server and waits for the next one. Every pod
// notices, so a test that calls it must not be parallel.
func RestartAPIServer(t testing.TB) {
	t.Helper()
	must(t, runHook("E2E_RESTART_API"))
	Eventually(t, Patience, func() error {
		_, err := TryKubectl("", "get", "--raw", "/readyz")
		return err
	})
}

// runHook runs the shell command in an environment variable: what differs from one kind of cluster to another.
func runHook(variable string, args ...string) error {
	command := os.Getenv(variable)
	if command == "" {
		return errors.New(variable + " is not set; see docs/development.md")
	}
	_, err := output(exec.Command("bash", append([]string{"-c", command + ` "$@"`, variable}, args...)...))
	return err
}
