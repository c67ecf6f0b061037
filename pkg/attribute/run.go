package attribute

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// A run is a reconcile that is not yet settled. Its Result is empty until known,
// and its End zero while it is open.
type run struct {
	Reconcile
	// ids are the operator's: ansible-operator has both a job and a reconcileID.
	ids []string
	// guessed is set where the object comes from a workspace, and a log line may know better.
	guessed bool

	// It closes once nothing has been seen of it for patience, and settles some time after closedAt.
	lastSeen, closedAt time.Time
	patience           time.Duration
	// quietSince is a time at which its controller was known to be idle.
	quietSince time.Time
	// taken is when a worker took it, where a work queue has said so.
	taken time.Time
	// What the logs have said of it: anything, its start, its end, and its end once more.
	logged, startLogged, endLogged, echoed bool
	// promised is set where its start is of a dialect that always logs the end.
	promised bool
	round    round
	stamps   stamps
	failure  failure

	// aliveAt is the latest scan with a process of its own; ledAt, with one that it waits for.
	aliveAt, ledAt time.Time
	cpu, unsplit   time.Duration // unsplit is not yet in a Usage's Kinds
	inferredCPU    time.Duration // the part of cpu that has no exact evidence
	memory         int64         // as of aliveAt
	// phase ranks the latest Terraform command.
	phase     int
	steps     []*step
	marks     []Task // starts of tasks, in order
	processes []*ProcessRun
	runner    *runnerFiles

	changed, reported, settled bool
	mergedInto                 *run
}

// How long a reconcile stays open in silence.
const (
	betweenCommands = time.Second
	afterActivity   = 2 * time.Second
	afterLoneStart  = 10 * time.Second // of an operator that may log no end
	afterStart      = 30 * time.Minute
)

const maxProcessesPerRun = 200

func (r *run) current() *run {
	for r.mergedInto != nil {
		r = r.mergedInto
	}
	return r
}

func (r *run) gone() bool { return r.settled || r.mergedInto != nil }
func (r *run) open() bool { return r.End.IsZero() }

func (r *run) controllerName() string { return cmp.Or(r.Controller, r.Kind) }

// estimated reports whether only the operator's own lines, with no id, tell the run from the next.
func (r *run) estimated() bool {
	return len(r.round.wordings) > 0 && !r.startLogged && !r.endLogged && len(r.ids) == 0 && r.Evidence != EvidenceExact
}

// running reports whether the given scan found a process that the reconcile waits for.
func (r *run) running(scanned time.Time) bool { return r.ledAt.Equal(scanned) }

// inFlight leaves out a run that is only open in case another command follows.
func (r *run) inFlight(scanned time.Time) bool {
	return r.open() && (r.running(scanned) || r.patience > betweenCommands)
}

func (r *run) endedBefore(t, scanned time.Time) bool {
	return !r.inFlight(scanned) && cmp.Or(r.End, r.lastSeen).Before(t)
}

// touch notes activity, which opens again a run that was closed only for its silence.
func (r *run) touch(at time.Time) {
	r.lastSeen, r.changed = later(r.lastSeen, at), true
	if !r.endLogged {
		r.End = time.Time{}
	}
}

func (r *run) close(end, now time.Time) {
	r.End, r.closedAt, r.changed = later(end, r.Start), now, true
}

// conclude sets the result. An error stands: a killed playbook first logs success.
func (r *run) conclude(result Result) {
	if r.Result != ResultError {
		r.Result, r.changed = result, true
	}
}

func (r *run) join(p *proc, now time.Time) {
	p.leads = p.parent != nil && (p.parent.run() != r || p.named && !p.parent.named)
	r.addEvidence(p.owner.evidence)
	if p.leads {
		r.touch(p.seen)
	}
	if p.leads && !p.ended {
		r.ledAt = now
	}
	if p.PID != 0 && len(r.processes) < maxProcessesPerRun {
		p.record = &ProcessRun{PID: p.PID, PPID: p.PPID, Program: p.program, Start: p.Start}
		if p.ended {
			p.record.End = p.seen
		}
		r.processes = append(r.processes, p.record)
	}
	r.addStep(p.step)
	r.notePeak(p, p.peak)
	r.changed = true
}

func (r *run) addEvidence(evidence Evidence) {
	if r.Evidence != EvidenceExact {
		r.Evidence = cmp.Or(evidence, r.Evidence)
	}
}

func (r *run) leave(p *proc, exit, now time.Time) {
	if p.record != nil {
		p.record.End = exit
	}
	if p.leads {
		r.lastSeen = later(r.lastSeen, exit)
	}
	// The last of its CPU is still to come.
	r.closedAt, r.changed = later(r.closedAt, now), true
}

