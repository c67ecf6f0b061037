package export

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// An object's cost fades by a factor of e in this time.
	objectFadeSeconds = 300
	objectRankSeconds = 5
	// trackedObjects is how many of the costliest are remembered at each ranking.
	trackedObjects = 2 * maxTopObjects
	// An object is forgotten about half an hour after one reconcile, or one second of work.
	minObjectCost = 0.002
)

// objectMetrics shows the objects that have cost most of late. They are gauges
// because a counter would start again each time that its object came back.
type objectMetrics struct {
	top       int
	costs     map[key]objectCost
	sinceRank float64

	cores, rate, workers gauges
}

type objectCost struct{ cpuSeconds, runs, workerSeconds float64 }

func newObjectMetrics(r *registry, top int) *objectMetrics {
	// Prometheus gives the plain label "namespace" to the scraped pod's.
	labels := []string{"group", "kind", "object_namespace", "object_name"}
	return &objectMetrics{
		top:     top,
		costs:   map[key]objectCost{},
		cores:   r.gauges("object_cpu_cores", "CPU of each top object, as a five-minute moving average. Off unless metrics.topObjects is set.", labels...),
		rate:    r.gauges("object_reconciles_per_second", "Reconciles of each top object, as a five-minute moving average.", labels...),
		workers: r.gauges("object_busy_workers", "Workers that each top object keeps busy, as a five-minute moving average: an estimate.", labels...),
	}
}

func (m *objectMetrics) observe(b model.Batch) {
	for i := range b.Reconciles {
		r := &b.Reconciles[i]
		if !r.Settled {
			continue
		}
		m.add(keyOf(r.Group, r.Kind, r.Namespace, cmp.Or(r.Name, r.UID)), objectCost{cpuSeconds: r.CPUSeconds, runs: 1})
	}
	if b.Queues != nil {
		for _, q := range b.Queues.Queues {
			for _, w := range q.Work {
				if w.Name != "" {
					m.add(keyOf(q.Group, cmp.Or(q.Kind, q.Controller), w.Namespace, w.Name), objectCost{workerSeconds: w.WorkerSeconds})
				}
			}
		}
	}
	if b.Usage == nil {
		return
	}
	if m.sinceRank += b.Usage.Seconds; m.sinceRank >= objectRankSeconds {
		m.fade(math.Exp(-m.sinceRank / objectFadeSeconds))
		m.sinceRank = 0
		m.show(m.rank())
	}
}

func (m *objectMetrics) add(k key, more objectCost) {
	cost := m.costs[k]
	m.costs[k] = objectCost{cost.cpuSeconds + more.cpuSeconds, cost.runs + more.runs, cost.workerSeconds + more.workerSeconds}
	if len(m.costs) >= 2*trackedObjects {
		m.rank()
	}
}

func (m *objectMetrics) fade(factor float64) {
	for k, cost := range m.costs {
		m.costs[k] = objectCost{cost.cpuSeconds * factor, cost.runs * factor, cost.workerSeconds * factor}
		if max(cost.runs, cost.workerSeconds) < minObjectCost {
			delete(m.costs, k)
		}
	}
}

// rank forgets all but the costliest, and gives those in order. Worker time, and then runs, decide where there is no CPU to go by.
func (m *objectMetrics) rank() []key {
	ranked := slices.SortedFunc(maps.Keys(m.costs), func(a, b key) int {
		x, y := m.costs[a], m.costs[b]
		return cmp.Or(cmp.Compare(y.cpuSeconds, x.cpuSeconds), cmp.Compare(y.workerSeconds, x.workerSeconds), cmp.Compare(y.runs, x.runs), cmp.Compare(a, b))
	})
	kept := min(len(ranked), trackedObjects)
	for _, k := range ranked[kept:] {
		delete(m.costs, k)
	}
	return ranked[:kept]
}

func (m *objectMetrics) show(ranked []key) {
	cores, rate, workers := map[key]float64{}, map[key]float64{}, map[key]float64{}
	for _, k := range ranked[:min(len(ranked), m.top)] {
		// What was not measured has no series.
		cost := m.costs[k]
		if cost.runs > 0 {
			cores[k], rate[k] = cost.cpuSeconds/objectFadeSeconds, cost.runs/objectFadeSeconds
		}
		if cost.workerSeconds > 0 {
			workers[k] = cost.workerSeconds / objectFadeSeconds
		}
	}
	m.cores.replace(cores)
	m.rate.replace(rate)
	m.workers.replace(workers)
}
