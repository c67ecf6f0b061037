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

var (
	hotRuns = number(codeHotLoop, "runsPerMinute", 10)
	// hotFactor is how far above its peers' median an object must be.
	hotFactor = number(codeHotLoop, "timesPeers", 3)
	// hotKindRuns is for objects that have no quiet peers. Nobody polls that often on purpose.
	hotKindRuns = number(codeHotLoop, "kindRunsPerMinute", 20)
)

const (
	// minLoopingKind is the fewest objects that are named together, where some of their peers are quiet.
	minLoopingKind = 3
	// minNewObjects is how many more objects the caches must hold for repeated runs to be taken for real work.
	minNewObjects = 10

	withoutBackOff = "failing and retried with no growing back-off"
)

// A loop is an object that is reconciled over and over, alone or with the rest of its kind.
type loop struct {
	activity
	among population
	// together is how many objects loop, where that is most of them.
	together int
	// queued is set where they are all back in the queue as soon as they have run.
	queued bool
}

// hotLoop finds objects that are reconciled over and over.
func hotLoop(w *window) []model.Finding {
	var loops []loop
	for _, p := range w.loggedPopulations() {
		loops = append(loops, w.loopsIn(p)...)
	}
	logged := loops
	for _, p := range w.sampledPopulations() {
		loops = append(loops, filter(w.loopsIn(p), func(l loop) bool { return !slices.ContainsFunc(logged, l.repeats) })...)
	}
	if len(loops) == 0 {
		return measuredLoop(w)
	}
	// Where many loop alike, those already named stay so, or each diagnosis would announce others.
	loops = descending(loops, func(l loop) float64 { return l.perMinute * float64(max(1, l.together)) })
	known := func(l loop) bool { return w.knownLoop(l.Object) }
	loops = append(filter(loops, known), filter(loops, func(l loop) bool { return !known(l) })...)
	return each(loops[:min(len(loops), maxPerCode)], func(l loop) model.Finding {
		d := describeLoop(w, l)
		if len(loops) > maxPerCode {
			d.evidence("%s loop in all.", human.Count(sum(loops, func(l loop) int { return max(1, l.together) }), "object"))
		}
		return d.Finding
	})
}

// repeats reports that a queue shows a loop which the log has shown.
func (l loop) repeats(logged loop) bool {
	sameKind := l.Kind == logged.Kind || controls(l.among.controller, logged.Kind) || l.among.controller == logged.among.controller
	sameName := l.Namespace == logged.Namespace && l.Name == logged.Name
	return sameGroup(l.Group, logged.Group) && (sameName && (sameKind || l.Kind == "" || logged.Kind == "") || sameKind && l.together+logged.together > 0)
}

func (w *window) loopsIn(p population) []loop {
	silenced := func(a activity) bool { return w.silenced(codeHotLoop, a.Object, p.controller) }
	repeating := filter(p.objects, func(a activity) bool { return a.lowest > 0 && !silenced(a) })
	hot := filter(repeating, func(a activity) bool {
		return w.exceeds(hotRuns, a.lowest) && (p.sampled || w.knownLoop(a.Object) || !mayBackOff(w.pauses(a.Object), a.failing))
	})
	var outliers []loop
	for _, a := range hot {
		if w.reaches(codeHotLoop, a.perMinute, w.level(hotFactor)*median(w.peerRates(p, a))) {
			outliers = append(outliers, loop{activity: a, among: p})
		}
	}

	// An object that fails has an error of its own to be named for.
	together := filter(hot, func(a activity) bool { return !a.failing && w.exceeds(hotKindRuns, a.perMinute) })
	most := w.exceeds(hotKindRuns, median(p.rates(silenced))) && len(together) >= 2
	queued := len(repeating) > 1 && w.allQueued(p)
	if !most && queued {
		together = filter(repeating, func(a activity) bool { return !a.failing && a.Runs >= minLoopingKind })
		most = len(together) >= max(minLoopingKind, len(p.objects)/2)
	}
	if !most || len(together) < minLoopingKind && len(outliers) > 0 {
		return outliers
	}
	example, named := first(together, func(a activity) bool { return w.knownLoop(a.Object) })
	if !named {
		example = together[0]
	}
	looping := len(together)
	if w.exceeds(hotKindRuns, p.othersRate) {
		looping += p.others
	}
	return append(filter(outliers, func(l loop) bool { return l.failing }), loop{example, p, looping, queued})
}

// allQueued reports that a kind's objects are back in the queue as soon as they have run, and that no timers put
// them there. Each then runs only as often as the workers get round to it.
func (w *window) allQueued(p population) bool {
	c, ok := w.controllerOf(p.controller, p.kind)
	_, tuned := w.status.FindingSettings[codeHotLoop].Thresholds[hotKindRuns.Name]
	return ok && !tuned && c.span >= hotSpan && c.minDepth > 0 && !c.timed() && float64(c.minDepth)+c.busyWorkers >= 0.7*float64(p.size())
}

// peerRates leaves out the objects that may loop. Those that fail are no measure for each other: often only failures are logged.
func (w *window) peerRates(p population, a activity) []float64 {
	return p.rates(func(peer activity) bool {
		return peer.Object == a.Object || peer.failing && a.failing || w.silenced(codeHotLoop, peer.Object, p.controller)
	})
}

// knownLoop reports whether an open finding names the object.
func (w *window) knownLoop(o attribute.Object) bool {
	return slices.ContainsFunc(w.open, func(f model.Finding) bool { return f.Code == codeHotLoop && f.Object == o })
}

