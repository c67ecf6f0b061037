package attribute

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The ledger rests on one fact: the kernel adds all of a reaped child's CPU to its
// parent's ChildCPU. What that gains, less what was already booked for the child, is
// CPU that no scan saw. It is called the rest.

// A balance is a process's standing in the ledger.
type balance struct {
	// rest is negative while a child has gone and ChildCPU does not show it yet.
	rest time.Duration
	// departed are the children whose rest is still to come, since waitingSince and for waited scans.
	departed     []*proc
	waitingSince time.Time
	waited       int
	// reaped is set when ChildCPU grew in the latest scan; recent is all that grew in it.
	reaped bool
	recent time.Duration
	// bequeathed is set once it has been reaped itself.
	bequeathed bool
}

type ledger struct {
	// reaper stands for the process that adopts orphans. Only its ChildCPU matters.
	reaper proc
	// In a container, booked is checked against the cgroup's usage since base.
	inContainer  bool
	base, booked time.Duration
	// lacksBase is set until the first reading of a cgroup that is older than the books.
	lacksBase bool
	// gap is what the cgroup last showed beyond booked; leastGap, the least since gapSince.
	gap, leastGap time.Duration
	gapSince      time.Time
}

const (
	// rounding is what ChildCPU can lack for good: it is two figures, each cut to a 10 ms tick.
	rounding = 20 * time.Millisecond
	// A rest is waited for this long, and for this many scans.
	restPatience = 500 * time.Millisecond
	restScans    = 3
	// gapPatience is how long the cgroup must show more than the processes to rule out a race.
	gapPatience = 2 * time.Second
	maxDeparted = 64
)

// openBooks starts afresh for a new root: the old container's CPU can reach the reaper at any time.
func (e *Engine) openBooks(s *collect.Sample) {
	e.closeBooks()
	e.root = s.Root
	e.ledger = ledger{gapSince: s.Time, lacksBase: s.Attached}
	if s.Reaper != nil {
		e.ledger.reaper.Process = *s.Reaper
	}
}

// closeBooks books what the cgroup last showed and no process will now explain.
func (e *Engine) closeBooks() {
	if e.ledger.inContainer && e.ledger.gap > rounding {
		e.bookUnexplained(e.ledger.gap)
	}
	e.ledger.inContainer = false
}

// bequeath hands what was booked for a reaped process to the one whose ChildCPU will show it.
func (e *Engine) bequeath(p *proc) {
	heir := p.parent
	p.bequeathed = true
	switch {
	case heir != nil && !heir.bequeathed:
	case heir != nil || p.PPID == e.ledger.reaper.PID && p.PPID != 0:
		heir = &e.ledger.reaper
	default:
		return
	}
	heir.rest -= p.CPU + p.ChildCPU - p.rest
	heir.waitingSince, heir.waited = e.scanned, 0
	// The rest of its last children comes with its own, and may be another owner's.
	others := slices.DeleteFunc(p.departed, func(child *proc) bool { return child.owner == p.owner })
	heir.departed = append(append(heir.departed, p), others...)
	heir.departed = heir.departed[:min(len(heir.departed), maxDeparted)]
	// A parent that goes with its child is as busy as both were, unless the child is passed on by itself.
	if (heir.ended || !heir.seen.Equal(e.scanned)) && heir.owner == p.owner {
		heir.recent += p.recent
	}
	p.departed = nil
}

func (e *Engine) balanceBooks(s *collect.Sample) {
	for _, p := range e.procs {
		if p.rest > 0 {
			e.bookRest(p, p.rest)
			p.rest = 0
		}
		// What never shows in the parent was orphaned at the last moment, and goes to the reaper.
		e.ledger.reaper.rest -= p.expire(s.Time)
	}
	if s.Cgroup == nil {
		e.closeBooks()
	} else {
		if e.ledger.lacksBase {
			e.ledger.base, e.ledger.lacksBase = s.Cgroup.CPU-e.ledger.booked, false
		}
		e.ledger.inContainer = true
		e.ledger.gap = s.Cgroup.CPU - e.ledger.base - e.ledger.booked
	}
	e.balanceReaper(s)
	if e.ledger.inContainer {
		e.bookGap(s.Time)
	}
}

