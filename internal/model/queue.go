package model

import "time"

// A QueueSample is the operator's work queues, as read from its memory: their state at Time,
// and the work that was seen in the Seconds before it. Intervals do not overlap.
type QueueSample struct {
	Time    time.Time `json:"time"`
	Seconds float64   `json:"interval_seconds"`
	Queues  []Queue   `json:"items"`
}

// A Queue is one controller's work queue. Its lists are cut to their first few items.
type Queue struct {
	Controller string `json:"controller" anon:"term"`
	// Group and Kind are those of the objects in it, where they are known.
	Group string `json:"group,omitempty" anon:"keep"`
	Kind  string `json:"kind,omitempty" anon:"term"`
	// Workers is zero where unknown.
	Workers int `json:"workers"`
	// Depth counts the objects that are ready, and Delayed those that wait out a back-off or a timer.
	Depth   int `json:"depth"`
	Delayed int `json:"delayed"`
	// InWork is oldest first, Waiting next first, and Failing most failures first.
	InWork  []QueuedObject `json:"in_work"`
	Waiting []QueuedObject `json:"waiting,omitempty"`
	Failing []QueuedObject `json:"failing,omitempty"`
	// Work and Waits split the workers' time in the interval, largest first. Both are estimates.
	Work  []ObjectWork `json:"work,omitempty"`
	Waits []WorkerWait `json:"waits,omitempty"`
}

// OldestWork returns how long the oldest object had been in work at that time, or zero.
func (q *Queue) OldestWork(at time.Time) time.Duration {
	if len(q.InWork) == 0 || q.InWork[0].Since.IsZero() {
		return 0
	}
	return max(at.Sub(q.InWork[0].Since), 0)
}

// MostFailures returns those of the object that has the most.
func (q *Queue) MostFailures() int {
	if len(q.Failing) == 0 {
		return 0
	}
	return q.Failing[0].Failures
}

// A QueuedObject is a key in a queue. Its name is empty if the key is no valid object name.
type QueuedObject struct {
	Namespace string `json:"namespace" anon:"name"`
	Name      string `json:"name" anon:"name"`
	// Since is when a worker took it, or when it began to wait.
	Since time.Time `json:"since,omitzero"`
	// Failures counts the rate-limited requeues since its last success.
	Failures int `json:"failures,omitempty"`
	// Worker is where the worker stands that has long had it in work.
	Worker *GoroutineGroup `json:"worker,omitempty"`
}

// ObjectWork is the part of an interval that workers spent on one object.
type ObjectWork struct {
	Namespace     string  `json:"namespace" anon:"name"`
	Name          string  `json:"name" anon:"name"`
	WorkerSeconds float64 `json:"worker_seconds"`
	Runs          float64 `json:"runs"`
}

// WaitRunning is what a worker waits for while it is on a CPU, or ready for one.
const WaitRunning = "running"

// A WorkerWait is the part of an interval that busy workers spent in one place.
type WorkerWait struct {
	// WaitsFor and Caller are as in a GoroutineGroup.
	WaitsFor      string  `json:"waits_for" anon:"keep"`
	Caller        string  `json:"caller" anon:"keep"`
	WorkerSeconds float64 `json:"worker_seconds"`
}