func describeLoop(w *window, l loop) *draft {
	d := newDraft(model.SeverityWarning, w.queuedName(l.Object, l.among.controller))
	d.Object, d.Controller = l.Object, l.among.controller
	rate := human.Number(l.perMinute) + " times a minute"
	if l.among.sampled || slices.ContainsFunc(w.runsOf(l.Object), func(r attribute.Reconcile) bool { return r.Estimated }) {
		rate = "about " + rate
	}
	switch {
	case l.failing:
		rate += ", " + withoutBackOff
	case 2*l.Changed > l.Runs:
		rate += ", changing something each time"
	}
	d.summary("%s is reconciled %s.", d.Culprit, rate)
	if l.together > 0 {
		example := w.objectName(l.Object)
		d.Culprit = "every " + cmp.Or(w.kindNames.Name(l.Group, l.Kind), "object of controller "+cmp.Or(d.Controller, "(unnamed)"))
		d.summary("%s loops, %d of the %d that are known. %s is reconciled %s.", capital(d.Culprit), l.together, l.among.size(), example, rate)
		if l.queued {
			d.evidence("Nearly all are in the queue at any moment, and no timers put them there.")
		} else if 2*l.Changed <= l.Runs && !w.exceeds(hotKindRuns, l.perMinute/2) {
			d.Severity = model.SeverityInfo
			d.evidence("At that pace, changes from outside could still be the cause.")
		}
	} else if peers := w.peerRates(l.among, l.activity); len(peers) > 0 {
		d.evidence("The median of its %s is %s a minute.", human.Count(max(len(peers), l.among.others), "peer"), human.Count(median(peers), "run"))
	} else if !l.among.sampled {
		w.wantLog(d, "No other object of its kind was seen to be reconciled without errors")
	}
	if l.among.sampled {
		describeSampledRuns(w, d, l)
	} else {
		describeLoggedRuns(w, d, l)
	}
	w.describeCores(d)
	w.excuseNewObjects(d)

	remedied := w.explainLoop(d, l.perMinute, l.failing)
	conflicts := slices.ContainsFunc(w.runsOf(l.Object), func(r attribute.Reconcile) bool { return r.ErrorClass == attribute.ErrorConflict })
	switch {
	case l.failing && conflicts && !remedied: // another writer causes both the errors and the runs
		w.adviseOnLoop(d)
	case l.failing:
		d.remedy("Fix the error that its status conditions and the operator's log give.")
		w.advise(d, family.BackOff, "")
	case !remedied:
		w.adviseOnLoop(d)
	}
	if pause := w.operator().Advise(family.Pause, ""); pause.User != "" {
		d.remedy("To stop it meanwhile, %s.", pause.User)
	}
	return d
}

func describeLoggedRuns(w *window, d *draft, l loop) {
	d.evidence("The log shows %s in the last minute, and an error in %d.", human.Count(l.Runs, "run"), l.Errors)
	if pauses := w.pauses(l.Object); len(pauses) > 0 {
		d.evidence("The usual pause between two is %s.", human.Seconds(median(pauses[:min(len(pauses), recentPauses)])))
	}
	if l.Changed+l.Unchanged > 0 {
		d.evidence("%d of them changed something, and %d did not.", l.Changed, l.Unchanged)
	}
	if cores := ratio(l.CPUSeconds, w.watched(time.Minute).Seconds()); cores >= 0.01 {
		d.evidence("Its child processes keep %s busy.", human.Count(cores, "core"))
	}
	w.linkRows(d, "Its reconciles", "reconciles", w.last(time.Minute), l.Object)
}

func describeSampledRuns(w *window, d *draft, l loop) {
	d.evidence("Samples of the work queue over %s give an estimated %s, and %s of the time of its controller's workers.", human.Seconds(w.work.Seconds),
		human.Count(l.SampledRuns, "run"), human.Percent(ratio(l.WorkerSeconds, w.workOf(d.Controller).WorkerSeconds)))
	if l.among.othersRate == 0 && l.among.unlisted >= l.SampledRuns/10 {
		d.evidence("Another %s were too short to be caught, and may be its too.", human.Count(l.among.unlisted, "run"))
	}
	// A queue does not show what a run did. One every few seconds may well wait for something, as it should.
	if !l.failing && !w.exceeds(hotKindRuns, l.perMinute) {
		d.Severity = model.SeverityInfo
	}
	d.linkSpan("The workers' time", "work", w.at.Add(-workSpan), w.at)
}

// describeCores adds what the whole operator uses, since a reconcile inside it has no CPU time of its own.
func (w *window) describeCores(d *draft) {
	if cores := w.recent(hotSpan).rate(allCPU); cores >= 0.05 {
		d.Summary += " The operator uses " + human.Count(cores, "core") + "."
	}
}

// excuseNewObjects makes a loop a mere note for its first minutes if the operator is being given new objects,
// each of which can wake its owner.
func (w *window) excuseNewObjects(d *draft) {
	cached := func(s model.CacheSample) int { return sum(s.Caches, func(c model.Cache) int { return c.Count }) }
	before := w.cachesAt(w.at.Add(-workSpan))
	added := cached(w.cachesAt(w.at)) - cached(before)
	open, isOpen := first(w.open, func(f model.Finding) bool { return f.Code == codeHotLoop && f.Object == d.Object })
	if added >= minNewObjects && !before.Time.Before(w.started()) && (!isOpen || open.Severity == model.SeverityInfo && w.within(totalsSpan, open.Raised)) {
		d.Severity = model.SeverityInfo
		d.evidence("The caches gained %s meanwhile, so this may be work that will end.", human.Count(added, "object"))
	}
}

func (w *window) adviseOnLoop(d *draft) {
	d.remedy("See whether another controller or a script keeps writing it, or an object that it owns: their managedFields name each writer.")
	w.advise(d, family.StopLoop, "")
}
