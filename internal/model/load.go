package model

import "time"

// A ControllerTotal is what one controller did in a range, by the operator's own metrics.
type ControllerTotal struct {
	Name string `json:"name" anon:"term"`
	// The counts are what its counters gained from Since to Time, which is Seconds long.
	// Since is later than the range's start where nothing earlier was scraped.
	Since   time.Time `json:"since"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"interval_seconds"`

	Reconciles          float64 `json:"reconciles"`
	ReconcilesPerMinute float64 `json:"reconciles_per_minute"`
	Errors              float64 `json:"errors"`
	Retries             float64 `json:"retries"`
	ReconcileSeconds    float64 `json:"reconcile_seconds"`
	// Dequeued items waited QueueSeconds in all.
	Dequeued       float64 `json:"dequeued"`
	QueueSeconds   float64 `json:"queue_seconds"`
	PeakQueueDepth int     `json:"peak_queue_depth"`

	// These are as they were at Time.
	ActiveWorkers         int     `json:"active_workers"`
	MaxWorkers            int     `json:"max_workers"`
	QueueDepth            int     `json:"queue_depth"`
	LongestRunningSeconds float64 `json:"longest_running_seconds"`
	// NoResults is set where the operator counts no errors, and NoQueue where it exports nothing of its queue.
	NoResults bool `json:"no_results,omitempty"`
	NoQueue   bool `json:"no_queue,omitempty"`
}

// OperatorLoad is what the operator's own metrics show of one interval. Levels are its peaks, and counts its gains.
type OperatorLoad struct {
	// Seconds is how much of the interval up to Time lies between scrapes that followed each other.
	Time    time.Time `json:"time"`
	Seconds float64   `json:"interval_seconds"`
	// CountOnly is set where nothing but Goroutines is known.
	CountOnly        bool             `json:"count_only,omitempty"`
	Goroutines       int              `json:"goroutines"`
	HeapBytes        int64            `json:"heap_bytes"`
	APIRequests      float64          `json:"api_requests"`
	APIRejections    float64          `json:"api_rejections"`
	RateLimitSeconds float64          `json:"rate_limit_seconds"`
	Controllers      []ControllerLoad `json:"controllers"`
}

// A ControllerLoad is one controller's part of an OperatorLoad, or that of all the less busy ones, as "other".
type ControllerLoad struct {
	Name          string  `json:"name" anon:"term"`
	QueueDepth    int     `json:"queue_depth"`
	ActiveWorkers int     `json:"active_workers"`
	Reconciles    float64 `json:"reconciles"`
	Errors        float64 `json:"errors"`
}
