// Package model holds the records that the internal packages share. Their JSON
// form is the API's, so fields can be added but never renamed.
package model

import (
	"cmp"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A Batch is whatever one part of the sidecar passes to the others. Records
// with an ID are upserts. Nobody changes a batch once it has been emitted.
type Batch struct {
	Usage      *Usage
	Processes  *ProcessTable
	Reconciles []attribute.Reconcile
	// Withdrawn lists unsettled reconciles that proved to be part of another.
	Withdrawn []string
	// Names gives the objects of reconciles that were settled under their UID alone.
	Names      []attribute.Object
	Signals    []Signal
	Metrics    *collect.OperatorMetrics
	Caches     *CacheSample
	Queues     *QueueSample
	LoopCauses []LoopCause
	Captures   []Capture
	Incidents  []Incident
	Findings   []Finding
	Abilities  []Ability
	// Drops adds to the counts of what was refused or lost, by cause ("log_line_too_long").
	Drops map[string]int64
	// Status is the whole of it, from the sidecar, when it has changed.
	Status *Status
	// State saves small values by key, for a part to read back after a restart.
	State map[string][]byte
}

// Emit hands a batch to every consumer. It never blocks, and any goroutine can call it.
type Emit func(Batch)

// Usage is the CPU accounting over one interval, beside what the kernel says of the whole.
type Usage struct {
	attribute.Usage
	// PeakCores is the busiest second, which a longer interval would hide.
	PeakCores float64 `json:"peak_cpu_cores"`
	// Container is nil where the operator has no cgroup to itself, or it cannot be read.
	Container *Container `json:"container,omitempty"`
	// Sockets counts those that the operator's process holds open; zero if unreadable.
	Sockets int `json:"sockets"`
	// Threads and Descriptors are those of the operator's process; zero if unreadable.
	Threads     int `json:"threads"`
	Descriptors int `json:"descriptors"`
	// DescriptorType is the commonest among those that are no sockets: "file", "pipe", "inotify".
	DescriptorType string `json:"descriptor_type,omitempty" anon:"keep"`
	// DescriptorLimit is its RLIMIT_NOFILE. PIDLimit bounds threads and processes together. Zero is none or unknown.
	DescriptorLimit int `json:"descriptor_limit"`
	PIDLimit        int `json:"pid_limit"`
	// ReceivedBytes is the pod's network input in the interval: nil where it would be the node's.
	ReceivedBytes *int64 `json:"received_bytes,omitempty"`
}

// Container is the operator's cgroup over one interval. Memory is the peak; a zero limit is none.
type Container struct {
	CPUSeconds       float64 `json:"cpu_seconds"`
	CPULimitCores    float64 `json:"cpu_limit_cores"`
	Periods          int64   `json:"periods"`
	ThrottledPeriods int64   `json:"throttled_periods"`
	ThrottledSeconds float64 `json:"throttled_seconds"`
	MemoryBytes      int64   `json:"memory_bytes"`
	PageCacheBytes   int64   `json:"page_cache_bytes"`
	MemoryLimitBytes int64   `json:"memory_limit_bytes"`
	// HighWaterBytes is the kernel's own record of the most that the container has held since it started,
	// page cache included. It rises with a spike that falls between samples. Zero is unknown.
	HighWaterBytes int64 `json:"high_water_bytes,omitempty"`
	// OOMGroup is set where an OOM kill takes every process of the container, so that no child is killed alone.
	OOMGroup bool `json:"oom_group,omitempty"`
	// Pressure is nil where the kernel keeps none, as on cgroup v1.
	Pressure *Pressure `json:"pressure,omitempty"`
}

// Pressure is the seconds of an interval in which the container waited for CPU or for memory: at least
// one of its threads (waiting), or all that had work (stalled). Waiting for CPU includes being throttled.
type Pressure struct {
	CPUWaitingSeconds    float64 `json:"cpu_waiting_seconds"`
	CPUStalledSeconds    float64 `json:"cpu_stalled_seconds"`
	MemoryWaitingSeconds float64 `json:"memory_waiting_seconds"`
	MemoryStalledSeconds float64 `json:"memory_stalled_seconds"`
}

// Plus returns the sum, which is nil if both are. It changes neither.
func (p *Pressure) Plus(q *Pressure) *Pressure {
	if p == nil || q == nil {
		return cmp.Or(p, q)
	}
	return &Pressure{
		p.CPUWaitingSeconds + q.CPUWaitingSeconds, p.CPUStalledSeconds + q.CPUStalledSeconds,
		p.MemoryWaitingSeconds + q.MemoryWaitingSeconds, p.MemoryStalledSeconds + q.MemoryStalledSeconds,
	}
}

// Memory is what counts against the limit: the container's, else the processes' sum.
func (u *Usage) Memory() int64 {
	if u.Container != nil {
		return u.Container.MemoryBytes
	}
	return u.MemoryBytes.Total()
}

// A ProcessTable is the processes at one moment. It holds until the next one.
type ProcessTable struct {
	Time      time.Time           `json:"time"`
	Processes []attribute.Process `json:"items"`
}

// A SignalType is a kind of Signal.
type SignalType string

// The signals.
const (
	// SignalOperatorStarted has the process's start time; a restart if not the first.
	SignalOperatorStarted SignalType = "operator-started"
	SignalOperatorExited  SignalType = "operator-exited"
	// SignalServing marks the operator's first answer on its metrics port, Seconds after its start.
	SignalServing SignalType = "serving"
	// SignalInformerStarted has Group, Kind, Controller and Declared.
	SignalInformerStarted SignalType = "informer-started"
	// SignalThrottled is a wait of Seconds in client-go's rate limiter.
	SignalThrottled  SignalType = "throttled"
	SignalLeaderLost SignalType = "leader-lost"
	// SignalLogGap marks the Seconds before Time whose log lines could not be recovered.
	SignalLogGap SignalType = "log-gap"
	// SignalRuleFired has the Rule, and a Summary that names what holds the memory or CPU.
	SignalRuleFired SignalType = "rule-fired"
	// SignalError stands for Count error lines of one ErrorClass. It has the Controller and Kind where the lines name them.
	SignalError SignalType = "error"
	// SignalForbidden stands for Count refusals by RBAC of a Verb on a Resource of a Group, in a Namespace
	// or else cluster-wide. It has the Kind where a watch was refused, and the service account as its Object.
	SignalForbidden SignalType = "forbidden"
	// SignalAbandoned has an Object that failed with an ErrorClass, and that is not tried again until it changes.
	SignalAbandoned SignalType = "abandoned"
	// SignalFatal is a line that explains an exit, should one follow. It has a Cause, and may have its Detail.
	SignalFatal SignalType = "fatal"
	// SignalWebhookServing marks the start of the operator's webhook server.
	SignalWebhookServing SignalType = "webhook-serving"
	// SignalStall marks the Seconds before Time in which nothing was sampled, or by which the clock was set. Its Cause is an attribute.StallCause.
	SignalStall SignalType = "stall"
)

// A Signal is something that happened at one moment.
type Signal struct {
	Time       time.Time  `json:"time"`
	Type       SignalType `json:"type" anon:"keep"`
	Seconds    float64    `json:"seconds,omitempty"`
	Group      string     `json:"group,omitempty" anon:"keep"`
	Kind       string     `json:"kind,omitempty" anon:"term"`
	Controller string     `json:"controller,omitempty" anon:"term"`
	Declared   bool       `json:"declared,omitempty"`
	Rule       string     `json:"rule,omitempty" anon:"keep"`
	Summary    string     `json:"summary,omitempty" anon:"text"`

	ErrorClass attribute.ErrorClass `json:"error_class,omitempty" anon:"keep"`
	Count      int                  `json:"count,omitempty"`
	Verb       string               `json:"verb,omitempty" anon:"keep"`
	Resource   string               `json:"resource,omitempty" anon:"keep"`
	Namespace  string               `json:"namespace,omitempty" anon:"name"`
	Cause      string               `json:"cause,omitempty" anon:"keep"`
	Detail     string               `json:"detail,omitempty" anon:"program"`
	Object     attribute.Object     `json:"object,omitzero"`
	// Urgent is set where the pod may not live to show it, so that it goes to an Event.
	Urgent bool `json:"-"`
}
