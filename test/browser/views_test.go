package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// tour follows one link of every shape, from the overview on, and checks each page. It gives the views that it saw.
func (b *tab) tour(check func(address string)) map[string]bool {
	b.t.Helper()
	views, shapes := map[string]bool{}, map[string]bool{}
	for queue := []string{"#/overview"}; len(queue) > 0; queue = queue[1:] {
		b.visit(queue[0])
		b.checkPage(queue[0])
		check(queue[0])
		views[shapeOf(queue[0], false)] = true
		for _, link := range eval[[]string](b, `[...document.querySelectorAll('a[href^="#/"]')].map((a) => a.hash)`) {
			if shape := shapeOf(link, true); !shapes[shape] {
				shapes[shape] = true
				queue = append(queue, link)
			}
		}
	}
	return views
}

// shapeOf reduces an address to its view, and optionally one setting that changes what is drawn.
func shapeOf(address string, withSetting bool) string {
	path, query, _ := strings.Cut(strings.TrimPrefix(address, "#/"), "?")
	shape, id, _ := strings.Cut(path, "/")
	if id != "" {
		shape += "/ID"
	}
	for setting := range strings.SplitSeq(query, "&") {
		switch name, _, _ := strings.Cut(setting, "="); {
		case !withSetting:
		case name == "by" || name == "colour" || name == "page" || name == "sort":
			return shape + "?" + setting
		case name == "at" || name == "base" || name == "focus" || name == "q":
			return shape + "?" + name
		}
	}
	return shape
}

// checkPage holds for every page, whatever it shows.
func (b *tab) checkPage(address string) {
	b.t.Helper()
	b.until(`all("iframe").every(({ contentDocument: page }) => page.URL !== "about:blank" && page.readyState === "complete")`)
	faults := eval[[]string](b, `[
		find("h1", "cannot be shown") && document.querySelector("main").innerText,
		find("h1", "Not found") && "it is not found",
		all("iframe").some((frame) => !frame.contentDocument.querySelector("script")) && "the frame holds no page of pprof",
		document.body.innerText.match(/.*(\bNaN\b|\bundefined\b|Infinity|Invalid Date|\[object ).*/)?.[0],
		document.documentElement.scrollWidth > innerWidth && "the page is wider than the window",
		all(".table").some((table) => table.scrollWidth > table.clientWidth) && "a table is wider than its card",
		!document.querySelector(".identity h2").textContent && "it does not say what is watched",
		...performance.getEntriesByType("resource").filter(({ name }) => !name.startsWith(origin)).map(({ name }) => "it loads " + name),
	].filter(Boolean)`)
	for _, fault := range faults {
		b.t.Errorf("%s: %s", address, fault)
	}
}

func TestEveryViewDrawsRealRecordings(t *testing.T) {
	t.Parallel()
	for recording, wanted := range map[string][]string{
		ansibleTasks:   {"timeline", "reconciles/ID", "objects", "kinds", "object", "tasks", "operator", "signals", "status"},
		turboOOM:       {"incidents/ID", "processes"},
		configMapCache: {"findings", "profiles/ID"},
	} {
		t.Run(recording, func(t *testing.T) {
			t.Parallel()
			b := openTab(t, view(t, recording))
			seen := b.tour(func(string) { b.see(".identity", "Saved recording") })
			for _, name := range wanted {
				if !seen[name] {
					t.Errorf("no link leads to %s", name)
				}
			}
		})
	}
}

func TestEmptyViewsSayWhy(t *testing.T) {
	t.Parallel()
	profiler := lab.StartProfiler(t, "run", "--", "sleep", "3600")
	b := openTab(t, profiler.URL)
	b.tour(func(string) {})

	for address, why := range map[string]string{
		"#/findings":  "Go profiles:",
		"#/incidents": "kept here as a post-mortem",
		"#/timeline":  "A reconcile appears when",
		"#/objects":   "A reconcile appears when",
		"#/kinds":     "A reconcile appears when",
		"#/tasks":     "Tasks are the steps",
		"#/profiles":  "--pprof-url",
		"#/operator":  "The operator's metrics:",
		"#/caches":    "The operator's memory:",
		"#/queues":    "The operator's memory:",
	} {
		b.visit(address)
		b.see("main", why)
	}

	const longAgo = "?from=2020-01-01T00:00:00Z&to=2020-01-02T00:00:00Z"
	for _, name := range []string{"overview", "processes", "signals", "object"} {
		b.visit("#/" + name + longAgo)
		b.checkPage(name + longAgo)
		b.see(".empty", "No ")
	}
	b.visit("#/nowhere")
	b.see("h1", "Not found")
}

func TestStandbyGivesTheWayToTheLeader(t *testing.T) {
	t.Parallel()
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "# TYPE leader_election_master_status gauge")
		fmt.Fprintln(w, `leader_election_master_status{name="lock.example.com"} 0`)
	}))
	t.Cleanup(metrics.Close)
	profiler := lab.StartProfiler(t, "run", "--operator-metrics-url", metrics.URL+"/metrics", "--", "sleep", "3600")

	b := openTab(t, profiler.URL)
	for _, address := range []string{"#/overview", "#/status"} {
		b.visit(address)
		b.see(".identity", "Standby")
		b.see(".command", "get lease lock.example.com")
	}
}
