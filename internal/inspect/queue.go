package inspect

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// maxListed cuts each of a queue's lists.
	maxListed = 10
	// maxScanned bounds the entries of a map that are read for its first few.
	maxScanned = 2048
	// maxAttempts is how often something that may not be there is looked for.
	maxAttempts = 3
)

// queueLoops are the methods in which a queue's own goroutines stand.
var queueLoops = []string{"updateUnfinishedWorkLoop", "spin", "handleReadyItems", "logState"}

// A queue is a work queue: client-go's with its wrappers, or controller-runtime's priority queue.
type queue struct {
	backlog backlog
	base    ref
	// working maps the keys in work to their start times, if timed is set. Otherwise it is a set.
	working ref
	timed   bool
	// added maps the waiting keys to when they were added, and failures is the rate limiter's map.
	added, failures ref
	histogram       histogram

	owner   owner
	label   queueLabel
	workers []goproc.Goroutine

	names confirmed
	polls
	tally tally
	state model.Queue
	// described is when state was read.
	described time.Time
}

// A backlog is the keys that are not in work, which each kind of queue keeps in its own way.
type backlog interface {
	// lengths counts those that are ready, and those that are delayed.
	lengths(r *goproc.Reader) (ready, delayed int)
	// ready gives the next n.
	ready(r *goproc.Reader, n int) []item
	// delayed gives about the n that will be ready first, each with that time.
	delayed(r *goproc.Reader, n int) []item
}

func isBaseMethod(m method) bool {
	return m.of(workqueuePackage, "Type", "Typed") || m.of(priorityQueuePackage, "priorityqueue")
}

func isGet(m method) bool { return m.name == "Get" || m.name == "GetWithPriority" }

func (f *finder) followQueue(g goproc.Goroutine, i int, isWorker bool) *queue {
	base, ok := f.receiver(g.Frames, i, intact)
	if !ok {
		return nil
	}
	q := f.unwrap(base)
	if q != nil && isWorker {
		f.enlist(q, g)
	}
	return q
}

// unwrap follows wrappers down to a queue, and keeps what they add to it.
func (f *finder) unwrap(v goproc.Value) *queue { return f.unwrapWithin(v, 6) }

func (f *finder) unwrapWithin(v goproc.Value, depth int) *queue {
	v = v.Indirect()
	t := v.Type()
	if isBaseMethod(method{pkg: t.PkgPath(), receiver: t.Name()}) {
		return f.queueAt(v)
	}
	// Where a wrapper has several, as Knative's has, its workers take from the last.
	for _, field := range slices.Backward(t.Fields()) {
		if depth == 0 || !mayHoldQueue(field) {
			continue
		}
		if q := f.unwrapWithin(v.Field(field.Name), depth-1); q != nil {
			q.setRateLimiter(v.Field("rateLimiter"))
			return q
		}
	}
	return nil
}

func mayHoldQueue(f goproc.Field) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return (t.Kind() == reflect.Interface || t.Kind() == reflect.Struct) &&
		(t.PkgPath() == workqueuePackage || strings.Contains(strings.ToLower(f.Name+t.Name()), "queue"))
}

func (f *finder) queueAt(base goproc.Value) *queue {
	at := refOf(base)
	if i := slices.IndexFunc(f.queues, func(q *queue) bool { return q.base == at }); i >= 0 {
		return f.queues[i]
	}
	metrics := base.Field("metrics")
	q := &queue{
		base: at, names: confirmed{}, working: refOf(metrics.Field("processingStartTimes")),
		added: refOf(metrics.Field("addTimes")), histogram: findHistogram(metrics.Field("workDuration")),
	}
	// A queue without a name or a metrics provider keeps no times.
	if q.timed = q.working.known(); !q.timed {
		q.working = refOf(firstField(base, "processing", "locked"))
		q.tally.untimed = true
	}
	if !q.working.known() || !intact(base) {
		return nil
	}
	q.backlog = &fifo{base: at}
	if base.Type().PkgPath() == priorityQueuePackage {
		q.backlog = priorityQueue{base: at, added: q.added}
		q.setRateLimiter(base.Field("rateLimiter"))
	}
	f.queues = append(f.queues, q)
	return q
}

func (q *queue) setRateLimiter(limiter goproc.Value) {
	if !q.failures.known() {
		q.failures = findFailures(limiter, 3)
	}
}

