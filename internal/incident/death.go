package incident

import (
	"fmt"
	"slices"
	"time"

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
	// starved is the share of throttled periods that can cost a lease.
	starved = 0.25
)

// A death is the evidence of one end of the operator, or of what is about to be one.
type death struct {
	id    string
	at    time.Time
	scene scene
	life  life
	// exited is set once the process is known to have ended, and seen if the sidecar saw it do so.
	exited, seen bool
	how          *collect.Termination
	// kills is the rise of the cgroup's OOM counter at the time.
	kills     int
	leaseLost time.Time
	// lastWords is the line of the log that best explains the exit.
	lastWords model.Signal
	// terminating is set where the pod was going.
	terminating bool
	// repeat is set where another death came shortly before; restarted, once a new operator runs.
	repeat, restarted bool
	settled           bool
}

// patience is how long after the death evidence that changes the verdict is still likely.
func (d *death) patience() time.Duration {
	killed, probable := d.oomKilled()
	switch {
	case !d.exited:
		return shutdownTime
	case d.how != nil && (d.restarted || d.terminating || killed && !probable):
		return time.Second
	case killed && !probable, !d.mayBeGraceful():
		return 3 * time.Second
	}
	return 2 * sameMoment
}

// awaitsExit reports whether d is a lost lease, to which an exit at the given time would belong.
func (d *death) awaitsExit(at time.Time) bool { return !d.exited && near(at, d.at, shutdownTime) }

func (d *death) mayBeGraceful() bool {
	return d.how == nil || d.how.ExitCode == 0 || d.how.ExitCode == statusStopped
}

// oomKilled weighs the counter, the exit status, kubelet's word and the memory.
func (d *death) oomKilled() (killed, probable bool) {
	if !d.exited {
		return false, false
	}
	victim, full := d.scene.operatorIsLargest(), d.scene.fullness()
	if d.how == nil {
		if d.kills > 0 {
			return true, !victim
		}
		return full >= atLimit && d.leaseLost.IsZero() && !d.terminating, true
	}
	labelled := d.how.Reason == "OOMKilled" && !d.life.lostChild
	if d.how.ExitCode != statusKilled {
		// A wrapper can hide the signal behind a status of its own. So can an operator whose child was killed.
		return victim && (d.kills > 0 || labelled && full >= nearLimit), true
	}
	if d.kills > 0 || labelled {
		return true, false
	}
	// A pod that outstays its grace period gets SIGKILL too.
	return full >= nearLimit && !d.terminating, true
}

// killedChildOnly reports whether the kills just before the exit were not the operator's own.
func (d *death) killedChildOnly() bool {
	killed, _ := d.oomKilled()
	return d.kills > 0 && !killed
}

// incident judges the death by the evidence so far.
func (d *death) incident() model.Incident {
	incident := d.scene.incident(d.id)
	if d.how != nil {
		incident.ExitCode = new(d.how.ExitCode)
	}
	switch killed, probable := d.oomKilled(); {
	case killed:
		verb := "OOM-killed"
		if probable {
			verb = "Probably OOM-killed"
		}
		incident.Reason, incident.Probable = model.ReasonOOMKilled, probable
		incident.Summary, incident.Culprit = d.scene.blameMemory(verb + d.scene.atKill())
	case d.terminating:
		incident.Reason = model.ReasonPodTerminated
		incident.Summary, incident.Culprit = "The pod was terminated", "unknown"
		if at := d.scene.atPeak(); at != "" {
			incident.Summary, incident.Culprit = d.scene.blameMemory(incident.Summary + at)
		}
	case !d.leaseLost.IsZero():
		incident.Reason = model.ReasonLeaderLost
		incident.Summary, incident.Culprit = d.blameLease()
	default:
		incident.Reason = model.ReasonExited
		incident.Summary, incident.Culprit = "The operator "+d.ending()+d.lifetime(), model.TheOperator
		d.explain(&incident)
	}
	incident.Evidence = slices.Concat(d.evidence(incident.Reason), incident.Evidence, d.scene.memoryEvidence())
	return incident
}

func (d *death) blameLease() (summary, culprit string) {
	const lost = "Lost the leader lease"
	if share := d.scene.throttling(); share >= starved {
		culprit = d.scene.busiest()
		return fmt.Sprintf("%s while throttled in %.0f%% of CPU periods: %s used the most CPU", lost, 100*share, culprit), culprit
	}
	if d.scene.fullness() >= atLimit {
		return d.scene.blameMemory(lost + " near the memory limit")
	}
	summary = lost
	if d.exited {
		summary += " and " + d.ending()
	}
	return summary + ", with no sign that CPU or memory was short", "the leader lease"
}

func (d *death) ending() string {
	if d.how == nil {
		return "exited with an unknown status"
	}
	signals := map[int]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 6: "SIGABRT", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM"}
	if name, ok := signals[d.how.ExitCode-statusSignal]; ok {
		return fmt.Sprintf("was ended by %s (status %d)", name, d.how.ExitCode)
	}
	return fmt.Sprintf("exited with status %d", d.how.ExitCode)
}

// started is zero where unknown.
func (d *death) started() time.Time {
	if d.life.started.IsZero() && d.how != nil {
		return d.how.Started
	}
	return d.life.started
}

func (d *death) lifetime() string {
	if d.started().IsZero() || d.at.Sub(d.started()) < time.Second {
		return ""
	}
	return " after " + d.at.Sub(d.started()).Round(time.Second).String()
}

// evidence says what each source showed, or that it was silent.
func (d *death) evidence(reason string) []string {
	var lines []string
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	oom, labelled := reason == model.ReasonOOMKilled, d.how != nil && d.how.Reason == "OOMKilled"
	add(d.kills > 0, "The cgroup's OOM kill counter rose by %d.", d.kills)
	add(d.kills == 0 && oom, "The cgroup's OOM kill counter was not seen to rise; it can vanish with the container.")
	add(d.exited, "The operator %s.", d.ending())
	add(labelled && oom, "Pod status says OOMKilled.")
	add(labelled && !oom, "Pod status says OOMKilled, as it does for any exit once a child has been killed.")
	add(!d.leaseLost.IsZero(), "The operator logged the loss of its leader lease at %s.", d.leaseLost.UTC().Format(time.RFC3339))
	add(d.terminating, "The pod was being terminated: deleted, evicted or replaced.")
	share := d.scene.throttling()
	add(share >= starved, "The CPU quota ran out in %.0f%% of the periods before.", 100*share)
	return lines
}
