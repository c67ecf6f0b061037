package report

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	start  = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

// record makes a recording of 20 s, in which one object fails once in a period of seconds.
func record(t *testing.T, name string, period int, cpu float64, more ...model.Batch) *store.Recording {
	t.Helper()
	w, err := store.NewWriter(store.Options{Dir: t.TempDir(), Emit: func(model.Batch) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	w.Observe(model.Batch{Status: &model.Status{
		Version: "v1.0.0", Started: start, Operator: model.Operator{Tool: "ansible-operator", Started: start},
		Pod:       model.Pod{Namespace: "payments", Name: "billing-0", Image: "registry.example.com/billing:1"},
		Abilities: []model.Ability{{Name: "logs", Working: true}, {Name: "pprof", Why: "no port serves it", Remedy: "Pass --pprof-url."}},
	}})
	for second := 1; second <= 20; second++ {
		b := model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: at(second), Seconds: 1}, ReceivedBytes: new(int64(1024 / period))}}
		b.Usage.MemoryBytes.Operator, b.Usage.CPUSeconds.Reconciles = 30<<20, cpu/float64(period)
		if second%period == 0 {
			task := attribute.Task{Name: "Render", Path: "main.yml:3", Start: at(second - 1), End: at(second), CPUSeconds: cpu, PeakMemoryBytes: 50 << 20}
			b.Reconciles = []attribute.Reconcile{{
				ID: fmt.Sprint(second), Object: attribute.Object{Kind: "Widget", Namespace: "tenant7", Name: name},
				Start: task.Start, End: task.End, Result: attribute.ResultError, CPUSeconds: cpu, PeakMemoryBytes: 90 << 20, Tasks: []attribute.Task{task},
			}}
		}
		w.Observe(b)
	}
	w.Observe(model.Batch{Signals: []model.Signal{{Time: at(20).Add(time.Second / 2), Type: model.SignalOperatorExited}}})
	for _, b := range more {
		w.Observe(b)
	}
	if err := w.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w.Recording()
}

var history = model.Batch{
	Findings: []model.Finding{{
		ID: "old", Code: "zombies", Severity: model.SeverityWarning, Culprit: "git", Summary: "Some were never reaped.", Raised: at(2), Cleared: at(9),
	}},
	Incidents: []model.Incident{{ID: "death", Time: at(20), Reason: model.ReasonExited, Summary: "Exited with status 3.", Evidence: []string{"wait4 said so."}}},
}

