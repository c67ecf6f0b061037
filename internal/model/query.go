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
	// Group matches an object's API group. The core group is CoreGroup.
	Group string
	// Clip makes totals count only the part of each run that is inside the range.
	Clip bool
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
	// Notes say, in sentences, which detail was left out to stay within the sidecar's memory.
	Notes []string `json:"notes,omitempty" anon:"keep"`
}

// Coverage is the parts of a range that were recorded, oldest first. The rest of it is gaps.
type Coverage struct {
	Page[Range]
	Seconds float64 `json:"recorded_seconds"`
}

// A ListedReconcile is a reconcile without its tasks and processes.
type ListedReconcile struct {
	attribute.Reconcile
	// FailedTask names the last task that failed, in a reconcile that did.
	FailedTask string `json:"failed_task,omitempty" anon:"text"`
}

// Totals adds up reconciles, or runs of a task, over a range. Clipped, a run counts where it starts and
// its error where it ends, so that the totals of adjacent ranges add up.
type Totals struct {
	Runs            int     `json:"runs"`
	Errors          int     `json:"errors"`
	RunsPerMinute   float64 `json:"runs_per_minute"`
	WallSeconds     float64 `json:"wall_seconds"`
	CPUSeconds      float64 `json:"cpu_seconds"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
	// ContinuedRuns began before a clipped range. Their time and CPU in it count, and they are not among Runs.
	ContinuedRuns int `json:"continued_runs,omitempty"`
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
	// ErrorClass and FailedTask are those of the latest failure, where they are known.
	ErrorClass attribute.ErrorClass `json:"error_class,omitempty" anon:"keep"`
	FailedTask string               `json:"failed_task,omitempty" anon:"text"`
}

// A KindTotal is what one kind's reconciles cost.
type KindTotal struct {
	Group   string `json:"group" anon:"keep"`
	Kind    string `json:"kind" anon:"term"`
	Objects int    `json:"objects"`
	Totals
	Sampled
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
}

// A TaskTotal is what one task of one kind costs.
type TaskTotal struct {
	Group  string `json:"group" anon:"keep"`
	Kind   string `json:"kind" anon:"term"`
	Name   string `json:"name" anon:"text"`
	Role   string `json:"role" anon:"text"`
	Module string `json:"module" anon:"text"`
	Path   string `json:"path" anon:"text"`
	Totals
	// ErrorClass is that of the latest failure, where it is known.
	ErrorClass attribute.ErrorClass `json:"error_class,omitempty" anon:"keep"`
}

// Work is what the workers did over a range, as sampled from their queues.
type Work struct {
	// Seconds is how much of the range was sampled.
	Seconds float64 `json:"interval_seconds"`
	// Controllers are those that did anything, the busiest first.
	Controllers []ControllerWork `json:"items"`
	// Notes are as in a Page.
	Notes []string `json:"notes,omitempty" anon:"keep"`
}

// ControllerWork is one controller's part of Work.
type ControllerWork struct {
	Controller string `json:"controller" anon:"term"`
	Group      string `json:"group" anon:"keep"`
	Kind       string `json:"kind" anon:"term"`
	Sampled
	// Objects counts those that were seen by name. Work has the few with the most time or runs, the most time first.
	Objects int          `json:"objects"`
	Work    []ObjectWork `json:"work"`
	Waits   []WorkerWait `json:"waits"`
}
