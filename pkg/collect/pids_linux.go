package collect

import (
	"slices"
	"time"
)

// A pidTrail says which PIDs to try, given the last that the kernel handed out. A PID is
// handed out before its process can be seen, and a fork can be put off its core in between.
// So each is tried at every look for a moment, and once more after a second.
type pidTrail struct {
	last           int
	moment, second pidLag
	pids           []int
}

// A pidLag trails the last PID: those up to passed were handed out at least its delay ago.
type pidLag struct {
	passed, next int
	since        time.Time
}

func (l *pidLag) follow(last int, now time.Time, delay time.Duration) {
	if now.Sub(l.since) >= delay {
		*l = pidLag{passed: l.next, next: last, since: now}
	}
}

// maxProbes is where listing /proc becomes cheaper than trying each PID.
const maxProbes = 2048

// advance returns the PIDs to try, oldest first, and whether any is new. list gives all that exist, in order.
func (t *pidTrail) advance(last int, now time.Time, list func() []int) (pids []int, forked bool) {
	if t.last == 0 {
		start := pidLag{passed: last, next: last, since: now}
		t.last, t.moment, t.second = last, start, start
	}
	recent, swept := t.moment.passed, t.second.passed
	t.moment.follow(last, now, 20*time.Millisecond)
	t.second.follow(last, now, time.Second)
	t.pids = t.pids[:0]
	t.add(swept, t.second.passed, list)
	t.add(recent, last, list)
	forked, t.last = last != t.last, last
	return t.pids, forked
}

// add appends the PIDs that were handed out after from, and up to to.
func (t *pidTrail) add(from, to int, list func() []int) {
	if from <= to && to-from <= maxProbes {
		for pid := from + 1; pid <= to; pid++ {
			t.pids = append(t.pids, pid)
		}
		return
	}
	all := list()
	first, _ := slices.BinarySearch(all, from+1)
	end, _ := slices.BinarySearch(all, to+1)
	if to < from { // the counter wrapped
		t.pids, first = append(t.pids, all[first:]...), 0
	}
	t.pids = append(t.pids, all[first:end]...)
}
