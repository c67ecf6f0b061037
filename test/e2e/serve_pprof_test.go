package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestGoToolPprofOpensTheServedProfiles(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	s := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{"--do=grow -rate 100 -to 100"}}, "--serve-pprof")
	// A scraper knows only what the annotations say.
	port, err := strconv.Atoi(ns.Kubectl("get", "pod", s.Pod, "-o", `jsonpath={.metadata.annotations.profiles\.grafana\.com/memory\.port}`))
	if err != nil {
		t.Fatal(err)
	}
	base := ns.Forward(s.Pod, port) + "/debug/pprof/"
	for _, test := range []struct{ path, want string }{
		{"heap", `(?s)Type: inuse_space.* (\d\d|10\d)(\.\d+)?MB [^\n]* main\.growHeap\n`},
		{"heap?gc=1", `Type: inuse_space`},
		{"allocs", `(?s)Type: alloc_space.* main\.growHeap\n`},
		{"allocs?seconds=1", `(?s)Type: alloc_space.*Duration: `},
		{"goroutine", `(?s)Type: goroutine.* main\.main\n`},
		{"profile?seconds=1", `404 Not Found - only heap, allocs and goroutine`},
	} {
		lab.Eventually(t, lab.Patience, func() error {
			cmd := exec.Command("go", "tool", "pprof", "-top", "-unit=MB", base+test.path)
			cmd.Env = append(cmd.Environ(), "PPROF_TMPDIR="+t.TempDir())
			out, err := cmd.CombinedOutput()
			if !regexp.MustCompile(test.want).Match(out) || (err != nil) != strings.HasPrefix(test.want, "404") {
				return fmt.Errorf("%s does not match %s (%w):\n%s", test.path, test.want, err, out)
			}
			t.Logf("%.700s", out)
			return nil
		})
	}
}

func TestPprofIsNotServedUnasked(t *testing.T) {
	t.Parallel()
	p := lab.StartProfiler(t, "run", "--", lab.Operator(t, "puppet"))
	if _, err := lab.Fetch(p.MetricsURL + "/debug/pprof/heap"); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v, want a 404", err)
	}
}
