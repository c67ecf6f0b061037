package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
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
		all("main .card > header > *, main .tile > *").some((e) => e.getBoundingClientRect().right > e.closest(".card").getBoundingClientRect().right) &&
			"a card cuts off its content",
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
		ansibleTasks:   {"timeline", "reconciles/ID", "objects", "kinds", "object", "tasks", "operator", "signals", "status", "cpu", "memory"},
		turboOOM:       {"incidents/ID", "processes"},
		configMapCache: {"profiles/ID"},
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
		"#/overview":  "Too early",
		"#/findings":  "Too early",
		"#/cpu":       "A reconcile appears when",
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
	for name := range strings.FieldsSeq("overview findings cpu memory objects object tasks timeline queues operator caches processes profiles incidents signals") {
		b.visit("#/" + name + longAgo)
		b.checkPage(name + longAgo)
		b.see(".coverage", "Nothing was recorded in this range")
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

func TestEveryViewFitsAPhone(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight))
	b.open(view(t, turboOOM))
	// The first screen has the operator, its use against its limits, and the worst finding with its first step.
	for selector, text := range map[string]string{
		`[data-tile="status"]`: "ansible-operator", `[data-tile="cpu"]`: "core", `[data-tile="memory"]`: "of 700 MiB",
		".ranked > .entry:first-child p": "First step:",
	} {
		b.see(selector, text)
		if bottom := eval[float64](b, `find(%s, %s).getBoundingClientRect().bottom`, selector, text); bottom > phoneHeight {
			t.Errorf("%q ends %.0f px down, below the first screen", text, bottom)
		}
	}
	if width := b.locate(".entry-text", "").Width; width < 0.8*phoneWidth {
		t.Errorf("a finding's text is %.0f px wide", width)
	}
	b.tour(func(string) {})
}

// These are the addresses of every view and setting of earlier releases, which users have in their tickets.
func TestOldAddressesStillWork(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, turboOOM))
	first := func(list string) map[string]any {
		return eval[map[string]any](b, `fetch("api/v1/" + %s).then((r) => r.json()).then(({ items }) => items[0])`, list)
	}
	object := first("objects")
	const span = "from=2026-12-25T14:43:00Z&to=2026-12-25T14:45:00Z"
	for address, want := range map[string][2]string{
		"#/":                            {"h1", "Overview"},
		"#/overview?by=account&" + span: {".period", "14:43:00 – 14:45:00"},
		"#/overview?by=kind&range=all":  {".legend", object["kind"].(string)},
		"#/overview?by=tool&range=5m":   {".legend", "ansible-turbo-server"},
		"#/findings":                    {".entry", "How to fix"},
		"#/incidents":                   {".entry", "OOM"},
		"#/timeline?colour=cost":        {".legend", "up to"},
		"#/objects?sort=runs&order=asc": {`[aria-sort="ascending"]`, "Runs"},
		"#/kinds":                       {"td", object["kind"].(string)},
		"#/tasks?q=start-up":            {"td", "Before the first task"},
		"#/queues?controller=light":     {"h1", "Queues"},
		"#/caches?q=secret":             {"h1", "Caches"},
		"#/operator":                    {"h2", "Child processes"},
		"#/signals":                     {"td", "The operator started"},
		"#/status":                      {"h2", "Capture rules"},

		"#/processes?at=2026-12-25T14:43:50Z":                                                                     {".badge", "2 leaked"},
		fmt.Sprint("#/incidents/", first("incidents")["id"]):                                                      {"h2", "Who held the memory"},
		fmt.Sprint("#/reconciles/", first("reconciles")["id"]):                                                    {"main", "Attribution:"},
		fmt.Sprint("#/timeline?kind=", object["kind"]):                                                            {"a.bar", ""},
		fmt.Sprint("#/objects?kind=", object["kind"]):                                                             {"td", object["name"].(string)},
		fmt.Sprintf("#/object?kind=%s&uid=%s", object["kind"], object["uid"]):                                     {"a.bar", ""},
		fmt.Sprintf("#/object?kind=%s&namespace=%s&name=%s", object["kind"], object["namespace"], object["name"]): {"a.bar", ""},
	} {
		b.visit(address)
		b.see(want[0], want[1])
		b.see(".tabs [aria-current]", "")
		b.checkPage(address)
	}

	b.open(view(t, configMapCache) + "#/profiles")
	b.see("td", "Heap profile")
	b.visit(fmt.Sprint("#/profiles/", first("captures?profile=heap")["id"], "?page=top&focus=ConfigMap"))
	b.see("#toptable", "ConfigMap")
}

func TestPagesStaySmallBesideAHugeOperator(t *testing.T) {
	t.Parallel()
	const controllers, seconds, objectsPerSecond = 1000, 60, 50
	url := viewFile(t, record(t, seconds, func(second int, b *model.Batch) {
		for i := range objectsPerSecond {
			n := second*objectsPerSecond + i
			object := attribute.Object{Group: "example.com", Kind: fmt.Sprint("Kind", n%controllers), Name: fmt.Sprint("object-", n)}
			b.Reconciles = append(b.Reconciles, reconciled(object, at(second-1), attribute.ResultSuccess))
		}
		if second%20 != 0 {
			return
		}
		b.Metrics, b.Queues, b.Caches = &collect.OperatorMetrics{Time: at(second)}, &model.QueueSample{Time: at(second), Seconds: 20}, &model.CacheSample{Time: at(second)}
		for n := range controllers {
			name, kind := fmt.Sprint("controller-", n), fmt.Sprint("Kind", n)
			b.Metrics.Controllers = append(b.Metrics.Controllers, collect.ControllerMetrics{Name: name, QueueDepth: n, Reconciles: float64(n * second)})
			b.Queues.Queues = append(b.Queues.Queues, model.Queue{Controller: name, Group: "example.com", Kind: kind, Depth: n})
			b.Caches.Caches = append(b.Caches.Caches, model.Cache{Type: "v1." + kind, Kind: kind, Count: 1, Bytes: int64(controllers - n)})
		}
	}))
	b := openTab(t, url)
	for view, want := range map[string]string{
		"cpu": "object-", "objects": "Page 1", "kinds": "Page 1", "timeline": "more kinds", "queues": "controller-999",
		"operator": "controller-999", "operator?q=controller-123": "controller-123", "memory": "Kind0", "caches": "950 more",
	} {
		b.visit("#/" + view)
		b.see("main", want)
		b.checkPage(view)
		if n := eval[int](b, `all("main *").length`); n > 2500 {
			t.Errorf("%s has %d elements", view, n)
		}
	}
}