// expire stops waiting for a rest that has come or never will, and returns what it gives up on.
func (b *balance) expire(now time.Time) (forgiven time.Duration) {
	if len(b.departed) == 0 && b.rest >= -rounding {
		return 0
	}
	b.waited++
	arrived := b.reaped && b.rest >= -rounding
	if !arrived && (b.waited <= restScans || now.Sub(b.waitingSince) < restPatience) {
		return 0
	}
	b.departed = nil
	if b.rest >= -rounding {
		return 0
	}
	forgiven, b.rest = -b.rest, 0
	return forgiven
}

// bookRest gives unseen CPU to the children that just ended, by how busy they last were.
func (e *Engine) bookRest(p *proc, rest time.Duration) {
	if e.stalls.justEnded && !p.ownsUnseenChildren() {
		e.bookUnexplained(rest)
		return
	}
	if len(p.departed) == 0 {
		if p.owner.account == AccountOperator {
			p = e.unseenChild(p)
		}
		e.book(p, rest)
		return
	}
	weight := func(child *proc) float64 {
		if child.State == 'Z' { // its final figure was read
			return 1
		}
		return float64(child.recent + time.Millisecond)
	}
	var total float64
	for _, child := range p.departed {
		total += weight(child)
	}
	left := rest
	for _, child := range p.departed[1:] {
		share := min(time.Duration(float64(rest)*weight(child)/total), left)
		e.book(child, share)
		left -= share
	}
	e.book(p.departed[0], left)
}

// balanceReaper books the last of orphans' CPU.
func (e *Engine) balanceReaper(s *collect.Sample) {
	reaper := &e.ledger.reaper
	if s.Reaper == nil {
		reaper.balance = balance{}
		return
	}
	grown := max(s.Reaper.ChildCPU-reaper.ChildCPU, 0)
	reaper.ChildCPU += grown
	reaper.rest, reaper.reaped = reaper.rest+grown, grown > 0
	if rest := reaper.rest; rest > 0 {
		reaper.rest = 0
		if s.SharedReaper {
			rest = e.provenShare(rest)
		} else {
			rest = e.payDebts(rest)
		}
		if rest > 0 && len(reaper.departed) > 0 {
			e.bookRest(reaper, rest)
		} else if rest > 0 {
			e.bookUnexplained(rest)
		}
	}
	reaper.expire(s.Time)
}

// provenShare is the part of a pod's reaper's rest that is surely the operator's: PID 1 reaps for
// every container. The cgroup's gap accounts for whatever is left out.
func (e *Engine) provenShare(rest time.Duration) time.Duration {
	if !e.ledger.inContainer || len(e.ledger.reaper.departed) == 0 {
		return 0
	}
	return min(rest, e.ledger.gap)
}

// payDebts covers, from the reaper's rest, children that were credited to a parent that they outlived.
func (e *Engine) payDebts(rest time.Duration) time.Duration {
	for _, p := range e.procs {
		if p.rest < -rounding {
			paid := min(rest, -p.rest)
			p.rest, rest = p.rest+paid, rest-paid
		}
	}
	return rest
}

// bookGap books what the cgroup has shown for a while and no process explains, such as an exec probe.
func (e *Engine) bookGap(now time.Time) {
	l := &e.ledger
	l.leastGap = min(l.leastGap, l.gap)
	if now.Sub(l.gapSince) < gapPatience {
		return
	}
	if l.leastGap > rounding {
		e.bookUnexplained(l.leastGap)
	}
	l.leastGap, l.gapSince = l.gap, now
}

func (e *Engine) bookUnexplained(cpu time.Duration) {
	e.book(&proc{program: Program{Tool: toolUnseen}, placement: placement{owner: &owner{account: AccountUnattributed}}}, cpu)
}

// book enters CPU in the ledger: once, here. While its owner is undecided, the process holds it.
func (e *Engine) book(p *proc, cpu time.Duration) {
	if cpu == 0 {
		return
	}
	e.ledger.booked += cpu
	e.ledger.gap -= cpu
	p.held += cpu
	e.release(p)
}
