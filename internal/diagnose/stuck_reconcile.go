package diagnose

import (
	"cmp"
	"fmt"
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
func (w *window) overrun(o attribute.Object, age time.Duration) bool {
	if age < w.span(stuckAfter) {
		return false
	}
	var took []float64
	for i := range w.reconciles {
		if r := &w.reconciles[i]; r.Kind == o.Kind && sameGroup(r.Group, o.Group) && r.Result == attribute.ResultSuccess {
			took = append(took, r.End.Sub(r.Start).Seconds())
		}
	}
	return age.Seconds() >= w.level(stuckFactor)*median(took)
}

// leaves are the living children that have none of their own. Only they show
// progress: Ansible's runner and playbook poll for as long as they wait.
func leaves(processes []attribute.Process) []attribute.Process {
	alive := filter(processes, func(p attribute.Process) bool { return !p.Zombie })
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
	owned := filter(w.leafProcesses, func(p attribute.Process) bool { return p.Account == attribute.AccountReconciles })
	var stuck []attribute.Process
	for _, leaves := range groupBy(owned, func(p attribute.Process) string { return p.Reconcile }) {
		lastToStop, _ := largest(leaves, func(p attribute.Process) time.Duration { return -w.idle(p) })
		// A reconcile that has ended may leave a daemon behind, and holds no worker.
		if _, running := w.stillRunning(lastToStop.Reconcile); running && w.overrun(lastToStop.Object, w.idle(lastToStop)) &&
			!w.silenced(codeStuckReconcile, lastToStop.Object, "") {
			stuck = append(stuck, lastToStop)
		}
	}
	p, ok := largest(stuck, w.idle)
	if !ok {
		return nil
	}

	r, _ := w.stillRunning(p.Reconcile)
	d := newDraft(model.SeverityWarning, w.objectName(p.Object))
	d.Object, d.Controller = p.Object, r.Controller
	step := model.ProgramName(p.Program)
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
	d.linkRecord("The reconcile", "reconciles/"+p.Reconcile)
	return d.done()
}

func (w *window) stillRunning(id string) (attribute.Reconcile, bool) {
	return first(w.overdue, func(r attribute.Reconcile) bool { return r.ID == id })
}

func describeIdleChild(w *window, d *draft, p attribute.Process) {
	d.evidence("PID %d, %s, has been idle for %s, and waits for: %s.", p.PID, model.ProgramName(p.Program), human.Duration(w.idle(p)), cmp.Or(p.WaitingFor, "unknown"))
	if p.WaitingFor == "" {
		d.unseen("What it is blocked on could not be read.")
	}
	d.linkProcesses(w.at)
}
