package collect

import (
	"sync"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

const (
	leaderMetric  = "leader_election_master_status"
	webhookMetric = "controller_runtime_webhook_requests_total"
)

// A measureSet has a bit for each family.Measure.
type measureSet uint32

func (s measureSet) has(m family.Measure) bool { return s&(1<<m) != 0 }

type controllerMetric struct {
	family.Metric
	// exported are the measures that come with it, though a counter may have no sample until it counts.
	exported measureSet
}

// listsIdle reports whether a zero is read too, so that an idle controller is listed. A count of workers is never zero.
func (m controllerMetric) listsIdle() bool {
	return m.Measure == family.QueueDepth || m.Measure == family.Reconciles && !m.exported.has(family.MaxWorkers)
}

// controllerMetrics are those of every family, by the name of their samples.
var controllerMetrics = sync.OnceValue(func() map[string]controllerMetric {
	metrics := map[string]controllerMetric{}
	for name, metric := range family.MetricNames() {
		metrics[name] = controllerMetric{metric, 1 << family.QueueDepth} // client-go's, unless a family claims it below
	}
	for _, f := range family.All() {
		var exported measureSet
		for _, metric := range f.MetricNames {
			exported |= 1 << metric.Measure
		}
		for name, metric := range f.MetricNames {
			metrics[name] = controllerMetric{metric, exported}
		}
	}
	return metrics
})

// controllerSamples are one controller's samples, summed over labels such as priority.
type controllerSamples struct {
	ControllerMetrics
	exported                    measureSet
	processed, processedSeconds float64
}

func (c *controllerSamples) add(metric controllerMetric, sample *metricSample) {
	v := sample.value
	c.exported |= metric.exported
	switch metric.Measure {
	case family.Reconciles:
		c.addReconciles(sample.label("result"), v)
	case family.Errors:
		c.Errors += v
	case family.ReconcileSeconds:
		c.ReconcileSeconds += v
	case family.ActiveWorkers:
		c.ActiveWorkers += int(v)
	case family.MaxWorkers:
		c.MaxWorkers += int(v)
	case family.QueueDepth:
		c.QueueDepth += int(v)
	case family.LongestRunningSeconds:
		c.LongestRunningSeconds = max(c.LongestRunningSeconds, v)
	case family.Retries:
		c.Retries += v
	case family.Dequeued:
		c.Dequeued += v
	case family.QueueSeconds:
		c.QueueSeconds += v
	case family.Processed:
		c.processed += v
	case family.ProcessedSeconds:
		c.processedSeconds += v
	}
}

func (c *controllerSamples) addReconciles(result string, v float64) {
	c.Reconciles += v
	switch result {
	case "success":
		c.Successes += v
	case "requeue":
		c.Requeues += v
	case "requeue_after":
		c.RequeuesAfter += v
	}
}

// summary works out what the controller does not export from what it does, and marks the rest as unknown.
func (c *controllerSamples) summary() ControllerMetrics {
	m := c.ControllerMetrics
	if c.exported.has(family.MaxWorkers) {
		return m // controller-runtime exports all
	}
	m.NoResults, m.NoQueue = !c.exported.has(family.Errors), !c.exported.has(family.QueueDepth)
	if !c.exported.has(family.Reconciles) {
		m.Reconciles = c.processed
	}
	if !c.exported.has(family.ReconcileSeconds) {
		m.ReconcileSeconds = c.processedSeconds
	}
	// A queue that times its work shows what is in work: taken, and not yet done.
	if c.processed > 0 || c.LongestRunningSeconds > 0 {
		m.ActiveWorkers = int(max(c.Dequeued-c.processed, 0))
	}
	if !m.NoResults {
		m.Errors = min(m.Errors, m.Reconciles) // one reconcile can count several
		m.Successes = m.Reconciles - m.Errors
	}
	return m
}

// operatorMetric returns what adds a sample of the named metric to the whole operator's, or nil.
func operatorMetric(name string) func(*OperatorMetrics, *metricSample) {
	switch name {
	case "go_goroutines":
		return func(m *OperatorMetrics, s *metricSample) { m.Goroutines = int(s.value) }
	case "go_memstats_heap_alloc_bytes":
		return func(m *OperatorMetrics, s *metricSample) { m.HeapBytes = int64(s.value) }
	case "rest_client_rate_limiter_duration_seconds_sum":
		return func(m *OperatorMetrics, s *metricSample) { m.RateLimitSeconds += s.value }
	case "rest_client_requests_total":
		return addAPIRequests
	case leaderMetric:
		return addLease
	case webhookMetric:
		return func(m *OperatorMetrics, _ *metricSample) { m.Webhook = true }
	}
	return nil
}

func addAPIRequests(m *OperatorMetrics, sample *metricSample) {
	v := sample.value
	m.APIRequests += v
	switch sample.label("code") {
	case "403":
		m.APIForbidden += v
	case "429":
		m.APIRejections += v
	}
}

// addLease counts an operator with several leases as a leader if it holds any.
func addLease(m *OperatorMetrics, sample *metricSample) {
	if m.Leader == nil || !*m.Leader {
		if m.Leader, m.Lease = new(sample.value > 0), sample.label("name"); !names.IsSubdomain(m.Lease) {
			m.Lease = ""
		}
	}
}
