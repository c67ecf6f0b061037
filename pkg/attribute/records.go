package attribute

import (
	"slices"
	"time"
)

// An Account is one of the four owners of CPU and memory.
type Account string

// The accounts.
const (
	AccountOperator     Account = "operator"     // the operator's own process and its wrappers
	AccountReconciles   Account = "reconciles"   // processes started by a known reconcile
	AccountShared       Account = "shared"       // helpers that serve many reconciles, such as turbo servers and shared Terraform providers
	AccountUnattributed Account = "unattributed" // children of no known reconcile, `kubectl exec`, exec probes, and whatever else the cgroup shows
)

// Accounts holds one figure for each account.
type Accounts[T int64 | float64] struct {
	Operator     T `json:"operator"`
	Reconciles   T `json:"reconciles"`
	Shared       T `json:"shared"`
	Unattributed T `json:"unattributed"`
}

// Total adds up the four accounts.
func (a Accounts[T]) Total() T { return a.Operator + a.Reconciles + a.Shared + a.Unattributed }

// A Result is how a reconcile ended.
type Result string

// The results.
const (
	ResultRunning Result = "running"
	ResultSuccess Result = "success"
	ResultError   Result = "error"
	ResultUnknown Result = "unknown"
)

// An ErrorClass is all that is kept of an error: a word from a fixed list, or "exit-" and a command's status.
type ErrorClass string

// The classes of error.
const (
	ErrorForbidden     ErrorClass = "forbidden"
	ErrorUnauthorized  ErrorClass = "unauthorized"
	ErrorQuota         ErrorClass = "quota"
	ErrorWebhook       ErrorClass = "webhook" // one denied a request, or could not be called
	ErrorConflict      ErrorClass = "conflict"
	ErrorAlreadyExists ErrorClass = "already-exists"
	ErrorNotFound      ErrorClass = "not-found"
	ErrorUnknownKind   ErrorClass = "unknown-kind"
	ErrorInvalid       ErrorClass = "invalid"
	ErrorRateLimited   ErrorClass = "rate-limited"
	ErrorTimeout       ErrorClass = "timeout"
	ErrorCanceled      ErrorClass = "canceled"
	ErrorNetwork       ErrorClass = "network"
	ErrorTLS           ErrorClass = "tls"
	ErrorDecryption    ErrorClass = "decryption"
	ErrorPanic         ErrorClass = "panic"
	ErrorOther         ErrorClass = "other"
)

// Evidence is how a reconcile's processes were tied to it.
type Evidence string

// The kinds of evidence.
const (
	// EvidenceExact means an id or object in the argv, cwd or environment of a process or an ancestor,
	// for at least 95% of the reconcile's CPU.
	EvidenceExact Evidence = "exact"
	// EvidenceInferred means that a process was started while no other reconcile was open.
	EvidenceInferred Evidence = "inferred"
	// EvidenceNone marks a reconcile that is known from the logs alone, and has no processes.
	EvidenceNone Evidence = "none"
)

// An Effect reports whether a reconcile changed anything. It is empty where unknown.
type Effect string

// The effects.
const (
	EffectChanged   Effect = "changed"
	EffectUnchanged Effect = "unchanged"
)

// A Reconcile is one pass over one object, with the processes that it started.
// Records with the same ID replace each other.
type Reconcile struct {
	ID string `json:"id" anon:"keep"`
	// ReconcileID is the operator's own job or reconcileID.
	ReconcileID string `json:"reconcile_id" anon:"text"`
	Object
	Controller      string    `json:"controller,omitempty" anon:"term"`
	Start           time.Time `json:"start"`
	End             time.Time `json:"end,omitzero"`
	Result          Result    `json:"result" anon:"keep"`
	Effect          Effect    `json:"effect,omitempty" anon:"keep"`
	CPUSeconds      float64   `json:"cpu_seconds"`
	PeakMemoryBytes int64     `json:"peak_memory_bytes"`
	Evidence        Evidence  `json:"evidence" anon:"keep"`
	// ErrorClass is set on a failed one, where the log gives it.
	ErrorClass ErrorClass `json:"error_class,omitempty" anon:"keep"`
	// Estimated is set where the log has no start, end or id of it: it is one round of the operator's own lines.
	Estimated bool `json:"estimated,omitempty"`
	// WaitSeconds is set on a new object's first reconcile: the time since its creation.
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
	// Tasks' CPU adds up to CPUSeconds. Until Settled, the list can change in any way.
	Tasks     []Task       `json:"tasks,omitempty"`
	Processes []ProcessRun `json:"processes,omitempty"`
	// Settled is set once, on the last record: the one to count and to export.
	Settled bool `json:"-"`
}

// These name the cost of an Ansible run before its first task, and after its last.
const (
	StartupTask  = "(start-up)"
	WindDownTask = "(wind-down)"
)

