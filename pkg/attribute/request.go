package attribute

import (
	"path"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A Need is a kind of Request.
type Need int

// What the engine asks for. Paths are in the operator's file system.
const (
	NeedJobEvents    Need = iota + 1 // [collect.ReadJobEvents] of Path, past After
	NeedRunnerObject                 // [collect.ReadRunnerObject] of Path
	NeedWorkspace                    // [collect.ReadWorkspace] of Path
	NeedSocket                       // whether Path exists
	NeedName                         // the object whose UID is Key, answered through [Engine.Name]
)

// A Request asks for something that only I/O can find out.
type Request struct {
	Need Need
	// Key says what it is about: a job or a UID.
	Key   string
	Path  string
	After int
}

// An Answer holds the field that its request needed. A request that fails needs no answer.
type Answer struct {
	Request
	JobEvents    collect.JobEvents
	RunnerObject collect.RunnerObject
	Workspace    collect.Workspace
	Exists       bool
}

// runnerFiles is how far one run's ansible-runner directory has been read.
type runnerFiles struct {
	dir, job    string
	knowsObject bool
	last        int
	// readable is set once job_events has answered; from then on it replaces the logs' tasks.
	readable, finished bool
}

const (
	workspaceRetry = 30 * time.Second
	// lookupDelay leaves the logs and the workspace time to give a name for free.
	lookupDelay = 2 * time.Second
	lookupRetry = 5 * time.Minute
)

func (e *Engine) request(r Request) { e.report.Requests = append(e.report.Requests, r) }

// ask requests what a run still lacks.
func (e *Engine) ask(r *run, now time.Time) {
	if f := r.runner; f != nil {
		if !f.knowsObject && !f.finished {
			e.request(Request{Need: NeedRunnerObject, Key: f.job, Path: f.dir})
		}
		if !f.finished {
			e.request(Request{Need: NeedJobEvents, Key: f.job, Path: path.Join(f.dir, "artifacts", f.job), After: f.last})
		}
	}
	known, ok := e.names.get(r.UID)
	if !ok || known.Name != "" {
		return
	}
	if known.workspace != "" && now.Sub(known.read) > workspaceRetry {
		known.read = now
		e.request(Request{Need: NeedWorkspace, Key: r.UID, Path: known.workspace})
	}
	if now.Sub(r.Start) > lookupDelay && now.Sub(known.lookedUp) > lookupRetry {
		known.lookedUp = now
		e.request(Request{Need: NeedName, Key: r.UID})
	}
}

// Answer takes in the reply to a request.
func (e *Engine) Answer(a Answer) {
	switch a.Need {
	case NeedWorkspace:
		if o := (Object{Kind: a.Workspace.Type, Name: a.Workspace.Name, UID: a.Key}).valid(); o.Name != "" {
			e.learnName(o, true)
		}
	case NeedSocket:
		if _, asked := e.sockets[a.Path]; asked {
			e.sockets[a.Path] = socketState{known: true, exists: a.Exists}
		}
	case NeedJobEvents, NeedRunnerObject:
		r := e.runs.byID[a.Key]
		if r == nil || r.gone() || r.runner == nil {
			return
		}
		if a.Need == NeedRunnerObject {
			r.runner.knowsObject = true
			e.noteCreation(r, a.RunnerObject)
		} else if a.After == r.runner.last {
			r.takeEvents(a.JobEvents)
		}
	case NeedName:
	}
}

func (e *Engine) noteCreation(r *run, o collect.RunnerObject) {
	if r.Name != "" {
		r.identify(Object{UID: o.UID}.valid())
	}
	if e.names.firstReconcile(o.UID, o.Created, e.scanned) {
		r.WaitSeconds = max(r.Start.Sub(o.Created), time.Millisecond).Seconds()
	}
}

func (r *run) takeEvents(events collect.JobEvents) {
	f := r.runner
	if events.Last <= f.last {
		return
	}
	if !f.readable {
		r.marks = nil
	}
	f.readable, f.last, f.finished, r.changed = true, events.Last, !events.Finished.IsZero(), true
	for _, t := range events.Tasks {
		r.mark(Task{Name: sanitize(t.Name), Role: sanitize(t.Role), Module: sanitize(t.Module), Path: sanitize(t.Path), Start: t.Start})
	}
	for n, at := range events.Failures {
		for i, m := range slices.Backward(r.marks) {
			if !m.Start.After(at) {
				r.marks[i].Failed, r.marks[i].ErrorClass = true, ErrorClass(events.FailureClasses[n])
				break
			}
		}
	}
	if !f.finished {
		return
	}
	r.mark(Task{Name: WindDownTask, Start: events.Finished})
	if events.Failed > 0 {
		r.conclude(ResultError)
	}
	r.conclude(ResultSuccess)
	if r.Effect = EffectUnchanged; events.Changed > 0 {
		r.Effect = EffectChanged
	}
}
