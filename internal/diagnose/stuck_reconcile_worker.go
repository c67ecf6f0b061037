package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A longRun is a reconcile inside the operator that has not ended, as all its sources show it.
type longRun struct {
	object     attribute.Object
	controller string
	age        time.Duration
	// Each of these is the zero value where its source does not show the run.
	logged   attribute.Reconcile
	measured controller
	queue    model.Queue
	worker   *model.GoroutineGroup
}

// stuckWorker finds a reconcile that hangs inside the operator.
func stuckWorker(w *window) []model.Finding {
	runs := w.longRuns()
	stuck := filter(runs, func(r longRun) bool {
		return !w.silenced(codeStuckReconcile, r.object, r.controller) && w.overrun(r.object, r.age) &&
			r.age.Seconds() >= w.level(stuckFactor)*w.usualSeconds(r) && !w.childWorks(r)
	})
	r, ok := largest(stuck, func(r longRun) time.Duration { return r.age })
	if !ok {
		return nil
	}

	d := newDraft(model.SeverityWarning, "controller "+r.controller)
	d.Object, d.Controller = r.object, r.controller
	if r.object.Name+r.object.UID != "" {
		d.Culprit = w.queuedName(r.object, r.controller)
	} else if r.queue.Controller == "" {
		w.wantObjects(d)
	}
	d.summary("A reconcile of %s has run for %s.", d.Culprit, human.Duration(r.age))
	describeLongRun(w, d, r)
	if len(stuck) > 1 {
		d.evidence("%s are stuck in all, and each holds a worker.", human.Count(len(stuck), "reconcile"))
	}
	if p, ok := largest(w.childrenOf(r), w.idle); ok && w.idle(p) >= w.span(stuckAfter)/2 {
		describeIdleChild(w, d, p)
	}
	if describeWorker(w, d, r) == model.WaitInformerSync {
		d.remedy("An informer that never syncs usually lacks the permissions to list and watch its type: grant them.")
	}
	w.advise(d, family.Timeout, "")
	d.remedy("A restart frees the worker, until the same call hangs again.")
	return d.done()
}

// longRuns takes each controller's runs from the best source that shows them: its queue, its metrics, the log.
func (w *window) longRuns() []longRun {
	measured := filter(w.recent(time.Minute).controllers(), func(c controller) bool { return !c.NoQueue })
	logged := descending(filter(w.overdue, w.isOneRun), func(r attribute.Reconcile) time.Duration { return w.at.Sub(r.Start) })
	byName, long := indexBy(measured, controllerName), w.span(stuckAfter)
	var runs []longRun
	for _, q := range w.queues.Queues {
		for _, o := range filter(q.InWork, func(o model.QueuedObject) bool {
			return !o.Since.IsZero() && w.queues.Time.Sub(o.Since) >= long-hotSpan
		}) {
			r := longRun{controller: q.Controller, age: w.queues.Time.Sub(o.Since), measured: byName[q.Controller], queue: q, worker: o.Worker}
			r.object = attribute.Object{Group: q.Group, Kind: q.Kind, Namespace: o.Namespace, Name: o.Name}
			if l, ok := first(logged, func(l attribute.Reconcile) bool {
				return o.Name != "" && l.Name == o.Name && l.Namespace == o.Namespace && sameGroup(l.Group, q.Group)
			}); ok {
				r.logged, r.object = l, l.Object
			}
			runs = append(runs, r)
		}
	}
	sampledAges := slices.Sorted(slices.Values(each(runs, func(r longRun) time.Duration { return r.age })))
	for _, c := range measured {
		r := longRun{controller: c.Name, age: seconds(c.LongestRunningSeconds), measured: c}
		// A sample of the queue has the same run, perhaps under another name, or shows that it has ended.
		_, sampled := w.queueByController[c.Name]
		if i, _ := slices.BinarySearch(sampledAges, r.age-hotSpan); r.age < long || sampled || i < len(sampledAges) && sampledAges[i] < r.age+hotSpan {
			continue
		}
		// One that is much older in the log had its end missed.
		r.logged, _ = first(logged, func(l attribute.Reconcile) bool {
			other := l.Controller != "" && l.Controller != c.Name && byName[l.Controller].scrapes > 0
			return !other && w.at.Sub(l.Start) <= r.age+time.Minute
		})
		r.object = r.logged.Object
		runs = append(runs, r)
	}
	if len(measured)+len(w.queues.Queues) > 0 {
		return runs
	}
	return each(logged, func(l attribute.Reconcile) longRun {
		return longRun{object: l.Object, controller: l.Controller, age: w.at.Sub(l.Start), logged: l}
	})
}

