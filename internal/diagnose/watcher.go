package diagnose

import (
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// While something happens, the operator is diagnosed every fastInterval, or as
	// seldom as slowInterval if a diagnosis takes over a thousandth of that time.
	fastInterval, slowInterval = 10 * time.Second, 25 * time.Second
	// A diagnosis costs in proportion to the controllers, so for each manyControllers the
	// longest interval is another slowInterval, up to maxInterval.
	manyControllers, maxInterval = 400, time.Minute
	// Some faults show only as time passes, so that interval holds this long after the last change.
	settleTime = 40 * time.Second
	// At rest it is diagnosed every idleInterval, or openInterval while a finding might clear.
	idleInterval, openInterval = 10 * time.Minute, time.Minute

	// A finding clears when it has been absent for clearAfter. A restart hides
	// every fault for a while, so it stands until the new operator or sidecar is restartGrace old.
	clearAfter, restartGrace = 20 * time.Second, 90 * time.Second
)

// Options configures a Watcher.
type Options struct {
	Recording *store.Recording
	Emit      model.Emit
	// NewOperator is set where the profiler starts the operator, so that what an earlier one found no longer holds.
	NewOperator bool
}

// A Watcher raises, updates and clears findings as a recording grows. It has no
// timer: the usage of each second is its clock.
type Watcher struct {
	opts Options
	due  chan time.Time
	// intervals carries the one that the cost of the last diagnosis allows.
	intervals chan time.Duration

	// Observe's own.
	interval       time.Duration
	started        time.Time
	asked, changed time.Time
	pending, open  bool
	levels         levels

	// Run's own.
	standing []standing
	older    older
	// longest is the interval for an operator of this size.
	longest time.Duration
}

// levels are the gauges whose movement is worth a diagnosis.
type levels struct {
	memory, cached, reconciles, failures, retries float64
	sockets, goroutines, threads, descriptors     float64
	children, zombies, leaks                      float64
}

// A standing finding has been raised and not cleared.
type standing struct {
	model.Finding
	// absent is since when diagnoses have lacked it, or zero.
	absent time.Time
	// announced and proved are set once it has been announced, and announced as proved.
	announced, proved bool
}

// NewWatcher returns a watcher of a recording that emits its findings.
func NewWatcher(o Options) *Watcher {
	return &Watcher{opts: o, interval: fastInterval, longest: slowInterval, due: make(chan time.Time, 1), intervals: make(chan time.Duration, 1)}
}

// Observe notes whether anything has happened, and has Run diagnose when it is time. It never blocks.
func (w *Watcher) Observe(b model.Batch) {
	w.pending = w.changes(b) || w.pending
	if len(b.Findings) > 0 {
		w.open = slices.ContainsFunc(b.Findings, func(f model.Finding) bool { return f.Cleared.IsZero() })
	}
	if b.Usage == nil {
		return
	}
	now := b.Usage.Time
	if w.pending {
		w.changed, w.pending = now, false
	}
	select {
	case w.interval = <-w.intervals:
	default:
	}
	interval := idleInterval
	switch quiet := now.Sub(w.changed); {
	case quiet < settleTime, w.changed.After(w.asked), w.open && quiet < totalsSpan+settleTime && now.Sub(w.asked) >= slowInterval:
		interval = w.interval
	case w.open:
		interval = openInterval
	}
	if w.asked.IsZero() || now.Before(w.asked) { // the first usage, or a clock set back
		w.asked, w.started = now, now
	}
	// Someone who has just attached is waiting, and the first diagnosis can come before the caches are fully known.
	if now.Sub(w.started) < 3*fastInterval && interval == w.interval {
		interval = fastInterval
	}
	if now.Sub(w.asked) >= interval {
		select {
		case w.due <- now:
			w.asked = now
		default:
		}
	}
}

// changes reports whether a batch could change a diagnosis.
func (w *Watcher) changes(b model.Batch) bool {
	changed := len(b.Reconciles)+len(b.Signals)+len(b.Captures)+len(b.Incidents)+len(b.LoopCauses) > 0
	moved := func(level *float64, now, by float64) {
		if math.Abs(now-*level) >= by {
			*level, changed = now, true
		}
	}
	if u := b.Usage; u != nil {
		changed = changed || u.InFlight > 0 || u.CPUSeconds.Total() > 0.05*u.Seconds
		moved(&w.levels.memory, float64(u.MemoryBytes.Total()), 3*mib)
		moved(&w.levels.sockets, float64(u.Sockets), 5)
		moved(&w.levels.threads, float64(u.Threads), 10)
		moved(&w.levels.descriptors, float64(u.Descriptors), 10)
		moved(&w.levels.children, float64(u.Children), 3)
		moved(&w.levels.zombies, float64(u.Zombies), 1)
		moved(&w.levels.leaks, float64(u.LeakedHelpers), 1)
	}
	if m := b.Metrics; m != nil {
		moved(&w.levels.goroutines, float64(m.Goroutines), 10)
		// Reconciles that are quick are never caught at work.
		moved(&w.levels.reconciles, sum(m.Controllers, func(c collect.ControllerMetrics) float64 { return c.Reconciles }), 30)
		moved(&w.levels.failures, m.APIForbidden+sum(m.Controllers, func(c collect.ControllerMetrics) float64 { return c.Errors + c.Requeues }), 1)
		for _, c := range m.Controllers {
			changed = changed || c.ActiveWorkers+c.QueueDepth > 0
		}
	}
	if s := b.Queues; s != nil {
		changed = changed || slices.ContainsFunc(s.Queues, func(q model.Queue) bool { return unsettled(q, s.Time) })
		moved(&w.levels.retries, float64(sum(s.Queues, func(q model.Queue) int {
			return sum(q.Failing, func(o model.QueuedObject) int { return o.Failures })
		})), 1)
	}
	if s := b.Caches; s != nil {
		moved(&w.levels.cached, cachedBytes(*s), mib)
	}
	return changed
}

