package diagnose

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// How far back the parts of a window reach.
const (
	workSpan   = 75 * time.Second
	detailSpan = 3 * time.Minute
	totalsSpan = 5 * time.Minute
	trendSpan  = 15 * time.Minute
	churnSpan  = time.Hour
	longSpan   = 6 * time.Hour
)

const (
	// warmUp is how long everything still grows after a start.
	warmUp = 10 * time.Second
	// earlyPeriod is the time after its start in which an operator first meets each kind of work.
	earlyPeriod = 10 * time.Minute
)

const mib = 1 << 20

// minGap is the shortest stall of the sidecar that could distort a finding.
const minGap = 10 * time.Second

// A window is all that the findings know. Usage and metrics are oldest first;
// the other lists are newest first, as the store gives them.
type window struct {
	// now is the moment asked about. at is the same, unless the operator had exited
	// by then: its last moment stands until the next one starts.
	now, at time.Time
	ended   bool
	// start is when the operator started. Only incidents, captures and declared
	// watches reach back before it.
	start  time.Time
	status model.Status
	// resumed is the end of the last gap in this operator's recording, if that is recent.
	resumed time.Time
	// open are the findings that were already raised.
	open []model.Finding
	// found is what the checks so far have returned, by code, even if it is silenced.
	found map[string][]model.Finding

	// detail, trend and long cover their spans ever more coarsely.
	detail, trend, long history
	// startup is the operator's first minutes, while they are recent or its caches are large.
	startup history

	processes []attribute.Process
	// peakProcesses is the table when children last held the most memory.
	peakProcesses []attribute.Process
	// runnable is how many children were ready to run, at a few moments of saturationSpan.
	// It is read only while several reconciles run.
	runnable []float64

	// reconciles are the newest within totalsSpan. overdue were running stuckAfter ago.
	reconciles, overdue []attribute.Reconcile
	// busiest are the objects with the most runs in the last minute.
	busiest []model.ObjectTotal
	// retraced holds the newest reconciles of the first few of those, if reconciles is cut short.
	retraced map[attribute.Object][]attribute.Reconcile
	// kinds and tasks cover totalsSpan; hourKinds covers churnSpan.
	kinds, hourKinds []model.KindTotal
	tasks            []model.TaskTotal

	// caches and queues are the newest samples of this operator's memory. Their Time is zero if there is none.
	caches model.CacheSample
	queues model.QueueSample
	// cacheHistory covers trendSpan, with a few samples from before it. queueHistory covers detailSpan, while a queue is deep or failing.
	cacheHistory []model.CacheSample
	queueHistory []model.QueueSample
	// startCaches is the sample at the end of the operator's start, if that was recorded.
	startCaches model.CacheSample
	// killedStart is the start of the operator that was OOM-killed, and fatalCaches its last sample.
	killedStart time.Time
	fatalCaches model.CacheSample
	// wholeCacheBytes is the most that filled caches held, under any operator, within trendSpan of a kill during a list.
	wholeCacheBytes float64
	// work covers workSpan, and workParts its equal parts, oldest first.
	work      model.Work
	workParts []model.Work
	// loopCauses are those within trendSpan.
	loopCauses []model.LoopCause

	heaps, goroutines, cpus []model.Capture
	// incidents are the newest of each reason within totalsSpan, with their usage.
	incidents []model.Incident
	// signals are this operator's serving, waits and fired rules, within trendSpan; informers are all that were logged.
	signals, informers []model.Signal
	faults

	// The rest is derived, so that no check searches one long list for each item of another.
	kindNames         model.KindNames
	scrapes           map[string][]scrape // of trend, by controller
	controllerIndex   map[string]int
	workByController  map[string]model.ControllerWork
	queueByController map[string]model.Queue
	leafProcesses     []attribute.Process
	startEnd          time.Time
}

// age is how long the operator has run.
func (w *window) age() time.Duration { return w.at.Sub(w.start) }

// started is when the operator's start was over: when it served, and had filled the last of its first caches.
func (w *window) started() time.Time {
	if w.startEnd.IsZero() {
		w.startEnd = w.findStartEnd()
	}
	return w.startEnd
}

