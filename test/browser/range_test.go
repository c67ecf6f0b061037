package browser

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestTotalsCountOnlyWhatIsInsideTheRange(t *testing.T) {
	t.Parallel()
	const span = "?from=2026-12-25T15:39:16Z&to=2026-12-25T15:39:19Z"
	b := openTab(t, view(t, ansibleTasks))
	want := eval[float64](b, `fetch("api/v1/usage" + %s).then((r) => r.json())
		.then(({ items }) => items.reduce((sum, usage) => sum + usage.cpu_seconds.reconciles, 0))`, span)
	for _, name := range []string{"objects", "kinds", "tasks"} {
		b.visit("#/" + name + span)
		var got time.Duration
		for _, cell := range b.texts("td:last-child .meter") {
			cpu, err := time.ParseDuration(strings.Join(strings.Fields(cell), ""))
			must(t, err)
			got += cpu
		}
		if ratio := got.Seconds() / want; ratio < 0.99 || ratio > 1.01 {
			t.Errorf("%s add up to %s of CPU, and the range held %.2f s", name, got, want)
		}
	}
	if slices.ContainsFunc(b.texts("td.name"), func(task string) bool { return strings.HasPrefix(task, "Create configmap") }) {
		t.Error("a task is listed that did not run in the range")
	}
}

func TestAFindingsLinksOpenItsRangeAndRows(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, turboOOM)+"#/findings")
	paths := eval[[]string](b, `fetch("api/v1/findings?cleared=true").then((r) => r.json())
		.then(({ items }) => items.flatMap(({ links }) => links.map(({ path }) => path)))`)
	links := eval[[]string](b, `all(".entry-links a").map((a) => a.hash)`)
	if len(links) == 0 || len(links) != len(paths) {
		t.Fatalf("the page has the links %q for %q", links, paths)
	}
	for _, path := range paths {
		_, query, isList := strings.Cut(path, "?")
		if !isList {
			continue
		}
		want, err := url.ParseQuery(query)
		must(t, err)
		want.Del("clip")
		i := slices.IndexFunc(links, func(link string) bool {
			_, query, _ := strings.Cut(link, "?")
			got, _ := url.ParseQuery(query)
			for name := range want {
				if got.Get(name) != want.Get(name) {
					return false
				}
			}
			return got.Has("from") && got.Has("to")
		})
		if i < 0 {
			t.Errorf("no link has the range and the filters of %s: %q", path, links)
			continue
		}
		b.visit(links[i])
		b.see(".period", b.param("from")[11:19])
		b.see("tbody tr, .plot", "")
		if empty := b.texts(".empty"); len(empty) > 0 {
			t.Errorf("%s opens on %q", links[i], empty)
		}
	}
}

func TestAPastRangeIsNeverAnAllClear(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, turboOOM))
	for span, want := range map[string]string{
		"from=2026-12-25T14:42:19Z&to=2026-12-25T14:42:25Z": "None in this range",
		"from=2026-12-24T14:00:00Z&to=2026-12-24T15:00:00Z": "No data",
	} {
		for _, name := range []string{"overview", "findings"} {
			b.visit("#/" + name + "?" + span)
			b.see(".verdict.neutral", want)
		}
	}
	b.visit("#/overview?to=2026-12-25T14:43:15Z")
	if text := b.texts("main")[0]; strings.Contains(text, "OOM-killed") || len(b.texts("main .good")) > 0 {
		t.Errorf("before the kill, the overview says:\n%s", text)
	}

	b.visit("#/processes?at=2026-12-25T18:00:00Z")
	b.see(".empty", "Nothing was recorded at")
	b.visit("#/processes?to=2026-12-25T14:43:50Z")
	b.see(".badge", "2 leaked, 70.6 MiB")
}

