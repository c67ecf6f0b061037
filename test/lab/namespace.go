package lab

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A Namespace is one test's part of the cluster. It is deleted when the test
// ends; if that failed, its pods' status and logs are printed first.
type Namespace struct {
	Name string
	t    testing.TB
	*atEnd
}

type atEnd struct {
	mu       sync.Mutex
	cleanups [][]string // arguments of kubectl, run once the pods are told to go
}

// In gives the same namespace to a subtest, whose failures are then its own.
func (ns *Namespace) In(t testing.TB) *Namespace {
	return &Namespace{Name: ns.Name, t: t, atEnd: ns.atEnd}
}

// NewNamespace makes a namespace that admits any pod.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	return newNamespace(t, "privileged")
}

// NewRestrictedNamespace makes a namespace that enforces restricted Pod Security.
func NewRestrictedNamespace(t testing.TB) *Namespace {
	t.Helper()
	return newNamespace(t, "restricted")
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func newNamespace(t testing.TB, podSecurity string) *Namespace {
	t.Helper()
	name := strings.ToLower(fmt.Sprintf("%.30s-%.5s", t.Name(), rand.Text()))
	ns := &Namespace{Name: notInName.ReplaceAllString(name, "-"), t: t, atEnd: &atEnd{}}
	ns.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}`, ns.Name, podSecurity))
	t.Cleanup(ns.remove)
	ns.Kubectl("wait", "--for", "create", "serviceaccount/default", "--timeout", Patience.String())
	return ns
}

// Try runs kubectl in the namespace and gives its stdout.
func (ns *Namespace) Try(args ...string) (string, error) {
	return TryKubectl("", append([]string{"-n", ns.Name}, args...)...)
}

// Kubectl is Try for a command that must succeed.
func (ns *Namespace) Kubectl(args ...string) string {
	ns.t.Helper()
	out, err := ns.Try(args...)
	must(ns.t, err)
	return out
}

// Apply applies manifests. Cluster roles, their bindings and webhooks among them go with the namespace.
func (ns *Namespace) Apply(manifest string) {
	ns.t.Helper()
	out, err := TryKubectl(manifest, "-n", ns.Name, "apply", "-o", "name", "-f", "-")
	for name := range strings.FieldsSeq(out) {
		if strings.HasPrefix(name, "clusterrole") || strings.Contains(name, "webhookconfiguration.") {
			ns.AtEnd("delete", "--ignore-not-found", name)
		}
	}
	must(ns.t, err)
}

// Inject pipes manifests through profiler inject, with the sidecar's image and any further flags.
func (ns *Namespace) Inject(manifest string, flags ...string) string {
	ns.t.Helper()
	args := append([]string{"inject", "--image", SidecarImage(ns.t), "--namespace", ns.Name}, flags...)
	cmd := exec.Command(Profiler(ns.t), args...)
	cmd.Stdin = strings.NewReader(manifest)
	out, err := output(cmd)
	must(ns.t, err)
	return out
}

// Pod waits until exactly one pod that is not being deleted has the label app=name, and it is ready.
func (ns *Namespace) Pod(app string) string {
	ns.t.Helper()
	return ns.awaitPod(app, `{{range .status.conditions}}{{if eq .type "Ready"}}{{.status}}{{end}}{{end}}`, "True")
}

// SidecarPod is like Pod, but waits only until the sidecar runs: the operator may be crashing.
func (ns *Namespace) SidecarPod(app string) string {
	ns.t.Helper()
	const running = `{{if and (eq .name "profiler") .state.running}}running{{end}}{{end}}`
	return ns.awaitPod(app, "{{range .status.initContainerStatuses}}"+running+"{{range .status.containerStatuses}}"+running, "running")
}

// awaitPod waits until the template state gives want for the app's only pod.
func (ns *Namespace) awaitPod(app, state, want string) (pod string) {
	ns.t.Helper()
	template := "{{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} " + state + " {{end}}{{end}}"
	Eventually(ns.t, Patience, func() error {
		out, err := ns.Try("get", "pods", "-l", "app="+app, "-o", "go-template="+template)
		if err != nil {
			return err
		}
		fields := strings.Fields(out)
		if len(fields) != 2 || fields[1] != want {
			return fmt.Errorf("the pods of %s are %q, want one that is %q", app, out, want)
		}
		pod = fields[0]
		return nil
	})
	return pod
}

// AtEnd has kubectl run with args when the namespace is deleted, for what would not go with it.
func (ns *Namespace) AtEnd(args ...string) {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	ns.cleanups = append(ns.cleanups, args)
}

func (ns *Namespace) remove() {
	if ns.t.Failed() {
		ns.dump()
	}
	// Pods go first and at once, since the other tests need their CPU.
	steps := [][]string{
		{"delete", "namespace", ns.Name, "--wait=false"},
		{"delete", "pods", "--all", "--now", "--wait=false"},
	}
	for _, args := range append(steps, ns.cleanups...) {
		if _, err := ns.Try(args...); err != nil {
			ns.t.Logf("cleaning up: %v", err)
		}
	}
}

func (ns *Namespace) dump() {
	show := func(args ...string) {
		out, err := ns.Try(args...)
		if err != nil {
			out += err.Error()
		}
		ns.t.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
	}
	show("get", "events", "--sort-by", "lastTimestamp")
	pods, _ := ns.Try("get", "pods", "-o", "name") // a failure shows in the line above
	for pod := range strings.FieldsSeq(pods) {
		show("get", pod, "-o", `jsonpath={range .status['initContainerStatuses','containerStatuses'][*]}`+
			`{.name}: restarts {.restartCount}, state {.state}, last {.lastState}{"\n"}{end}`)
		show("logs", pod, "--all-containers", "--prefix", "--ignore-errors", "--tail=30", "--limit-bytes=8000")
	}
}
