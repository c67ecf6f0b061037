package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// maxClues is enough for the errors that a shutdown logs after its cause.
	maxClues = 64
	// lastMoment is how long before an exit a crash, or the error that led to it, is logged.
	lastMoment = 3 * time.Second
	// clockSlack allows for kubelet's times, which are cut to whole seconds.
	clockSlack = 1500 * time.Millisecond
)

// addClue files a signal, which can come before or after the exit that it explains.
func (t *Tracker) addClue(s model.Signal) {
	t.clues = append(t.clues[max(len(t.clues)-maxClues+1, 0):], s)
	for _, end := range t.terminations {
		if end.consider(s) && end.exited {
			t.publish(end)
		}
	}
}

// judge returns the incident of a termination, with what is known of the operator beyond it.
func (t *Tracker) judge(end *termination) model.Incident {
	for _, s := range t.clues {
		end.consider(s)
	}
	incident := end.incident()
	if incident.Reason == model.ReasonPodTerminated {
		explainDisruption(&incident, t.disruption)
	}
	incident.Webhook = t.webhook || end.how != nil && end.how.Webhook
	return incident
}

// consider keeps a signal as the last log line, and reports so, if it explains the exit better than those so far.
func (end *termination) consider(s model.Signal) bool {
	within := lastMoment
	if s.Cause == string(attribute.CauseCacheSync) || s.Cause == string(attribute.CauseUnknownKind) {
		within = shutdownTime // a manager first stops its other parts
	}
	ours := end.exited && s.Time.After(end.at.Add(-within)) && s.Time.Before(end.at.Add(clockSlack)) && !s.Time.Before(end.started().Add(-clockSlack))
	better := weight(s) > weight(end.lastLine) || weight(s) > 0 && weight(s) == weight(end.lastLine) && s.Time.After(end.lastLine.Time)
	if ours && better {
		end.lastLine = s
	}
	return ours && better
}

// weight ranks a cause above its effects, and one with its subject above the same without.
func weight(s model.Signal) int {
	rank := 2 * (1 + slices.Index([]attribute.Cause{
		attribute.CauseCacheSync, attribute.CauseUnknownKind, attribute.CauseException, attribute.CausePanic,
		attribute.CauseInvalidFlag, attribute.CauseUnknownFlag,
	}, attribute.Cause(s.Cause)))
	if s.Detail != "" || s.ErrorClass != "" && s.ErrorClass != attribute.ErrorOther && s.ErrorClass != attribute.ErrorCanceled {
		rank++
	}
	return rank
}

// explain adds the cause of an exit that was neither the OOM killer's nor a lost lease's.
func (end *termination) explain(incident *model.Incident) {
	line := end.lastLine
	flag := line.Cause == string(attribute.CauseUnknownFlag) || line.Cause == string(attribute.CauseInvalidFlag)
	// A program that is told to stop also logs errors as it does so.
	stopped := end.how != nil && (end.mayBeGraceful() || end.how.ExitCode == statusKilled)
	switch {
	case flag && (!stopped || end.at.Sub(end.started()) < sameMoment), !flag && !stopped && line.Cause != "":
		incident.Cause, incident.Detail = line.Cause, line.Detail
	case stopped:
		end.blameProbe(incident)
	case weight(line) > 0 && end.how != nil:
		incident.Cause, incident.Detail = model.CauseError, string(line.ErrorClass)
	}
	if incident.Cause != "" {
		incident.Summary += ": " + incident.CausePhrase()
	}
}

// blameProbe names the probe for which kubelet stopped the container. Pod status does not say so:
// it takes a signal from outside, or an exit with status 0 just when a probe that never passed runs out.
func (end *termination) blameProbe(incident *model.Incident) {
	how, ran := end.how, end.how.Finished.Sub(end.how.Started)
	signalled := how.ExitCode != 0
	var probe collect.Probe
	switch {
	case runsOutAt(how.Startup, ran, how.ExitCode):
		incident.Cause, probe = model.CauseStartupProbe, how.Startup
	case runsOutAt(how.Liveness, ran, how.ExitCode), signalled && how.Liveness.Period > 0 && ran >= earliestFailure(how.Liveness):
		incident.Cause, probe = model.CauseLivenessProbe, how.Liveness
	case how.Liveness.Period > 0 && ran >= earliestFailure(how.Liveness):
		incident.Evidence = append(incident.Evidence, "It has a liveness probe. If that failed, the pod has an Event with the reason Unhealthy.")
		return
	default:
		return
	}
	incident.Probable = true
	incident.Evidence = append(incident.Evidence, fmt.Sprintf(
		"The pod was not being deleted. The probe runs every %s from %s on, with a timeout of %s, and the kubelet stops the container after %d failures.",
		probe.Period, probe.InitialDelay, probe.Timeout, probe.FailureThreshold))
}

func earliestFailure(p collect.Probe) time.Duration {
	return p.InitialDelay + time.Duration(p.FailureThreshold-1)*p.Period - clockSlack
}

// runsOutAt reports whether a container that ran so long can have been stopped for a probe that failed from the start.
func runsOutAt(p collect.Probe, ran time.Duration, status int) bool {
	if status == statusKilled {
		ran -= p.Grace
	}
	// The first probe comes up to a period late, and each can take its timeout.
	latest := p.InitialDelay + time.Duration(p.FailureThreshold)*max(p.Period, p.Timeout) + p.Timeout + sameMoment
	return p.Period > 0 && ran >= earliestFailure(p) && ran <= latest
}