// The counter gains one a second from 5,000. Its metrics fail from 60 s to 120 s, and the profiler is down from 180 s to 240 s.
func TestWhatWasNotRecordedIsAGap(t *testing.T) {
	t.Parallel()
	url := viewFile(t, record(t, 300, func(second int, b *model.Batch) {
		switch {
		case second > 180 && second <= 240:
			b.Usage = nil
		case second%5 != 0:
		case second > 60 && second < 120:
			b.Metrics = &collect.OperatorMetrics{Time: at(second), Goroutines: 40}
		default:
			b.Metrics = &collect.OperatorMetrics{
				Time: at(second), Goroutines: 40, HeapBytes: 9 << 20,
				Controllers: []collect.ControllerMetrics{{Name: "widget", Reconciles: float64(5000 + second)}},
			}
			b.Processes = &model.ProcessTable{Time: at(second), Processes: []attribute.Process{{PID: 7, Account: attribute.AccountOperator}}}
			b.Usage.Container = &model.Container{MemoryBytes: 30 << 20, Pressure: &model.Pressure{CPUWaitingSeconds: 0.5}}
		}
	}))
	b := openTab(t, url+"#/operator")
	b.see(".coverage", "Only 4 min of this range was recorded")
	b.see("h2", "CPU pressure")
	const rate = `[aria-label="Reconcile rate"]`
	for second, want := range map[float64]string{30: "1/s", 90: "Not recorded", 127: "1/s", 210: "Not recorded", 270: "1/s"} {
		b.hover(rate+" .plot", second/300)
		b.see("#tooltip", want)
	}
	if top := b.texts(rate + " .value-axis span:last-child")[0]; top != "1/s" {
		t.Errorf("the rate's axis reaches %s", top)
	}
	if gaps := len(b.texts(rate + " .plot .gap")); gaps != 2 {
		t.Errorf("the rate has %d gaps, want 2", gaps)
	}

	b.visit("#/operator?to=" + at(60).Format(time.RFC3339))
	b.see(`[aria-label="Controllers"] .note`, "since the first scrape, at 1 Mar 12:00:05")
	b.see(`[data-label="Reconciles"]`, "55")

	b.visit("#/overview")
	b.hover(`[aria-label="CPU"] .plot`, 0.7)
	b.see("#tooltip", "Not recorded")
	b.see(".verdict.neutral", "")
	b.visit("#/processes?at=" + at(220).Format(time.RFC3339))
	b.see(".empty", "Nothing was recorded at 1 Mar 12:03:40")
}

func TestALiveCSVHasTheFiguresShown(t *testing.T) {
	t.Parallel()
	profiler := runBusy(t)
	b := openTab(t, profiler.URL+"/#/kinds")
	b.see(`td[data-label="Runs"]`, "")
	shown := eval[[]string](b, `[find("a[download]", "CSV").href, find('td[data-label="Runs"]', "").textContent.replaceAll(",", "")]`)
	b.until(`find('td[data-label="Runs"]', "").textContent !== %s`, shown[1])

	data, err := lab.Fetch(shown[0])
	must(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	must(t, err)
	if got := rows[1][slices.Index(rows[0], "runs")]; got != shown[1] {
		t.Errorf("the page showed %s runs, and its CSV later has %s", shown[1], got)
	}
}

func TestAHistoryNamesThePodOfTheRange(t *testing.T) {
	t.Parallel()
	url := viewFile(t, record(t, 60, func(second int, b *model.Batch) {
		if second == 60 {
			b.Status = &model.Status{Time: at(60), Pod: model.Pod{Namespace: "ops", Name: "manager-1"}}
			for i := range 2 {
				b.Status.Pods = append(b.Status.Pods, model.PodSpan{Name: fmt.Sprint("manager-", i), From: at(30 * i), To: at(30*i + 29)})
			}
		}
	}))
	b := openTab(t, url+"#/incidents")
	b.see(".identity", "History of 2 pods")
	b.see(".identity h2", "ops/manager-1")
	b.click("td a", "manager-0")
	b.see(".identity h2", "ops/manager-0")
}
