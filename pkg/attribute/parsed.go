package attribute

import "time"

// An Object names a Kubernetes object. Any field can be unknown.
type Object struct {
	Group     string `json:"group" anon:"keep"`
	Kind      string `json:"kind" anon:"term"`
	Namespace string `json:"namespace" anon:"name"`
	Name      string `json:"name" anon:"name"`
	UID       string `json:"uid" anon:"text"`
}

// An Event is what a log line means.
type Event string

// The meanings of a log line.
const (
	EventNone          Event = "none"
	EventStart         Event = "reconcile_start"
	EventActivity      Event = "reconcile_activity"
	EventEnd           Event = "reconcile_end"
	EventError         Event = "reconcile_error" // the reconcile ended, and failed
	EventTaskStart     Event = "task_start"
	EventInformerStart Event = "informer_start"
	EventThrottled     Event = "throttled"
	EventLeaderLost    Event = "leader_lost"
)

// A LogEvent is all that is kept of one log line. [Parser.Log] makes it.
type LogEvent struct {
	// Time is the line's own timestamp if that has a year, else its prefix's, else zero.
	Time  time.Time
	Event Event
	// Object is the one reconciled; for EventInformerStart, the kind watched.
	Object
	Controller string
	// ReconcileID is ansible-operator's job, or controller-runtime's reconcileID.
	ReconcileID string
	// Task names the task of an EventTaskStart, or the one that failed. Role is its Ansible role.
	Task, Role string
	TaskFailed bool
	// Duration is the wait of an EventThrottled, or the length that an end line states.
	Duration time.Duration
	// Effect is set where the line reports whether the reconcile changed anything.
	Effect Effect
	// Declared is set on an EventInformerStart for a watch that a controller asked for.
	Declared bool
	// TooDeep is set, whatever the Event, where the line was read only up to a value nested too deeply.
	TooDeep bool
	// Dialect names the format that the line was read as, such as "knative". It is empty for a Rule's, and for what any operator logs.
	Dialect string

	// ErrorClass is set, whatever the Event, on a line that reports an error.
	ErrorClass ErrorClass
	// Abandoned is set where the operator will not try the object again until it changes.
	Abandoned bool
	// Refusal is set where RBAC refused a request. If that was a watch, the Event is EventNone and Object has its kind.
	Refusal Refusal
	// Cause is set on a line that explains an exit, should one follow. Detail is its subject: a flag, a kind or a place in the code.
	Cause  Cause
	Detail string
	// Frame is the function on a line of a Go stack trace.
	Frame string
	// Webhook is set where the operator starts to serve one.
	Webhook bool
	// Lease is set where the operator starts to wait for its leader lease, or gets it.
	Lease LeaseState

	// runtimeTime is the stamp of a CRI or kubectl prefix, else zero.
	runtimeTime time.Time
	// endExpected is set on a start whose program also logs the end.
	endExpected bool
	// provisional is set on an end that does not give the result, such as Ansible's recap banner.
	provisional bool
	// closesOnly is set on an end that proves no reconcile unless one is open.
	closesOnly bool
	// tail is set on the last line of an entry, whose message was on an earlier one.
	tail bool
	// fails is set on an error that was logged within a reconcile, which may yet return none.
	fails bool
	// exceptionClass is set on the line of a stack trace that names the exception, and so what the entry before it failed of.
	exceptionClass ErrorClass
	// commandFailed is set where the error is that of a command, which it may call by a word whose hash is command.
	commandFailed bool
	command       uint32
	// taskClass is the class of a failed Ansible task's own error, of which the run's error says nothing.
	taskClass ErrorClass
	// lasts is how long a line proves that its reconcile goes on, where one is logged at intervals.
	lasts time.Duration
	// wording stands for the message of an activity without an id.
	wording uint32
}

// Empty reports whether the line means nothing to the profiler, as most do.
func (e LogEvent) Empty() bool {
	return e.Event == EventNone && e.ErrorClass == "" && e.exceptionClass == "" && e.Cause == "" && e.Frame == "" && !e.Webhook && e.Lease == ""
}

// A LeaseState is where a replica stands in leader election.
type LeaseState string

// The states before a lease is lost.
const (
	LeaseWaiting  LeaseState = "waiting"
	LeaseAcquired LeaseState = "acquired"
)

// A Refusal is a request that RBAC did not allow.
type Refusal struct {
	Verb  string `json:"verb" anon:"keep"`
	Group string `json:"group" anon:"keep"`
	// Resource can have a subresource: "widgets/status".
	Resource string `json:"resource" anon:"keep"`
	// Namespace is empty for a cluster-wide request.
	Namespace string `json:"namespace" anon:"name"`
	// Account is the service account that asked. It is zero for any other user.
	Account Object `json:"account,omitzero"`
}

// A Cause is why a program exited, as its own output gives it.
type Cause string

// The causes.
const (
	// CauseUnknownFlag means that it was given a flag that it does not have. The detail is the flag, never its value.
	CauseUnknownFlag Cause = "unknown-flag"
	// CauseInvalidFlag means that it has the flag, and rejects the value.
	CauseInvalidFlag Cause = "invalid-flag"
	// CausePanic means that it panicked. The detail is the first Go function of its own, or Rust's file and line.
	CausePanic Cause = "panic"
	// CauseException means that it did not catch an exception. The detail is the Java or Python class.
	CauseException Cause = "exception"
	// CauseCacheSync means that a cache did not sync in time. The detail is the kind.
	CauseCacheSync Cause = "cache-sync"
	// CauseUnknownKind means that the cluster lacks a kind that it watches.
	CauseUnknownKind Cause = "unknown-kind"
)

// A Command is all that is kept of a process's command line, directory and environment.
type Command struct {
	// Tool is the program's family: "ansible-runner", "terraform", "git", "python", "sh".
	Tool string
	// Phase is its subcommand, from a fixed list: "plan", "fetch".
	Phase string
	// Module is the Ansible module, or the Terraform plugin ("aws") with its PluginVersion.
	Module, PluginVersion string
	// Object and ReconcileID are the owner, where the process names one.
	Object
	// Version is the object's API version.
	Version     string
	ReconcileID string
	// Helper is set for a program that serves many reconciles by its nature: a turbo server.
	Helper bool

	// runnerDir is ansible-runner's private data directory, and workspace the directory that is named by the UID.
	runnerDir, workspace string
	// socket is the path on which a turbo server listens.
	socket string
}

// The tools that attribution treats specially.
const (
	toolRunner    = "ansible-runner"
	toolPlaybook  = "ansible-playbook"
	toolModule    = "ansible-module"
	toolTurbo     = "ansible-turbo-server"
	toolTerraform = "terraform" // OpenTofu too
	toolProvider  = "terraform-provider"
)
