package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// reconcileRate is how many reconciles a second the operators of TestControllerCost have, whatever their size.
const reconcileRate = 5

// TestControllerCost watches operators of 100 and 1,000 controllers at one time, each with six hours
// recorded. A third profiler with an empty recording shows whether the cost grows with the recording.
func TestControllerCost(t *testing.T) {
	const recorded = 6 * time.Hour
	smallDir, largeDir := t.TempDir(), t.TempDir()
	recordControllers(t, smallDir, 100, recorded)
	recordControllers(t, largeDir, 1000, recorded)
	rate := fmt.Sprint("--rate=", reconcileRate)
	smallOperator, largeOperator := lab.StartManyKinds(t, 100, rate), lab.StartManyKinds(t, 1000, rate)
	small, large := watch(t, smallOperator, "--data-dir", smallDir), watch(t, largeOperator, "--data-dir", largeDir)
	fresh := watch(t, largeOperator)
	time.Sleep(3 * time.Minute) // in which the reader of memory finds the queues, and diagnosis first reads the recording

	began := time.Now()
	first := millicores(t, small.Process, large.Process, fresh.Process)
	second := millicores(t, small.Process, large.Process, fresh.Process)
	ofSmall, ofLarge, ofFresh := (first[0]+second[0])/2, (first[1]+second[1])/2, (first[2]+second[2])/2
	t.Logf("1,000 controllers: %.1f millicores (%.1f, then %.1f), and %.1f with an empty recording; %.1f MiB anonymous, peak RSS %.1f",
		ofLarge, first[1], second[1], ofFresh, lab.MiB(t, large.PID(), "RssAnon"), lab.MiB(t, large.PID(), "VmHWM"))
	t.Logf("100 controllers: %.1f millicores; 1,000 cost %.1f times as much", ofSmall, ofLarge/ofSmall)
	if ofLarge > 15 || ofLarge > 10*ofSmall || ofLarge > 1.25*ofFresh || second[1] > 1.25*first[1] {
		t.Error("the targets are 15 millicores, 10 times the cost of 100, and within a quarter of the first minute and of an empty recording")
	}

	// A profiler that saw less would cost less.
	since := "?from=" + began.UTC().Format(time.RFC3339Nano)
	if got, want := len(lab.MustList[attribute.Reconcile](large, "reconciles"+since)), reconcileRate*2*window.Seconds(); float64(got) < 0.95*want {
		t.Errorf("%d of %.0f reconciles were recorded", got, want)
	}
	worked := len(lab.MustGet[model.Work](large, "work"+since).Controllers)
	t.Logf("the reader of memory saw %d controllers work", worked)
	if worked == 0 {
		t.Error("no work was read from the queues")
	}
	requireAllSources(t, large)
}

// recordControllers writes what a profiler records beside test/operators/manykinds, up to now.
func recordControllers(t *testing.T, dir string, controllers int, length time.Duration) {
	w, err := store.NewWriter(store.Options{Dir: dir, Emit: func(b model.Batch) {
		if len(b.Drops) > 0 {
			t.Errorf("the recording dropped %v", b.Drops)
		}
	}})
	must(t, err)
	h := newHistory(controllers)
	start := time.Now().Add(-length)
	for second := 1; second <= int(length.Seconds()); second++ {
		if w.Observe(h.batch(start.Add(time.Duration(second)*time.Second), second)); second%60 == 0 {
			must(t, w.Flush(t.Context()))
		}
	}
	must(t, w.Close())
}

// A history makes up those records.
type history struct {
	*rand.Rand
	controllers []collect.ControllerMetrics
	caches      []model.Cache
	// queues have worked since the last sample.
	queues []model.Queue
	runs   int
}

func newHistory(controllers int) *history {
	h := &history{Rand: rand.New(rand.NewPCG(1, 2))}
	for i := range controllers {
		h.controllers = append(h.controllers, collect.ControllerMetrics{Name: fmt.Sprint("kind", i), MaxWorkers: 1})
		h.caches = append(h.caches, model.Cache{Type: "unstructured.Unstructured", Group: "example.com", Kind: fmt.Sprint("Kind", i), Count: 1, Bytes: 900})
	}
	return h
}

func (h *history) batch(now time.Time, second int) model.Batch {
	const listed = 200 // as many controllers and caches as a sample keeps
	b := model.Batch{Usage: &model.Usage{Threads: 10, Sockets: 4, Descriptors: 12, Usage: attribute.Usage{
		Time: now, Seconds: 1, CPUSeconds: attribute.Accounts[float64]{Operator: h.Float64() / 20},
		MemoryBytes: attribute.Accounts[int64]{Operator: 300<<20 + h.Int64N(1<<20)},
	}}}
	for i := range reconcileRate {
		b.Reconciles = append(b.Reconciles, h.reconcile(now.Add(-time.Duration(reconcileRate-i)*time.Second/reconcileRate)))
	}
	if second%5 == 0 {
		b.Queues, h.queues = &model.QueueSample{Time: now, Seconds: 5, Queues: h.queues}, nil
	}
	if second%15 == 0 {
		busiest := slices.Clone(h.controllers[:min(len(h.controllers), listed)])
		slices.SortFunc(busiest, func(a, b collect.ControllerMetrics) int { return strings.Compare(a.Name, b.Name) })
		b.Metrics = &collect.OperatorMetrics{Time: now, Controllers: busiest, Goroutines: 12 * len(h.controllers), HeapBytes: 150 << 20}
	}
	if second%50 == 0 {
		b.Caches = &model.CacheSample{Time: now, Caches: h.caches[:min(len(h.caches), listed)]}
	}
	return b
}

func (h *history) reconcile(start time.Time) attribute.Reconcile {
	i := h.runs % len(h.controllers)
	h.runs++
	took := 20*time.Millisecond + time.Duration(h.Int64N(1e6))
	c, kind := &h.controllers[i], h.caches[i]
	c.Reconciles, c.RequeuesAfter, c.Dequeued, c.ReconcileSeconds = c.Reconciles+1, c.RequeuesAfter+1, c.Dequeued+1, c.ReconcileSeconds+took.Seconds()
	h.queues = append(h.queues, model.Queue{
		Controller: c.Name, Group: kind.Group, Kind: kind.Kind, Workers: 1, Delayed: 1,
		Work: []model.ObjectWork{{Namespace: "shop", Name: "main", WorkerSeconds: took.Seconds(), Runs: 1}},
	})
	return attribute.Reconcile{
		ID: fmt.Sprintf("%012x", h.runs), ReconcileID: fmt.Sprintf("%016x", h.Uint64()), Controller: c.Name,
		Object: attribute.Object{Group: kind.Group, Kind: kind.Kind, Namespace: "shop", Name: "main"},
		Start:  start, End: start.Add(took), Result: attribute.ResultSuccess, Evidence: attribute.EvidenceExact,
	}
}
