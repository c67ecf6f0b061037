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

var (
	stuckAfter = duration(codeStuckReconcile, "after", 80*time.Second)
	// stuckFactor spares a kind whose reconciles always wait that long.
	stuckFactor = number(codeStuckReconcile, "timesUsual", 3)
)

// stuckReconcile finds the oldest reconcile that makes no progress.
func stuckReconcile(w *window) []model.Finding {
	if found := stuckChild(w); found != nil {
		return found
	}
	return stuckWorker(w)
}

// overrun reports whether a reconcile of this age has outlasted its kind's usual ones.
func (w *window) overrun(kind string, age time.Duration) bool {
	done := filter(w.reconciles, func(r attribute.Reconcile) bool { return r.Kind == kind && r.Result == attribute.ResultSuccess })
	usual := median(each(done, func(r attribute.Reconcile) float64 { return r.End.Sub(r.Start).Seconds() }))
	return age >= w.span(stuckAfter) && age.Seconds() >= w.level(stuckFactor)*usual
}

// leaves are the living children that have none of their own. Only they tell of
// progress: Ansible's runner and playbook poll for as long as they wait.
func (w *window) leaves() []attribute.Process {
	alive := filter(w.processes, func(p attribute.Process) bool { return !p.Zombie })
	parents := make(map[int]bool, len(alive))
	for _, p := range alive {
		parents[p.PPID] = true
	}
	return filter(alive, func(p attribute.Process) bool {
		return !parents[p.PID] && p.Helper == "" && p.Account != attribute.AccountOperator
	})
}

func (w *window) idle(p attribute.Process) time.Duration { return idleFor(p, w.at) }

// stuckChild finds a reconcile whose children have all stopped using CPU.
func stuckChild(w *window) []model.Finding {
	owned := filter(w.leaves(), func(p attribute.Process) bool { return p.Account == attribute.AccountReconciles })
	var stuck []attribute.Process
	for _, leaves := range groupBy(owned, func(p attribute.Process) string { return p.Reconcile }) {
		lastToStop, _ := largest(leaves, func(p attribute.Process) time.Duration { return -w.idle(p) })
		// A reconcile that has ended may leave a daemon behind, and holds no worker.
		if _, running := w.stillRunning(lastToStop.Reconcile); running && w.overrun(lastToStop.Object.Kind, w.idle(lastToStop)) {
			stuck = append(stuck, lastToStop)
		}
	}
	p, ok := largest(stuck, w.idle)
	if !ok {
		return nil
	}

	r, _ := w.stillRunning(p.Reconcile)
	d := newDraft(model.SeverityWarning, objectName(p.Object))
	step := programName(p.Program)
	if p.Task != "" {
		step = fmt.Sprintf("task %q (%s)", p.Task, step)
	}
	d.summary("The reconcile of %s has run for %s, and its %s has used no CPU for %s.",
		d.Culprit, human.Duration(w.at.Sub(r.Start)), step, human.Duration(w.idle(p)))
	describeIdleChild(w, d, p)
	if len(stuck) > 1 {
		d.evidence("%s are stuck in all, and each holds a worker.", human.Count(len(stuck), "reconcile"))
	}
	w.advise(d, family.ChildTimeout, "")
	d.remedy("Ending PID %d frees it now.", p.PID)
	d.link("The reconcile", "reconciles/"+p.Reconcile)
	return d.done()
}

func (w *window) stillRunning(id string) (attribute.Reconcile, bool) {
	return first(w.overdue, func(r attribute.Reconcile) bool { return r.ID == id })
}

func describeIdleChild(w *window, d *draft, p attribute.Process) {
	d.evidence("PID %d, %s, has been idle for %s, and waits for: %s.", p.PID, programName(p.Program), human.Duration(w.idle(p)), cmp.Or(p.WaitingFor, "unknown"))
	if p.WaitingFor == "" {
		d.unseen("What it is blocked on could not be read.")
	}
	d.linkProcesses(w.at)
}

// stuckWorker finds a reconcile that hangs inside the operator, by its metrics or its log.
func stuckWorker(w *window) []model.Finding {
	controllers := w.recent(time.Minute).controllers()
	c, measured := largest(controllers, func(c controller) float64 { return c.LongestRunningSeconds })
	age := time.Duration(c.LongestRunningSeconds * float64(time.Second))
	r, logged := largest(filter(w.overdue, func(r attribute.Reconcile) bool {
		return !measured || w.at.Sub(r.Start) <= age+time.Minute // else its end was missed
	}), func(r attribute.Reconcile) time.Duration { return w.at.Sub(r.Start) })
	if !measured && logged {
		age = w.at.Sub(r.Start)
	}
	began := w.at.Add(-age)
	children := filter(w.leaves(), func(p attribute.Process) bool {
		return p.Start.After(began.Add(-time.Minute)) && (p.Reconcile == "" || p.Reconcile == r.ID)
	})
	usual := ratio(c.ReconcileSeconds, c.Reconciles)
	working := logged && r.Evidence != attribute.EvidenceNone ||
		slices.ContainsFunc(children, func(p attribute.Process) bool {
			return w.idle(p) < w.span(stuckAfter)/2 && p.Start.Before(began.Add(w.span(stuckAfter)/2))
		})
	if working || !w.overrun(r.Kind, age) || age.Seconds() < w.level(stuckFactor)*usual {
		return nil
	}

	d := newDraft(model.SeverityWarning, "controller "+c.Name)
	if logged {
		d.Culprit = objectName(r.Object)
		d.evidence("The log has its start, and no end.")
		d.link("The reconcile", "reconciles/"+r.ID)
	} else {
		w.wantLog(d, "The log does not say which object it is")
	}
	d.summary("A reconcile of %s has run for %s.", d.Culprit, human.Duration(age))
	if measured {
		d.evidence("Controller %s has %d of %d workers busy and %d queued.", c.Name, c.ActiveWorkers, c.MaxWorkers, c.QueueDepth)
		if usual > 0 {
			d.evidence("Its reconciles usually take %s.", human.Seconds(usual))
		}
		d.linkSpan("The controller's metrics", "operator-metrics", began, w.at)
	}
	if p, ok := largest(children, w.idle); ok && w.idle(p) >= w.span(stuckAfter)/2 {
		describeIdleChild(w, d, p)
	}
	profile, g, seen := w.waiting(began, func(g model.GoroutineGroup) bool { return g.Reconciler != "" })
	if seen {
		d.Summary += fmt.Sprintf(" It waits in %s for: %s.", g.Caller, g.WaitsFor)
		d.evidence("Its stack: %s.", callPath(g))
		d.linkCapture(profile)
	} else {
		d.Suspected = true
		w.wantProfile(d, "goroutine", "what it waits for")
	}
	if g.WaitsFor == model.WaitInformerSync {
		d.remedy("An informer that never syncs usually lacks the permissions to list and watch its type: grant them.")
	}
	w.advise(d, family.Timeout, "")
	d.remedy("A restart frees the worker, until the same call hangs again.")
	return d.done()
}
