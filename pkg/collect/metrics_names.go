package collect

import (
	"maps"

	dto "github.com/prometheus/client_model/go"
)

const (
	leaderMetric  = "leader_election_master_status"
	webhookMetric = "controller_runtime_webhook_requests_total"
)

// MetricNames are an operator's own names for what controller-runtime and client-go
// would export. Any can be empty. A histogram is named without _sum or _count.
type MetricNames struct {
	// Reconciles and Errors are counters, and ReconcileSeconds is a histogram.
	Reconciles, Errors, ReconcileSeconds string
	// QueueDepth is a gauge, QueueSeconds a histogram of the wait in the queue, and Retries a counter.
	QueueDepth, QueueSeconds, Retries string
	// Controller names the one whose reconciles have no label "controller".
	Controller string
}

// A metricSource is the library, or the operator's own code, that exports a metric.
type metricSource uint8

const (
	fromControllerRuntime metricSource = 1 << iota
	fromQueue
	fromOwnCounters
)

// A controllerMetric adds its samples to a controller's, summed over labels such as priority.
type controllerMetric struct {
	source metricSource
	add    func(c *controllerSamples, sample *dto.Metric, v float64)
	// listsIdle is set where a zero is read too, so that an idle controller is listed.
	listsIdle bool
}

func sumInto[T int | float64](source metricSource, field func(*controllerSamples) *T) controllerMetric {
	return controllerMetric{source: source, add: func(c *controllerSamples, _ *dto.Metric, v float64) { *field(c) += T(v) }}
}

func (m controllerMetric) listingIdle() controllerMetric {
	m.listsIdle = true
	return m
}

var (
	queueDepth   = sumInto(fromQueue, func(c *controllerSamples) *int { return &c.QueueDepth }).listingIdle()
	queueRetries = sumInto(fromQueue, func(c *controllerSamples) *float64 { return &c.Retries })
	dequeued     = sumInto(fromQueue, func(c *controllerSamples) *float64 { return &c.Dequeued })
	queueSeconds = sumInto(fromQueue, func(c *controllerSamples) *float64 { return &c.QueueSeconds })

	standardMetrics = map[string]controllerMetric{
		"controller_runtime_active_workers":             sumInto(fromControllerRuntime, func(c *controllerSamples) *int { return &c.ActiveWorkers }),
		"controller_runtime_max_concurrent_reconciles":  sumInto(fromControllerRuntime, func(c *controllerSamples) *int { return &c.MaxWorkers }),
		"controller_runtime_reconcile_total":            {source: fromControllerRuntime, add: addReconciles},
		"controller_runtime_reconcile_errors_total":     sumInto(fromControllerRuntime, func(c *controllerSamples) *float64 { return &c.Errors }),
		"controller_runtime_reconcile_time_seconds_sum": sumInto(fromControllerRuntime, func(c *controllerSamples) *float64 { return &c.ReconcileSeconds }),

		"workqueue_depth":                             queueDepth,
		"workqueue_retries_total":                     queueRetries,
		"workqueue_queue_duration_seconds_count":      dequeued,
		"workqueue_queue_duration_seconds_sum":        queueSeconds,
		"workqueue_work_duration_seconds_count":       sumInto(fromQueue, func(c *controllerSamples) *float64 { return &c.done }),
		"workqueue_work_duration_seconds_sum":         sumInto(fromQueue, func(c *controllerSamples) *float64 { return &c.workSeconds }),
		"workqueue_longest_running_processor_seconds": {source: fromQueue, add: addLongestRunning},
	}
)

