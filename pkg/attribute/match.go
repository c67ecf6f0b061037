package attribute

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// Log takes in what a line says of a reconcile. Received is the line's [collect.LogLine.Time].
func (e *Engine) Log(ev LogEvent, received time.Time) {
	switch ev.Event {
	case EventStart, EventActivity, EventTaskStart, EventEnd, EventError:
	default:
		if r := e.justFailed; r != nil && !r.gone() && ev.exceptionClass != "" {
			r.fail(ev.exceptionClass)
		}
		return
	}
	e.justFailed = nil
	// klog spreads a long error over lines, with the message on the first and the object on the last.
	if ev.tail && e.namelessError {
		ev.Event = EventError
	}
	e.namelessError = ev.Event == EventError && ev.key() == "" && ev.ReconcileID == ""
	at := e.lineTime(ev, received)
	if ev.UID != "" && ev.Name != "" {
		e.Name(ev.Object)
	} else if known, ok := e.names.get(ev.UID); ok && known.Name != "" && !known.guessed {
		ev.Object = known.Object
	}
	if ev.provisional {
		ev.Event = EventActivity
	}
	r, earlyEnd := e.runs.byID[ev.ReconcileID], e.runs.takeEarlyEnd(ev)
	if earlyEnd != nil {
		r = e.begin(ev.Object, ev.Controller, at)
	} else if r == nil || r.gone() {
		if r = e.runOfLine(ev, at); r == nil {
			return
		}
	}
	e.runs.addID(r, ev.ReconcileID)
	named := r.key()
	r.identify(ev.Object)
	if r.key() != named {
		e.runs.index(r)
	}
	r.Controller, r.Effect, r.logged = cmp.Or(r.Controller, ev.Controller), cmp.Or(r.Effect, ev.Effect), true
	e.apply(ev, r, at)
	if earlyEnd != nil {
		e.apply(*earlyEnd, r, at)
	}
}

// lineTime prefers a fine stamp in the line to when it was read, unless the line is an old one.
// Any stamp will do for a line that was written during a stall, and so is read late.
func (e *Engine) lineTime(ev LogEvent, received time.Time) time.Time {
	const usualLag = 5 * time.Second
	backlog := e.backlog(received)
	for _, stamp := range []time.Time{ev.runtimeTime, ev.Time} {
		age := received.Sub(stamp)
		if age >= 0 && age < backlog+usualLag && (stamp.Nanosecond() != 0 || backlog > 0 && age > time.Second) {
			return received.Add(-age) // in the caller's zone, and on its monotonic clock
		}
	}
	return received
}

func (e *Engine) apply(ev LogEvent, r *run, at time.Time) {
	if ev.Event == EventError || ev.fails {
		r.fail(ev.ErrorClass)
		r.failure.note(ev, at)
		e.justFailed = r
	}
	controller := r.controllerName()
	switch ev.Event {
	case EventStart:
		r.Start, r.startLogged, r.promised = earlier(r.Start, at), true, r.promised || ev.endExpected
		r.stamps.start = orderingStamp(ev)
		if len(e.runs.starting) < maxControllers {
			e.runs.starting[strings.ToLower(r.Kind)] = true
		}
		if r.promised || e.runs.ending[controller] {
			r.expect(afterStart)
		}
		r.expect(afterLoneStart)
		r.touch(at)
	case EventEnd, EventError:
		if _, known := e.runs.ending[controller]; !known && r.startLogged && ev.Event == EventEnd && len(e.runs.ending) < maxControllers {
			e.runs.ending[controller] = true
		}
		r.conclude(ResultSuccess)
		r.noteEnd(ev)
		if r.echoed = r.endLogged; !r.endLogged {
			r.endLogged = true
			r.close(at, later(at, e.scanned))
		}
	default:
		// Ansible's job ids are no UUIDs, and a job's end is always logged.
		if ev.Event == EventTaskStart && ev.ReconcileID != "" && !names.IsUID(ev.ReconcileID) {
			r.expect(afterStart)
		}
		r.expect(max(afterActivity, ev.lasts))
		if ev.wording != 0 {
			r.round.add(ev.wording)
		}
		r.markFromLog(ev, at)
		if r.open() || ev.ReconcileID != "" && r.runner == nil {
			r.touch(at)
		}
	}
}

// expect lengthens the run's patience, unless it ends with a runner that is visible.
func (r *run) expect(patience time.Duration) {
	if r.runner == nil {
		r.patience = max(r.patience, patience)
	}
}

// runOfLine finds, by its object, the run that a line is about. It opens one where the line proves that there is one.
func (e *Engine) runOfLine(ev LogEvent, at time.Time) *run {
	if ev.key() == "" {
		return nil
	}
	r := e.runs.newest(ev.Object, func(r *run) bool {
		return r.fits(ev.Object, ev.Controller, ev.ReconcileID) && r.takes(ev, at)
	})
	ownLine := ev.Event == EventActivity && ev.ReconcileID == ""
	if ownLine && (ev.Name == "" || e.runs.logsStarts(ev)) {
		return r // such lines also come from outside a reconcile, so they open one only where no start would
	}
	if ev.closesOnly || r != nil && !r.givesWayTo(ev, at) {
		return r
	}
	return e.begin(ev.Object, ev.Controller, at.Add(-ev.Duration))
}

// logsStarts reports whether a reconcile that logged this line would also have logged its start.
func (rs *runs) logsStarts(ev LogEvent) bool {
	if ev.Dialect == "" || ev.Kind == "" { // an Event can be about any object that a reconcile touches
		return len(rs.starting) > 0
	}
	return rs.starting[""] || rs.starting[strings.ToLower(ev.Kind)]
}

