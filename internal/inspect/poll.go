package inspect

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	queueUnits = 50_000
	maxInWork  = 50
	// Of more than manyQueues the empty ones are left out. A sample reads at most idlePerSample of those whole.
	manyQueues, idlePerSample = 100, 64

	restingPoll, fastestPoll = time.Second, 20 * time.Millisecond
	// queuesPerPoll is about how many idle queues a poll at rest reads.
	queuesPerPoll = 16
	// lookInterval is the least time between two looks at a queue's workers.
	lookInterval = 100 * time.Millisecond
	// A queue's activity counts its recent runs, each fading over activitySpan. Up to lowActivity, it is polled as at rest.
	activitySpan = 10 * time.Second
	lowActivity  = 3
	// nearTimers is how many delayed keys a poll reads, and probeLength how long it watches a queue that keeps no count.
	nearTimers  = 4
	probeLength = 50 * time.Microsecond
)

// polls are what polling remembers of a queue.
type polls struct {
	polled, looked, due time.Time
	// inWork is oldest first.
	inWork []item
	// seed is that of the map of keys in work. The runtime changes it whenever the map empties.
	seed     uint64
	emptied  bool
	activity float64
	// active is set if anything has happened since the last sample.
	active bool
	// before is the histogram at the last sample, with the time of the runs that were then in work.
	before  totals
	counted bool
}

func (o *operator) pollQueues() error {
	r := o.process.Reader(queueUnits)
	for _, q := range o.queues {
		// Those that are nearly due go along, which saves waking for each.
		if now := time.Now(); q.due.Sub(now) <= min(q.due.Sub(q.polled)/2, restingPoll) {
			q.poll(o, r, now)
			interval := max(time.Duration(float64(restingPoll)/(1+3*max(q.activity-lowActivity, 0))), fastestPoll)
			if q.activity < 1 {
				interval *= time.Duration(min(1+len(o.queues)/queuesPerPoll, 10))
			}
			// A steady pace could fall in step with the operator's.
			q.due = now.Add(time.Duration(float64(interval) * (0.7 + 0.6*o.rng.Float64())))
		}
	}
	return r.Close()
}

func (o *operator) nextPoll() time.Time {
	next := time.Now().Add(restingPoll)
	// Waking is most of the cost at rest.
	if time.Since(o.opened) > startup && !slices.ContainsFunc(o.queues, func(q *queue) bool { return q.active || q.activity > 0.5 }) {
		next = next.Add(sampleInterval/2 - restingPoll)
	}
	for _, q := range o.queues {
		if q.activity > lowActivity && q.due.Before(next) {
			next = q.due
		}
	}
	return slices.MaxFunc([]time.Time{next, o.polling.next()}, time.Time.Compare)
}

func (q *queue) poll(o *operator, r *goproc.Reader, now time.Time) {
	n, seed, err := q.working.in(r).MapState()
	var items []item
	if n > 0 {
		items, err = q.names.read(func() ([]item, error) { return readInWork(o.process, q.working, o.rng) })
	}
	if err != nil {
		return
	}
	first := q.polled.IsZero()
	elapsed := now.Sub(q.polled)
	if first {
		elapsed = 0
	}
	emptied, emptiedBefore := seed != q.seed && !first, q.emptied
	q.polled, q.seed, q.emptied = now, seed, emptied
	q.activity *= math.Exp(-elapsed.Seconds() / activitySpan.Seconds())
	q.active = q.active || emptied || n > 0
	q.noteRuns(items, now, elapsed)

	if emptied {
		q.activity++
		if !q.timed {
			q.tally.emptied(elapsed)
		}
	}
	if emptied && emptiedBefore && !q.timed {
		q.probe(o.process)
	}
	if len(items) > 0 && now.Sub(q.looked) >= lookInterval {
		q.looked = now
		q.lookAtWorker(r, o.rng)
	}
	if q.activity > lowActivity && q.tally.missing {
		timers, _ := q.names.read(func() ([]item, error) { return q.backlog.delayed(o.process.Reader(queueUnits), nearTimers), nil })
		for _, it := range timers {
			q.tally.timer(it, it.time.Sub(now), elapsed)
		}
	}
}

// noteRuns takes in the keys that a poll found in work.
func (q *queue) noteRuns(items []item, now time.Time, elapsed time.Duration) {
	read := time.Now()
	before := q.inWork
	for i := range items {
		it := &items[i]
		last := slices.IndexFunc(before, func(b item) bool { return b.key == it.key && (!q.timed || b.time.Equal(it.time)) })
		began := last < 0 || q.emptied && !q.timed
		age := unknownAge
		switch {
		case q.timed && read.Sub(it.time).Abs() < maxAge:
			age = read.Sub(it.time)
		case began:
			it.time = now
		default:
			it.time = before[last].time
		}
		if last >= 0 { // several keys without names must not all continue the oldest
			before = slices.Delete(before, last, last+1)
		}
		q.tally.working(it.key, elapsed)
		if began && elapsed > 0 {
			q.activity += lowActivity
			q.tally.began(it.key, age, elapsed)
		}
	}
	slices.SortFunc(items, earliest)
	q.inWork = items
}

