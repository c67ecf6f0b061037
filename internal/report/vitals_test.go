package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// wantText looks for each part in what compose writes, whatever the spacing.
func wantText(t *testing.T, compose func(page), parts ...string) {
	t.Helper()
	var p textPage
	compose(&p)
	text := strings.Join(strings.Fields(p.String()), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, p.String())
		}
	}
}

func built(t *testing.T, more ...model.Batch) Report {
	t.Helper()
	r, err := Build(t.Context(), record(t, "acme", 100, 0, more...), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// usageOf replaces the 20 samples of a recording.
func usageOf(edit func(second int, u *model.Usage)) (batches []model.Batch) {
	for second := 1; second <= 20; second++ {
		u := &model.Usage{Usage: attribute.Usage{Time: at(second), Seconds: 1}}
		edit(second, u)
		batches = append(batches, model.Batch{Usage: u})
	}
	return batches
}

func TestVitalSignsHaveOneMeasure(t *testing.T) {
	limited := model.Batch{Status: &model.Status{
		Pod:       model.Pod{MemoryLimitBytes: 60 << 20},
		Operator:  model.Operator{Identity: family.Identity{Family: "trust-manager", Version: "v0.25.0", MatchedBy: family.ByModule}, Leader: new(false), Lease: "lock"},
		Abilities: []model.Ability{{Name: model.AbilityPodStatus, Working: true}},
	}}
	t.Run("the cgroup, though the processes add up to more", func(t *testing.T) {
		wantText(t, built(t, usageOf(func(second int, u *model.Usage) {
			u.MemoryBytes.Operator, u.CPUSeconds.Operator = 221<<20, 0.4
			if second != 20 {
				u.Container = &model.Container{
					CPUSeconds: 0.4, CPULimitCores: 0.5, Periods: 10, ThrottledPeriods: 3, MemoryBytes: int64(169-second) << 20, MemoryLimitBytes: 200 << 20,
				}
			}
		})...).compose, "CPU: 0.4 cores (80% of the limit, 0.5 cores)", "Throttled: 30%", "Memory: 150 MiB (75% of the limit, 200 MiB)", "Peak memory: 168 MiB (84%")
	})
	t.Run("the pod's limits, where the cgroup is unread", func(t *testing.T) {
		wantText(t, built(t, limited).compose, "Recognised as: trust-manager v0.25.0", "Memory: 30 MiB (50% of the limit, 60 MiB)", "CPU: 0 cores (no limit)",
			"Measured from: the processes", "Leader: not this replica, which is on standby (lease lock)")
	})
	t.Run("nothing, where no operator was seen", func(t *testing.T) {
		wantText(t, built(t, usageOf(func(int, *model.Usage) {})...).compose, "CPU: unknown (limit unknown)", "Throttled: unknown",
			"Memory: unknown", "Peak memory: unknown", "Leader: unknown", "Controllers: unknown")
	})
}

var fromMemory = model.Batch{
	Caches: &model.CacheSample{Time: at(20), Caches: []model.Cache{
		{Type: "v1.Pod", Kind: "Pod", Count: 2, Bytes: 1 << 10, Filling: true},
		{
			Type: "v1.Secret", Kind: "Secret", Count: 3000, Bytes: 100 << 20, Estimated: true, ManagedFieldsBytes: 10 << 20, LastAppliedBytes: 40 << 20,
			Namespaces: []model.CachedNamespace{{Namespace: "tenant7-vault", Count: 2000, Bytes: 70 << 20}},
		},
	}},
	Queues: &model.QueueSample{Time: at(20), Seconds: 20, Queues: []model.Queue{{Controller: "idle"}, {
		Controller: "gadget", Workers: 2, Depth: 4, Delayed: 1,
		InWork:  []model.QueuedObject{{Namespace: "tenant7", Name: "acme-slow", Since: at(5)}},
		Failing: []model.QueuedObject{{Namespace: "tenant7", Name: "acme-bad", Failures: 3}},
		Work:    []model.ObjectWork{{Namespace: "tenant7", Name: "acme-slow", WorkerSeconds: 15, Runs: 1}, {WorkerSeconds: 5, Runs: 4}},
		Waits:   []model.WorkerWait{{WaitsFor: model.WaitAPIServer, Caller: "main.sync", WorkerSeconds: 12}},
	}}},
}

func TestWhatIsReadFromMemoryIsMarkedAsAnEstimate(t *testing.T) {
	r := built(t, fromMemory)
	wantText(t, r.compose,
		"gadget about 15 unknown unknown 4 1 of 2",
		"gadget tenant7/acme-slow about 1 about 15 s 75%", "gadget API server main.sync about 12 s 60%",
		"Most retries gadget 1 4 1 tenant7/acme-slow (15 s) tenant7/acme-bad (3) Largest",
		"Secret v1.Secret 3000 about 100 MiB 10% 40% tenant7-vault (70%) Pod v1.Pod 2 (filling) 1 KiB")
	if len(r.Objects) > 0 {
		t.Errorf("the exact totals have %+v", r.Objects)
	}
}

func TestControllersFromMetrics(t *testing.T) {
	var scrapes []model.Batch
	// The operator started with the recording, and again before the last scrape.
	for i, total := range []float64{30, 50, 10} {
		scrapes = append(scrapes, model.Batch{Metrics: &collect.OperatorMetrics{Time: at(5 * (i + 1)), Controllers: []collect.ControllerMetrics{
			{Name: "widget", Reconciles: total, Errors: total / 10, Retries: total / 5, QueueDepth: 7, ActiveWorkers: 1, MaxWorkers: 4},
			{Name: "no-results", Reconciles: total, NoResults: true},
			{Name: "no-queue", Reconciles: total / 2, NoQueue: true},
		}}})
	}
	wantText(t, built(t, scrapes...).composeVitals, "Controllers since 2026-03-01T12:00:05Z",
		"widget 180 3 6 7 1 of 4 no-results 180 unknown 0 0 0 no-queue 90 0 unknown unknown unknown")
}

func TestNoAllClearForWhatWasNotChecked(t *testing.T) {
	passed := diagnose.Check{Code: "zombies", State: diagnose.Clear}
	blind := func(code string) diagnose.Check {
		return diagnose.Check{Code: code, State: diagnose.Unchecked, Why: "no log"}
	}
	recorded := Vitals{PeakMemoryBytes: new(int64(1))}
	wantText(t, Report{Vitals: recorded, Checks: []diagnose.Check{passed}}.compose, "None, in all 1 checks.")
	wantText(t, Report{Vitals: recorded, Checks: []diagnose.Check{blind("a")}}.compose, "Findings -------- Unknown: no check could run.")
	wantText(t, Report{Vitals: recorded, Checks: []diagnose.Check{blind("a"), passed, blind("b"), {Code: "c", State: diagnose.Off}}}.compose,
		"None in 1 of 4 checks. The others did not run", "Checked, and not found: zombies Not checked: a, b (no log) Turned off: c")
}

func TestSymptomsGoBeneathTheirCause(t *testing.T) {
	var b model.Batch
	for i, f := range []model.Finding{{ID: "cause"}, {ID: "other"}, {ID: "symptom", SymptomOf: "cause"}, {ID: "orphan", SymptomOf: "gone"}, {ID: "self", SymptomOf: "self"}} {
		f.Code, f.Severity, f.Raised = f.ID, model.SeverityWarning, at(10-i)
		b.Findings = append(b.Findings, f)
	}
	r := built(t, b)
	var order []string
	for _, f := range r.Findings {
		order = append(order, fmt.Sprint(f.ID, " ", diagnose.Leads(f, r.Findings)))
	}
	if diff := cmp.Diff([]string{"self true", "orphan true", "other true", "cause true", "symptom false"}, order); diff != "" {
		t.Error(diff)
	}
	wantText(t, r.compose, "Its symptom: WARNING symptom:")
}

func TestAHeapFromMemoryIsComparedWhereThereIsNoBetter(t *testing.T) {
	read := model.Batch{Captures: []model.Capture{{ID: "read", Time: at(18), State: model.CaptureDone, Profile: model.ProfileHeap, Source: model.SourceMemory, Total: 9}}}
	alone, both := measured(t, record(t, "acme", 100, 0, read), model.Range{}), measured(t, record(t, "acme", 100, 0, read, heapOf(7)), model.Range{})
	if alone.Heap == nil || alone.Heap.TotalBytes != 9 || both.Heap.TotalBytes != 7 {
		t.Errorf("got %+v and %+v, want 9 and 7 bytes", alone.Heap, both.Heap)
	}
}