func written(t *testing.T, rec *store.Recording, o Options) string {
	t.Helper()
	var out strings.Builder
	if err := Write(t.Context(), &out, rec, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestReportOfAShortRun(t *testing.T) {
	r, err := Build(t.Context(), record(t, "acme", 1, 0.3, history), Options{})
	if err != nil {
		t.Fatal(err)
	}
	// One check in each state, so that a new finding changes nothing here.
	r.Checks = slices.DeleteFunc(r.Checks, func(c diagnose.Check) bool {
		return !slices.Contains([]string{"hot-loop", "zombies", "informer-cache"}, c.Code)
	})
	for name, format := range map[string]string{"report.txt": FormatText, "report.md": FormatMarkdown} {
		var out strings.Builder
		if err := r.Write(&out, format); err != nil {
			t.Fatal(err)
		}
		golden(t, name, out.String())
	}
}

func TestJSONHasListsEvenWhenEmpty(t *testing.T) {
	var fields map[string]any
	if err := json.Unmarshal([]byte(written(t, record(t, "acme", 100, 0), Options{Format: FormatJSON})), &fields); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"findings", "cleared_findings", "incidents", "objects", "tasks"} {
		if list, ok := fields[key].([]any); !ok || len(list) > 0 {
			t.Errorf("%s is %v, want an empty list", key, fields[key])
		}
	}
}

func TestAnonymize(t *testing.T) {
	rec := record(t, "acme", 1, 0.3, fromMemory)
	for _, format := range []string{FormatText, FormatMarkdown, FormatJSON} {
		out := written(t, rec, Options{Format: format, Anonymize: true})
		for _, name := range []string{"acme", "tenant7", "payments", "billing"} {
			if strings.Contains(out, name) {
				t.Errorf("the %s report has %q:\n%s", format, name, out)
			}
		}
	}
	r, err := Build(t.Context(), rec, Options{Anonymize: true})
	if err != nil {
		t.Fatal(err)
	}
	if o := r.Objects[0]; r.Findings[0].Culprit != "Widget "+o.Namespace+"/"+o.Name {
		t.Errorf("the culprit %q is not the object %+v", r.Findings[0].Culprit, o.Object)
	}
}

func TestOperatorTextStaysText(t *testing.T) {
	rec := record(t, "\x1b[2J\u202e\n# x|<img src=x>[a](b)`@team https://example.com", 1, 0.3)
	for format, forbidden := range map[string][]string{
		FormatText:     {"\x1b", "\u202e", "\n# x"},
		FormatMarkdown: {"\x1b", "\u202e", " # x", "x|", "<img", "[a]", ")`", "@team", "https://"},
	} {
		out := written(t, rec, Options{Format: format})
		for _, part := range forbidden {
			if strings.Contains(out, part) {
				t.Errorf("the %s report has %q:\n%s", format, part, out)
			}
		}
	}
}

func TestLiteralAtTheStartOfALine(t *testing.T) {
	for text, want := range map[string]string{"- a": `\- a`, "12. a": `12\. a`, "1.5 s - a": "1.5 s - a", "    code": "code", "www.example.com": `www\.example.com`} {
		if got := literal(text); got != want {
			t.Errorf("literal(%q) = %q, want %q", text, got, want)
		}
	}
}

func measured(t *testing.T, rec *store.Recording, r model.Range) Period {
	t.Helper()
	p, err := Measure(t.Context(), rec, Options{Range: r})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func heapOf(total int64, types ...model.CachedType) model.Batch {
	return model.Batch{Captures: []model.Capture{{
		ID: "heap", Time: at(15), State: model.CaptureDone, Profile: model.ProfileHeap, ForcedGC: true, Total: total, CachedTypes: types,
	}}}
}

func TestCompareRecordings(t *testing.T) {
	before := record(t, "acme", 1, 0.8, history, heapOf(116<<20, model.CachedType{Type: "ConfigMap", Bytes: 111 << 20}))
	after := record(t, "acme", 5, 0.2, heapOf(5<<20))
	var out strings.Builder
	if err := Compare(measured(t, before, model.Range{}), measured(t, after, model.Range{})).Write(&out, FormatText); err != nil {
		t.Fatal(err)
	}
	golden(t, "compare.txt", out.String())
}

func TestCompareRangesOfTheSameLoad(t *testing.T) {
	rec := record(t, "acme", 1, 0.8)
	c := Compare(measured(t, rec, model.Range{To: at(10)}), measured(t, rec, model.Range{From: at(10)}))
	if len(c.Warnings) > 0 || c.A.Seconds != 10 || c.B.Seconds != 10 || c.Kinds[0].relative() != "+0%" {
		t.Errorf("got %+v, want two like halves", c)
	}
	if _, err := Measure(t.Context(), rec, Options{Range: model.Range{From: at(100)}}); !errors.Is(err, ErrEmptyPeriod) {
		t.Errorf("a range beyond the end gives %v", err)
	}
}

func TestCountReconcilesAcrossARestart(t *testing.T) {
	var scrapes []model.Batch
	for i, total := range []float64{100, 130, 5, 15} {
		scrapes = append(scrapes, model.Batch{Metrics: &collect.OperatorMetrics{
			Time: at(5 * (i + 1)), Controllers: []collect.ControllerMetrics{{Name: "widget", Reconciles: total}},
		}})
	}
	if got := measured(t, record(t, "acme", 100, 0, scrapes...), model.Range{}).Reconciles; got != 45 {
		t.Errorf("got %d, want 45", got)
	}
}

func TestCompareTellsKindsApartByGroup(t *testing.T) {
	kind := func(group, name string, cpu float64) model.KindTotal {
		return model.KindTotal{Group: group, Kind: name, Totals: model.Totals{Runs: 10, CPUSeconds: cpu}}
	}
	a := Period{Kinds: []model.KindTotal{kind("a.example.com", "Cluster", 40), kind("b.example.com", "Cluster", 20), kind("", "Widget", 10)}}
	b := Period{Kinds: []model.KindTotal{kind("a.example.com", "Cluster", 20), kind("b.example.com", "Cluster", 30), kind("example.com", "Widget", 10)}}
	var got []string
	for _, c := range Compare(a, b).Kinds {
		got = append(got, c.Subject+" "+c.relative())
	}
	if diff := cmp.Diff([]string{"Cluster.a.example.com -50%", "Cluster.b.example.com +50%", "Widget +0%"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAReconcileAcrossTheEdgeCountsForItsPart(t *testing.T) {
	long := usageOf(func(_ int, u *model.Usage) { u.MemoryBytes.Operator, u.CPUSeconds.Reconciles = 1<<20, 1 })
	long = append(long, model.Batch{Reconciles: []attribute.Reconcile{{
		ID: "long", Object: attribute.Object{Kind: "Widget", Name: "a"}, Start: at(0), End: at(20), Result: attribute.ResultSuccess, CPUSeconds: 20,
	}}})
	rec, within := record(t, "acme", 100, 0, long...), model.Range{From: at(5), To: at(8)}
	r, err := Build(t.Context(), rec, Options{Range: within})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, r.compose, "Widget a 0 (+1 begun earlier) 0 3 s unknown unknown")
	wantText(t, Compare(measured(t, rec, within), measured(t, rec, model.Range{})).compose, "Widget has only 1 run in one period")
	if p := measured(t, rec, within); p.CPUSeconds != 3 || human.Number(p.Kinds[0].CPUSeconds) != "3" {
		t.Errorf("got %+v, want 3 s of CPU", p)
	}
}

func TestAGapIsReported(t *testing.T) {
	later := model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: at(200), Seconds: 1}}}
	wantText(t, built(t, later).compose, "Gap: 2026-03-01T12:00:20Z to 2026-03-01T12:03:19Z", "Nothing is known of the gaps")
}

func TestNoCheckPassesWhereTheOperatorWasNotSampled(t *testing.T) {
	sample := func(second int) model.Batch {
		u := &model.Usage{Usage: attribute.Usage{Time: at(second), Seconds: 1}}
		u.MemoryBytes.Operator = 30 << 20
		return model.Batch{Usage: u}
	}
	restarted := model.Batch{Signals: []model.Signal{{Time: at(21), Type: model.SignalOperatorStarted}}}
	for why, batches := range map[string][]model.Batch{
		"nothing was recorded":    {restarted, sample(22), sample(23), sample(200)},
		"the operator had exited": {sample(200)},
	} {
		r, err := Build(t.Context(), record(t, "acme", 100, 0, batches...), Options{Range: model.Range{From: at(30), To: at(40)}})
		if err != nil || len(r.Checks) == 0 {
			t.Fatalf("got %v and no checks", err)
		}
		for _, c := range r.Checks {
			if !strings.HasPrefix(c.Why, why) {
				t.Errorf("got %+v, want it not checked because %s", c, why)
			}
		}
	}
}

func TestFiguresFromAfterTheRangeAreMarked(t *testing.T) {
	f := model.Finding{ID: "z", Code: "zombies", Severity: model.SeverityInfo, Raised: at(3), AsOf: at(15)}
	rec := record(t, "acme", 100, 0, model.Batch{Findings: []model.Finding{f}})
	for to, want := range map[int]bool{8: true, 16: false} {
		r, err := Build(t.Context(), rec, Options{Range: model.Range{To: at(to)}})
		if err != nil || len(r.Findings) != 1 || strings.Contains(r.Findings[0].Unseen, "after the range") != want {
			t.Errorf("up to second %d: got %v and %+v", to, err, r.Findings)
		}
	}
}

func TestTheTimeAroundTasksHasTheDashboardsNames(t *testing.T) {
	ran := model.Totals{Runs: 1, CPUSeconds: 1}
	tasks := []model.TaskTotal{{Kind: "Widget", Name: attribute.StartupTask, Totals: ran}, {Kind: "Widget", Name: attribute.WindDownTask, Totals: ran}}
	wantText(t, Report{Tasks: tasks}.composeCosts, "(before the first task)", "(after the last task)")
	wantText(t, Compare(Period{Tasks: tasks}, Period{Tasks: tasks}).compose, "Widget: (before the first task)", "Widget: (after the last task)")
}

func TestManyNewerRecordsHideNoOldOne(t *testing.T) {
	b := model.Batch{
		Findings: []model.Finding{{ID: "grave", Code: "child-memory", Severity: model.SeverityCritical, Raised: at(1), Cleared: at(2)}},
		Captures: []model.Capture{{ID: "good", Time: at(1), Profile: model.ProfileHeap, State: model.CaptureDone, ForcedGC: true, Total: 7}},
	}
	for i := range 150 {
		id := fmt.Sprintf("%03d", i)
		b.Findings = append(b.Findings, model.Finding{ID: id, Code: "zombies", Severity: model.SeverityInfo, Raised: at(3), Cleared: at(4)})
		b.Captures = append(b.Captures, model.Capture{ID: id, Time: at(3), Profile: model.ProfileHeap, State: model.CaptureFailed})
	}
	rec := record(t, "acme", 100, 0, b)
	r, err := Build(t.Context(), rec, Options{})
	if err != nil || len(r.Cleared) != maxCleared || r.Cleared[0].ID != "grave" || r.Cleared[1].ID != "149" {
		t.Errorf("got %v and %+v, want the newest and the grave one", err, r.Cleared)
	}
	p, err := Measure(t.Context(), rec, Options{})
	if err != nil || p.Heap == nil || p.Heap.TotalBytes != 7 || !cmp.Equal(p.Findings, []string{"child-memory", "zombies"}) {
		t.Errorf("got %v and %+v, want the good heap and both codes", err, p)
	}
}

func TestUnmeasuredCostsAreUnknown(t *testing.T) {
	t.Parallel()
	if got := strings.Join(costCells(model.Totals{Runs: 2}, "", ""), " "); got != "2 0 unknown unknown unknown unknown" {
		t.Errorf("got %q", got)
	}
}
