package attribute

import (
	"cmp"
	"slices"
	"time"
)

// Work is an object that a worker has taken from a work queue. Its name is empty if it could not be read.
type Work struct {
	Object
	Controller string
	// Since is when the worker took it, or zero if unknown.
	Since time.Time
}

// WantsWork reports whether the last sample found a child that [Engine.InWork] might give an owner.
func (e *Engine) WantsWork() bool { return slices.ContainsFunc(e.pending, e.wantsWork) }

// A reconcile usually waits for its child, so the queues speak only for a child that is new and alive.
func (e *Engine) wantsWork(o *owner) bool {
	if o.account != "" || o.workRead || len(o.members) == 0 {
		return false
	}
	p := o.members[0]
	return !p.ended && p.parent != nil && p.parent.ProcessID == e.operator && e.scanned.Sub(o.earliest) < inferenceHold
}

// InWork takes in all that the operator's workers have in hand, as read just after the last sample.
// A child that was started while only one object was in work is inferred to work for it, failing better evidence.
func (e *Engine) InWork(work []Work) {
	for _, o := range e.pending {
		if !e.wantsWork(o) {
			continue
		}
		o.workRead = true
		older := slices.DeleteFunc(slices.Clone(work), func(w Work) bool { return w.Since.After(o.latest) })
		if len(older) == 1 && older[0].Name != "" {
			o.work = &older[0]
		}
	}
}

// queuedRun finds or opens the run of the object that was in work when an owner's first process was started.
func (e *Engine) queuedRun(o *owner) *run {
	w := o.work
	if w == nil {
		return nil
	}
	r := e.runs.newest(w.Object, func(r *run) bool {
		if r.logged {
			return r.isOf(w.Object, w.Controller) && !r.Start.After(o.latest.Add(logBlur)) && !r.endedBefore(o.earliest, e.scanned)
		}
		return r.Namespace == w.Namespace && r.Controller == w.Controller && !w.Since.IsZero() && r.taken.Equal(w.Since)
	})
	if r != nil {
		return r
	}
	object, program := w.Object, o.members[0].program
	object.Kind = cmp.Or(object.Kind, w.Controller)
	if w.Since.IsZero() { // only the children's rhythm tells one run from the next
		r = e.runOf(Command{Object: object, Tool: program.Tool, Phase: program.Detail}, o.earliest)
		r.Controller = cmp.Or(r.Controller, w.Controller)
		return r
	}
	start := w.Since
	if o.earliest.Sub(start) > settleDelay { // an earlier part of it may have been reported already
		start = o.earliest
	}
	r = e.begin(object, w.Controller, start)
	r.taken = w.Since
	return r
}
