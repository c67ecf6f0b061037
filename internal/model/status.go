package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
)

// Status is what the profiler watches, what it can see, and what it costs.
type Status struct {
	Time    time.Time `json:"time"`
	Version string    `json:"version" anon:"keep"`
	// Mode is "pod", "watch", "run", or "view" for a saved recording.
	Mode      string      `json:"mode" anon:"keep"`
	Started   time.Time   `json:"started"`
	Pod       Pod         `json:"pod,omitzero"`
	Operator  Operator    `json:"operator,omitzero"`
	Node      Node        `json:"node"`
	Abilities []Ability   `json:"abilities"`
	Rules     []RuleState `json:"rules"`
	Cost      Cost        `json:"cost"`
	// FindingSettings are recorded, by code, so that a saved recording is diagnosed as the live one was.
	FindingSettings map[string]FindingSettings `json:"finding_settings,omitempty" anon:"keep"`
	// DashboardPort is the one to forward, which inject moves where 7070 is taken.
	DashboardPort int `json:"dashboard_port,omitempty"`
	// WatchLoops names the API groups in which an object that loops may be watched.
	WatchLoops []string `json:"watch_loops,omitempty" anon:"keep"`
	// Drops counts what was refused or lost since Started, by cause.
	Drops map[string]int64 `json:"drops" anon:"keep"`
	// Recorded is the range that the recording covers; the store fills it in.
	Recorded Range `json:"recorded"`
	// Pods is set in a history that was merged from a bucket. It says whose records each part is, oldest first.
	Pods []PodSpan `json:"pods,omitempty"`
}