// findFailures finds the first of the rate limiters within one that counts by key.
func findFailures(limiter goproc.Value, depth int) ref {
	if found, ok := search(limiter, "failures", 2); ok {
		return refOf(found.Field("failures"))
	}
	if found, ok := search(limiter, "limiters", 2); ok && depth > 0 {
		limiters := found.Field("limiters")
		for i := range min(length(limiters), maxListed) {
			if failures := findFailures(limiters.Index(i), depth-1); failures.known() {
				return failures
			}
		}
	}
	return ref{}
}

// readInWork reads the keys in work, with their start times where there are any.
func readInWork(p *goproc.Process, working ref, rng *rand.Rand) ([]item, error) {
	var items []item
	// Range would fail whenever a run began or ended meanwhile, and so hide the short ones.
	err := working.in(p.Reader(queueUnits)).Sample(maxWorkers, rng, func(k, started goproc.Value) bool {
		it := item{key: readKey(k)}
		it.time, _ = started.Time()
		items = append(items, it)
		return true
	})
	return items, err
}

// describe reads all of the queue's state that polling does not.
func (q *queue) describe(o *operator) {
	r := o.process.Reader(queueUnits)
	if !intact(q.base.in(r)) {
		q.state, o.incomplete = model.Queue{}, true
		return
	}
	var state model.Queue
	state.Depth, state.Delayed = q.backlog.lengths(r)
	read := func(list func(*goproc.Reader) ([]item, error)) []item {
		items, _ := q.names.read(func() ([]item, error) { return list(o.process.Reader(queueUnits)) })
		return items
	}
	failing := read(func(r *goproc.Reader) ([]item, error) { return firstOf(q.failures.in(r), o.rng, mostFailures) })
	q.tally.failing(failing, len(failing) < maxListed)
	for _, it := range failing {
		state.Failing = append(state.Failing, model.QueuedObject{Namespace: it.namespace, Name: it.name, Failures: it.failures})
	}
	if state.Depth > 0 {
		oldest := read(func(r *goproc.Reader) ([]item, error) { return firstOf(q.added.in(r), o.rng, earliest) })
		for _, it := range read(func(r *goproc.Reader) ([]item, error) { return q.backlog.ready(r, maxListed), nil }) {
			state.Waiting = append(state.Waiting, model.QueuedObject{
				Namespace: it.namespace, Name: it.name, Since: lookUp(oldest, it.key).time, Failures: lookUp(failing, it.key).failures,
			})
		}
	}
	for i, it := range q.inWork[:min(len(q.inWork), maxInWork)] {
		object := model.QueuedObject{Namespace: it.namespace, Name: it.name, Since: it.time, Failures: lookUp(failing, it.key).failures}
		if i < maxListed && time.Since(it.time) >= longRun {
			object.Worker = q.findHolder(o, r, it)
		}
		state.InWork = append(state.InWork, object)
	}
	o.incomplete = o.incomplete || len(q.inWork) > len(q.workers)
	if r.Close() == nil {
		q.state, q.described = state, time.Now()
	}
}

func mostFailures(a, b item) int { return cmp.Compare(b.failures, a.failures) }

func earliest(a, b item) int { return a.time.Compare(b.time) }

// firstOf returns the first few entries of a map from keys to times or to counts. It reads only the keys of those.
func firstOf(m goproc.Value, rng *rand.Rand, order func(a, b item) int) ([]item, error) {
	type candidate struct {
		item
		key goproc.Value
	}
	var first []candidate
	err := m.Sample(maxScanned, rng, func(k, v goproc.Value) bool {
		c := candidate{key: k}
		n, notCount := v.Int()
		if c.failures = int(n); notCount != nil {
			c.time, _ = v.Time()
		}
		if i := slices.IndexFunc(first, func(other candidate) bool { return order(c.item, other.item) < 0 }); i >= 0 {
			first = slices.Insert(first[:min(len(first), maxListed-1)], i, c)
		} else if len(first) < maxListed {
			first = append(first, c)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	var items []item
	for _, c := range first {
		if c.item.key = readKey(c.key); c.failures > 0 || time.Since(c.time).Abs() < maxAge {
			items = append(items, c.item)
		}
	}
	return items, nil
}
