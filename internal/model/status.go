package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
)

// Status is what the profiler watches, what it can see, and what it costs.
type Status struct {
	Time    time.Time `json:"time"`
	Version string    `json:"version"`
	// Mode is "pod", "watch", "run", or "view" for a saved recording.
	Mode      string      `json:"mode"`
	Started   time.Time   `json:"started"`
	Pod       Pod         `json:"pod,omitzero"`
	Operator  Operator    `json:"operator,omitzero"`
	Node      Node        `json:"node"`
	Abilities []Ability   `json:"abilities"`
	Rules     []RuleState `json:"rules"`
	Cost      Cost        `json:"cost"`
	// FindingSettings are recorded, by code, so that a saved recording is diagnosed as the live one was.
	FindingSettings map[string]FindingSettings `json:"finding_settings,omitempty"`
	// DashboardPort is the one to forward, which inject moves where 7070 is taken.
	DashboardPort int `json:"dashboard_port,omitempty"`
	// WatchLoops names the API groups in which an object that loops may be watched.
	WatchLoops []string `json:"watch_loops,omitempty"`
	// Drops counts what was refused or lost since Started, by cause.
	Drops map[string]int64 `json:"drops"`
	// Recorded is the range that the recording covers; the store fills it in.
	Recorded Range `json:"recorded"`
}

// Pod says where the operator runs.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Node      string `json:"node,omitempty"`
	Container string `json:"container"`
	Image     string `json:"image"`
	Restarts  int    `json:"restarts"`
	// The limits are those in the container's spec. Zero is none.
	CPULimitCores    float64 `json:"cpu_limit_cores,omitempty"`
	MemoryLimitBytes int64   `json:"memory_limit_bytes,omitempty"`
}

// Operator describes the watched process.
type Operator struct {
	PID     int       `json:"pid"`
	Tool    string    `json:"tool"`
	Started time.Time `json:"started"`
	family.Identity
	// Leader is nil where unknown, or without leader election. Lease names the lease.
	Leader *bool  `json:"leader,omitempty"`
	Lease  string `json:"lease,omitempty"`
	// Condition is set while the operator cannot be doing its work. ConditionSummary says so in a few sentences.
	Condition        string `json:"condition,omitempty"`
	ConditionSummary string `json:"condition_summary,omitempty"`
}

// The conditions.
const (
	ConditionCrashLoop = "crash-loop"
	ConditionDown      = "down"
	ConditionStandby   = "standby"
)

// Node gives the ceilings that apply without a limit.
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

// The abilities.
const (
	AbilityProcesses = "processes"        // the operator's processes are in sight
	AbilityDetails   = "process-details"  // their cwd, environment, files and PSS can be read
	AbilityCgroup    = "cgroup"           // the container's usage and limits can be read
	AbilityLogs      = "logs"             // log lines arrive
	AbilityLogLevel  = "log-level"        // they tell of reconciles
	AbilityPodStatus = "pod-status"       // restarts and exit codes are known
	AbilityEvents    = "events"           // incidents and findings outlive the pod
	AbilityNames     = "names"            // a UID can be looked up
	AbilityPprof     = "pprof"            // profiles can be fetched
	AbilityMemory    = "memory"           // the operator's memory can be read
	AbilityMetrics   = "operator-metrics" // the operator's /metrics can be read
	AbilityRecording = "recording"        // the recording is being written
	AbilityConfig    = "config"           // the config file and the flags are sound
	AbilityDashboard = "dashboard"        // the dashboard's port is open
	AbilityExport    = "metrics"          // the /metrics port is open
	AbilityTraces    = "traces"           // the OTLP receiver accepts spans
)

// An Ability is one thing that the profiler can or cannot do at present.
type Ability struct {
	Name    string `json:"name"`
	Working bool   `json:"working"`
	// Optional is set on one that does not work, where that is no fault.
	Optional bool `json:"optional,omitempty"`
	// Why says how it works, or why it does not. Remedy is the exact line that mends it.
	Why    string `json:"why"`
	Remedy string `json:"remedy"`
}

// Working reports that an ability works.
func Working(name, how string) Batch {
	return Batch{Abilities: []Ability{{Name: name, Working: true, Why: how}}}
}

// Missing reports that an ability does not work.
func Missing(name, why, remedy string) Batch {
	return Batch{Abilities: []Ability{{Name: name, Why: why, Remedy: remedy}}}
}

// Dropped counts n things that were refused or lost.
func Dropped(cause string, n int64) Batch {
	return Batch{Drops: map[string]int64{cause: n}}
}

// A RuleState is where a capture rule stands.
type RuleState struct {
	Name string `json:"name"`
	// State is "off", "blind", "armed", "holding", "cooling" or "spent".
	State     string    `json:"state"`
	Why       string    `json:"why"`
	Threshold string    `json:"threshold"`
	LastFired time.Time `json:"last_fired,omitzero"`
	// BudgetLeft is how many more times it may fire in this hour.
	BudgetLeft int `json:"budget_left"`
}
