package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// runWithPprof watches a puppet that serves pprof, its only source of profiles, and plays the acts.
func runWithPprof(t *testing.T, acts ...string) *lab.Local {
	t.Helper()
	addr := lab.FreeAddr(t)
	args := []string{"run", "--read-memory=false", "--pprof-url", "http://" + addr, "--", lab.Operator(t, "puppet"), "--pprof-bind-address", addr}
	for _, act := range acts {
		args = append(args, "--do", act)
	}
	profiler := lab.StartProfiler(t, args...)
	awaitPprof(t, profiler)
	return profiler
}

func awaitPprof(t *testing.T, profiler *lab.Local) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		abilities := lab.MustGet[model.Status](profiler, "status").Abilities
		if !slices.ContainsFunc(abilities, func(a model.Ability) bool { return a.Name == model.AbilityPprof && a.Working }) {
			return fmt.Errorf("pprof does not work yet: %+v", abilities)
		}
		return nil
	})
}

func TestGrowingHeapIsProfiledUnprompted(t *testing.T) {
	t.Parallel()
	const grower = "main.grow"
	profiler := runWithPprof(t, "grow -after 3s -rate 50 -to 600 -hold 1h")
	capture := lab.Await(profiler, "captures", lab.Patience, func(c model.Capture) bool {
		byRule := c.Trigger != model.TriggerBaseline && c.Trigger != model.TriggerManual
		return byRule && c.Profile == model.ProfileHeap && c.State == model.CaptureDone
	})

	b := openTab(t, profiler.URL+"/#/profiles")
	b.click(`a[href$="profiles/`+capture.ID+`"]`, "Heap profile")
	b.see("#stack-chart .boxtext", grower)

	data, err := lab.Fetch(eval[string](b, `find("a[download]", "go tool pprof").href`))
	must(t, err)
	file := filepath.Join(t.TempDir(), "heap.pb.gz")
	must(t, os.WriteFile(file, data, 0o600))
	top, err := exec.Command("go", "tool", "pprof", "-top", "-nodecount=1", file).CombinedOutput()
	if err != nil || !strings.Contains(string(top), grower) {
		t.Errorf("go tool pprof: %v, want %s at the top of:\n%s", err, grower, top)
	}
}

func TestCaptureNowAndCompare(t *testing.T) {
	t.Parallel()
	profiler := runWithPprof(t, "grow -rate 2 -to 40 -hold 1h")
	b := openTab(t, profiler.URL+"/#/profiles")

	b.click("button", "Heap")
	b.see("h1", "Heap profile")
	b.see(".page-title", "Manual")

	b.click(".tabs a", "Profiles")
	b.click("button", "CPU")
	b.see(".progress", "Sampling")
	b.see("header", "Flame graph")

	b.click(".tabs a", "Profiles")
	b.click("button", "Heap")
	b.choose(`select[aria-label="Compare with"]`, "Manual")
	b.until(`all("iframe")[0]?.contentDocument.URL.includes("/diff/")`)
	b.see("#stack-chart .boxtext", "main.grow")
}
