package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The operator is controller-runtime's, with no log, metrics or pprof. Its API server is a stand-in.
func TestASilentOperatorIsSeenThroughItsMemory(t *testing.T) {
	t.Parallel()
	operator := lab.Script{
		ConfigMaps: 300, ConfigMapBytes: 20 << 10, Secrets: 9,
		Widgets: map[string]lab.Widget{
			"stuck": {Do: "hang"}, "failing": {Do: "fail"}, "reading": {Do: "cache"},
			"slow": {Sleep: time.Second, Again: time.Millisecond}, "slower": {Sleep: 2 * time.Second, Again: time.Millisecond},
			"slowest": {Sleep: 3 * time.Second, Again: time.Millisecond},
		},
	}.Start(t, lab.Operator(t, "scripted"), "-workers=2")
	profiler := lab.StartProfiler(t, "watch", "--pid", fmt.Sprint(operator.PID()))
	lab.Await(profiler, "caches", lab.Patience, func(c model.Cache) bool { return c.Kind == "ConfigMap" && c.Count == 300 })
	b := openTab(t, profiler.URL)
	b.see(".tile", "built on controller-runtime v0.")

	b.navigate("Memory", "Caches")
	for _, part := range []string{"v1.ConfigMap", "300", "MiB"} {
		b.see("tbody tr:first-child", part)
	}
	b.see(".legend", "ConfigMap")
	csv, err := lab.Fetch(eval[string](b, `find("a[download]", "CSV").href`))
	if err != nil || !strings.Contains(string(csv), ",Widget,6,") {
		t.Errorf("the CSV: %v\n%s", err, csv)
	}
	b.visit("#/caches?q=widget")
	b.until(`all("tbody tr").length === 1`)

	b.navigate("CPU", "Queues")
	for card, text := range map[string]string{
		"Being reconciled": "/stuck", "Waiting": "/slow", "Failing": "/failing", "Worker time by object": "≈", "Where workers wait": "sleep",
	} {
		b.see(fmt.Sprintf(`[aria-label=%q] tbody`, card), text)
	}
	b.click(`[aria-label="Being reconciled"] summary`, "hang")
	b.see(".stack", "Reconcile")
	b.checkPage("#/queues")
	if got := strings.Join(b.texts(".subtabs a"), " "); got != "Summary Objects Queues Metrics" {
		t.Errorf("an operator with no log and no children has the views %s", got)
	}

	b.navigate("CPU", "Objects")
	b.see(`th[aria-sort="descending"]`, "Worker time")
	b.click("tbody tr:first-child a", "/stuck")
	b.see(".facts .estimate", "≈")

	b.navigate("Memory", "Profiles")
	b.see("button:disabled", "CPU")
	b.click("button", "Goroutine")
	b.see(".page-title", "from the operator's memory")
	b.see("td", "hang")
	b.navigate("Memory", "Profiles")
	b.click("button", "Heap")
	b.see(".page-title", "shows the heap")

	for _, name := range []string{"caches", "queues"} {
		b.visit("#/" + name + "?at=2020-01-01T00:00:00Z")
		b.see(".empty", "No "+name+" were recorded")
	}
}
