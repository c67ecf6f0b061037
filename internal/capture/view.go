package capture

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// historyLength is the longest span, in readings, that a rule looks back over.
	historyLength = 61
	// metricsLifetime is how long a scrape, or a count of goroutines, stands.
	metricsLifetime = time.Minute
	// steadySpan is the number of readings over which memory must gain less than steadyRise to count as steady.
	steadySpan = 10
	steadyRise = 4 * mebibyte
)

// A gauge is one figure of a reading.
type gauge int

const (
	ownMemory gauge = iota
	allMemory
	ownCores
	allCores
	sockets
	goroutines
	gauges
)

// A reading is the operator's gauges at one second.
type reading struct {
	at     time.Time
	values [gauges]float64
}

// A view is what is known of the operator that runs now. Each restart begins a new one.
type view struct {
	node model.Node
	// visible is set once any operator's process has been seen.
	visible bool
	now     time.Time
	// peekLimit is the last peek's limit, which pod status can give where the cgroup cannot be read.
	peekLimit int64
	// podQuota is the CPU limit in the pod's spec.
	podQuota float64
	// started is zero until the sidecar says when the operator did.
	started time.Time
	usage   model.Usage
	table   model.ProcessTable
	// history is oldest first; highs holds the highest values that have left it.
	history []reading
	highs   [gauges]float64

	metrics   collect.OperatorMetrics
	metricsAt time.Time
	// queueWait is the longest mean wait in a work queue between the last two scrapes, in seconds.
	queueWait   float64
	goroutines  int
	countedAt   time.Time
	throttled   float64
	throttledAt time.Time
	// unserved is set while the operator has announced a port and does not answer on it.
	unserved, standby bool
	// settled is the operator's own memory when it was last steady, and zero during its start-up.
	settled float64
}

// addUsage reports whether there was an operator to take a reading of.
func (v *view) addUsage(now time.Time, u *model.Usage) bool {
	v.now, v.usage = now, *u
	if v.visible = v.visible || u.MemoryBytes.Operator > 0; !v.visible && now.Sub(v.metricsAt) < metricsLifetime {
		// Without a shared process namespace, the operator's metrics are all that shows of it.
		v.usage.MemoryBytes.Operator = v.metrics.HeapBytes
	}
	if u = &v.usage; u.MemoryBytes.Operator == 0 || u.Seconds <= 0 {
		return false
	}
	cpu := u.CPUSeconds.Total()
	if u.Container != nil {
		cpu = u.Container.CPUSeconds
	}
	r := reading{at: now, values: [gauges]float64{
		ownMemory: float64(u.MemoryBytes.Operator), allMemory: float64(u.Memory()),
		ownCores: u.CPUSeconds.Operator / u.Seconds, allCores: cpu / u.Seconds,
		sockets: float64(u.Sockets),
	}}
	if now.Sub(v.countedAt) < metricsLifetime {
		r.values[goroutines] = float64(v.goroutines)
	}
	if len(v.history) == historyLength {
		for g, value := range v.history[0].values {
			v.highs[g] = max(v.highs[g], value)
		}
		v.history = slices.Delete(v.history, 0, 1)
	}
	v.history = append(v.history, r)
	return true
}

func (v *view) addMetrics(now time.Time, m *collect.OperatorMetrics) {
	if m.Goroutines > 0 {
		v.goroutines, v.countedAt = m.Goroutines, now
	}
	if m.Leader != nil {
		v.standby = !*m.Leader
	}
	v.queueWait = 0
	earlier := make(map[string]*collect.ControllerMetrics, len(v.metrics.Controllers))
	for i := range v.metrics.Controllers {
		earlier[v.metrics.Controllers[i].Name] = &v.metrics.Controllers[i]
	}
	for _, after := range m.Controllers {
		if before := earlier[after.Name]; before != nil && after.Dequeued > before.Dequeued {
			v.queueWait = max(v.queueWait, (after.QueueSeconds-before.QueueSeconds)/(after.Dequeued-before.Dequeued))
		}
	}
	v.metrics, v.metricsAt = *m, now
}

// scraped reports whether this run of the operator has served its metrics.
func (v *view) scraped() bool { return !v.metricsAt.IsZero() }

func (v *view) container() model.Container {
	if v.usage.Container == nil {
		return model.Container{}
	}
	return *v.usage.Container
}

func (v *view) quota() float64 { return cmp.Or(v.container().CPULimitCores, v.podQuota) }

func (v *view) limit() int64 { return cmp.Or(v.container().MemoryLimitBytes, v.peekLimit) }

// capacity is the memory at which the operator is killed: its limit, else the node's. It is zero if unknown.
func (v *view) capacity() float64 {
	return float64(cmp.Or(v.limit(), v.node.MemoryBytes))
}

// back returns the reading n seconds ago, or the oldest. There must be one.
func (v *view) back(n int) reading { return v.history[max(len(v.history)-1-n, 0)] }

func (v *view) latest(g gauge) float64 { return v.back(0).values[g] }

// rise is how much a gauge has gained in the last n seconds.
func (v *view) rise(g gauge, n int) float64 { return v.latest(g) - v.back(n).values[g] }

// mean averages a gauge over the last n seconds.
func (v *view) mean(g gauge, n int) (sum float64) {
	for i := range n {
		sum += v.back(i).values[g]
	}
	return sum / float64(n)
}

// climb is the rate per second that a gauge has kept up through each of three
// spans in a row. A single step, however large, has none.
func (v *view) climb(g gauge, span int) float64 {
	if len(v.history) <= 3*span || v.back(3 * span).values[g] == 0 {
		return 0
	}
	rate := math.Inf(1)
	for i := range 3 {
		later, earlier := v.back(i*span), v.back((i+1)*span)
		rate = min(rate, (later.values[g]-earlier.values[g])/max(later.at.Sub(earlier.at), jitter).Seconds())
	}
	return max(rate, 0)
}

// climbToNewHigh is climb for gauges that rise and fall with the load, as children's memory does.
func (v *view) climbToNewHigh(g gauge, span int) float64 {
	if v.latest(g) <= v.highs[g] {
		return 0
	}
	return v.climb(g, span)
}

// steady reports whether the operator's own memory has stopped rising.
func (v *view) steady() bool {
	return len(v.history) > steadySpan && v.rise(ownMemory, steadySpan) < steadyRise
}
