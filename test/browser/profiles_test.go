package browser

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/google/pprof/profile"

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
		checks := lab.MustGet[model.Status](profiler, "status").Abilities
		if !slices.ContainsFunc(checks, func(a model.Ability) bool { return a.Name == model.AbilityPprof && a.Working }) {
			return fmt.Errorf("pprof does not work yet: %+v", checks)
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
	profiler := runWithPprof(t, "grow -rate 2 -to 40 -hold 1h", "burn -cpu 50ms -every 500ms")
	b := openTab(t, profiler.URL+"/#/profiles")

	b.click("button", "Heap")
	b.see("h1", "Heap profile")
	b.see(".page-title", "Manual")

	b.navigate("Memory", "Profiles")
	b.click("button", "CPU")
	b.see(".progress", "Sampling")
	b.see("header", "Flame graph")

	b.navigate("Memory", "Profiles")
	b.click("button", "Heap")
	b.choose(`select[aria-label="Compare with"]`, "Manual")
	b.until(`all("iframe")[0]?.contentDocument.URL.includes("/diff/")`)
	b.see("#stack-chart .boxtext", "main.grow")
}

// heapCapture has one function for each size, in MiB.
func heapCapture(t *testing.T, id string, second int, sizes ...int64) model.Capture {
	t.Helper()
	c := model.Capture{ID: id, Time: at(second), State: model.CaptureDone, Profile: model.ProfileHeap, Trigger: model.TriggerManual, Source: model.SourcePprof}
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}}}
	for i, size := range sizes {
		function := &profile.Function{ID: uint64(i + 1), Name: fmt.Sprint("main.hold", i)}
		location := &profile.Location{ID: function.ID, Line: []profile.Line{{Function: function}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{size << 20}})
		c.Total += size << 20
	}
	var data bytes.Buffer
	must(t, p.Write(&data))
	c.Data = data.Bytes()
	return c
}

func TestADiffShowsTheChange(t *testing.T) {
	t.Parallel()
	url := viewFile(t, record(t, 5, func(second int, b *model.Batch) {
		if second == 3 {
			b.Captures = []model.Capture{heapCapture(t, "small", 1, 100, 12), heapCapture(t, "large", 2, 187, 2)}
		}
	}))
	b := openTab(t, url+"#/profiles/large?base=small")
	b.see("#current-details-right", "+77MB (68.8%)")
	b.visit("#/profiles/small?base=large")
	b.see("#current-details-right", "-77MB (-40.7%)")
}

func TestAProfileWithoutSamplesSaysSo(t *testing.T) {
	t.Parallel()
	const id = "cpu-1kjh0idobiv3f"
	url := view(t, configMapCache)
	b := openTab(t, url+"#/profiles/"+id)
	b.see(".empty", "No samples")
	b.offline = true // pprof's page has no icon
	b.do(chromedp.Navigate(url + "pprof/" + id + "/flamegraph"))
	b.until(`find("#current-details-right", "(0%)")`)
}

func TestAFailedCaptureLeavesNoStaleNotice(t *testing.T) {
	t.Parallel()
	f := startForward(t, runWithPprof(t).URL)
	b := openTab(t, f.url+"#/profiles")
	b.offline = true
	b.see("button", "Heap")
	f.down.Store(true)
	b.click("button", "Heap")
	b.see("[role=alert]", "connection to the profiler is lost")
	f.down.Store(false)
	b.until(`!find("[role=alert]", "") && find("button:enabled", "Heap")`)
}