// probe watches for a moment how often the queue empties, since its runs come faster than polls.
func (q *queue) probe(p *goproc.Process) {
	start := time.Now()
	_, last, _ := q.working.in(p.Reader(queueUnits)).MapState()
	changes := 0
	for from := time.Now(); time.Since(from) < probeLength; {
		if _, seed, err := q.working.in(p.Reader(queueUnits)).MapState(); err == nil && seed != last {
			last = seed
			changes++
		}
	}
	if took := time.Since(start); took < 10*probeLength { // else this thread was off its CPU
		q.tally.probed(changes, took)
	}
}

func (o *operator) queueSampleDue() bool {
	since := time.Since(o.flushed)
	return since >= restingInterval || since >= sampleInterval-restingPoll/2 &&
		slices.ContainsFunc(o.queues, func(q *queue) bool { return q.active || q.described.IsZero() || q.state.Depth > 0 })
}

// sampleQueues emits the work since the last sample, and the queues' state: read again, if fresh is set.
func (o *operator) sampleQueues(fresh bool) {
	now := time.Now()
	sample := model.QueueSample{Time: now, Seconds: now.Sub(o.flushed).Seconds(), Queues: []model.Queue{}}
	o.flushed = now
	o.markIdleQueues(now)
	for _, q := range o.queues {
		var exact *totals
		if fresh && (q.active || q.state.Depth > 0) {
			exact = q.readTotals(o)
			q.describe(o)
		}
		q.active = len(q.inWork) > 0
		if len(q.names) > maxAllConfirmed/len(o.queues) {
			q.names = confirmed{}
		}
		state := q.state
		state.Controller, state.Group, state.Kind = q.label.controller, q.label.group, q.label.kind
		state.Workers = cmp.Or(q.owner.workers, len(q.workers))
		if state.InWork == nil {
			state.InWork = []model.QueuedObject{}
		}
		state.Work, state.Waits = q.tally.flush(sample.Seconds, exact)
		empty := state.Depth+len(state.InWork)+len(state.Failing)+len(state.Work) == 0
		// A queue's name may have to wait for its workers.
		if q.described.IsZero() || empty && (len(o.queues) > manyQueues || strings.HasPrefix(state.Controller, unnamed)) {
			continue
		}
		sample.Queues = append(sample.Queues, state)
	}
	slices.SortFunc(sample.Queues, func(a, b model.Queue) int { return cmp.Compare(a.Controller, b.Controller) })
	o.emit(model.Batch{Queues: &sample})
}

// markIdleQueues has those read whole that have gone unread the longest. The more there are, the longer each may rest.
func (o *operator) markIdleQueues(now time.Time) {
	rest := idleInterval * time.Duration(1+len(o.queues)/(2*manyQueues))
	due := slices.DeleteFunc(slices.Clone(o.queues), func(q *queue) bool { return now.Sub(q.described) < rest })
	slices.SortFunc(due, func(a, b *queue) int { return a.described.Compare(b.described) })
	for _, q := range due[:min(len(due), idlePerSample)] {
		q.active = true
	}
}

// readTotals returns the runs that ended and the time that was worked since it was last called, if the queue counts them.
func (q *queue) readTotals(o *operator) *totals {
	r := o.process.Reader(queueUnits)
	q.poll(o, r, time.Now())
	now, ok := q.histogram.read(r)
	for _, it := range q.inWork {
		now.seconds += q.polled.Sub(it.time).Seconds()
	}
	before, counted := q.before, q.counted
	q.before, q.counted = now, ok
	if !ok || !counted || now.runs < before.runs {
		return nil
	}
	gained := totals{now.runs - before.runs, now.seconds - before.seconds}
	if len(q.inWork) > 0 { // the map does not empty, so short runs beside a long one show only here
		q.activity = max(q.activity, min(2*gained.runs, 10*lowActivity))
	}
	return &gained
}

// inWork may be called from any goroutine.
func (o *operator) inWork() (work []Work) {
	o.askingMu.Lock()
	defer o.askingMu.Unlock()
	if labels := o.labels.Load(); labels != nil && o.asking.allows(time.Now()) {
		o.asking.spend(func() { work = o.readWork(*labels) })
	}
	return work
}

func (o *operator) readWork(labels []queueLabel) []Work {
	var work []Work
	r, rng := o.process.Reader(queueUnits), newRand()
	for _, l := range labels {
		if length(l.working.in(r)) == 0 {
			continue
		}
		items, err := confirmed{}.read(func() ([]item, error) { return readInWork(o.process, l.working, rng) })
		if err != nil { // something is in work, and it cannot be named
			items = []item{{}}
		}
		for _, it := range items {
			work = append(work, Work{l.controller, l.group, l.kind, it.namespace, it.name, it.time})
		}
	}
	if r.Close() != nil {
		return nil
	}
	return work
}
