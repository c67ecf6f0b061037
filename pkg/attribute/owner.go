package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// An owner is shared by a process and the descendants that show no owner of their own.
// It is found once, and kept when they are orphaned.
type owner struct {
	// account is empty while undecided.
	account  Account
	evidence Evidence
	run      *run
	helper   *helper
	// final is set where no command line can change it.
	final bool
	// dissolved is set when its first process proved to be the operator.
	dissolved bool

	// While undecided: its processes, when the first was started, and when to give up on evidence.
	members          []*proc
	earliest, latest time.Time
	deadline         time.Time
	// likely is the first guess. Memory can be shown under it, since a gauge can be taken back.
	likely *run
	// work is the only object that was in work when the first started, as known once workRead is set.
	work     *Work
	workRead bool
	// unobserved is set where the first started during a stall, so that what else was open then is unknown.
	unobserved bool
}

// A placement is where a process's cost goes.
type placement struct {
	owner *owner
	// held is CPU that is counted, and waits for its owner to be decided.
	held time.Duration
	// leads is set on the process that its reconcile waits for.
	leads bool
	// named is set where it, or an ancestor, names its reconcile. A wrapper only borrows its child's.
	named  bool
	step   *step
	record *ProcessRun
}

// The tools of what has no command line to read.
const (
	toolUnseen = "(unseen)" // ended between two scans
	toolFork   = "(fork)"   // a copy of the operator
)

const (
	// inferenceHold lets log lines, and the exec that brings evidence, arrive before a guess is made.
	inferenceHold = 500 * time.Millisecond
	// wrapperHold is longer, since a wrapper's child may yet prove to be the operator.
	wrapperHold = 2 * time.Second
	// startBlur is how much later than its start time, which is cut to a tick, a process can be started.
	startBlur = 10 * time.Millisecond
	// logBlur is how much later than it was written a log line can be stamped.
	logBlur = 50 * time.Millisecond
)

// place gives a new process its first owner.
func (e *Engine) place(p *proc) {
	parent := p.parent
	p.named = false
	switch {
	case parent != nil && parent.owner.account != AccountOperator:
		p.step, p.named = stepBelow(parent, p), parent.named
		e.assign(p, parent.owner)
		if p.Forked {
			e.rename(p, parent.program)
		}
	case parent == nil && p.PPID == 0: // `kubectl exec`, or an exec probe
		e.assign(p, &owner{account: AccountUnattributed, final: true})
	default:
		hold := inferenceHold
		if parent != nil && (parent.ProcessID != e.operator || parent.program.Tool == "sh") {
			hold = wrapperHold
		}
		p.step = newStep(p)
		e.assign(p, e.undecided(p.Start, earlier(p.Start.Add(startBlur), e.scanned), hold))
		if p.Forked && parent != nil {
			e.rename(p, Program{Tool: toolFork})
		}
	}
}

func (e *Engine) undecided(earliest, latest time.Time, hold time.Duration) *owner {
	o := &owner{earliest: earliest, latest: latest, deadline: e.scanned.Add(hold), unobserved: e.stalls.justEnded}
	e.pending = append(e.pending, o)
	return o
}

// unseenChild stands for children of the operator that came and went between two scans.
func (e *Engine) unseenChild(operator *proc) *proc {
	p := &proc{program: Program{Tool: toolUnseen}, seen: e.lastScanned, ended: true}
	p.PPID, p.Start = operator.PID, e.lastScanned
	p.step = &step{name: toolUnseen, from: e.lastScanned, to: e.scanned}
	e.assign(p, e.undecided(e.lastScanned, e.scanned, inferenceHold))
	return p
}

// promote moves the operator, or a wrapper of it, to the operator's account.
func (e *Engine) promote(p *proc) {
	if p.owner != nil && p.owner.account != AccountOperator {
		p.owner.dissolved = true
	}
	p.step = nil
	e.assign(p, &owner{account: AccountOperator, final: true})
}

func (e *Engine) assign(p *proc, o *owner) {
	if p.record != nil && p.record.End.IsZero() {
		p.record.End = e.scanned
	}
	p.owner, p.leads, p.record = o, false, nil
	e.meter.tableChanged = true
	if o.account == "" {
		o.members = append(o.members, p)
		return
	}
	if r := p.run(); r != nil {
		r.join(p, e.scanned)
	}
	e.release(p)
}

// run returns the reconcile that the process works for, if any.
func (p *proc) run() *run {
	if p.owner == nil || p.owner.run == nil {
		return nil
	}
	p.owner.run = p.owner.run.current()
	return p.owner.run
}

// shownAs returns the account and reconcile under which the process is shown.
func (p *proc) shownAs() (Account, *run) {
	switch o := p.owner; {
	case o.account != "":
		return o.account, p.run()
	case o.likely != nil:
		return AccountReconciles, o.likely.current()
	}
	return AccountUnattributed, nil
}