// givesWayTo reports whether a line that the run could take is rather the first of the next, where no start is logged.
func (r *run) givesWayTo(ev LogEvent, at time.Time) bool {
	if ev.wording == 0 || ev.Dialect == "" || !r.estimated() && !r.endLogged {
		return false
	}
	if r.endLogged {
		return len(r.round.wordings) > 0 && r.round.wordings[0] == ev.wording
	}
	return r.round.endsAt(ev.wording, at.Sub(r.Start))
}

// takes reports whether a line without the run's id is about it, rather than the next run of its object.
func (r *run) takes(ev LogEvent, at time.Time) bool {
	switch ev.Event {
	case EventStart:
		if r.startLogged { // the framework's start line, and the operator's own
			return r.open() && (ev.ReconcileID == "") != (len(r.ids) == 0) && at.Sub(r.Start) < logBlur
		}
		if r.endLogged {
			return startsBy(ev, r.stamps.end)
		}
		return at.Sub(r.Start) < 4*logBlur // its process was seen first
	case EventEnd, EventError:
		if r.Start.After(at) || r.startedAfter(ev) || !r.logged && at.Sub(r.Start) < logBlur {
			return false
		}
		// Where starts are logged, an error with none since the last end is that run's.
		followsEnd := r.startLogged && !r.echoed && at.Sub(r.End) < time.Second
		return !r.endLogged || ev.Event == EventError && (followsEnd || r.awaitsEcho(ev, at))
	default:
		if r.Start.After(at.Add(logBlur)) || ev.Event == EventActivity && !r.logged && at.Sub(r.Start) < logBlur {
			return false
		}
		return r.open() || ev.ReconcileID == "" && at.Sub(r.End) < time.Second || r.awaitsEcho(ev, at)
	}
}

// awaitsEcho reports whether a line can be controller-runtime's own word, under an id
// of its own, on a run whose end the reconciler has logged.
func (r *run) awaitsEcho(ev LogEvent, at time.Time) bool {
	if r.echoed || ev.Event == EventTaskStart {
		return false
	}
	isJob := slices.ContainsFunc(r.ids, func(id string) bool { return !names.IsUID(id) })
	return isJob || ev.ReconcileID != "" && (r.Result == ResultError || at.Sub(r.End) < logBlur)
}

// runOf finds or opens the run that a command names.
func (e *Engine) runOf(cmd Command, started time.Time) *run {
	object, guessed := cmd.Object, false
	if cmd.Name == "" && cmd.UID != "" {
		known := e.nameOf(cmd)
		object, guessed = known.Object, known.guessed
	}
	r := e.runs.byID[cmd.ReconcileID]
	if r == nil || r.gone() {
		probe := object
		r = e.runs.newest(object, func(r *run) bool {
			if guessed {
				probe = Object{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: object.Name, UID: object.UID}
			}
			return r.fits(probe, "", cmd.ReconcileID) && r.continuesWith(cmd, started)
		})
	}
	if r == nil {
		r = e.begin(object, "", started)
		r.guessed = guessed
	}
	if cmd.ReconcileID != "" && cmd.runnerDir != "" && r.runner == nil {
		r.runner, r.patience = &runnerFiles{dir: cmd.runnerDir, job: cmd.ReconcileID}, betweenCommands
	}
	e.runs.addID(r, cmd.ReconcileID)
	if guessed {
		object = Object{UID: object.UID}
	}
	r.identify(object)
	r.phase = max(r.phase, phaseRank(cmd))
	return r
}

// continuesWith reports whether a command on the run's object belongs to it, rather than to the next run.
func (r *run) continuesWith(cmd Command, started time.Time) bool {
	rank := phaseRank(cmd)
	switch {
	case r.Start.After(started.Add(startBlur + logBlur)):
		return false
	case r.open() && r.logged && r.patience > betweenCommands:
		return true
	case r.endLogged && started.Add(startBlur).Before(r.End):
		return true
	case cmd.ReconcileID != "", started.Sub(later(r.lastSeen, r.End)) > betweenCommands:
		return false
	case r.endLogged: // an asynchronous apply can start just after the end
		return rank == rankApply && r.phase < rankApply
	case rank != 0:
		return rank > r.phase
	}
	name := taskName(Program{Tool: cmd.Tool, Detail: cmd.Phase})
	return r.phase != 0 || !slices.ContainsFunc(r.steps, func(s *step) bool { return s.name == name })
}

const rankApply = 4

// phaseRank orders the Terraform commands of one reconcile. A step back starts the next.
func phaseRank(cmd Command) int {
	if cmd.Tool != toolTerraform {
		return 0
	}
	switch cmd.Phase {
	case "init":
		return 1
	case "refresh", "import":
		return 2
	case "plan":
		return 3
	case "apply", "destroy":
		return rankApply
	}
	return 0
}

// Metrics takes in a scrape of the operator's own. Where a controller has no worker
// active, every reconcile of it that the logs left open has ended.
func (e *Engine) Metrics(m collect.OperatorMetrics) {
	quietSince := m.Time.Add(-time.Second)
	idle := map[string]bool{}
	for _, c := range m.Controllers {
		if c.ActiveWorkers == 0 && c.MaxWorkers > 0 {
			idle[c.Name] = true
		}
	}
	for _, r := range e.runs.all {
		// Not every log names the controller.
		if idle[r.Controller] || len(idle) > 0 && len(idle) == len(m.Controllers) {
			r.quietSince = later(r.quietSince, quietSince)
		}
	}
}