// metrics returns the standard metrics and the operator's own, by the name of their samples.
func (n MetricNames) metrics() map[string]controllerMetric {
	metrics := maps.Clone(standardMetrics)
	add := func(name, suffix string, metric controllerMetric) {
		if _, standard := metrics[name+suffix]; name != "" && !standard {
			metrics[name+suffix] = metric
		}
	}
	reconciles := sumInto(fromOwnCounters, func(c *controllerSamples) *float64 { return &c.own.reconciles }).listingIdle()
	if n.Reconciles == "" {
		add(n.ReconcileSeconds, "_count", reconciles)
	}
	add(n.Reconciles, "", reconciles)
	add(n.Errors, "", sumInto(fromOwnCounters, func(c *controllerSamples) *float64 { return &c.own.errors }))
	add(n.ReconcileSeconds, "_sum", sumInto(fromOwnCounters, func(c *controllerSamples) *float64 { return &c.own.seconds }))
	add(n.QueueDepth, "", queueDepth)
	add(n.QueueSeconds, "_count", dequeued)
	add(n.QueueSeconds, "_sum", queueSeconds)
	add(n.Retries, "", queueRetries)
	return metrics
}

func addReconciles(c *controllerSamples, sample *dto.Metric, v float64) {
	c.Reconciles += v
	switch metricLabel(sample, "result") {
	case "success":
		c.Successes += v
	case "requeue":
		c.Requeues += v
	case "requeue_after":
		c.RequeuesAfter += v
	}
}

func addLongestRunning(c *controllerSamples, _ *dto.Metric, v float64) {
	c.LongestRunningSeconds = max(c.LongestRunningSeconds, v)
}

// controllerSamples are the sums of one controller's samples.
type controllerSamples struct {
	ControllerMetrics
	sources metricSource
	own     struct{ reconciles, errors, seconds float64 }
	// done items of the queue took workSeconds in all.
	done, workSeconds float64
}

// summary counts reconciles by the best source that the controller has, since each source counts them all.
func (c *controllerSamples) summary(names MetricNames) ControllerMetrics {
	m := c.ControllerMetrics
	if c.sources&fromControllerRuntime != 0 {
		return m
	}
	m.Reconciles, m.ReconcileSeconds, m.NoResults = c.done, c.workSeconds, true
	// A queue that times its work shows what is in work: taken, and not yet done.
	if c.done > 0 || c.LongestRunningSeconds > 0 {
		m.ActiveWorkers = int(max(c.Dequeued-c.done, 0))
	}
	if c.sources&fromOwnCounters == 0 {
		return m
	}
	m.Reconciles, m.ReconcileSeconds, m.NoQueue = c.own.reconciles, max(c.own.seconds, c.workSeconds), c.sources&fromQueue == 0
	if names.Errors != "" {
		// One reconcile can count several errors.
		m.Errors, m.NoResults = min(c.own.errors, m.Reconciles), false
		m.Successes = m.Reconciles - m.Errors
	}
	return m
}

// operatorMetric returns what adds a sample of the named metric to the whole operator's, or nil.
func operatorMetric(name string) func(*OperatorMetrics, *dto.Metric, float64) {
	switch name {
	case "go_goroutines":
		return func(m *OperatorMetrics, _ *dto.Metric, v float64) { m.Goroutines = int(v) }
	case "go_memstats_heap_alloc_bytes":
		return func(m *OperatorMetrics, _ *dto.Metric, v float64) { m.HeapBytes = int64(v) }
	case "rest_client_rate_limiter_duration_seconds_sum":
		return func(m *OperatorMetrics, _ *dto.Metric, v float64) { m.RateLimitSeconds += v }
	case "rest_client_requests_total":
		return addAPIRequests
	case leaderMetric:
		return addLease
	case webhookMetric:
		return func(m *OperatorMetrics, _ *dto.Metric, _ float64) { m.Webhook = true }
	}
	return nil
}

func addAPIRequests(m *OperatorMetrics, sample *dto.Metric, v float64) {
	m.APIRequests += v
	switch metricLabel(sample, "code") {
	case "403":
		m.APIForbidden += v
	case "429":
		m.APIRejections += v
	}
}

// addLease counts an operator with several leases as a leader if it holds any.
func addLease(m *OperatorMetrics, sample *dto.Metric, v float64) {
	if m.Leader == nil || !*m.Leader {
		m.Leader, m.Lease = new(v > 0), metricLabel(sample, "name")
	}
}
