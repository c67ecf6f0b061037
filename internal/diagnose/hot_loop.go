package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	hotRuns = number(codeHotLoop, "runsPerMinute", 10)
	// hotFactor is how far above its peers' median an object must be.
	hotFactor = number(codeHotLoop, "timesPeers", 3)
)

const (
	// hotSpan tells a loop from the burst that follows a change.
	hotSpan = 30 * time.Second
	// maxBusiest bounds the objects among which peers are counted.
	maxBusiest = 200
	// maxRetraced bounds those whose own reconciles are read, where the newest of all may not reach them.
	maxRetraced = 10
	// recentPauses is how many of an object's newest pauses tell its usual one.
	recentPauses = 10
)

// hotLoop finds objects that are reconciled over and over, far more than their peers.
func hotLoop(w *window) []model.Finding {
	// Where many loop alike, those already named stay so, or each diagnosis would announce others.
	looping := filter(w.busiest, w.loops)
	looping = append(filter(looping, w.knownLoop), filter(looping, func(o model.ObjectTotal) bool { return !w.knownLoop(o) })...)
	var found []model.Finding
	for _, o := range looping[:min(len(looping), maxPerCode)] {
		d := describeLoop(w, o)
		if len(looping) > maxPerCode {
			d.evidence("%s loop in all.", human.Count(len(looping), "object"))
		}
		found = append(found, d.Finding)
	}
	if len(found) == 0 {
		return unloggedLoop(w)
	}
	return found
}

func (w *window) loops(o model.ObjectTotal) bool {
	return o.Name+o.UID != "" &&
		!w.silenced(codeHotLoop, o.Object, "") && w.exceeds(hotRuns, float64(o.Runs)) && w.exceeds(hotRuns, perMinute(o)+0.5) &&
		o.Last.Sub(o.First) >= w.patience(hotSpan) && w.within(hotSpan/2, o.Last) &&
		w.reaches(codeHotLoop, float64(o.Runs), w.level(hotFactor)*median(w.peerRuns(o))) &&
		(w.knownLoop(o) || !mayBackOff(w.pauses(o.Object), failing(o)))
}

// knownLoop reports whether an open finding names the object.
func (w *window) knownLoop(o model.ObjectTotal) bool {
	return slices.ContainsFunc(w.open, func(f model.Finding) bool { return f.Code == codeHotLoop && f.Culprit == objectName(o.Object) })
}

func perMinute(o model.ObjectTotal) float64 { return ratio(o.Runs-1, o.Last.Sub(o.First).Minutes()) }

func failing(o model.ObjectTotal) bool { return 2*o.Errors > o.Runs }

// peerRuns is how often each other object of the kind ran in the last minute.
// Failing objects are no measure for each other: often only failures are logged.
func (w *window) peerRuns(o model.ObjectTotal) []float64 {
	same := filter(w.busiest, func(p model.ObjectTotal) bool { return p.Group == o.Group && p.Kind == o.Kind })
	peers := filter(same, func(p model.ObjectTotal) bool { return p.Object != o.Object && (!failing(p) || !failing(o)) })
	runs := each(peers, func(p model.ObjectTotal) float64 { return float64(p.Runs) })
	if kind, ok := first(w.kinds, func(k model.KindTotal) bool { return k.Group == o.Group && k.Kind == o.Kind }); ok && len(w.busiest) < maxBusiest {
		runs = append(runs, make([]float64, max(0, kind.Objects-len(same)))...) // those at rest
	}
	return runs
}

// pauses is the seconds between an object's reconciles, newest first.
func (w *window) pauses(o attribute.Object) []float64 {
	runs, retraced := w.retraced[o]
	if !retraced {
		runs = filter(w.reconciles, func(r attribute.Reconcile) bool {
			return r.Name == o.Name && r.Namespace == o.Namespace && strings.EqualFold(r.Kind, o.Kind) && (o.Name != "" || r.UID == o.UID)
		})
	}
	var pauses []float64
	for i := 1; i < len(runs); i++ {
		if end := runs[i].End; !end.IsZero() {
			pauses = append(pauses, max(0, runs[i-1].Start.Sub(end).Seconds()))
		}
	}
	return pauses
}

