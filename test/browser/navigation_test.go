package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// runBusy watches a puppet that reconciles more objects than one page holds.
func runBusy(t *testing.T) *lab.Local {
	t.Helper()
	return lab.StartProfiler(t, "run", "--", lab.Operator(t, "puppet"), "--do", "reconcile -objects 70 -every 50ms")
}

// pickedRange gives the range in the address, as soon as it has a start.
func (b *tab) pickedRange() (from, to time.Time) {
	b.t.Helper()
	b.until(`settled && location.hash.includes("from=")`)
	from, err := time.Parse(time.RFC3339, b.param("from"))
	must(b.t, err)
	to, err = time.Parse(time.RFC3339, b.param("to"))
	must(b.t, err)
	return from, to
}

func TestDraggedRangeFollowsToEveryViewAndBack(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, ansibleTasks))
	whole := eval[string](b, `find(".period", "").textContent`)
	recorded := eval[float64](b, `fetch("api/v1/status").then((r) => r.json())
		.then(({ recorded }) => (Date.parse(recorded.to) - Date.parse(recorded.from)) / 1000)`)

	plot := b.locate(".plot", "")
	left, right, y := plot.X+plot.Width/4, plot.X+plot.Width*3/4, plot.Y+plot.Height/2
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, left, y))
	b.see("#tooltip", "cores")
	b.do(chromedp.DragAndDropXY(left, y, right, y))
	from, to := b.pickedRange()
	if got := to.Sub(from).Seconds(); got < recorded/2-1 || got > recorded/2+3 {
		t.Errorf("a drag over half of %.0f s picked %.0f s", recorded, got)
	}
	zoomed := eval[string](b, `find(".period", "").textContent`)

	b.navigate("CPU", "Timeline")
	b.see("h1", "Timeline")
	b.see(".period", zoomed)
	b.click("a.bar", "")
	b.see("main", "Attribution: Exact")
	b.see(".waterfall .bar", "")

	shared := openTab(t, eval[string](b, "location.href"))
	shared.see("main", "Attribution: Exact")

	for _, step := range [][2]string{{"Timeline", zoomed}, {"What costs CPU", zoomed}, {"Overview", zoomed}, {"Overview", whole}} {
		eval[bool](b, "history.back() ?? true")
		b.see("h1", step[0])
		b.see(".period", step[1])
	}
}

func TestKeyboardAlone(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, ansibleTasks))
	tabTo := func(selector string) {
		t.Helper()
		for presses := 0; !eval[bool](b, "document.activeElement.matches(%s)", selector); presses++ {
			if presses == 200 {
				t.Fatalf("Tab does not reach %s", selector)
			}
			b.do(chromedp.KeyEvent(kb.Tab))
		}
	}

	tabTo(".plot")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowLeft, 10)))
	b.see("#tooltip", "cores")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowLeft, 20), chromedp.KeyModifiers(chromedp.ModifierShift)), chromedp.KeyEvent(kb.Enter))
	from, _ := b.pickedRange()
	b.do(chromedp.KeyEvent("-"))
	b.until(`settled && !location.hash.includes(%s)`, from.Format(time.RFC3339))

	tabTo(`.tabs a[href^="#/cpu"]`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "What costs CPU")
	tabTo(`.subtabs a[href^="#/tasks"]`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "Tasks")
	b.do(chromedp.KeyEvent("/no-such-task"))
	b.see(".empty", "Nothing matches")
}

func TestObjectsSortFilterPageAndExport(t *testing.T) {
	t.Parallel()
	b := openTab(t, runBusy(t).URL+"/#/objects?q=widget-69")
	b.see("td", "widget-69")

	b.visit("#/objects")
	b.click("th a", "Object")
	b.see("tbody tr:first-child", "widget-0 ")
	b.click(".pager a", "Next")
	b.see(".pager", "Page 2")
	b.until(`all("tbody tr").length === 20`)
	b.click(".pager a", "Previous")
	b.see(".pager", "Page 1")

	b.click("input", "")
	b.do(chromedp.KeyEvent("widget-4"))
	b.until(`settled && all("tbody tr").length === 11`)
	if !eval[bool](b, `document.activeElement.matches("input")`) {
		t.Error("drawing the result took the focus from the filter")
	}
	csv, err := lab.Fetch(eval[string](b, `find("a[download]", "CSV").href`))
	must(t, err)
	if rows := strings.Count(string(csv), "widget-"); rows != 11 {
		t.Errorf("the CSV has %d objects, want the 11 that match:\n%s", rows, csv)
	}
}

