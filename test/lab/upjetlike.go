package lab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// An Upjetlike is test/operators/upjetlike under profiler run, with real OpenTofu.
type Upjetlike struct {
	*Local
	truth string
}

// A TofuCommand is the kernel's account of one command that the operator ran.
type TofuCommand struct {
	Name, UID, Phase string
	Start, End       time.Time
	CPUSeconds       float64 `json:"cpu_seconds"`
}

// StartUpjetlike starts the operator with the given flags.
func StartUpjetlike(t testing.TB, flags ...string) *Upjetlike {
	t.Helper()
	dir := t.TempDir()
	truth := filepath.Join(dir, "truth.jsonl")
	must(t, os.WriteFile(truth, nil, 0o600))
	args := append([]string{"run", "--", Operator(t, "upjetlike"), "--truth", truth}, flags...)
	return &Upjetlike{StartProfilerEnv(t, append(tofuEnv(t), "TMPDIR="+dir), args...), truth}
}

// SharedProviderFlag is the flag with which the operator runs one time provider for all its commands.
func SharedProviderFlag(t testing.TB) string {
	t.Helper()
	plugins, _ := filepath.Glob(Cache("tools/plugins/*/hashicorp/time/*/*/terraform-provider-time*"))
	if len(plugins) != 1 {
		t.Fatalf("want one time provider, found %v", plugins)
	}
	return "--terraform-native-provider-path=" + plugins[0]
}

// Commands gives those that have ended so far.
func (u *Upjetlike) Commands(t testing.TB) (commands []TofuCommand) {
	t.Helper()
	data, err := os.ReadFile(u.truth)
	must(t, err)
	for line := range strings.Lines(string(data)) {
		if strings.HasSuffix(line, "\n") {
			var c TofuCommand
			must(t, json.Unmarshal([]byte(line), &c))
			commands = append(commands, c)
		}
	}
	return commands
}

// Reconciles gives every reconcile so far, with its tasks and processes.
func (u *Upjetlike) Reconciles() ([]attribute.Reconcile, error) {
	reconciles, err := List[attribute.Reconcile](u, "reconciles")
	for i := 0; err == nil && i < len(reconciles); i++ {
		reconciles[i], err = Get[attribute.Reconcile](u, "reconciles/"+reconciles[i].ID)
	}
	return reconciles, err
}