// mayBackOff reports pauses that keep growing, or failures with too few pauses to tell.
// The usual back-off makes a dozen tries in its first minute, and then slows by itself.
func mayBackOff(pauses []float64, failing bool) bool {
	if len(pauses) < 3 {
		return failing
	}
	return pauses[0] >= 1 && pauses[0] >= 1.5*pauses[1] && pauses[1] >= 1.5*pauses[2] && pauses[0] == slices.Max(pauses)
}

func describeLoop(w *window, o model.ObjectTotal) *draft {
	d := newDraft(model.SeverityWarning, objectName(o.Object))
	d.Object = o.Object
	pauses := w.pauses(o.Object)
	pause := human.Seconds(median(pauses[:min(len(pauses), recentPauses)]))
	how := "without errors"
	switch {
	case failing(o):
		how = "failing and retried with no growing back-off"
		d.remedy("Fix the error that its status conditions and the operator's log give.")
		w.advisePause(d)
		d.maintainer("Retries come %s apart.", pause)
		w.advise(d, family.BackOff, "")
	case 2*o.Changed > o.Runs:
		how = "changing something each time"
		fallthrough
	default:
		w.advise(d, family.StopLoop, "")
		w.advisePause(d)
	}
	d.summary("%s is reconciled %s times a minute, %s.", d.Culprit, human.Number(perMinute(o)), how)
	d.evidence("%s in the last minute, of which %d failed. The usual pause between two is %s.", human.Count(o.Runs, "run"), o.Errors, pause)
	if peers := w.peerRuns(o); len(peers) > 0 {
		d.evidence("The median of its %s is %s.", human.Count(len(peers), "peer"), human.Count(median(peers), "run"))
	} else {
		w.wantLog(d, "No sound object of its kind was seen to be reconciled")
	}
	if o.Changed+o.Unchanged > 0 {
		d.evidence("%d of them changed something, and %d did not.", o.Changed, o.Unchanged)
	}
	if cores := ratio(o.CPUSeconds, w.watched(time.Minute).Seconds()); cores >= 0.01 {
		d.evidence("It alone keeps %s busy.", human.Count(cores, "core"))
	}
	d.linkObject("Its reconciles", o.Object)
	return d
}

func (w *window) advisePause(d *draft) {
	if pause := w.operator().Advise(family.Pause, ""); pause.User != "" {
		d.remedy("To stop it meanwhile, %s.", pause.User)
	}
}

// unloggedLoop suspects a loop where reconciles are not logged. A worker that is
// busy most of the time, with no timers and never a queue, is feeding itself:
// work from outside would pile up now and then.
func unloggedLoop(w *window) []model.Finding {
	c, ok := first(w.recent(90*time.Second).controllers(), func(c controller) bool {
		runs := c.Reconciles - c.first.Reconciles
		logged := slices.ContainsFunc(w.busiest, func(o model.ObjectTotal) bool { return controls(c.Name, o.Kind) })
		busy := ratio(c.ReconcileSeconds-c.first.ReconcileSeconds, c.span.Seconds())
		return !logged && c.span >= time.Minute && c.perSecond() >= 2 && c.maxDepth <= 1 &&
			c.Retries-c.first.Retries < runs/10 && w.reaches(codeHotLoop, busy, 0.6) && busy <= 1.05
	})
	if !ok {
		return nil
	}
	d := newDraft(model.SeverityWarning, fmt.Sprintf("an object of controller %s", c.Name))
	d.Suspected, d.Controller = true, c.Name
	d.summary("Controller %s reconciles %s times a minute, back to back with an empty queue, as if one object kept queueing itself.",
		c.Name, human.Number(60*c.perSecond()))
	d.evidence("Over %s the queue never held more than one item, and under a tenth of the runs were retries or timers.", human.Duration(c.span))
	w.advise(d, family.StopLoop, "")
	w.wantLog(d, "The log does not say which object it is")
	d.linkSpan("The controller's metrics", "operator-metrics", w.at.Add(-detailSpan), w.at)
	return d.done()
}