// charge adds CPU that a process used between two scans.
func (r *run) charge(p *proc, cpu time.Duration, from, to time.Time) {
	r.cpu, r.unsplit = r.cpu+cpu, r.unsplit+cpu
	if p.owner.evidence == EvidenceInferred {
		r.inferredCPU += cpu
	}
	r.changed = r.changed || cpu >= working
	r.stepFor(p, from, to).cpu += cpu
	if p.record != nil {
		p.record.CPUSeconds += cpu.Seconds()
	}
}

// addMemory adds a live process's memory to that of one scan.
func (r *run) addMemory(p *proc, memory int64, from, to time.Time) {
	if !r.aliveAt.Equal(to) {
		r.aliveAt, r.memory = to, 0
	}
	if p.leads {
		r.ledAt = to
	}
	r.memory += memory
	r.notePeak(p, r.memory)
	r.stepFor(p, from, to).addMemory(p, memory, to)
}

func (r *run) notePeak(p *proc, memory int64) {
	if memory > r.PeakMemoryBytes {
		r.PeakMemoryBytes, r.changed = memory, true
	}
	if p.record != nil && p.peak > 0 {
		p.record.PeakRSSBytes = max(p.record.PeakRSSBytes, p.RSS)
	}
}

// absorb takes over a run that was known only by its processes.
func (r *run) absorb(other *run) {
	other.mergedInto = r
	r.cpu, r.unsplit = r.cpu+other.cpu, r.unsplit+other.unsplit
	r.PeakMemoryBytes = max(r.PeakMemoryBytes, other.PeakMemoryBytes)
	r.aliveAt, r.ledAt = later(r.aliveAt, other.aliveAt), later(r.ledAt, other.ledAt)
	r.lastSeen, r.closedAt = later(r.lastSeen, other.lastSeen), later(r.closedAt, other.closedAt)
	r.phase, r.runner = max(r.phase, other.phase), cmp.Or(r.runner, other.runner)
	r.inferredCPU, r.UID = r.inferredCPU+other.inferredCPU, cmp.Or(r.UID, other.UID)
	r.addEvidence(other.Evidence)
	r.processes = append(r.processes, other.processes...)
	for _, s := range other.steps {
		s.run = r
	}
	r.steps = append(r.steps, other.steps...)
	r.changed = true
}

// record is the run as others see it.
func (r *run) record() Reconcile {
	out := r.Reconcile
	out.CPUSeconds, out.Settled = r.cpu.Seconds(), r.settled
	out.Estimated = r.estimated()
	out.Evidence = cmp.Or(r.Evidence, EvidenceNone)
	if r.inferredCPU > r.cpu/20 { // a stray shell is no reason to doubt the rest
		out.Evidence = EvidenceInferred
	}
	out.Result = cmp.Or(r.Result, ResultUnknown)
	if r.open() {
		out.Result = ResultRunning
	}
	for _, id := range r.ids {
		if out.ReconcileID == "" || !names.IsUID(id) { // the job is what ansible-operator's users know
			out.ReconcileID = id
		}
	}
	out.Tasks = r.tasks()
	if r.Result == ResultError {
		r.failure.blame(&out)
	}
	for _, p := range r.processes {
		// Ansible starts several shells for each task, which would only be clutter.
		if p.Tool != "sh" || p.End.IsZero() || p.CPUSeconds > 0.01 || p.End.Sub(p.Start) > 200*time.Millisecond {
			out.Processes = append(out.Processes, *p)
		}
	}
	out.followStart()
	return out
}

// fits reports whether something said of an object, under an id, can be about this run.
func (r *run) fits(o Object, controller, id string) bool {
	// A run has at most one id of each form.
	if id != "" && slices.ContainsFunc(r.ids, func(own string) bool { return names.IsUID(own) == names.IsUID(id) }) {
		return false
	}
	return r.isOf(o, controller)
}

func (r *run) isOf(o Object, controller string) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	if r.UID != "" && o.UID != "" {
		return r.UID == o.UID && (controller == "" || agree(r.Controller, controller))
	}
	return r.Name == o.Name && agree(r.Controller, controller) &&
		(r.guessed || r.Namespace == o.Namespace && agree(r.Kind, o.Kind) && agree(r.Group, o.Group))
}

// identify fills in what the run did not know of its object.
func (r *run) identify(o Object) {
	if r.guessed && o.Name != "" && o.Kind != "" {
		r.Object, r.guessed = Object{UID: r.UID}, false
	}
	if r.Name == "" {
		r.Namespace, r.Name = o.Namespace, o.Name
	}
	// A controller's name gives the kind in lower case; a printed kind is better.
	if r.Kind == "" || o.Kind != "" && r.runner != nil && r.Kind == strings.ToLower(o.Kind) {
		r.Kind = o.Kind
	}
	r.Group, r.UID, r.changed = cmp.Or(r.Group, o.Group), cmp.Or(r.UID, o.UID), true
}
