package attribute

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// CPU accounting rests on one fact: the kernel adds all of a reaped child's CPU to its
// parent's ChildCPU. What that gains, less what was already counted for the child, is
// CPU that no scan saw. It is called the rest.

// A balance is a process's CPU that is yet to be explained.
type balance struct {
	// rest is negative while a child has gone and ChildCPU does not show it yet.
	rest time.Duration
	// exited are the children whose rest is still to come, since waitingSince and for waited scans.
	exited       []*proc
	waitingSince time.Time
	waited       int
	// reaped is set when ChildCPU grew in the latest scan; recent is all that grew in it.
	reaped bool
	recent time.Duration
	// handedOver is set once it has been reaped itself.
	handedOver bool
}

type accounting struct {
	// reaper stands for the process that adopts orphans. Only its ChildCPU matters.
	reaper proc
	// In a container, counted is checked against the cgroup's usage since base.
	inContainer   bool
	base, counted time.Duration
	// lacksBase is set until the first reading of a cgroup that is older than the accounts.
	lacksBase bool
	// gap is what the cgroup last showed beyond counted; leastGap, the least since gapSince.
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
	maxExited   = 64
)

// startAccounting starts afresh for a new root: the old container's CPU can reach the reaper at any time.
func (e *Engine) startAccounting(s *collect.Sample) {
	e.finishAccounting()
	e.root = s.Root
	e.accounting = accounting{gapSince: s.Time, lacksBase: s.Attached}
	if s.Reaper != nil {
		e.accounting.reaper.Process = *s.Reaper
	}
}

// finishAccounting counts what the cgroup last showed and no process will now explain.
func (e *Engine) finishAccounting() {
	if e.accounting.inContainer && e.accounting.gap > rounding {
		e.countUnexplained(e.accounting.gap)
	}
	e.accounting.inContainer = false
}

// handOver hands what was counted for a reaped process to the one whose ChildCPU will show it.
func (e *Engine) handOver(p *proc) {
	receiver := p.parent
	p.handedOver = true
	switch {
	case receiver != nil && !receiver.handedOver:
	case receiver != nil || p.PPID == e.accounting.reaper.PID && p.PPID != 0:
		receiver = &e.accounting.reaper
	default:
		return
	}
	receiver.rest -= p.CPU + p.ChildCPU - p.rest
	receiver.waitingSince, receiver.waited = e.scanned, 0
	// The rest of its last children comes with its own, and may be another owner's.
	others := slices.DeleteFunc(p.exited, func(child *proc) bool { return child.owner == p.owner })
	receiver.exited = append(append(receiver.exited, p), others...)
	receiver.exited = receiver.exited[:min(len(receiver.exited), maxExited)]
	// A parent that goes with its child is as busy as both were, unless the child is passed on by itself.
	if (receiver.ended || !receiver.seen.Equal(e.scanned)) && receiver.owner == p.owner {
		receiver.recent += p.recent
	}
	p.exited = nil
}

func (e *Engine) attributeUnseen(s *collect.Sample) {
	for _, p := range e.procs {
		if p.rest > 0 {
			e.attributeRest(p, p.rest)
			p.rest = 0
		}
		// What never shows in the parent was orphaned at the last moment, and goes to the reaper.
		e.accounting.reaper.rest -= p.expire(s.Time)
	}
	if s.Cgroup == nil {
		e.finishAccounting()
	} else {
		if e.accounting.lacksBase {
			e.accounting.base, e.accounting.lacksBase = s.Cgroup.CPU-e.accounting.counted, false
		}
		e.accounting.inContainer = true
		e.accounting.gap = s.Cgroup.CPU - e.accounting.base - e.accounting.counted
	}
	e.attributeOrphans(s)
	if e.accounting.inContainer {
		e.attributeGap(s.Time)
	}
}

// expire stops waiting for a rest that has come or never will, and returns what it gives up on.
func (b *balance) expire(now time.Time) (abandoned time.Duration) {
	if len(b.exited) == 0 && b.rest >= -rounding {
		return 0
	}
	b.waited++
	arrived := b.reaped && b.rest >= -rounding
	if !arrived && (b.waited <= restScans || now.Sub(b.waitingSince) < restPatience) {
		return 0
	}
	b.exited = nil
	if b.rest >= -rounding {
		return 0
	}
	abandoned, b.rest = -b.rest, 0
	return abandoned
}

// attributeRest gives unseen CPU to the children that just ended, by how busy they last were.
func (e *Engine) attributeRest(p *proc, rest time.Duration) {
	if e.stalls.justEnded && !p.ownsUnseenChildren() {
		e.countUnexplained(rest)
		return
	}
	if len(p.exited) == 0 {
		if p.owner.account == AccountOperator {
			p = e.unseenChild(p)
		}
		e.count(p, rest)
		return
	}
	weight := func(child *proc) float64 {
		if child.State == 'Z' { // its final figure was read
			return 1
		}
		return float64(child.recent + time.Millisecond)
	}
	var total float64
	for _, child := range p.exited {
		total += weight(child)
	}
	left := rest
	for _, child := range p.exited[1:] {
		share := min(time.Duration(float64(rest)*weight(child)/total), left)
		e.count(child, share)
		left -= share
	}
	e.count(p.exited[0], left)
}

// attributeOrphans counts the last of orphans' CPU.
func (e *Engine) attributeOrphans(s *collect.Sample) {
	reaper := &e.accounting.reaper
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
			rest = e.coverShortfalls(rest)
		}
		if rest > 0 && len(reaper.exited) > 0 {
			e.attributeRest(reaper, rest)
		} else if rest > 0 {
			e.countUnexplained(rest)
		}
	}
	reaper.expire(s.Time)
}

// provenShare is the part of a pod's reaper's rest that is surely the operator's: PID 1 reaps for
// every container. The cgroup's gap accounts for whatever is left out.
func (e *Engine) provenShare(rest time.Duration) time.Duration {
	if !e.accounting.inContainer || len(e.accounting.reaper.exited) == 0 {
		return 0
	}
	return min(rest, e.accounting.gap)
}

// coverShortfalls covers, from the reaper's rest, children that were credited to a parent that they outlived.
func (e *Engine) coverShortfalls(rest time.Duration) time.Duration {
	for _, p := range e.procs {
		if p.rest < -rounding {
			paid := min(rest, -p.rest)
			p.rest, rest = p.rest+paid, rest-paid
		}
	}
	return rest
}

// attributeGap counts what the cgroup has shown for a while and no process explains, such as an exec probe.
func (e *Engine) attributeGap(now time.Time) {
	l := &e.accounting
	l.leastGap = min(l.leastGap, l.gap)
	if now.Sub(l.gapSince) < gapPatience {
		return
	}
	if l.leastGap > rounding {
		e.countUnexplained(l.leastGap)
	}
	l.leastGap, l.gapSince = l.gap, now
}

func (e *Engine) countUnexplained(cpu time.Duration) {
	e.count(&proc{program: Program{Tool: toolUnseen}, placement: placement{owner: &owner{account: AccountUnattributed}}}, cpu)
}

// count attributes CPU: once, here. While its owner is undecided, the process holds it.
func (e *Engine) count(p *proc, cpu time.Duration) {
	if cpu == 0 {
		return
	}
	e.accounting.counted += cpu
	e.accounting.gap -= cpu
	p.held += cpu
	e.release(p)
}
