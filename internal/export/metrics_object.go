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
	// An object is forgotten about half an hour after one reconcile.
	minObjectRuns = 0.002
)

// objectMetrics shows the objects that have cost most of late. They are gauges
// because a counter would start again each time that its object came back.
type objectMetrics struct {
	top       int
	costs     map[key]objectCost
	sinceRank float64

	cores, rate gauges
}

type objectCost struct{ cpuSeconds, runs float64 }

func newObjectMetrics(r *registry, top int) *objectMetrics {
	// Prometheus gives the plain label "namespace" to the scraped pod's.
	labels := []string{"group", "kind", "object_namespace", "object_name"}
	return &objectMetrics{
		top:   top,
		costs: map[key]objectCost{},
		cores: r.gauges("object_cpu_cores", "CPU of each of the costliest objects, as a five-minute moving average.", labels...),
		rate:  r.gauges("object_reconciles_per_second", "Reconciles of each of those objects, averaged likewise.", labels...),
	}
}

func (m *objectMetrics) observe(b model.Batch) {
	for i := range b.Reconciles {
		r := &b.Reconciles[i]
		if !r.Settled {
			continue
		}
		k := keyOf(r.Group, r.Kind, r.Namespace, cmp.Or(r.Name, r.UID))
		m.costs[k] = objectCost{m.costs[k].cpuSeconds + r.CPUSeconds, m.costs[k].runs + 1}
		if len(m.costs) >= 2*trackedObjects {
			m.rank()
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

func (m *objectMetrics) fade(factor float64) {
	for k, cost := range m.costs {
		m.costs[k] = objectCost{cost.cpuSeconds * factor, cost.runs * factor}
		if cost.runs < minObjectRuns {
			delete(m.costs, k)
		}
	}
}

// rank forgets all but the costliest, and gives those in order. Runs decide where there is no CPU to tell by.
func (m *objectMetrics) rank() []key {
	ranked := slices.SortedFunc(maps.Keys(m.costs), func(a, b key) int {
		x, y := m.costs[a], m.costs[b]
		return cmp.Or(cmp.Compare(y.cpuSeconds, x.cpuSeconds), cmp.Compare(y.runs, x.runs), cmp.Compare(a, b))
	})
	kept := min(len(ranked), trackedObjects)
	for _, k := range ranked[kept:] {
		delete(m.costs, k)
	}
	return ranked[:kept]
}

func (m *objectMetrics) show(ranked []key) {
	cores, rate := map[key]float64{}, map[key]float64{}
	for _, k := range ranked[:min(len(ranked), m.top)] {
		cores[k] = m.costs[k].cpuSeconds / objectFadeSeconds
		rate[k] = m.costs[k].runs / objectFadeSeconds
	}
	m.cores.replace(cores)
	m.rate.replace(rate)
}
