package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	// longWait is too long for a new object to wait for its first reconcile.
	longWait  = duration(codeStartupBacklog, "wait", 15*time.Second)
	longDrain = duration(codeStartupBacklog, "drain", time.Minute)
)

const (
	// A queue that has not been empty for queueSpan, and needs longDrain to empty, would make one wait.
	queueSpan = 40 * time.Second
	// minAhead is the fewest re-reconciles that make a backlog.
	minAhead = 3
)

// A wait is a new object's time in the queue.
type wait struct {
	attribute.Reconcile
	// ahead are the re-reconciles of its kind that started meanwhile.
	ahead int
}

func (w wait) created() time.Time { return w.Start.Add(-seconds(w.WaitSeconds)) }

// startupBacklog finds new objects that wait behind re-reconciles.
func startupBacklog(w *window) []model.Finding {
	waited, measured := w.longestWait()
	queue, queued := w.controllerOf(waited.Controller, waited.Kind)
	if !measured {
		slow := filter(w.recent(time.Minute).controllers(), w.drainsSlowly)
		if queue, queued = first(descending(slow, drainSeconds), w.holdsRepeats); !queued {
			return nil
		}
	}

	kind, known := kindOf(waited.Object), measured
	if !measured {
		var total model.KindTotal
		total, known = first(w.kinds, func(k model.KindTotal) bool { return controls(queue.Name, k.Kind) })
		kind = groupKind{total.Group, total.Kind}
	}
	d := newDraft(model.SeverityWarning, "the queue of controller "+queue.Name)
	d.Object, d.Controller = kind.object(), queue.Name
	if known {
		d.Culprit = "re-reconciles of " + w.kindName(kind.group, kind.kind)
		w.linkRows(d, "The kind's reconciles", "reconciles", w.last(totalsSpan), d.Object)
	}
	drain := "The queue has drained since."
	switch {
	case !queued:
		drain = ""
		d.unseen("Without the operator's metrics, the queue's depth and when it will drain are unknown.")
	case queue.QueueDepth > 0:
		drain = fmt.Sprintf("%d are queued.", queue.QueueDepth)
		if queue.perSecond() > 0 {
			drain = fmt.Sprintf("%d are queued, and will drain in about %s.", queue.QueueDepth, human.Seconds(drainSeconds(queue)))
		}
	}
	if measured {
		ahead := human.Count(waited.ahead, "re-reconcile")
		if oldest := w.reconciles[len(w.reconciles)-1]; waited.Start.Sub(oldest.Start).Seconds() < waited.WaitSeconds {
			ahead = "at least " + ahead // the window holds only the last of them
		}
		d.summary("%s waited %s from its creation to its first reconcile, behind %s.", w.objectName(waited.Object), human.Seconds(waited.WaitSeconds), ahead)
		d.evidence("Its first reconcile began %s after the operator's start, which queues every existing object.", human.Duration(waited.Start.Sub(w.start)))
		w.linkRows(d, "The object that waited", "reconciles", model.Range{From: waited.created(), To: w.at}, waited.Object)
	} else {
		d.Suspected = true
		if !w.exceeds(longDrain, drainSeconds(queue)/5) { // every start queues every object
			d.Severity = model.SeverityInfo
		}
		d.summary("A new object would wait behind %s.", d.Culprit)
		d.evidence("The queue has not been empty for %s. The operator started %s ago.", human.Duration(queue.span), human.Duration(w.age()))
		d.unseen("No new object has been seen to wait yet.")
	}
	if queued {
		d.Summary += " " + drain
		d.evidence("Controller %s finishes %s a minute with %s busy.", queue.Name, human.Count(60*queue.perSecond(), "reconcile"), workersBusy(queue.ActiveWorkers, queue.MaxWorkers))
		d.linkSpan("The queue's depth", "operator-metrics", w.at.Add(-w.watched(trendSpan)), w.at)
	}
	during := w.recent(time.Minute)
	if measured { // the operator may be idle by now
		during = w.detail.since(waited.created())
		during.usage = filter(during.usage, func(u model.Usage) bool { return !u.Time.After(waited.Start) })
	}
	backlogRemedy(w, d, kind, queue, during)
	return d.done()
}

