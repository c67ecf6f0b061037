package diagnose

import (
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const (
	// While something happens, the operator is diagnosed every briskPace, or as
	// seldom as slowPace if a diagnosis takes over a thousandth of that time.
	briskPace, slowPace = 10 * time.Second, 25 * time.Second
	// Some faults show only as time passes, so the pace holds this long after the last stir.
	afterglow = 40 * time.Second
	// At rest it is diagnosed every restPace, or openPace while a finding might clear.
	restPace, openPace = 10 * time.Minute, time.Minute

	// A finding clears when it has been absent for clearAfter. A restart hides
	// every fault for a while, so it stands until the new operator is restartGrace old.
	clearAfter, restartGrace = 20 * time.Second, 90 * time.Second
)

// A Watcher raises, updates and clears findings as a recording grows. It has no
// timer: the usage of each second is its clock.
type Watcher struct {
	rec  *store.Recording
	emit model.Emit
	due  chan time.Time
	cost chan time.Duration

	// Observe's own.
	pace           time.Duration
	asked, stirred time.Time
	pending, open  bool
	levels         levels

	// Run's own.
	standing []standing
}

// levels are the gauges whose movement is worth a diagnosis.
type levels struct{ memory, sockets, goroutines, zombies, leaks float64 }

// A standing finding has been raised and not cleared.
type standing struct {
	model.Finding
	// absent is since when diagnoses have lacked it, or zero.
	absent time.Time
	proved bool
}

// NewWatcher returns a watcher of rec that emits its findings.
func NewWatcher(rec *store.Recording, emit model.Emit) *Watcher {
	return &Watcher{rec: rec, emit: emit, pace: briskPace, due: make(chan time.Time, 1), cost: make(chan time.Duration, 1)}
}

// Observe notes whether anything has happened, and has Run diagnose when it is time. It never blocks.
func (w *Watcher) Observe(b model.Batch) {
	w.pending = w.stirs(b) || w.pending
	if len(b.Findings) > 0 {
		w.open = slices.ContainsFunc(b.Findings, func(f model.Finding) bool { return f.Cleared.IsZero() })
	}
	if b.Usage == nil {
		return
	}
	now := b.Usage.Time
	if w.pending {
		w.stirred, w.pending = now, false
	}
	select {
	case cost := <-w.cost:
		w.pace = min(max(1000*cost, briskPace), slowPace)
	default:
	}
	pace := restPace
	switch quiet := now.Sub(w.stirred); {
	case quiet < afterglow, w.open && quiet < totalsSpan+afterglow && now.Sub(w.asked) >= slowPace:
		pace = w.pace
	case w.open:
		pace = openPace
	}
	if w.asked.IsZero() || now.Before(w.asked) { // the first usage, or a clock set back
		w.asked = now
	}
	if now.Sub(w.asked) >= pace {
		select {
		case w.due <- now:
			w.asked = now
		default:
		}
	}
}

// stirs reports whether a batch could change a diagnosis.
func (w *Watcher) stirs(b model.Batch) bool {
	stirred := len(b.Reconciles)+len(b.Signals)+len(b.Captures)+len(b.Incidents) > 0
	moved := func(level *float64, now, by float64) {
		if math.Abs(now-*level) >= by {
			*level, stirred = now, true
		}
	}
	if u := b.Usage; u != nil {
		stirred = stirred || u.InFlight > 0 || u.CPUSeconds.Total() > 0.05*u.Seconds
		moved(&w.levels.memory, float64(u.MemoryBytes.Total()), 3*mib)
		moved(&w.levels.sockets, float64(u.Sockets), 5)
		moved(&w.levels.zombies, float64(u.Zombies), 1)
		moved(&w.levels.leaks, float64(u.LeakedHelpers), 1)
	}
	if m := b.Metrics; m != nil {
		moved(&w.levels.goroutines, float64(m.Goroutines), 10)
		for _, c := range m.Controllers {
			stirred = stirred || c.ActiveWorkers+c.QueueDepth > 0
		}
	}
	return stirred
}

// Run diagnoses when Observe asks, until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-w.due:
			began := time.Now()
			w.diagnose(ctx, now)
			select {
			case w.cost <- time.Since(began):
			default:
			}
		}
	}
}

func (w *Watcher) diagnose(ctx context.Context, now time.Time) {
	win, err := load(ctx, w.rec, now, each(w.standing, func(s standing) model.Finding { return s.Finding }))
	if err != nil {
		if ctx.Err() == nil {
			w.emit(model.Dropped("diagnosis_failed", 1))
		}
		return
	}
	if changed := w.settle(win); len(changed) > 0 {
		w.emit(model.Batch{Findings: changed})
	}
}

// settle brings the standing findings in line with a window. If any has changed it returns them all, with those just cleared.
func (w *Watcher) settle(win *window) []model.Finding {
	found, changed := win.diagnose(), false
	var next []standing
	var records []model.Finding
	for _, f := range found {
		before, _ := first(w.standing, func(s standing) bool { return s.ID == f.ID })
		changed = changed || !reflect.DeepEqual(before.Finding, f)
		next = append(next, standing{Finding: f, proved: before.proved || !f.Suspected})
		f.New = before.ID == "" || !f.Suspected && !before.proved
		records = append(records, f)
	}
	for _, s := range w.standing {
		if slices.ContainsFunc(found, func(f model.Finding) bool { return f.ID == s.ID }) {
			continue
		}
		if s.absent.IsZero() || win.now.Before(s.absent) { // or the clock was set back
			s.absent = win.now
		}
		restarted := s.Raised.Before(win.born) && win.now.Sub(win.born) < restartGrace
		if win.now.Sub(s.absent) >= clearAfter && !restarted {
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
