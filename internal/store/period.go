package store

import (
	"database/sql"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// margin is how far from a reconcile its CPU can be accounted, and its tasks can lie. What lies further counts at that distance.
const margin = 5 * second

// A period is the range of a query for totals. It counts each reconcile that overlaps it
// whole, unless it is clipped.
type period struct {
	span
	// now is the end of the recording, up to which running reconciles have run.
	now int64
	// minutes is the length of the part of the range that was recorded.
	minutes float64

	clipped bool
	// These split the CPU of the reconciles at each edge of a clipped period.
	atFrom, atTo cpuSplit
}

func (d *dictionary) periodOf(q model.Query) (p period, err error) {
	recorded, err := d.recorded()
	if err != nil {
		return p, err
	}
	p = period{span: spanOf(q.Range), now: recorded.to, clipped: q.Clip}
	length := min(p.to, recorded.to) - max(p.from, recorded.from)
	if p.clipped {
		if p.atFrom, err = d.splitCPU(p.from, p.now); err != nil {
			return p, err
		}
		if p.atTo, err = d.splitCPU(p.to, p.now); err != nil {
			return p, err
		}
		if sampled, err := d.recordedLength(p.span); err != nil {
			return p, err
		} else if sampled > 0 {
			length = sampled
		}
	}
	p.minutes = float64(max(length, second)) / float64(minute)
	return p, nil
}

// reach is the span that a reconcile must overlap to count.
func (p *period) reach() span {
	if p.clipped {
		return span{p.from - margin, min(p.to+margin, forever)}
	}
	return p.span
}

// holdsMinute reports whether the reconciles that start in minute m, and end by reach, all count whole.
func (p *period) holdsMinute(m, reach int64) bool {
	if p.clipped {
		return p.edges(m, max(reach, m+minute)) == span{-forever, forever} && reach != forever
	}
	return p.from <= m && m+minute-1 <= p.to
}

// edges returns the period as it cuts a reconcile. An edge that is far from the reconcile is infinitely far.
func (p *period) edges(start, finish int64) span {
	place := func(edge int64) int64 {
		switch {
		case edge <= start-margin:
			return -forever
		case edge >= finish+margin:
			return forever
		}
		return edge
	}
	return span{place(p.from), place(p.to)}
}

// A part is a reconcile, one of its tasks, or what it cost outside them.
type part struct {
	partID
	// finish is forever while it runs.
	start, finish, memory int64
	cpu                   float64
	failed                bool
}

// A partID has a reconcile's row, and the index of a task or else outsideTasks.
type partID struct {
	seq  int64
	task int
}

const outsideTasks = -1

func (a *part) end(now int64) int64 {
	if a.finish == forever {
		return max(now, a.start)
	}
	return max(a.finish, a.start)
}

// startsIn and endsIn are each true for one of any adjacent spans.
func (a *part) startsIn(s span) bool {
	if a.finish <= a.start {
		return a.endsIn(s)
	}
	return s.from <= a.start && a.start < s.to
}

func (a *part) endsIn(s span) bool {
	finish := max(a.finish, a.start)
	return s.from < finish && finish <= s.to
}

// tally counts a, which is a part of r. It is the zero tally if nothing of a lies in the period.
func (p *period) tally(r *run, a part) tally {
	if !p.clipped {
		return wholeTally(a, p.now)
	}
	s := p.edges(r.start, r.finish)
	return p.tallyInside(s, a, p.cpuInside(s, a))
}

func (p *period) tallyInside(s span, a part, cpu float64) tally {
	t := tally{cpu: cpu, wall: max(min(a.end(p.now), s.to)-max(a.start, s.from), 0)}
	switch {
	case a.startsIn(s):
		t.runs = 1
	case t.wall > 0 || t.cpu > 0 || a.finish != forever && a.endsIn(s):
		t.continued = 1
	default:
		return tally{}
	}
	if t.memory = a.memory; a.failed && a.endsIn(s) {
		t.errors = 1
	}
	return t
}

func (p *period) cpuInside(s span, a part) float64 {
	return a.cpu * max(p.atTo.before(s.to, a, p.now)-p.atFrom.before(s.from, a, p.now), 0)
}

// tallyRun counts r for its object. Its tally is the zero one if nothing of r lies in the period.
func (p *period) tallyRun(d *dictionary, r *run) (t objectTally, err error) {
	t = objectTally{object: r.object, first: r.start, last: r.start}
	ends := true
	if p.clipped {
		s, cpu := p.edges(r.start, r.finish), r.cpu
		if s != (span{-forever, forever}) && cpu != 0 {
			cpu = 0
			err = r.eachCost(d, func(a part) { cpu += p.cpuInside(s, a) })
		}
		t.tally, ends = p.tallyInside(s, r.part, cpu), r.endsIn(s)
	} else {
		t.tally = wholeTally(r.part, p.now)
	}
	switch effect := attribute.Effect(r.effect); {
	case ends && effect == attribute.EffectChanged:
		t.changed = 1
	case ends && effect == attribute.EffectUnchanged:
		t.unchanged = 1
	}
	return t, err
}

// eachMinute gives the sums in a column of the minutes table, for each minute that
// lies in p and is up to date. Of the others it gives the runs that can count in p.
func (d *dictionary) eachMinute(p *period, column string, sums func(m int64, data []byte) error, runs func(*run) error) error {
	var m, reach int64
	var data sql.RawBytes
	s := p.reach()
	return d.get(`SELECT time, reach, iif(time >= ?1, `+column+`, NULL) FROM minutes INDEXED BY minutes_reach WHERE time <= ?2 AND reach >= ?1`,
		s.from, s.to).each(func() error {
		if data != nil && p.holdsMinute(m, reach) {
			return sums(m, data)
		}
		return d.eachRun(m, s, p.clipped || column == "tasks", runs)
	}, &m, &reach, &data)
}