// backlogRemedy goes by the CPU that was used in h, while objects waited.
func backlogRemedy(w *window, d *draft, kind groupKind, queue controller, h history) {
	cpu := w.cpuCapacity()
	workers := float64(max(1, queue.MaxWorkers, queue.ActiveWorkers))
	if w.cpuFull(h) || cpu.share(h.rate(allCPU)) > 0.5 {
		d.remedy("The operator uses %s of %s on that queue, so more workers alone will not help: with %s it would drain twice as fast.",
			human.Count(h.rate(allCPU), "core"), cpu, human.Count(math.Ceil(2*cpu.amount), "core"))
	} else {
		faster := min(4, 0.8/max(cpu.share(h.rate(allCPU)), 0.01))
		more := math.Ceil(workers * faster)
		d.explain("There is CPU to spare: with %s it would drain about %s times as fast.", human.Count(more, "worker"), human.Number(more/workers))
		w.advise(d, family.Workers, strconv.Itoa(int(more)))
	}
	if task, ok := largest(filter(w.tasks, func(t model.TaskTotal) bool { return groupKind{t.Group, t.Kind} == kind }), func(t model.TaskTotal) float64 { return t.WallSeconds }); ok {
		d.maintainer("Make a run that has nothing to do end early: its longest step is %q, at %s.", task.Name, human.Seconds(ratio(task.WallSeconds, task.Runs)))
	}
	w.advise(d, family.NewFirst, "")
}

// longestWait returns the longest recent wait that re-reconciles caused. Time
// in which no operator ran does not count, nor does a batch of new objects that wait for each other.
func (w *window) longestWait() (wait, bool) {
	var waits []wait
	for _, r := range w.reconciles {
		inQueue := min(seconds(r.WaitSeconds), r.Start.Sub(w.start))
		if inQueue < w.span(longWait) || w.silenced(codeStartupBacklog, r.Object, r.Controller) || !w.within(2*time.Minute, r.Start) {
			continue
		}
		before := filter(w.reconciles, func(o attribute.Reconcile) bool {
			return kindOf(o.Object) == kindOf(r.Object) && o.Start.Before(r.Start) && r.Start.Sub(o.Start) < inQueue
		})
		if ahead := len(filter(before, isRepeat)); ahead >= minAhead && 2*ahead > len(before) {
			waits = append(waits, wait{r, ahead})
		}
	}
	return largest(waits, func(w wait) float64 { return w.WaitSeconds })
}

func isRepeat(r attribute.Reconcile) bool { return r.WaitSeconds == 0 }

// drainsSlowly reports a long queue that moves.
func (w *window) drainsSlowly(c controller) bool {
	return c.span >= w.required(queueSpan) && c.minDepth > 0 && c.QueueDepth >= minAhead && w.exceeds(longDrain, drainSeconds(c)) &&
		!w.silenced(codeStartupBacklog, attribute.Object{}, c.Name)
}

// holdsRepeats reports a queue that is not made of new objects.
func (w *window) holdsRepeats(c controller) bool {
	// Where new objects cannot be distinguished from old, only a queue that dates from the start counts.
	fromStart := len(w.trend.metrics) > 0 && w.trend.metrics[0].Time.Sub(w.start) < time.Minute && !c.fallsBehind() &&
		!slices.ContainsFunc(w.scrapes[c.Name], func(s scrape) bool { return s.QueueDepth == 0 && s.time.Sub(w.start) >= 20*time.Second })
	// One that refills as it is worked off is no longer the start's, and is left to queue-backlog.
	refills := w.age() >= backlogAge && float64(c.first.QueueDepth-c.QueueDepth) < (c.Reconciles-c.first.Reconciles)/2
	if !w.operator().Facts().DatesObjects && (refills || !fromStart && !w.isOpen(codeStartupBacklog)) {
		return false
	}
	runs := filter(w.reconciles, func(r attribute.Reconcile) bool { return controls(c.Name, r.Kind) })
	return 2*count(runs, isRepeat) >= len(runs)
}

// drainSeconds is how long the queue takes to empty at its present pace; zero if it stands still.
func drainSeconds(c controller) float64 { return ratio(c.QueueDepth, c.perSecond()) }
