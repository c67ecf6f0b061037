package attribute

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// An Engine joins samples and log events. Feed it each as it comes, and call
// Flush about once a second. It is not safe for concurrent use.
type Engine struct {
	parser *Parser

	procs    []*proc // parents first
	byPID    map[int]*proc
	root     collect.ProcessID
	operator collect.ProcessID
	// scanned is the time of the latest sample, and lastScanned that of the one before.
	scanned, lastScanned time.Time
	// quietSince is when the last operator exited, which ended every reconcile of it.
	quietSince time.Time
	// namelessError is set while the latest line of a reconcile is a failure that did not say whose.
	namelessError bool
	// justFailed is the run that the latest line of a reconcile failed, else nil.
	justFailed *run

	accounting accounting
	pending    []*owner
	runs       runs
	names      uidCache
	meter      meter
	stalls     stalls
	sockets    map[string]socketState
	report     Report
}

// NewEngine returns an engine that starts its accounts at the given time.
func NewEngine(parser *Parser, start time.Time) *Engine {
	return &Engine{
		parser: parser, byPID: map[int]*proc{}, scanned: start,
		runs: newRuns(start), names: newUIDCache(start), meter: newMeter(start), sockets: map[string]socketState{},
	}
}

// A proc is a process, followed from sample to sample.
type proc struct {
	collect.Process
	// parent is nil where it is not one of the operator's processes.
	parent  *proc
	program Program
	// seen is the latest sample that held it; active, the latest in which it had worked or exited.
	seen, active time.Time
	// ended is set from the scan, endedAt, that found it a zombie or gone.
	ended   bool
	endedAt time.Time
	leaked  bool
	peak    int64

	balance
	placement
	// The rest is as of the last Flush.
	flushedCPU        time.Duration
	cores             float64
	shownMemory       int64
	shownPSS          bool
	wasReady, starved bool
}

// working is the least growth that counts as work: an idle runtime's timers stay below it.
const working = 2 * time.Millisecond

// Sample counts one scan. The engine keeps nothing of s.
func (e *Engine) Sample(s *collect.Sample) {
	first := e.lastScanned.IsZero()
	e.lastScanned, e.scanned = e.scanned, s.Time
	if !first {
		e.noteStall()
	}
	if s.Root != e.root && s.Root != (collect.ProcessID{}) {
		e.startAccounting(s)
	}
	wrappers := e.noteOperator(s)
	for i := range s.Processes {
		e.read(&s.Processes[i], s, wrappers)
	}
	e.removeExited(s)
	e.attributeUnseen(s)
	e.inferPending(s.Time)
	e.measure()
}

// noteOperator returns the PIDs of a new operator and its wrappers.
func (e *Engine) noteOperator(s *collect.Sample) (wrappers []int) {
	if s.Operator == e.operator {
		return nil
	}
	// The choice can also move down from a wrapper that lives on.
	if !slices.ContainsFunc(s.Processes, func(p collect.Process) bool { return p.ProcessID == e.operator && p.State != 'Z' }) &&
		e.operator != (collect.ProcessID{}) {
		e.quietSince = s.Time
	}
	e.operator = s.Operator
	next := s.Operator.PID
	for _, p := range slices.Backward(s.Processes) {
		if p.PID == next {
			wrappers, next = append(wrappers, p.PID), p.PPID
		}
	}
	return wrappers
}

// read takes in one process's reading.
func (e *Engine) read(r *collect.Process, s *collect.Sample, wrappers []int) {
	p := e.byPID[r.PID]
	if p == nil || p.ProcessID != r.ProcessID {
		p = e.admit(r, s.Attached)
	} else if r.PPID != p.PPID {
		p.parent = e.byPID[r.PPID]
	}
	own, reaped := max(r.CPU-p.CPU, 0), max(r.ChildCPU-p.ChildCPU, 0)
	cpu, childCPU := p.CPU+own, p.ChildCPU+reaped
	p.Process, p.seen = *r, s.Time
	p.CPU, p.ChildCPU, p.Invocation = cpu, childCPU, nil

	if slices.Contains(wrappers, p.PID) {
		e.promote(p)
	} else if p.owner == nil || p.owner.dissolved {
		e.place(p)
	}
	if r.Invocation != nil {
		e.describe(p, *r.Invocation)
	} else if p.program.Tool == "" {
		e.rename(p, Program{Tool: e.parser.Command(collect.Invocation{Argv: []string{p.Comm}}).Tool})
	}
	if own >= working || r.State == 'Z' && !p.ended {
		p.active = s.Time
	}
	p.rest, p.reaped, p.recent = p.rest+reaped, reaped > 0, own+reaped
	e.count(p, own)
	if p.State == 'Z' {
		e.retire(p)
	}
}

func (e *Engine) admit(r *collect.Process, attached bool) *proc {
	p := &proc{parent: e.byPID[r.PPID], active: e.scanned}
	if attached {
		p.CPU, p.ChildCPU, p.flushedCPU = r.CPU, r.ChildCPU, r.CPU
	}
	e.procs = append(e.procs, p)
	e.byPID[r.PID] = p
	e.meter.tableChanged = true
	return p
}

// removeExited takes out the processes that the sample no longer holds, children first.
func (e *Engine) removeExited(s *collect.Sample) {
	gone := func(p *proc) bool { return !p.seen.Equal(s.Time) }
	for _, p := range slices.Backward(e.procs) {
		if gone(p) {
			e.retire(p)
			e.handOver(p)
			if e.byPID[p.PID] == p {
				delete(e.byPID, p.PID)
			}
			e.meter.tableChanged = true
		}
	}
	e.procs = slices.DeleteFunc(e.procs, gone)
}

// A Report is what has happened since the last one.
type Report struct {
	Usage Usage
	// Reconciles are those that changed. Withdrawn lists the IDs of earlier ones that proved to be part of another.
	Reconciles []Reconcile
	Withdrawn  []string
	// Names are objects that earlier reports knew only by UID.
	Names []Object
	// Requests are what the engine would like to know. Answering is optional.
	Requests []Request
	// ProcessesChanged is set where Processes would differ by more than noise.
	ProcessesChanged bool
	// Abandoned counts reconciles that were closed early or left out, because there were too many.
	Abandoned int
	// Stalls are the breaks in the samples that have ended.
	Stalls []Stall
}

// Flush closes the interval that ends now.
func (e *Engine) Flush(now time.Time) Report {
	e.inferPending(now)
	e.reviewHelpers(now)
	e.reviewRuns(now)
	return e.takeReport(now)
}

// Close is a last Flush, which settles every reconcile as it stands.
func (e *Engine) Close(now time.Time) Report {
	e.inferPending(now.Add(wrapperHold))
	e.finishAccounting()
	e.runs.sweep()
	for _, r := range e.runs.all {
		if r.running(e.scanned) {
			r.lastSeen = now
		}
		if !e.settle(r) {
			e.report.Abandoned++
		}
	}
	e.runs.sweep()
	return e.takeReport(now)
}

func (e *Engine) takeReport(now time.Time) Report {
	e.flushMeter(now)
	report := e.report
	e.report = Report{}
	return report
}
