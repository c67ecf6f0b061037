package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
)

// The metrics have controller-runtime's names and labels.
var (
	reconciles      = counter("controller_runtime_reconcile_total", "controller", "result")
	reconcileErrors = counter("controller_runtime_reconcile_errors_total", "controller")
	reconcileTime   = histogram("controller_runtime_reconcile_time_seconds", "controller")
	activeWorkers   = gauge("controller_runtime_active_workers", "controller")
	maxWorkers      = gauge("controller_runtime_max_concurrent_reconciles", "controller")

	queueDepth     = gauge("workqueue_depth", "name")
	queueAdds      = counter("workqueue_adds_total", "name")
	queueRetries   = counter("workqueue_retries_total", "name")
	queueWait      = histogram("workqueue_queue_duration_seconds", "name")
	queueWork      = histogram("workqueue_work_duration_seconds", "name")
	unfinishedWork = gauge("workqueue_unfinished_work_seconds", "name")
	longestRunning = gauge("workqueue_longest_running_processor_seconds", "name")
)

func counter(name string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: name}, labels)
}

func gauge(name, label string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name}, []string{label})
}

func histogram(name, label string) *prometheus.HistogramVec {
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: name}, []string{label})
}

// measure runs one reconcile of a controller, and counts it.
func measure(controller string, reconcile func() error) error {
	activeWorkers.WithLabelValues(controller).Inc()
	defer activeWorkers.WithLabelValues(controller).Dec()
	defer prometheus.NewTimer(reconcileTime.WithLabelValues(controller)).ObserveDuration()
	failures := reconcileErrors.WithLabelValues(controller) // exported from the start, at zero

	result, err := "requeue_after", reconcile()
	if err != nil {
		result = "error"
		failures.Inc()
	}
	reconciles.WithLabelValues(controller, result).Inc()
	return err
}

// queueMetrics is a workqueue.MetricsProvider.
type queueMetrics struct{}

func (queueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	return queueDepth.WithLabelValues(name)
}

func (queueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return queueAdds.WithLabelValues(name)
}

func (queueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return queueRetries.WithLabelValues(name)
}

func (queueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return queueWait.WithLabelValues(name)
}

func (queueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return queueWork.WithLabelValues(name)
}

func (queueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return unfinishedWork.WithLabelValues(name)
}

func (queueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return longestRunning.WithLabelValues(name)
}
