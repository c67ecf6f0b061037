package collect

import dto "github.com/prometheus/client_model/go"

const leaderMetric = "leader_election_master_status"

// controllerMetric returns what adds a sample of the named metric to its controller, or nil.
// Samples are summed over their other labels, such as priority and result.
func controllerMetric(name string) func(*ControllerMetrics, float64) {
	switch name {
	case "controller_runtime_active_workers":
		return func(c *ControllerMetrics, v float64) { c.ActiveWorkers += int(v) }
	case "controller_runtime_max_concurrent_reconciles":
		return func(c *ControllerMetrics, v float64) { c.MaxWorkers += int(v) }
	case "controller_runtime_reconcile_total":
		return func(c *ControllerMetrics, v float64) { c.Reconciles += v }
	case "controller_runtime_reconcile_errors_total":
		return func(c *ControllerMetrics, v float64) { c.Errors += v }
	case "controller_runtime_reconcile_time_seconds_sum":
		return func(c *ControllerMetrics, v float64) { c.ReconcileSeconds += v }
	case "workqueue_depth":
		return func(c *ControllerMetrics, v float64) { c.QueueDepth += int(v) }
	case "workqueue_longest_running_processor_seconds":
		return func(c *ControllerMetrics, v float64) { c.LongestRunningSeconds = max(c.LongestRunningSeconds, v) }
	case "workqueue_retries_total":
		return func(c *ControllerMetrics, v float64) { c.Retries += v }
	case "workqueue_queue_duration_seconds_count":
		return func(c *ControllerMetrics, v float64) { c.Dequeued += v }
	case "workqueue_queue_duration_seconds_sum":
		return func(c *ControllerMetrics, v float64) { c.QueueSeconds += v }
	}
	return nil
}

// operatorMetric is controllerMetric for what belongs to the whole operator.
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
	}
	return nil
}

func addAPIRequests(m *OperatorMetrics, sample *dto.Metric, v float64) {
	m.APIRequests += v
	if metricLabel(sample, "code") == "429" {
		m.APIRejections += v
	}
}

// addLease counts an operator with several leases as a leader if it holds any.
func addLease(m *OperatorMetrics, sample *dto.Metric, v float64) {
	if m.Leader == nil || !*m.Leader {
		m.Leader, m.Lease = new(v > 0), metricLabel(sample, "name")
	}
}