// A Task is a step of a reconcile: an Ansible task, a Terraform command, a run of another tool.
type Task struct {
	Name   string `json:"name" anon:"text"`
	Role   string `json:"role,omitempty" anon:"text"`
	Module string `json:"module,omitempty" anon:"text"`
	// Path is the file and line that define an Ansible task.
	Path            string    `json:"path,omitempty" anon:"text"`
	Start           time.Time `json:"start"`
	End             time.Time `json:"end,omitzero"`
	CPUSeconds      float64   `json:"cpu_seconds"`
	PeakMemoryBytes int64     `json:"peak_memory_bytes"`
	Failed          bool      `json:"failed,omitempty"`
	// ErrorClass is set on a failed one, where the log or Ansible's events give it.
	ErrorClass ErrorClass `json:"error_class,omitempty" anon:"keep"`
}

// FailedTask returns the last task that failed, or nil.
func (r *Reconcile) FailedTask() *Task {
	for i := range slices.Backward(r.Tasks) {
		if r.Tasks[i].Failed {
			return &r.Tasks[i]
		}
	}
	return nil
}

// A Program is what a process runs, in words that hold no secret.
type Program struct {
	Tool string `json:"tool" anon:"program"`
	// Detail is the phase, Ansible module or Terraform plugin; Version is the plugin's.
	Detail  string `json:"detail,omitempty" anon:"program"`
	Version string `json:"version,omitempty" anon:"keep"`
}

// A ProcessRun is one of a reconcile's processes, from its start to its exit.
type ProcessRun struct {
	PID  int `json:"pid"`
	PPID int `json:"ppid"`
	Program
	Start        time.Time `json:"start"`
	End          time.Time `json:"end,omitzero"`
	CPUSeconds   float64   `json:"cpu_seconds"`
	PeakRSSBytes int64     `json:"peak_rss_bytes"`
}

// A HelperState tells a helper that still serves from one that cannot. It is empty for other processes.
type HelperState string

// The states of a helper.
const (
	HelperLive   HelperState = "live"
	HelperLeaked HelperState = "leaked"
)

// A Process is one row of the process table, with its owner.
type Process struct {
	PID  int `json:"pid"`
	PPID int `json:"ppid"`
	Program
	Account Account `json:"account" anon:"keep"`
	// Operator is set on the operator's own process, not on its wrappers.
	Operator bool `json:"operator,omitempty"`
	// Reconcile is the ID of the owner, or of the reconcile that started a helper. Object is its object.
	Reconcile string      `json:"reconcile,omitempty" anon:"keep"`
	Object    Object      `json:"object,omitzero"`
	Task      string      `json:"task,omitempty" anon:"text"`
	Helper    HelperState `json:"helper,omitempty" anon:"keep"`
	Zombie    bool        `json:"zombie,omitempty"`
	Start     time.Time   `json:"start"`
	// LastActive is when the process was last seen to use CPU, or when a zombie exited.
	LastActive time.Time `json:"last_active"`
	// WaitingFor is WaitingForCPU, or what a long-idle process is blocked on, where that can be read.
	WaitingFor string  `json:"waiting_for,omitempty" anon:"keep"`
	CPUSeconds float64 `json:"cpu_seconds"`
	CPUCores   float64 `json:"cpu_cores"`
	RSSBytes   int64   `json:"rss_bytes"`
	PSSBytes   int64   `json:"pss_bytes"`
	// MemoryBytes is the figure to add up: PSS where known, else RSS.
	MemoryBytes int64 `json:"memory_bytes"`
}

// Usage is the CPU and memory of one interval. CPU is what was counted in it, and
// never negative. Memory and counts are those at its peak.
type Usage struct {
	// Time is the end of the interval.
	Time        time.Time         `json:"time"`
	Seconds     float64           `json:"interval_seconds"`
	CPUSeconds  Accounts[float64] `json:"cpu_seconds"`
	MemoryBytes Accounts[int64]   `json:"memory_bytes"`
	// Kinds splits the reconciles account. Tools splits all processes but the operator's own.
	Kinds []KindUsage `json:"kinds,omitempty"`
	Tools []ToolUsage `json:"tools,omitempty"`
	// Children counts all processes but the operator and its wrappers.
	Children      int `json:"children"`
	Zombies       int `json:"zombies"`
	Helpers       int `json:"helpers"`
	LeakedHelpers int `json:"leaked_helpers"`
	InFlight      int `json:"reconciles_in_flight"`
	// OldestSeconds is the age of the oldest reconcile in flight.
	OldestSeconds float64 `json:"oldest_reconcile_seconds"`
}

// KindUsage is one kind's part of a Usage.
type KindUsage struct {
	Group       string  `json:"group" anon:"keep"`
	Kind        string  `json:"kind" anon:"term"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	MemoryBytes int64   `json:"memory_bytes"`
	InFlight    int     `json:"reconciles_in_flight"`
}

// ToolUsage is one tool's part of a Usage.
type ToolUsage struct {
	Tool        string  `json:"tool" anon:"program"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	MemoryBytes int64   `json:"memory_bytes"`
	Processes   int     `json:"processes"`
}

// WaitingForCPU is the WaitingFor of a process that is ready to run, and gets less than half a core.
const WaitingForCPU = "CPU time"
