package diagnose

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// BenchmarkDiagnose measures a sidecar's diagnoses of a provider with five reconciles a second: a sound
// one, and one whose every controller is in trouble. The millicores are those at its longest interval.
func BenchmarkDiagnose(b *testing.B) {
	for _, p := range []provider{
		{100, 6 * time.Hour, false}, {1000, 15 * time.Minute, false}, {1000, 6 * time.Hour, false},
		{100, 15 * time.Minute, true}, {1000, 15 * time.Minute, true},
	} {
		b.Run(fmt.Sprintf("controllers=%d/recorded=%s/troubled=%t", p.controllers, p.age, p.troubled), func(b *testing.B) {
			rec, now := p.record(b)
			w := NewWatcher(Options{Recording: rec, Emit: func(model.Batch) {}})
			b.ReportAllocs()
			began := cpuTime(b)
			for i := 0; b.Loop(); i++ {
				if i%int(olderStep/w.longest) == 0 {
					w.older = older{}
				}
				if err := w.diagnose(b.Context(), now); err != nil || len(w.standing) > 0 != p.troubled {
					b.Fatal(w.standing, err)
				}
			}
			each := (cpuTime(b) - began) / time.Duration(b.N)
			b.ReportMetric(each.Seconds()*1000, "CPU-ms/op")
			b.ReportMetric(1000*each.Seconds()/w.longest.Seconds(), "millicores")
			b.ReportMetric(heldByAWindow(b, rec, now)/mib, "MiB-held")
		})
	}
}

func heldByAWindow(tb testing.TB, rec *store.Recording, now time.Time) float64 {
	tb.Helper()
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := inUse()
	w, err := load(tb.Context(), rec, now, nil, nil)
	if err != nil {
		tb.Fatal(err)
	}
	w.diagnose()
	defer runtime.KeepAlive(w)
	return inUse() - before
}

type provider struct {
	controllers int
	age         time.Duration
	troubled    bool
}

// record samples as a sidecar does, but once a minute before the last quarter of an hour.
func (p provider) record(tb testing.TB) (*store.Recording, time.Time) {
	tb.Helper()
	writer, err := store.NewWriter(store.Options{Dir: tb.TempDir(), Emit: func(model.Batch) {}})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { writer.Close() })
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	writer.Observe(model.Batch{Status: &model.Status{Time: now, Started: now, Operator: model.Operator{Started: now, Identity: identities["provider"]}}})
	for second, step := 0, 60; second < int(p.age.Seconds()); {
		if p.age-time.Duration(second)*time.Second <= trendSpan {
			step = 1
		}
		second, now = second+step, now.Add(time.Duration(step)*time.Second)
		b := p.sample(second, now, step)
		writer.Observe(b)
		if second%30 == 0 {
			if err := writer.Flush(tb.Context()); err != nil {
				tb.Fatal(err)
			}
		}
	}
	return writer.Recording(), now
}

func (p provider) sample(second int, now time.Time, step int) model.Batch {
	kind := func(n int) string { return fmt.Sprint("Kind", n%p.controllers) }
	name := func(n int) string { return fmt.Sprint("managed/example.com/v1, kind=kind", n%p.controllers) }
	b := model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: now, Seconds: float64(step)}}}
	b.Usage.MemoryBytes.Operator = 500 * mib
	for n := 5 * second; n < 5*(second+1); n++ {
		b.Reconciles = append(b.Reconciles, attribute.Reconcile{
			ID: fmt.Sprint(n), Object: attribute.Object{Group: "example.com", Kind: kind(n), Name: fmt.Sprint("object-", n%5000)}, Controller: name(n),
			Start: now.Add(-time.Second / 10), End: now, Result: attribute.ResultSuccess, Evidence: attribute.EvidenceNone, Settled: true,
		})
		b.Usage.Kinds = append(b.Usage.Kinds, attribute.KindUsage{Group: "example.com", Kind: kind(n), InFlight: 1})
	}
	if second%5 != 0 {
		return b
	}
	b.Queues = &model.QueueSample{Time: now, Seconds: 5}
	for n := range p.controllers {
		q := model.Queue{Controller: name(n), Group: "example.com", Kind: kind(n), Delayed: 5}
		if n/25 == second/5%(p.controllers/25) {
			q.Work = []model.ObjectWork{{Name: fmt.Sprint("object-", n+second%4000), WorkerSeconds: 0.1, Runs: 1}}
		}
		if p.troubled {
			q.Depth, q.Failing = 50, []model.QueuedObject{{Name: "failing", Failures: second / 10}}
			q.InWork = []model.QueuedObject{{Name: "stuck", Since: now.Add(-time.Duration(second) * time.Second)}}
		}
		b.Queues.Queues = append(b.Queues.Queues, q)
	}
	if second%15 != 0 {
		return b
	}
	b.Caches, b.Metrics = &model.CacheSample{Time: now}, &collect.OperatorMetrics{Time: now, Goroutines: 5000, HeapBytes: 300 * mib}
	for n := range p.controllers {
		b.Caches.Caches = append(b.Caches.Caches, cache(kind(n), 5, 20<<10))
		c := collect.ControllerMetrics{Name: name(n), MaxWorkers: 10, Reconciles: float64(5 * second / p.controllers)}
		if p.troubled {
			c.Reconciles, c.Errors, c.QueueDepth, c.ActiveWorkers = float64(second/10), float64(second/10), 50, 10
		}
		if n < 200 { // a scrape keeps the busiest
			b.Metrics.Controllers = append(b.Metrics.Controllers, c)
		}
	}
	return b
}

func cpuTime(tb testing.TB) time.Duration {
	tb.Helper()
	self, err := process.NewProcess(int32(os.Getpid()))
	if err != nil {
		tb.Fatal(err)
	}
	times, err := self.Times()
	if err != nil {
		tb.Fatal(err)
	}
	return seconds(times.User + times.System)
}

// Allocations stand in for work, which a test cannot time.
func TestWorkGrowsNoFasterThanTheControllers(t *testing.T) {
	allocated := func(controllers int) float64 {
		rec, now := provider{controllers, 2 * time.Minute, true}.record(t)
		w, err := load(t.Context(), rec, now, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		found := w.diagnose()
		runtime.ReadMemStats(&after)
		if len(found) == 0 {
			t.Fatal("the provider's troubles were not found")
		}
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if few, many := allocated(25), allocated(200); many > 8*few {
		t.Errorf("8 times the controllers allocate %.0f times as much", many/few)
	}
}