// isOneRun reports that a reconcile without an end in the log is still going on, and is not
// a loop or a timer whose runs were taken for one. No two runs of one object overlap.
func (w *window) isOneRun(r attribute.Reconcile) bool {
	since := filter(w.runsOf(r.Object), func(o attribute.Reconcile) bool { return o.Start.After(r.Start) })
	// A timer may log that it found the object locked.
	lockedOut := float64(len(since)) < w.level(hotRuns)*w.at.Sub(r.Start).Minutes()/2 &&
		!slices.ContainsFunc(since, func(o attribute.Reconcile) bool { return o.Result == attribute.ResultSuccess })
	return !r.Estimated && lockedOut
}

// usualSeconds is how long the controller's finished runs took, or zero.
func (w *window) usualSeconds(r longRun) float64 {
	return ratio(r.measured.ReconcileSeconds, r.measured.Reconciles)
}

func (w *window) childrenOf(r longRun) []attribute.Process {
	return filter(w.leafProcesses, func(p attribute.Process) bool {
		return p.Start.After(w.at.Add(-r.age-time.Minute)) && (p.Reconcile == "" || p.Reconcile == r.logged.ID || p.Object == r.object ||
			r.object.Name != "" && sameName(r.object)(p.Object))
	})
}

// childWorks reports a run that waits for a child process which is not stuck.
func (w *window) childWorks(r longRun) bool {
	half := w.span(stuckAfter) / 2
	return r.logged.ID != "" && r.logged.Evidence != attribute.EvidenceNone ||
		slices.ContainsFunc(w.childrenOf(r), func(p attribute.Process) bool {
			return w.idle(p) < half && (p.Reconcile != "" || p.Start.Before(w.at.Add(half-r.age)))
		})
}

func describeLongRun(w *window, d *draft, r longRun) {
	if r.logged.ID != "" {
		d.evidence("The log has its start, and no end.")
		d.linkRecord("The reconcile", "reconciles/"+r.logged.ID)
	}
	if q, c := r.queue, r.measured; q.Controller != "" {
		d.evidence("Controller %s has %s busy and %d queued.", q.Controller, workersBusy(len(q.InWork), cmp.Or(c.MaxWorkers, q.Workers)), q.Depth)
		d.linkAt("The queues", "queues", w.at)
	} else if c.Name != "" {
		d.evidence("Controller %s has %s busy and %d queued.", c.Name, workersBusy(c.ActiveWorkers, c.MaxWorkers), c.QueueDepth)
		d.linkSpan("The controller's metrics", "operator-metrics", w.at.Add(-r.age), w.at)
	}
	if usual := w.usualSeconds(r); usual > 0 {
		d.evidence("Its reconciles usually take %s.", human.Seconds(usual))
	}
}

// describeWorker says where the worker stands, and returns what it waits for.
func describeWorker(w *window, d *draft, r longRun) string {
	profile, g, seen := w.waiting(w.at.Add(-r.age), func(g model.GoroutineGroup) bool { return g.Reconciler != "" })
	switch {
	case r.worker != nil:
		g = *r.worker
	case seen:
		d.linkCapture(profile)
	default:
		d.Suspected = r.queue.Controller == ""
		w.wantProfile(d, "goroutine", "what it waits for")
		return ""
	}
	if g.WaitsFor == model.WaitRunning {
		d.Summary += fmt.Sprintf(" It is busy in %s.", g.Caller)
	} else {
		d.Summary += fmt.Sprintf(" It waits in %s for: %s.", g.Caller, g.WaitsFor)
	}
	d.evidence("Its stack: %s.", callPath(g))
	return g.WaitsFor
}
