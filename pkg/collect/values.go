package collect

import "time"

// A Termination is what pod status, or wait4, says of an operator that has ended.
type Termination struct {
	ExitCode int
	// Reason is kubelet's word, such as "OOMKilled". It can be wrong.
	Reason            string
	Started, Finished time.Time
	// Liveness and Startup are the probes for which kubelet would have stopped it, and Webhook is set
	// where it declares a webhook's port. They come from the pod's spec.
	Liveness, Startup Probe
	Webhook           bool
}

// A Probe is the timing of one of a container's probes. It is zero where there is none.
type Probe struct {
	InitialDelay, Period, Timeout time.Duration
	FailureThreshold              int
	// Grace is how long after SIGTERM kubelet sends SIGKILL.
	Grace time.Duration
}

// OperatorMetrics is what one scrape of the operator's own /metrics says of its load.
// Counters are as scraped: they start again when the operator does.
type OperatorMetrics struct {
	Time        time.Time           `json:"time"`
	Controllers []ControllerMetrics `json:"controllers"`
	Goroutines  int                 `json:"goroutines"`
	HeapBytes   int64               `json:"heap_bytes"`
	APIRequests float64             `json:"api_requests_total"`
	// APIRejections counts answers with status 429.
	APIRejections float64 `json:"api_rejections_total"`
	// APIForbidden counts answers with status 403.
	APIForbidden float64 `json:"api_forbidden_total"`
	// RateLimitSeconds is the time spent in client-go's rate limiter, where exported.
	RateLimitSeconds float64 `json:"rate_limit_seconds_total"`
	// Leader is nil without leader election. Lease names the lease.
	Leader *bool  `json:"leader,omitempty"`
	Lease  string `json:"lease,omitempty" anon:"name"`
	// Webhook is set where the metrics show that the operator serves one.
	Webhook bool `json:"webhook,omitempty"`
	// CountOnly marks a count of goroutines from pprof or memory, for an operator that has served no metrics. The rest is unknown.
	CountOnly bool `json:"count_only,omitempty"`
}

// ControllerMetrics is the load of one controller and its work queue.
type ControllerMetrics struct {
	Name                  string  `json:"name" anon:"term"`
	ActiveWorkers         int     `json:"active_workers"`
	MaxWorkers            int     `json:"max_workers"`
	QueueDepth            int     `json:"queue_depth"`
	LongestRunningSeconds float64 `json:"longest_running_seconds"`
	Reconciles            float64 `json:"reconciles_total"`
	Errors                float64 `json:"errors_total"`
	Retries               float64 `json:"retries_total"`
	ReconcileSeconds      float64 `json:"reconcile_seconds_total"`
	// Dequeued items waited QueueSeconds in all.
	Dequeued     float64 `json:"dequeued_total"`
	QueueSeconds float64 `json:"queue_seconds_total"`
	// Successes, Requeues (with back-off), RequeuesAfter (on a timer) and Errors split Reconciles by result.
	// Only controller-runtime counts requeues: elsewhere, what is no error is a success.
	Successes     float64 `json:"successes_total"`
	Requeues      float64 `json:"requeues_total"`
	RequeuesAfter float64 `json:"requeues_after_total"`
	// NoResults is set where the operator counts no errors, so that all four are unknown.
	NoResults bool `json:"no_results,omitempty"`
	// NoQueue is set where it exports nothing of its queue, so that depth, waits, retries and workers are unknown.
	NoQueue bool `json:"no_queue,omitempty"`
}
