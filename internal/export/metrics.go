// Package export hands the profiler's records to the systems that gather a
// fleet's data: metrics to Prometheus, and traces to an OTLP receiver.
package export

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// The caps on distinct label values. Together they keep a scrape under 10,000 lines.
const (
	maxKinds      = 50  // kinds
	maxTasks      = 400 // tasks
	maxTools      = 50  // tools
	maxCaches     = 50  // caches, the largest at each sample
	maxQueues     = 50  // queues, the longest at each sample, and controllers with worker time
	maxWaits      = 100 // pairs of a controller and what it waits for
	maxCauses     = 100 // causes of dropped data
	maxCulprits   = 5   // culprits of each finding code
	maxTopObjects = 500 // top objects
)

// peakPeriodSeconds is the least time for which a peak shows: Prometheus's default scrape interval, and some slack.
const peakPeriodSeconds = 65

// MetricsOptions adjusts Metrics.
type MetricsOptions struct {
	// TopObjects is how many of the costliest objects get series of their own.
	TopObjects int
	Version    string
}

// Metrics turns batches into Prometheus metrics. It has no clock and no goroutine: each Usage is its tick.
type Metrics struct {
	registry      *registry
	observers     []interface{ observe(model.Batch) }
	periodSeconds float64
}

// NewMetrics returns metrics whose counters with known labels are already there at zero,
// since increase() does not see a series' first value.
func NewMetrics(options MetricsOptions) *Metrics {
	r := &registry{Registry: prometheus.NewRegistry()}
	kinds := newQuota(maxKinds)
	m := &Metrics{registry: r}
	m.observers = append(m.observers,
		newUsageMetrics(r, kinds), newContainerMetrics(r), newReconcileMetrics(r, kinds),
		newCacheMetrics(r), newQueueMetrics(r), newFaultMetrics(r), newSidecarMetrics(r, options.Version))
	if options.TopObjects > 0 {
		m.observers = append(m.observers, newObjectMetrics(r, min(options.TopObjects, maxTopObjects)))
	}
	return m
}

// Observe takes in a batch. Calls must not overlap; scrapes may.
func (m *Metrics) Observe(b model.Batch) {
	for _, observer := range m.observers {
		observer.observe(b)
	}
	if b.Usage == nil {
		return
	}
	if m.periodSeconds += b.Usage.Seconds; m.periodSeconds >= peakPeriodSeconds {
		m.periodSeconds = 0
		for _, family := range m.registry.peakFamilies {
			family.roll()
		}
	}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		// A compressor takes more memory than the scrape that it would shrink.
		DisableCompression: true,
		// Scrapes that overlap share one copy of the series.
		CoalesceGather: true,
	})
}
