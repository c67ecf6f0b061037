package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// PluginCommand prepares a run of kubectl profiler against the tests' cluster. kubectl finds the plugin on its PATH.
func PluginCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := KubectlCommand()
	// kubectl takes no flag before a plugin's name.
	cmd.Args = append([]string{"kubectl", "profiler", cmd.Args[1], cmd.Args[2]}, args...)
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(Build(t, "cmd/kubectl-profiler"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

// PluginCommand prepares a run of kubectl profiler in the namespace, with the sidecar's image as the default of --image.
func (ns *Namespace) PluginCommand(args ...string) *exec.Cmd {
	ns.t.Helper()
	cmd := PluginCommand(ns.t, append([]string{"-n", ns.Name}, args...)...)
	cmd.Env = append(cmd.Env, "PROFILER_IMAGE="+SidecarImage(ns.t))
	return cmd
}

// TryPlugin runs that command, and logs what it printed to stderr.
func (ns *Namespace) TryPlugin(args ...string) (stdout, stderr string, err error) {
	ns.t.Helper()
	var out, messages strings.Builder
	cmd := ns.PluginCommand(args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	err = cmd.Run()
	ns.t.Logf("kubectl profiler %s\n%s", strings.Join(args, " "), &messages)
	return out.String(), messages.String(), err
}

// Plugin is TryPlugin for a command that must succeed.
func (ns *Namespace) Plugin(args ...string) (stdout, stderr string) {
	ns.t.Helper()
	stdout, stderr, err := ns.TryPlugin(args...)
	must(ns.t, err)
	return stdout, stderr
}