// unsettled reports a queue with more than the odd quick run, which a large operator never stops having.
func unsettled(q model.Queue, now time.Time) bool {
	return q.Depth >= minAhead ||
		slices.ContainsFunc(q.InWork, func(o model.QueuedObject) bool { return now.Sub(o.Since) >= fastInterval }) ||
		slices.ContainsFunc(q.Work, func(o model.ObjectWork) bool { return o.Name != "" && o.Runs >= 1.5 || o.WorkerSeconds >= 1 })
}

// Run diagnoses when Observe asks, until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.check(ctx, w.adopt(ctx))
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-w.due:
			began := time.Now()
			w.check(ctx, w.diagnose(ctx, now))
			select {
			case w.intervals <- min(max(1000*time.Since(began), fastInterval), w.longest):
			default:
			}
		}
	}
}

func (w *Watcher) check(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		w.opts.Emit(model.Dropped("diagnosis_failed", 1))
	}
}

// adopt takes over the findings that an earlier sidecar left open.
func (w *Watcher) adopt(ctx context.Context) error {
	status, err := w.opts.Recording.Status(ctx)
	if err != nil || len(w.standing) > 0 {
		return err
	}
	open, err := w.opts.Recording.Findings(ctx, model.Query{Limit: maxOpen}, false)
	if err != nil || len(open.Items) == 0 {
		return err
	}
	for i, f := range open.Items {
		if w.opts.NewOperator {
			open.Items[i].Cleared = later(f.Raised, status.Recorded.To)
		} else {
			w.standing = append(w.standing, standing{Finding: f, announced: true, proved: !f.Suspected})
		}
	}
	w.opts.Emit(model.Batch{Findings: open.Items})
	return nil
}

func (w *Watcher) diagnose(ctx context.Context, now time.Time) error {
	win, err := load(ctx, w.opts.Recording, now, each(w.standing, func(s standing) model.Finding { return s.Finding }), &w.older)
	if err != nil {
		return err
	}
	controllers := max(len(win.queues.Queues), len(win.caches.Caches), len(win.scrapes))
	w.longest = min(max(slowInterval*time.Duration(controllers)/manyControllers, slowInterval), maxInterval)
	if changed := w.settle(win); len(changed) > 0 {
		w.opts.Emit(model.Batch{Findings: changed})
	}
	return nil
}

// settle brings the standing findings in line with a window. If any has changed it returns them all, with those just cleared.
func (w *Watcher) settle(win *window) []model.Finding {
	found, changed := win.diagnose(), false
	var next []standing
	var records []model.Finding
	for _, f := range found {
		s, _ := first(w.standing, func(s standing) bool { return s.ID == f.ID })
		changed = changed || !reflect.DeepEqual(s.Finding, f)
		s.Finding, s.absent = f, time.Time{}
		// A cause is announced once, and speaks for its symptoms.
		if f.SymptomOf == "" {
			f.New = !s.announced || !f.Suspected && !s.proved
			s.announced, s.proved = true, s.proved || !f.Suspected
		}
		next, records = append(next, s), append(records, f)
	}
	for _, s := range w.standing {
		if slices.ContainsFunc(found, func(f model.Finding) bool { return f.ID == s.ID }) {
			continue
		}
		if s.absent.IsZero() || win.now.Before(s.absent) { // or the clock was set back
			s.absent = win.now
		}
		restart := win.watchedSince()
		hidden := s.Raised.Before(restart) && win.now.Sub(restart) < restartGrace
		if win.now.Sub(s.absent) >= clearAfter && !hidden || win.silenced(s.Code, s.Object, s.Controller) {
			s.Cleared, changed = win.now, true
		} else {
			next = append(next, s)
		}
		records = append(records, s.Finding)
	}
	w.standing = next
	if !changed {
		return nil
	}
	return records
}
