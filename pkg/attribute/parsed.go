package attribute

import "time"

// An Object names a Kubernetes object. Any field can be unknown.
type Object struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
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
	// Effect is set where the line tells whether the reconcile changed anything.
	Effect Effect
	// Declared is set on an EventInformerStart for a watch that a controller asked for.
	Declared bool
	// TooDeep is set, whatever the Event, where the line was read only up to a value nested too deeply.
	TooDeep bool

	// runtimeTime is the stamp of a CRI or kubectl prefix, else zero.
	runtimeTime time.Time
	// endExpected is set on a start whose program also logs the end.
	endExpected bool
	// provisional is set on an end that does not tell the result, such as Ansible's recap banner.
	provisional bool
	// closesOnly is set on an end that proves no reconcile unless one is open.
	closesOnly bool
	// tail is set on the last line of an entry, whose message was on an earlier one.
	tail bool
}

// A Command is all that is kept of a process's command line, folder and environment.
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

	// runnerDir is ansible-runner's private data folder, and workspace the folder that is named by the UID.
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
