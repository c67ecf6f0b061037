package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Exit statuses, as a shell and kubelet give them.
const (
	statusSignal  = 128
	statusKilled  = statusSignal + 9
	statusStopped = statusSignal + 15
)

const (
	// nearLimit is the share of the limit from which a SIGKILL is probably the
	// OOM killer's; atLimit, from which an exit of unknown status is.
	nearLimit = 0.75
	atLimit   = 0.9
	// starved is the share of throttled periods, or of time spent waiting, that can cost a lease.
	starved = 0.25
)

// A termination is the evidence of one exit of the operator, or of what is about to be one.
type termination struct {
	id       string
	at       time.Time
	snapshot snapshot
	instance instance
	// exited is set once the process is known to have ended, and seen if the sidecar saw it do so.
	exited, seen bool
	how          *collect.Termination
	// kills is the rise of the cgroup's OOM counter at the time.
	kills     int
	leaseLost time.Time
	// lastLine is the line of the log that best explains the exit.
	lastLine model.Signal
	// terminating is set where the pod was going.
	terminating bool
	// repeat is set where another termination came shortly before; restarted, once a new operator runs.
	repeat, restarted bool
	settled           bool
}

// waitTime is how long after the termination evidence that changes the verdict is still likely.
func (end *termination) waitTime() time.Duration {
	killed, probable := end.oomKilled()
	switch {
	case !end.exited:
		return shutdownTime
	case end.how != nil && (end.restarted || end.terminating || killed && !probable):
		return time.Second
	case killed && !probable, !end.mayBeGraceful():
		return 3 * time.Second
	}
	return 2 * sameMoment
}

// awaitsExit reports whether end is a lost lease, to which an exit at the given time would belong.
func (end *termination) awaitsExit(at time.Time) bool {
	return !end.exited && near(at, end.at, shutdownTime)
}

func (end *termination) mayBeGraceful() bool {
	return end.how == nil || end.how.ExitCode == 0 || end.how.ExitCode == statusStopped
}

// groupKilled reports an OOM kill in a container whose processes are all killed together. No exit status can refute that.
func (end *termination) groupKilled() bool {
	return end.snapshot.killsGroup() && (end.kills > 0 || end.how != nil && end.how.Reason == "OOMKilled")
}

// oomKilled weighs the counter, the exit status, the pod's status and the memory.
func (end *termination) oomKilled() (killed, probable bool) {
	if !end.exited {
		return false, false
	}
	if end.groupKilled() {
		return true, false
	}
	victim, full := end.snapshot.operatorIsLargest(), end.snapshot.fullness()
	if end.how == nil {
		if end.kills > 0 {
			return true, !victim
		}
		return full >= atLimit && end.leaseLost.IsZero() && !end.terminating, true
	}
	labelled := end.how.Reason == "OOMKilled" && !end.instance.lostChild
	if end.how.ExitCode != statusKilled {
		// A wrapper can hide the signal behind a status of its own. So can an operator whose child was killed.
		return victim && (end.kills > 0 || labelled && full >= nearLimit), true
	}
	if end.kills > 0 || labelled {
		return true, false
	}
	// A pod that outstays its grace period gets SIGKILL too.
	return full >= nearLimit && !end.terminating, true
}

// killedChildOnly reports whether the kills just before the exit were not the operator's own.
func (end *termination) killedChildOnly() bool {
	killed, _ := end.oomKilled()
	return end.kills > 0 && !killed
}