// A forward stands for kubectl port-forward. It also puts the dashboard below a prefix, as a proxy may.
type forward struct {
	url      string
	down     atomic.Bool
	requests atomic.Int64
	// intercept, if set, answers in place of the profiler where it returns true.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func startForward(t *testing.T, target string) *forward {
	t.Helper()
	base, err := url.Parse(target)
	must(t, err)
	proxy := http.StripPrefix("/prefix", httputil.NewSingleHostReverseProxy(base))
	f := &forward{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.down.Load() {
			panic(http.ErrAbortHandler)
		}
		f.requests.Add(1)
		if intercept := f.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL + "/prefix/"
	return f
}

// nextUpdate waits until the range has moved on.
func (b *tab) nextUpdate() {
	b.t.Helper()
	b.until(`!find(".period", %s)`, eval[string](b, `find(".period", "").textContent`))
}

func TestResumesAfterTheConnectionDrops(t *testing.T) {
	t.Parallel()
	f := startForward(t, runBusy(t).URL)
	b := openTab(t, f.url+"#/timeline")
	b.offline = true
	b.see("td", "widget-")

	f.down.Store(true)
	b.see("[role=alert]", "connection to the profiler is lost")
	b.see("td", "widget-")
	b.click(".subtabs a", "Objects")

	f.down.Store(false)
	b.see("h1", "Objects")
	b.until(`!find("[role=alert]", "")`)
	b.nextUpdate()
}

func TestPausedPageAsksNothing(t *testing.T) {
	t.Parallel()
	profiler := runBusy(t)
	f := startForward(t, profiler.URL)
	paused, live := openTab(t, f.url), openTab(t, profiler.URL)

	paused.click("a", "Pause")
	paused.see("a", "Go live")
	before := f.requests.Load()
	live.nextUpdate()
	live.nextUpdate()
	if n := f.requests.Load() - before; n > 0 {
		t.Errorf("the paused page made %d requests while a live one was updated twice", n)
	}

	paused.click("a", "Go live")
	paused.see("a", "Pause")
	paused.nextUpdate()
}

func TestThemeIsRemembered(t *testing.T) {
	t.Parallel()
	const background = "getComputedStyle(document.body).backgroundColor"
	b := openTab(t, view(t, ansibleTasks))
	first := eval[string](b, background)
	b.click(`[title="Light or dark"]`, "")
	b.until(background+" !== %s", first)
	b.do(chromedp.Reload())
	b.until("settled && "+background+" !== %s", first)
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	b.offline = true // the sign-in page has the status 401
	b.do(chromedp.Navigate(viewFile(t, unpack(t, ansibleTasks), "--token", "s3+cret") + "#/tasks"))
	b.until(`find("h1", "Sign in") && document.activeElement.matches("input") && !find("[role=alert]", "")`)
	b.do(chromedp.KeyEvent("guess" + kb.Enter))
	b.until(`find("[role=alert]", "wrong") && document.activeElement.matches("input")`)
	b.do(chromedp.KeyEvent("s3+cret" + kb.Enter))
	b.see("h1", "Tasks")
}

// The answers are a stand-in for those of a sidecar that is short of memory.
func TestABusyProfilerAndItsNotesAreShown(t *testing.T) {
	t.Parallel()
	f := startForward(t, view(t, ansibleTasks))
	b := openTab(t, f.url+"#/objects")
	b.offline = true
	answerTasks := func(status int, body string) {
		f.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, "/tasks") {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
			return true
		}))
	}
	answerTasks(http.StatusServiceUnavailable, `{"error": "too many requests are waiting"}`)
	b.click(".subtabs a", "Tasks")
	b.see(".interruption", "busy: too many requests are waiting")
	b.see("h1", "Objects")

	answerTasks(http.StatusOK, `{"items": [], "next": "", "notes": ["The smallest tasks are left out."]}`)
	b.see(".notes", "The smallest tasks are left out.")
	b.until(`!find(".interruption", "")`)
}