// A PodSpan is a time for which a merged history shows one pod.
type PodSpan struct {
	Name string    `json:"name" anon:"name"`
	Node string    `json:"node,omitempty" anon:"name"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Pod says where the operator runs.
type Pod struct {
	Namespace string `json:"namespace" anon:"name"`
	Name      string `json:"name" anon:"name"`
	UID       string `json:"uid,omitempty" anon:"text"`
	Node      string `json:"node,omitempty" anon:"name"`
	Container string `json:"container" anon:"text"`
	Image     string `json:"image" anon:"name"`
	Restarts  int    `json:"restarts"`
	// The limits are those in the container's spec. Zero is none.
	CPULimitCores    float64 `json:"cpu_limit_cores,omitempty"`
	MemoryLimitBytes int64   `json:"memory_limit_bytes,omitempty"`
}

// Operator describes the watched process.
type Operator struct {
	PID     int       `json:"pid"`
	Tool    string    `json:"tool" anon:"program"`
	Started time.Time `json:"started"`
	family.Identity
	// Leader is nil where unknown, or without leader election. Lease names the lease.
	Leader *bool  `json:"leader,omitempty"`
	Lease  string `json:"lease,omitempty" anon:"name"`
	// Condition is set while the operator cannot be doing its work. ConditionSummary says so in a few sentences.
	Condition        string `json:"condition,omitempty" anon:"keep"`
	ConditionSummary string `json:"condition_summary,omitempty" anon:"text"`
}

// The conditions.
const (
	ConditionCrashLoop = "crash-loop"
	ConditionDown      = "down"
	ConditionStandby   = "standby"
)

// Node gives the capacity that applies without a limit.
type Node struct {
	CPUs        int   `json:"cpus"`
	MemoryBytes int64 `json:"memory_bytes"`
}

// Cost is the profiler's own.
type Cost struct {
	CPUSeconds     float64 `json:"cpu_seconds"`
	RSSBytes       int64   `json:"rss_bytes"`
	RecordingBytes int64   `json:"recording_bytes"`
}

// The checks. docs/troubleshooting.md is generated from these comments: "NAME gives WHAT. It needs WHAT."
const (
	// AbilityProcesses gives CPU and memory. It needs `shareProcessNamespace: true`.
	AbilityProcesses = "processes"
	// AbilityDetails gives PSS, Ansible's tasks, and a child's object from its directory or environment. It needs the
	// operator's UID and GID, which `--run-as` sets.
	AbilityDetails = "process-details"
	// AbilityCgroup gives throttling, OOM kill counts and the CPU of exec probes. It needs the operator's UID and GID.
	AbilityCgroup = "cgroup"
	// AbilityLogs gives reconciles and their errors. It needs `get` on `pods/log`, or `--log-file`.
	AbilityLogs = "logs"
	// AbilityLogLevel gives each reconcile's exact start and end. It needs a log level at which the operator logs them.
	AbilityLogLevel = "log-level"
	// AbilityPodStatus gives exit codes, the image and the declared ports. It needs `get` on `pods`.
	AbilityPodStatus = "pod-status"
	// AbilityEvents gives incidents and findings as Events, which outlive the pod. It needs `create` on `events`.
	AbilityEvents = "events"
	// AbilityNames gives the names of objects that are known only by UID. It needs `list` on their kinds, which `--rbac-lookup` grants.
	AbilityNames = "names"
	// AbilityPprof gives CPU profiles. It needs the operator's pprof port, and `--pprof-rbac` if that is protected.
	AbilityPprof = "pprof"
	// AbilityMemory gives caches, queues, and heap and goroutine profiles. It needs a Go operator, its UID and GID, and
	// on some nodes `--launcher` or `--ptrace`.
	AbilityMemory = "memory"
	// AbilityMetrics gives worker counts, error counts and leadership. It needs a metrics page that shows a controller or a
	// standby. A protected one needs `--metrics-rbac`, and an operator that may create TokenReviews and SubjectAccessReviews.
	AbilityMetrics = "operator-metrics"
	// AbilityRecording gives history on disk instead of in memory. It needs a writable `--data-dir` with free space.
	AbilityRecording = "recording"
	// AbilityConfig gives your settings instead of the defaults. It needs valid flags and a valid config file.
	AbilityConfig = "config"
	// AbilityDashboard gives the dashboard and the API. It needs a free port for `--listen`.
	AbilityDashboard = "dashboard"
	// AbilityExport gives the profiler's own metrics. It needs a free port for `--metrics-listen`.
	AbilityExport = "metrics"
	// AbilityTraces gives OTLP traces. It needs valid `OTEL_` variables and a receiver that accepts spans.
	AbilityTraces = "traces"
	// AbilityUpload gives history and incidents that outlive the pod. It needs `--upload-url`, and credentials that allow `s3:PutObject`.
	AbilityUpload = "upload"
	// AbilityUploadExpiry gives the deletion of old uploads, and the evictions of earlier pods. It needs
	// `s3:ListBucket`, `s3:GetObject` and `s3:DeleteObject`.
	AbilityUploadExpiry = "upload-expiry"
	// AbilityEvictions gives the kubelet's reason for an eviction, in a bucket. It needs `list` on `events`.
	AbilityEvictions = "evictions"
)

// An Ability is the result of one check: whether a data source or an output works at present.
type Ability struct {
	Name    string `json:"name" anon:"keep"`
	Working bool   `json:"working"`
	// Optional is set on one that does not work, where that is no fault.
	Optional bool `json:"optional,omitempty"`
	// Why says how it works, or why it does not. Remedy is the exact line that fixes it.
	Why    string `json:"why" anon:"text"`
	Remedy string `json:"remedy" anon:"text"`
}

// Working reports that a check passes.
func Working(name, how string) Batch {
	return Batch{Abilities: []Ability{{Name: name, Working: true, Why: how}}}
}

// Missing reports that a check fails.
func Missing(name, why, remedy string) Batch {
	return Batch{Abilities: []Ability{{Name: name, Why: why, Remedy: remedy}}}
}

// Dropped counts n things that were refused or lost.
func Dropped(cause string, n int64) Batch {
	return Batch{Drops: map[string]int64{cause: n}}
}

// A RuleState is where a capture rule stands.
type RuleState struct {
	Name string `json:"name" anon:"keep"`
	// State is "off", "blind", "armed", "holding", "cooling" or "spent".
	State     string    `json:"state" anon:"keep"`
	Why       string    `json:"why" anon:"text"`
	Threshold string    `json:"threshold" anon:"keep"`
	LastFired time.Time `json:"last_fired,omitzero"`
	// BudgetLeft is how many more times it may fire in this hour.
	BudgetLeft int `json:"budget_left"`
}