// incident judges the termination by the evidence so far.
func (end *termination) incident() model.Incident {
	incident := end.snapshot.incident(end.id)
	if end.how != nil {
		incident.ExitCode = new(end.how.ExitCode)
	}
	switch killed, probable := end.oomKilled(); {
	case killed:
		verb := "OOM-killed"
		if probable {
			verb = "Probably OOM-killed"
		}
		incident.Reason, incident.Probable, incident.WholeContainer = model.ReasonOOMKilled, probable, end.snapshot.killsGroup()
		incident.Summary, incident.Culprit = end.snapshot.blameMemory(verb + end.snapshot.atKill())
	case end.terminating:
		incident.Reason = model.ReasonPodTerminated
		incident.Summary, incident.Culprit = "The pod was terminated", "unknown"
		if at := end.snapshot.atPeak(); at != "" {
			incident.Summary, incident.Culprit = end.snapshot.blameMemory(incident.Summary + at)
		}
	case !end.leaseLost.IsZero():
		incident.Reason = model.ReasonLeaderLost
		incident.Summary, incident.Culprit = end.blameLease()
	default:
		incident.Reason = model.ReasonExited
		incident.Summary, incident.Culprit = "The operator "+end.ending()+end.lifetime(), model.TheOperator
		end.explain(&incident)
	}
	incident.Evidence = slices.Concat(end.evidence(incident.Reason), incident.Evidence, end.snapshot.memoryEvidence())
	addPostMortem(&incident, model.ProcessTable{})
	return incident
}

func (end *termination) blameLease() (summary, culprit string) {
	const lost = "Lost the leader lease"
	switch c := end.snapshot.contention(); {
	case c.Throttled >= starved:
		culprit = end.snapshot.busiest()
		return fmt.Sprintf("%s while throttled in %s of CPU periods: %s used the most CPU", lost, human.Percent(c.Throttled), culprit), culprit
	case end.snapshot.fullness() >= atLimit:
		return end.snapshot.blameMemory(lost + " near the memory limit")
	case c.MemoryWaiting >= starved:
		return end.snapshot.blameMemory(fmt.Sprintf("%s while waiting for memory %s of the time", lost, human.Percent(c.MemoryWaiting)))
	case c.CPUWaiting >= 2*starved:
		return fmt.Sprintf("%s while waiting for CPU %s of the time, mostly without being throttled", lost, human.Percent(c.CPUWaiting)), "too little CPU on the node"
	}
	summary = lost
	if end.exited {
		summary += " and " + end.ending()
	}
	return summary + ", with no sign that CPU or memory was short", "the leader lease"
}

func (end *termination) ending() string {
	if end.how == nil {
		return "exited with an unknown status"
	}
	signals := map[int]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 6: "SIGABRT", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM"}
	if name, ok := signals[end.how.ExitCode-statusSignal]; ok {
		return fmt.Sprintf("was ended by %s (status %d)", name, end.how.ExitCode)
	}
	return fmt.Sprintf("exited with status %d", end.how.ExitCode)
}

// started is zero where unknown.
func (end *termination) started() time.Time {
	if end.instance.started.IsZero() && end.how != nil {
		return end.how.Started
	}
	return end.instance.started
}

func (end *termination) lifetime() string {
	if end.started().IsZero() || end.at.Sub(end.started()) < time.Second {
		return ""
	}
	return " after " + end.at.Sub(end.started()).Round(time.Second).String()
}

const podWasTerminating = "The pod was being terminated: deleted, evicted or replaced."

// evidence says what each source showed, or that it was silent.
func (end *termination) evidence(reason string) []string {
	var lines []string
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	oom, labelled := reason == model.ReasonOOMKilled, end.how != nil && end.how.Reason == "OOMKilled"
	add(end.kills > 0 && !end.groupKilled(), "%s.", killedProcesses(end.kills))
	add(end.kills == 0 && oom, "The kernel's count of OOM kills was not seen to rise; it can disappear with the container.")
	add(end.exited, "The operator %s.", end.ending())
	add(labelled && oom, "Pod status says OOMKilled.")
	add(labelled && !oom, "Pod status says OOMKilled, as it does for any exit once a child has been killed.")
	add(!end.leaseLost.IsZero(), "The operator logged the loss of its leader lease at %s.", end.leaseLost.UTC().Format(time.RFC3339))
	add(end.terminating, podWasTerminating)
	c := end.snapshot.contention()
	add(c.Throttled >= starved, "It was throttled in %s of the CPU periods before.", human.Percent(c.Throttled))
	add(c.CPUWaiting >= starved, "It had been waiting for CPU %s of the time (pressure stall information).", human.Percent(c.CPUWaiting))
	return lines
}
