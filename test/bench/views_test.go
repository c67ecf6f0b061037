package bench

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// viewRoutes gives the requests with which each view of the dashboard shows the whole day.
func viewRoutes() map[string][]string {
	const usage, points = "usage?points=600", "operator-metrics?points=600"
	o := dayObject(1)
	object := fmt.Sprintf("?kind=%s&namespace=%s&name=%s", o.Kind, o.Namespace, o.Name)
	earlier := time.Now().Add(-30 * time.Minute).UTC().Format(time.RFC3339)
	return map[string][]string{
		"overview": {"findings?cleared=true", "incidents?limit=1", usage, "objects?limit=5", "tasks?limit=5", "reconciles?limit=5",
			"captures?limit=60", "signals?limit=500"},
		"timeline":               {"reconciles?limit=1000", "reconciles?limit=50", points},
		"reconcile":              {"reconciles/000000000001"},
		"objects":                {"objects?limit=50", "kinds?limit=200"},
		"objects, searched":      {"objects?limit=50&q=ct-99&sort=name&order=asc", "kinds?limit=200"},
		"object":                 {"objects" + object, "tasks" + object, "reconciles" + object + "&limit=1000", "reconciles" + object},
		"tasks":                  {"tasks?limit=50", "kinds?limit=200"},
		"tasks of one namespace": {"tasks?limit=50&namespace=" + o.Namespace, "kinds?limit=200"},
		"processes":              {"processes?at=" + earlier, usage},
		"operator":               {points, usage},
		"profiles":               {"captures?limit=200", "captures/heap-4"},
		"incident":               {"incidents/heap-4", "findings?cleared=true", "captures?limit=200"},
	}
}

// TestViews has the profiler carry on a recording of a day, and times each view's data.
// It then draws large profiles while the views load, and reads the peak of its memory.
func TestViews(t *testing.T) {
	dir := t.TempDir()
	recordDay(t, dir)
	file, err := os.Stat(filepath.Join(dir, store.FileName))
	must(t, err)
	operator := lab.Start(t, exec.Command(lab.Operator(t, "puppet")))
	p := lab.StartProfiler(t, "watch", "--pid", strconv.Itoa(operator.PID()), "--data-dir", dir)

	objects, runs := 0, 0
	for _, kind := range lab.MustList[model.KindTotal](p, "kinds") {
		objects, runs = objects+kind.Objects, runs+kind.Runs
	}
	recorded := lab.MustGet[model.Status](p, "status").Recorded
	t.Logf("the recording has %s: %.1f hours, %d objects, %d reconciles", human.Bytes(file.Size()), recorded.To.Sub(recorded.From).Hours(), objects, runs)
	if objects != dayObjects || runs != dayReconciles {
		t.Error("the day does not fit the default size")
	}

	routes := viewRoutes()
	peakRSS := func() float64 { return lab.MiB(t, p.PID(), "VmHWM") }
	load := func(view string) (elapsed, cpu time.Duration) {
		return fetchAtOnce(t, p, "/api/v1/", append(routes[view], "status")...)
	}
	for _, view := range slices.Sorted(maps.Keys(routes)) {
		var times, costs []time.Duration
		for range 7 {
			elapsed, cpu := load(view)
			times, costs = append(times, elapsed), append(costs, cpu)
		}
		slices.Sort(times)
		slices.Sort(costs)
		t.Logf("%-24s median %4d ms, slowest %4d ms; CPU %4d ms", view, times[3].Milliseconds(), times[6].Milliseconds(), costs[3].Milliseconds())
		if times[3] > 300*time.Millisecond {
			t.Errorf("%s: the target is 300 ms", view)
		}
	}
	t.Logf("peak RSS after the views: %.1f MiB", peakRSS())

	for _, route := range []string{
		"pprof/heap-4/flamegraph", "pprof/heap-4/top", "pprof/heap-4/peek", "pprof/heap-4/diff/heap-3/flamegraph",
		"api/v1/objects?format=csv", "api/v1/recording", "api/v1/recording?anonymize=true",
	} {
		var beside sync.WaitGroup
		beside.Go(func() { load("overview") })
		elapsed, _ := fetchAtOnce(t, p, "/", route)
		beside.Wait()
		t.Logf("%-36s %5d ms beside the overview; peak RSS so far %.1f MiB", route, elapsed.Milliseconds(), peakRSS())
	}
	// RSS counts the program's own pages, which a cgroup could drop, so this is stricter than the limit.
	if peakRSS() > 64 {
		t.Error("the target is 64 MiB")
	}
}

// fetchAtOnce gets routes at once, as a browser does. It returns the time until the last is in, and the profiler's CPU.
func fetchAtOnce(t *testing.T, p *lab.Local, prefix string, routes ...string) (elapsed, cpu time.Duration) {
	var requests sync.WaitGroup
	began, used := time.Now(), lab.CPU(t, p.PID())
	for _, route := range routes {
		requests.Go(func() {
			if _, err := lab.Fetch(p.URL + prefix + route); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	return time.Since(began), lab.CPU(t, p.PID()) - used
}
