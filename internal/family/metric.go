package family

import "maps"

// A Measure is a figure of one controller.
type Measure int

// The measures. Processed and ProcessedSeconds are a queue's own count of finished
// work, which stands in where a controller exports no Reconciles and ReconcileSeconds.
const (
	Reconciles Measure = iota + 1
	Errors
	ReconcileSeconds
	ActiveWorkers
	MaxWorkers
	QueueDepth
	LongestRunningSeconds
	Retries
	Dequeued
	QueueSeconds
	Processed
	ProcessedSeconds
)

// A Metric is what the samples of one name measure.
type Metric struct {
	Measure Measure
	// Label holds the controller's name, where that is neither "controller" nor "name". Controller is the name where no label has it.
	Label, Controller string
}

// workqueueMetrics are client-go's, which any operator can export.
var workqueueMetrics = map[string]Metric{
	"workqueue_depth": {Measure: QueueDepth},
	"workqueue_longest_running_processor_seconds": {Measure: LongestRunningSeconds},
	"workqueue_retries_total":                     {Measure: Retries},
	"workqueue_queue_duration_seconds_count":      {Measure: Dequeued},
	"workqueue_queue_duration_seconds_sum":        {Measure: QueueSeconds},
	"workqueue_work_duration_seconds_count":       {Measure: Processed},
	"workqueue_work_duration_seconds_sum":         {Measure: ProcessedSeconds},
}

// MetricNames returns those of all families in a new map, so that a page is read whether or not its operator was recognised.
func MetricNames() map[string]Metric {
	all := maps.Clone(workqueueMetrics)
	for _, f := range families {
		maps.Copy(all, f.MetricNames)
	}
	return all
}
