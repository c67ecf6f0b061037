package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// A replay is a case of testdata/replays, with its right answer.
type replay struct {
	name string
	// program is what its process is called, and metrics whether it serves any.
	program string
	metrics bool
	config  string

	// code is that of the finding that must mention those words. Without one, no warning may be raised.
	code     string
	mentions []string
	// never are words that no finding may have, up to the age of until.
	never []string
	until time.Duration
}

// pastStuck is long enough for a reconcile to be called stuck.
const pastStuck = 110 * time.Second

var goAdvice = []string{"--zap-log-level", "GenerationChangedPredicate", "controller.Options"}

// replays are in the order in which they end.
var replays = []replay{
	// Beside the other tests it gets far less than a core.
	{
		name: "spin-idle", program: "manager", metrics: true, config: "findings: {background-cpu: {cores: 0.1}}",
		code: "background-cpu", mentions: []string{"core", "outside any reconcile"}, never: []string{"hot-loop"},
	},
	{name: "all-loop-level5", program: "manager", metrics: true, code: "hot-loop", mentions: []string{"Every Widget loops, 4 of the 4"}},
	{name: "loop-knative", program: "controller", code: "hot-loop", mentions: []string{"Widget team-a/blue"}, never: goAdvice},
	{name: "loop-kube-rs", program: "widget-operator", code: "hot-loop", mentions: []string{"Widget team-a/blue"}, never: goAdvice},
	{name: "prometheus-operator-loop-remedy", program: "operator", code: "hot-loop", mentions: []string{"team-a/blue"}, never: goAdvice},
	{name: "rbac-never-syncs", program: "manager", metrics: true, code: "rbac-forbidden", mentions: []string{"NetworkPolicy", "list"}},
	{name: "file-descriptor-leak", program: "manager", code: "descriptor-leak", mentions: []string{"1024"}, never: []string{"connection-leak"}},
	{name: "loop-quiet-fast", program: "provider", metrics: true, code: "hot-loop", mentions: []string{"managed/object.kubernetes.example.com"}},
	{name: "thread-leak", program: "java", code: "thread-leak", never: []string{"goroutine"}},
	{name: "stuck-strimzi", program: "java", code: "stuck-reconcile", mentions: []string{"Kafka team-a/blue"}, never: append([]string{"team-a/green"}, goAdvice...)},
	{
		name: "flux-stuck-remedy", program: "source-controller", metrics: true,
		code: "stuck-reconcile", mentions: []string{"gitrepository"}, never: []string{"--zap-log-level", "usually take 0 s"},
	},
	{
		name: "queue-behind-workers", program: "manager", metrics: true,
		code: "queue-backlog", mentions: []string{"controller widget", "1 of 1 worker"}, never: []string{"cpu-saturation"},
	},
	{
		name: "all-loop-own-line", program: "manager", metrics: true,
		code: "hot-loop", mentions: []string{"30 of the 30"}, never: []string{"stuck-reconcile"}, until: pastStuck,
	},
	{
		name: "loop-own-line-called-stuck", program: "manager",
		code: "hot-loop", mentions: []string{"team-a/blue"}, never: []string{"stuck-reconcile"}, until: pastStuck,
	},
	{name: "busy-with-many-objects", program: "manager", metrics: true, until: pastStuck},
	{name: "polls-every-30-seconds", program: "manager", metrics: true, until: pastStuck},
}

// TestReplays runs stand-ins for the operators of public bug reports, all at once.
func TestReplays(t *testing.T) {
	t.Parallel()
	profilers := make([]*lab.Local, len(replays))
	for i, r := range replays {
		profilers[i] = r.start(t)
	}
	for i, r := range replays {
		t.Run(r.name, func(t *testing.T) {
			defer profilers[i].Stop()
			lab.Eventually(t, lab.Patience, func() error { return r.check(t, profilers[i]) })
		})
	}
}

func (r replay) start(t *testing.T) *lab.Local {
	t.Helper()
	dir := t.TempDir()
	program, config := filepath.Join(dir, r.program), filepath.Join(dir, "config.yaml")
	python, err := exec.Command("python3", "-c", "import os, sys; print(end=os.path.realpath(sys.executable))").Output()
	if err == nil {
		err = os.Symlink(string(python), program)
	}
	if err == nil {
		err = os.WriteFile(config, []byte(r.config), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"run", "--config", config, "--", program, lab.Path("test/e2e/testdata/replays/replay.py"), r.name}
	if r.metrics {
		args = append(args, "--metrics-bind-address="+lab.FreeAddr(t))
	}
	return lab.StartProfilerEnv(t, []string{"PYTHONDONTWRITEBYTECODE=1"}, args...)
}

// check fails the test on a wrong finding, and returns an error while the right one is still to come.
func (r replay) check(t *testing.T, p *lab.Local) error {
	t.Helper()
	status, err := lab.Get[model.Status](p, "status")
	if err != nil {
		return err
	}
	findings, err := lab.List[model.Finding](p, "findings?cleared=true")
	if err != nil {
		return err
	}
	found, all := r.code == "", ""
	for _, f := range findings {
		text := findingText(f)
		all += "\n" + text
		if r.code == "" && f.Severity != model.SeverityInfo || countMentions(text, r.never) > 0 {
			t.Fatalf("a wrong finding: %s", text)
		}
		found = found || f.Code == r.code && countMentions(text, r.mentions) == len(r.mentions)
	}
	if age := status.Recorded.To.Sub(status.Started); !found || age < r.until {
		return fmt.Errorf("after %v there is no %s with %q among:%s", age, r.code, r.mentions, all)
	}
	t.Log(all)
	return nil
}

func countMentions(text string, words []string) (n int) {
	for _, word := range words {
		if strings.Contains(text, word) {
			n++
		}
	}
	return n
}
