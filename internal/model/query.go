package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A Range is a span of time. A zero end is open.
type Range struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// A Query picks one page of a list. Empty fields do not filter.
type Query struct {
	Range
	Limit  int
	Cursor string
	// Kind, Namespace, Name and UID match an object exactly, Kind in any case. Search matches part of a name.
	Kind, Namespace, Name, UID, Search string
	// Type matches a signal's type, or a capture's profile.
	Type string
	// Sort is a JSON field of a list of totals, "cpu_seconds" by default, largest first unless Ascending.
	Sort      string
	Ascending bool
}

// A Page is part of a list. Next is the cursor of the following part, or empty.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}

// Totals adds up reconciles, or runs of a task, over a range.
type Totals struct {
	Runs            int     `json:"runs"`
	Errors          int     `json:"errors"`
	RunsPerMinute   float64 `json:"runs_per_minute"`
	WallSeconds     float64 `json:"wall_seconds"`
	CPUSeconds      float64 `json:"cpu_seconds"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}

// Sampled holds the estimates that come from the work queues. They are never added to Totals.
type Sampled struct {
	WorkerSeconds float64 `json:"worker_seconds"`
	SampledRuns   float64 `json:"sampled_runs"`
}

// An ObjectTotal is what one object's reconciles cost.
type ObjectTotal struct {
	attribute.Object
	Totals
	Sampled
	// Changed and Unchanged count the runs whose effect is known.
	Changed   int       `json:"changed"`
	Unchanged int       `json:"unchanged"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
}

// A KindTotal is what one kind's reconciles cost.
type KindTotal struct {
	Group   string `json:"group"`
	Kind    string `json:"kind"`
	Objects int    `json:"objects"`
	Totals
	Sampled
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
}

// A TaskTotal is what one task of one kind costs.
type TaskTotal struct {
	Group  string `json:"group"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Role   string `json:"role"`
	Module string `json:"module"`
	Path   string `json:"path"`
	Totals
}

// Work is what the workers did over a range, as sampled from their queues.
type Work struct {
	// Seconds is how much of the range was sampled.
	Seconds float64 `json:"interval_seconds"`
	// Controllers are those that did anything, the busiest first.
	Controllers []ControllerWork `json:"items"`
}

// ControllerWork is one controller's part of Work.
type ControllerWork struct {
	Controller string `json:"controller"`
	Group      string `json:"group"`
	Kind       string `json:"kind"`
	Sampled
	// Objects counts those that were seen by name. Work has the few with the most time or runs, the most time first.
	Objects int          `json:"objects"`
	Work    []ObjectWork `json:"work"`
	Waits   []WorkerWait `json:"waits"`
}