// release passes held CPU on to its account, once there is one.
func (e *Engine) release(p *proc) {
	if p.held == 0 || p.owner.account == "" {
		return
	}
	account, r := p.owner.account, p.run()
	if r != nil && r.settled { // too late to be part of it
		account, r = AccountUnattributed, nil
	}
	e.meter.addCPU(account, p.program.Tool, p.held)
	if r != nil {
		r.charge(p, p.held, e.lastScanned, e.scanned)
	}
	p.held = 0
}

// describe reads what a process runs, and any owner that it names.
func (e *Engine) describe(p *proc, inv collect.Invocation) {
	cmd := e.parser.Command(inv)
	if cmd.Tool == "" {
		return
	}
	program := Program{Tool: cmd.Tool, Detail: cmp.Or(cmd.Phase, cmd.Module), Version: cmd.PluginVersion}
	p.program = program
	childOfOperator := p.parent != nil && p.parent.owner.account == AccountOperator
	switch {
	case p.owner.final:
	case cmd.Helper || cmd.Tool == toolProvider && childOfOperator:
		e.assign(p, e.helperOwner(p, cmd))
	case !p.named && (cmd.ReconcileID != "" || cmd.Name != "" || cmd.UID != ""):
		e.claim(p, e.runOf(cmd, p.Start))
	}
	e.rename(p, program)
}

// claim gives a process to the reconcile that it names.
func (e *Engine) claim(p *proc, r *run) {
	p.named = true
	if p.owner.account == "" {
		p.step.leader = p // in place of any wrapper
		e.decide(p.owner, r, EvidenceExact)
		return
	}
	p.step = newStep(p)
	for wrapper := p.parent; wrapper != nil && wrapper.owner.evidence == EvidenceExact && !wrapper.named; wrapper = wrapper.parent {
		if wrapper.run() == r {
			wrapper.step = p.step // the last of the command's CPU can show only as the wrapper's
		} else { // it starts commands for a second reconcile, so it is a worker, and part of neither
			wrapper.step = nil
			e.assign(wrapper, &owner{account: AccountUnattributed})
		}
	}
	e.assign(p, &owner{account: AccountReconciles, run: r, evidence: EvidenceExact})
}

func (e *Engine) rename(p *proc, program Program) {
	p.program = program
	if p.record != nil {
		p.record.Program = program
	}
	p.step.learn(p)
	e.meter.tableChanged = true
}

// decide settles an undecided owner on a reconcile, or on none.
func (e *Engine) decide(o *owner, r *run, evidence Evidence) {
	o.account = AccountUnattributed
	if r != nil {
		o.account, o.run, o.evidence = AccountReconciles, r, evidence
	}
	for _, p := range o.members {
		if p.owner == o {
			e.assign(p, o)
		}
	}
	o.members, o.likely = nil, nil
}

// inferPending decides, from the queues or the logs, the owners for which no evidence has come.
func (e *Engine) inferPending(now time.Time) {
	e.pending = slices.DeleteFunc(e.pending, func(o *owner) bool {
		if o.account == "" && !now.Before(o.deadline) {
			r := e.queuedRun(o)
			if r == nil {
				r = e.onlyOpenRun(o)
			}
			e.decide(o, r, EvidenceInferred)
		} else if o.account == "" && o.likely == nil && now.Sub(o.latest) < inferenceHold/2 {
			o.likely = e.onlyOpenRun(o)
		}
		return o.account != ""
	})
}

// onlyOpenRun returns the reconcile that started an owner's first process, where only one can have.
func (e *Engine) onlyOpenRun(o *owner) *run {
	if o.unobserved {
		return nil
	}
	// A reconcile usually waits for its child, which tells it from one that ended just before.
	waited := earlier(o.members[0].seen, o.earliest.Add(logBlur))
	windows := [][2]time.Time{{o.latest, waited}, {o.latest.Add(logBlur), waited}, {o.latest, o.earliest}}
	for _, w := range windows {
		var found *run
		for _, r := range e.runs.all {
			// While a scan is being counted, the one before shows what runs.
			if r.gone() || r.Start.After(w[0]) || r.endedBefore(w[1], e.scanned) && !r.inFlight(e.lastScanned) {
				continue
			}
			if found != nil || !r.logged { // where the log is silent, others may be open unseen
				return nil
			}
			found = r
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// retire notes that a process has exited, whether or not it has been reaped.
func (e *Engine) retire(p *proc) {
	if p.ended {
		return
	}
	p.ended, p.endedAt, e.meter.tableChanged = true, e.scanned, true
	exit := e.scanned
	if e.stalls.justEnded { // it was last seen before the stall, and seldom lasted through it
		exit = e.stalls.from
	}
	if r := p.run(); r != nil {
		r.leave(p, exit, e.scanned)
	}
	if p.step != nil && p.step.leader == p {
		p.step.leader, p.step.exit = nil, exit
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
