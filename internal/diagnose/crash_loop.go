package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var minExits = number(codeCrashLoop, "exits", 2)

// stableRun is how long a container must run for kubelet to forget its crashes.
const stableRun = 10 * time.Minute

// crashLoops reports whether the operator keeps exiting, and has not since outlived its pattern.
func (w *window) crashLoops() bool {
	if len(w.exits) == 0 || float64(len(w.exits)) < w.level(minExits) {
		return false
	}
	recovery := time.Minute
	if len(w.exits) > 1 {
		recovery = max(recovery, 2*w.exits[0].Time.Sub(w.exits[1].Time))
	}
	running := !w.ended && w.start.After(w.exits[0].Time.Add(-time.Second))
	return !running || w.age() < min(recovery, stableRun)
}

// crashLoop finds an operator that keeps exiting, other than by the OOM killer.
func crashLoop(w *window) []model.Finding {
	if !w.crashLoops() {
		return nil
	}
	// The newest exit may still await its evidence.
	exit, explained := first(w.exits[:min(len(w.exits), 2)], func(i model.Incident) bool { return i.Cause != "" || i.Reason == model.ReasonLeaderLost })
	if !explained {
		exit = w.exits[0]
	}
	d := newDraft(model.SeverityCritical, crashCulprit(exit))
	oldest := w.exits[len(w.exits)-1]
	d.summary("The operator has exited %s since %s", human.Count(len(w.exits), "time"), clock(oldest.Time))
	switch {
	case exit.Reason == model.ReasonLeaderLost:
		d.Summary += ": it loses its leader lease."
	case explained:
		d.Summary += ": " + exit.CausePhrase() + "."
	default:
		d.Summary += "."
		d.unseen("No line of its log that was read explains the exits.")
	}
	if exit.Webhook = slices.ContainsFunc(w.exits, func(i model.Incident) bool { return i.Webhook }); exit.Webhook {
		d.Summary += " Its webhook is down meanwhile."
	}
	d.blame(exit)
	if d.Suspected = exit.Probable; d.Suspected {
		d.unseen("Only the pod's Events prove it: kubectl describe pod shows one with the reason Unhealthy.")
	}
	adviseOnCrash(w, d, exit)
	return d.done()
}

func crashCulprit(exit model.Incident) string {
	switch {
	case exit.Reason == model.ReasonLeaderLost:
		return "the leader lease"
	case exit.Cause == model.CauseLivenessProbe:
		return "the liveness probe"
	case exit.Cause == model.CauseStartupProbe:
		return "the startup probe"
	case exit.Cause == model.CauseError:
		return theOperator
	}
	return cmp.Or(exit.Detail, theOperator)
}

func adviseOnCrash(w *window, d *draft, exit model.Incident) {
	switch attribute.Cause(exit.Cause) {
	case attribute.CauseUnknownFlag:
		d.remedy("Remove that flag from its arguments: this release does not have it.")
	case attribute.CauseInvalidFlag:
		d.remedy("Correct that flag's value; its help text shows the format.")
	case attribute.CausePanic, attribute.CauseException:
		d.remedy("If it began with an upgrade or a new object, roll that back. The log of its previous container has the stack trace.")
		d.maintainer("Fix the fault in %s.", cmp.Or(exit.Detail, "that trace"))
	case attribute.CauseUnknownKind:
		d.remedy("Install that kind's CRD, in the version that it asks for, or turn off the feature that needs it.")
	case attribute.CauseCacheSync:
		d.remedy("Check that it may list and watch that type, that the type's CRD and any conversion webhook work, and that the list is not too large to load in time.")
		w.citeRefusals(d)
	case model.CauseLivenessProbe, model.CauseStartupProbe:
		d.remedy("Check the probe's port and path. If the operator is only slow, at its start or under its CPU limit, raise the probe's failureThreshold and timeoutSeconds.")
	case model.CauseError:
		adviseOnFailure(w, d, attribute.ErrorClass(exit.Detail))
	default:
		if exit.Reason != model.ReasonLeaderLost {
			d.remedy("Read the last lines in the log of its previous container.")
			return
		}
		d.remedy("Check that the API server answers it in time, and that it is not short of CPU.")
		w.advise(d, family.Lease, "")
	}
}
