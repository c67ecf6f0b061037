package bench

import (
	"fmt"
	"io"
	"maps"
	"net/http"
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
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// viewRoutes gives the requests with which each view of the dashboard shows the whole day, and one object of it.
func viewRoutes(o attribute.Object) map[string][]string {
	ago := func(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
	day, earlier := "?from="+ago(24*time.Hour), ago(30*time.Minute)
	totals, chart := day+"&clip=true", day+"&points=600"
	object := fmt.Sprintf("&group=%s&kind=%s&namespace=%s&name=%s", o.Group, o.Kind, o.Namespace, o.Name)
	overview := func(within string) []string {
		return []string{
			"usage" + within + "&points=600", "vitals" + within, "captures" + within + "&limit=60", "incidents" + within + "&limit=50",
			"signals" + within + "&type=operator-started", "signals" + within + "&type=log-gap", "signals" + within + "&type=stall",
			"findings" + within + "&cleared=true", "checks" + within, "recorded" + within,
		}
	}
	charts := slices.Clip(overview(day)[:7])
	return map[string][]string{
		"overview":               overview(day),
		"overview, in the past":  overview("?from=" + ago(9*time.Hour) + "&to=" + ago(8*time.Hour)),
		"CPU":                    append(charts, "objects"+totals+"&limit=5", "objects"+totals+"&limit=5&sort=worker_seconds", "tasks"+totals+"&limit=5"),
		"memory":                 append(charts, "caches?limit=5", "processes"),
		"timeline":               {"reconciles" + day + "&limit=1000", "reconciles" + day + "&limit=50", "operator-load" + chart},
		"reconcile":              {"reconciles/000000000001"},
		"objects":                {"objects" + totals + "&limit=50", "kinds" + totals + "&limit=200"},
		"objects, searched":      {"objects" + totals + "&limit=50&q=-99&sort=name&order=asc", "kinds" + totals + "&limit=200"},
		"object":                 {"objects" + totals + object, "tasks" + totals + object, "reconciles" + day + object + "&limit=1000", "reconciles" + day + object},
		"tasks":                  {"tasks" + totals + "&limit=50", "kinds" + totals + "&limit=200"},
		"tasks of one namespace": {"tasks" + totals + "&limit=50&namespace=" + o.Namespace, "kinds" + totals + "&limit=200"},
		"queues":                 {"queues", "work" + day, "loop-causes" + day},
		"caches":                 {"caches", "cache-history" + chart},
		"processes":              {"processes?at=" + earlier, "usage" + chart},
		"metrics":                {"operator-load" + chart, "usage" + chart, "controllers" + day + "&limit=50"},
		"profiles":               {"captures?limit=200", "captures/heap-4"},
		"incident":               {"incidents/heap-4", "findings?cleared=true&from=" + ago(time.Hour) + "&to=" + earlier, "captures?limit=200"},
	}
}

// timeViews loads each view several times, and fails if its median is above the target. cpu reads the profiler's.
// The first load is shown apart, since it fills the caches of the kernel and of the store.
func timeViews(t *testing.T, url string, routes map[string][]string, target time.Duration, cpu func() time.Duration) {
	const loads = 5
	// A profiler that has just started checks its whole recording.
	lab.Eventually(t, lab.Patience, func() error {
		before := cpu()
		time.Sleep(time.Second)
		if used := cpu() - before; used > 30*time.Millisecond {
			return fmt.Errorf("the profiler still uses %v of CPU a second", used)
		}
		return nil
	})
	for _, view := range slices.Sorted(maps.Keys(routes)) {
		load := func() time.Duration { return fetchAtOnce(t, url+"/api/v1/", append(routes[view], "status")...) }
		first, used := load(), cpu()
		var times []time.Duration
		for range loads {
			times = append(times, load())
		}
		slices.Sort(times)
		median := times[loads/2]
		t.Logf("%-24s first %4d ms, then median %4d ms, slowest %4d ms; CPU %4d ms",
			view, first.Milliseconds(), median.Milliseconds(), times[loads-1].Milliseconds(), (cpu()-used).Milliseconds()/loads)
		if median > target {
			t.Errorf("%s: the target is %v", view, target)
		}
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

	routes := viewRoutes(dayObject(1))
	peakRSS := func() float64 { return lab.MiB(t, p.PID(), "VmHWM") }
	timeViews(t, p.URL, routes, 300*time.Millisecond, func() time.Duration { return lab.CPU(t, p.PID()) })
	t.Logf("peak RSS after the views: %.1f MiB", peakRSS())

	for _, route := range []string{
		"pprof/heap-4/flamegraph", "pprof/heap-4/top", "pprof/heap-4/peek", "pprof/heap-4/diff/heap-3/flamegraph",
		"api/v1/objects?format=csv", "api/v1/recording", "api/v1/recording?anonymize=true",
	} {
		var beside sync.WaitGroup
		beside.Go(func() { fetchAtOnce(t, p.URL+"/api/v1/", routes["overview"]...) })
		elapsed := fetchAtOnce(t, p.URL+"/", route)
		beside.Wait()
		t.Logf("%-36s %5d ms beside the overview; peak RSS so far %.1f MiB", route, elapsed.Milliseconds(), peakRSS())
	}
	// RSS counts the program's own pages, which a cgroup could drop. TestLargeDay checks the limit of 64Mi itself.
	if peakRSS() > 64 {
		t.Error("the target is 64 MiB")
	}
}

// fetchAtOnce gets routes at once, as a browser does. It returns the time until the last is in.
func fetchAtOnce(t *testing.T, prefix string, routes ...string) time.Duration {
	var requests sync.WaitGroup
	began := time.Now()
	for _, route := range routes {
		requests.Go(func() { fetch(t, prefix+route, io.Discard) })
	}
	requests.Wait()
	return time.Since(began)
}

// fetch has no time limit, since a download can wait its turn behind others.
func fetch(t *testing.T, url string, to io.Writer) {
	response, err := http.Get(url)
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if _, err := io.Copy(to, response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("%s: %s, %v", url, response.Status, err)
	}
}
