package attribute

import (
	"cmp"
	"time"
)

// A Stall is a break of over three seconds in the samples. CPU of that time whose owner is unknown is unattributed.
type Stall struct {
	// Time is that of the sample after it.
	Time time.Time
	// Duration is its length, or how far the clock was set.
	Duration time.Duration
	Cause    StallCause
}

// A StallCause is why samples were missed.
type StallCause string

// The causes. Where times have no monotonic reading, a clock that is set forward looks like a pause.
const (
	StallPaused       StallCause = "paused" // the profiler was frozen, or got no CPU
	StallClockForward StallCause = "clock-forward"
	StallClockBack    StallCause = "clock-back"
)

const (
	// stallMargin is how late a sample may be, and how far the clock may be set.
	stallMargin = 2 * time.Second
	// catchUp is how long after a stall its log lines are still expected.
	catchUp = 10 * time.Second
)

// stalls is what the engine knows of the breaks in its samples.
type stalls struct {
	// shortest is the least time that there has been between two samples.
	shortest time.Duration
	// justEnded is set while the latest sample is the first after a break in which processes came and went unseen.
	justEnded bool
	// from and to are the samples around the last such break.
	from, to time.Time
}

// limit is the longest time between two samples that is no stall. A caller may never sample as often as once a second.
func (s *stalls) limit() time.Duration { return max(s.shortest, time.Second) + stallMargin }

// noteStall compares the latest sample's time with the one before.
func (e *Engine) noteStall() {
	from, to := e.lastScanned, e.scanned
	elapsed := to.Sub(from)
	report := func(cause StallCause, d time.Duration) {
		e.report.Stalls = append(e.report.Stalls, Stall{Time: to, Duration: d, Cause: cause})
	}
	// Intervals are measured on the monotonic clock, so a wall clock that is set hides nothing.
	switch jump := to.Round(0).Sub(from.Round(0)) - elapsed; {
	case jump > stallMargin:
		report(StallClockForward, jump)
	case jump < -stallMargin:
		report(StallClockBack, -jump)
	}
	limit := e.stalls.limit()
	if elapsed > 0 {
		e.stalls.shortest = min(cmp.Or(e.stalls.shortest, elapsed), elapsed)
	}
	switch {
	case elapsed > limit:
		report(StallPaused, elapsed)
	case elapsed < -stallMargin:
		report(StallClockBack, -elapsed)
		for _, o := range e.pending {
			o.deadline, o.unobserved = to, true
		}
	default:
		e.stalls.justEnded = false
		return
	}
	e.stalls.justEnded, e.stalls.from, e.stalls.to = true, earlier(from, to), to
}

// backlog is how old a log line that is read now can be because of a stall, which the next sample may have yet to show.
func (e *Engine) backlog(now time.Time) time.Duration {
	switch s := e.stalls; {
	case !s.to.IsZero() && now.Sub(s.to) < catchUp:
		return max(now.Sub(s.from), 0)
	case now.Sub(e.scanned) > s.limit():
		return now.Sub(e.scanned)
	}
	return 0
}

// ownsUnseenChildren reports whether all that a process starts has its owner. The operator, its
// wrappers and the reaper can have had children for any number of reconciles.
func (p *proc) ownsUnseenChildren() bool {
	return p.owner != nil && (p.named || p.owner.evidence == EvidenceInferred || p.owner.account == AccountShared)
}

// followStart puts a reconcile's times on the wall clock that its start was on, so that one that is set changes no length.
func (r *Reconcile) followStart() {
	follow := func(times ...*time.Time) {
		for _, t := range times {
			if moved := r.Start.Add(t.Sub(r.Start)); !t.IsZero() && moved.Round(0).Sub(t.Round(0)).Abs() > stallMargin {
				*t = moved
			}
		}
	}
	follow(&r.End)
	for i := range r.Tasks {
		follow(&r.Tasks[i].Start, &r.Tasks[i].End)
	}
	for i := range r.Processes {
		follow(&r.Processes[i].Start, &r.Processes[i].End)
	}
}
