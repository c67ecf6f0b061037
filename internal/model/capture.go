package model

import "time"

// The kinds of profile.
const (
	ProfileHeap      = "heap"
	ProfileCPU       = "cpu"
	ProfileGoroutine = "goroutine"
)

// The states of a capture.
const (
	CaptureRunning = "running"
	CaptureDone    = "done"
	CaptureFailed  = "failed"
)

// The triggers that are not a rule's name.
const (
	TriggerBaseline = "baseline"
	TriggerManual   = "manual"
)

// The sources of a capture.
const (
	SourcePprof  = "pprof"  // the operator's pprof port
	SourceMemory = "memory" // the operator's memory
)

// A Capture is one pprof profile, with what triggered it and what it shows.
type Capture struct {
	ID      string    `json:"id" anon:"keep"`
	Time    time.Time `json:"time"`
	State   string    `json:"state" anon:"keep"`
	Profile string    `json:"profile" anon:"keep"`
	Trigger string    `json:"trigger" anon:"keep"`
	Source  string    `json:"source" anon:"keep"`
	// Error is the cause of a failure.
	Error string `json:"error,omitempty" anon:"text"`
	// Seconds is how long a CPU profile samples.
	Seconds float64 `json:"duration_seconds,omitempty"`
	// ForcedGC is set on a heap profile that is up to date. Others show the last collection, which can be minutes old.
	ForcedGC bool `json:"forced_gc,omitempty"`
	// AgeSeconds is how long before Time the state was that such a profile shows, where that is known.
	AgeSeconds float64 `json:"age_seconds,omitempty"`
	// Total is the bytes in use, CPU nanoseconds or goroutines. The figures below have the same unit.
	Total int64 `json:"total"`
	// Top is the ten largest functions. The standard library's share goes to its caller.
	Top []Share `json:"top,omitempty"`
	// Pruned is the part of the total in stacks that a large profile had no room for.
	Pruned int64 `json:"pruned,omitempty"`
	// Baseline is the ID of the capture with which this one is compared.
	Baseline string `json:"baseline,omitempty" anon:"keep"`
	// Growth is the functions that have gained most since then.
	Growth []Share `json:"growth,omitempty"`
	// CachedTypes is the decoded objects by Kubernetes type. A profile cannot name custom kinds, which are "(unnamed)".
	CachedTypes []CachedType `json:"cached_types"`
	// ListBytes is the memory of LIST responses that an informer is still reading.
	ListBytes int64 `json:"list_bytes,omitempty"`
	// Reconcilers is the CPU of each Reconcile method.
	Reconcilers []Share `json:"reconcilers,omitempty"`
	// Goroutines is up to 20 groups, by what they wait for and where.
	Goroutines []GoroutineGroup `json:"goroutines,omitempty"`
	// Data is the gzipped profile, on the record that is done.
	Data []byte `json:"-"`
}

// AsOf is the time of the state that the capture shows.
func (c *Capture) AsOf() time.Time {
	return c.Time.Add(-time.Duration(c.AgeSeconds * float64(time.Second)))
}

// A Share is one function's part of a profile.
type Share struct {
	Name  string `json:"name" anon:"keep"`
	Value int64  `json:"value"`
}

// UnnamedType stands for custom kinds and unstructured objects, which a profile cannot tell apart.
const UnnamedType = "(unnamed)"

// A CachedType is the heap held by decoded objects of one Kubernetes type.
type CachedType struct {
	Type  string `json:"type" anon:"keep"`
	Bytes int64  `json:"bytes"`
}

// The waits that findings look for. Others are plain words: "channel", "network", "lock", "sleep".
const (
	WaitInformerSync = "informer sync"
	WaitDiscovery    = "API discovery"
	WaitRateLimiter  = "client rate limiter"
	WaitAPIServer    = "API server"
	WaitChild        = "child process"
)

// A GoroutineGroup is the goroutines that wait for one thing in one place.
type GoroutineGroup struct {
	WaitsFor string `json:"waits_for" anon:"keep"`
	// Caller is the innermost function that is the operator's own, else the goroutine's entry.
	Caller string `json:"caller" anon:"keep"`
	// Reconciler is set where the goroutines are inside a Reconcile method.
	Reconciler string `json:"reconciler,omitempty" anon:"keep"`
	Count      int64  `json:"count"`
	// Stack is one of them, innermost first.
	Stack []string `json:"stack" anon:"keep"`
}