func (w *window) findStartEnd() time.Time {
	end := w.start
	note := func(t time.Time) {
		if t.Sub(w.start) < earlyPeriod {
			end = later(end, t)
		}
	}
	for _, s := range w.signalsOf(model.SignalServing) {
		if s.Seconds > 0 {
			note(w.start.Add(seconds(s.Seconds)))
		}
	}
	current := filter(w.informers, func(s model.Signal) bool { return !s.Time.Before(w.start) })
	for _, same := range groupBy(current, func(s model.Signal) string { return s.Kind }) {
		note(same[len(same)-1].Time)
	}
	filling := func(s model.CacheSample) int { return count(s.Caches, isFilling) }
	for i, s := range w.cacheHistory {
		// One that never fills, for want of a permission, must not keep the start going.
		if before := w.cacheHistory[max(0, i-1)]; i > 0 && (filling(s) < filling(before) || len(s.Caches) > len(before.Caches) && len(before.Caches) < maxCachesKept) ||
			filling(s) > 0 && cachedBytes(s) > cachedBytes(before) {
			note(s.Time)
		}
	}
	return end
}

// warm is when that start's use of memory and CPU was over too.
func (w *window) warm() time.Time {
	if w.operator().Language == family.Java { // which compiles itself meanwhile
		return w.started().Add(w.required(time.Minute))
	}
	return w.ready()
}

// ready is when that start had opened what it needs: connections, files and threads.
func (w *window) ready() time.Time { return w.started().Add(min(warmUp, w.required(2*warmUp)/2)) }

// watchedSince is when the unbroken record of this operator begins.
func (w *window) watchedSince() time.Time {
	if w.status.Started.After(w.start) && w.status.Started.Before(w.at) {
		return later(w.status.Started, w.resumed)
	}
	return later(w.start, w.resumed)
}

// watched is how much of the last span the record covers.
func (w *window) watched(span time.Duration) time.Duration {
	return min(span, w.at.Sub(w.watchedSince()))
}

// last is the part of the last span in which this operator was watched.
func (w *window) last(span time.Duration) model.Range {
	return model.Range{From: w.at.Add(-w.watched(span)), To: w.at}
}

// within reports whether t is in the last span.
func (w *window) within(span time.Duration, t time.Time) bool { return w.at.Sub(t) <= span }

// required is how long a symptom must last. Of an operator that exited early
// no more will be known, so half its run time is enough.
func (w *window) required(usual time.Duration) time.Duration {
	if w.ended {
		return min(usual, max(w.age()/2, 3*time.Second))
	}
	return usual
}

func (w *window) isOpen(code string) bool {
	return slices.ContainsFunc(w.open, func(f model.Finding) bool { return f.Code == code })
}

// recent is the last span of the detailed history, or what follows a gap in it.
func (w *window) recent(span time.Duration) history {
	return w.detail.since(later(w.at.Add(-span), w.resumed))
}

// incident returns the newest incident with one of the reasons.
func (w *window) incident(reasons ...string) (model.Incident, bool) {
	return first(w.incidents, func(i model.Incident) bool { return slices.Contains(reasons, i.Reason) })
}

// oomKill returns the newest OOM kill, of the operator or of a child.
func (w *window) oomKill() (model.Incident, bool) {
	return w.incident(model.ReasonOOMKilled, model.ReasonChildOOMKilled)
}

// signalsOf returns the signals of one type.
func (w *window) signalsOf(t model.SignalType) []model.Signal {
	return filter(w.signals, func(s model.Signal) bool { return s.Type == t })
}

// takenSince returns the captures taken from t on.
func takenSince(captures []model.Capture, t time.Time) []model.Capture {
	return filter(captures, func(c model.Capture) bool { return !c.Time.Before(t) })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// waiting returns the newest goroutine profile from t on in which some wait as
// asked, with the largest such group.
func (w *window) waiting(t time.Time, match func(model.GoroutineGroup) bool) (model.Capture, model.GoroutineGroup, bool) {
	for _, c := range takenSince(w.goroutines, t) {
		if g, ok := largest(filter(c.Goroutines, match), func(g model.GoroutineGroup) int64 { return g.Count }); ok {
			return c, g, true
		}
	}
	return model.Capture{}, model.GoroutineGroup{}, false
}

// These are among the plain words for what goroutines wait for.
const (
	waitLock    = "lock"
	waitWork    = "work"
	waitNothing = "nothing"
)

func waitsFor(what string) func(model.GoroutineGroup) bool {
	return func(g model.GoroutineGroup) bool { return g.WaitsFor == what }
}
