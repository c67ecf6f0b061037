package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// CPU outside reconciles matters from this many cores, or this share of a smaller limit.
var backgroundCores, backgroundShare = number(codeBackgroundCPU, "cores", 0.25), share(codeBackgroundCPU, "ofLimit", 80)

const (
	backgroundSpan = 30 * time.Second
	// lastingSpan is longer than the work that follows a start, even on a tenth of a core.
	lastingSpan = 2 * time.Minute
)

func outsideCPU(u model.Usage) float64 { return allCPU(u) - u.CPUSeconds.Reconciles }

// backgroundCPU finds CPU that is spent steadily while the workers are idle.
func backgroundCPU(w *window) []model.Finding {
	level, span := w.level(backgroundCores), backgroundSpan
	if cpu := w.cpuCapacity(); cpu.isLimit && w.level(backgroundShare)*cpu.amount < level {
		level, span = w.level(backgroundShare)*cpu.amount, lastingSpan
	}
	h := w.recent(span).since(w.warm())
	cores := h.rate(outsideCPU)
	if h.seconds() < (w.required(span)-time.Second).Seconds() || !w.reaches(codeBackgroundCPU, cores, level) || h.lowestRate(outsideCPU) < cores/2 {
		return nil
	}
	busy, runs, known := w.workersAtWork()
	own := h.rate(operatorCPU) > cores/2
	if runs > 0 && busy == 0 { // nothing shows how long they take, so each is allowed a second
		busy, known = runs, false
	}
	explained := len(w.found[codeHotLoop]) > 0 || busy >= cores/4
	if explained || !known && (!own || w.cpuFull(h)) {
		return nil
	}

	began := w.busySince(cores / 2)
	lasted := w.at.Sub(began)
	d := newDraft(model.SeverityInfo, theOperator)
	if !own {
		tool, _ := largest(slices.Concat(each(h.usage, func(u model.Usage) []attribute.ToolUsage { return u.Tools })...),
			func(t attribute.ToolUsage) float64 { return t.CPUSeconds })
		d.Culprit = cmp.Or(tool.Tool, "child") + " processes"
		d.remedy("Find what the operator started them for. A restart ends them.")
		d.linkProcesses(w.at)
	}
	if known {
		d.summary("For %s, %s kept %s busy outside any reconcile.", human.Duration(lasted), d.Culprit, human.Count(cores, "core"))
		d.evidence("On average %s were busy, with %s a minute.", human.Count(busy, "worker"), human.Count(60*runs, "reconcile"))
	} else {
		d.summary("For %s, %s kept %s busy, and no reconcile is seen to explain it.", human.Duration(lasted), d.Culprit, human.Count(cores, "core"))
		d.Suspected = true
		d.unseen("Neither its log, its metrics nor its memory show when its workers are busy.")
	}
	d.evidence("It began at %s UTC or earlier, and is still going on. It can use up to %s.", began.UTC().Format(time.TimeOnly), w.cpuCapacity())
	idle := known && runs < 1 && busy < cores/20
	switch webhook := slices.ContainsFunc(w.detail.metrics, func(m collect.OperatorMetrics) bool { return m.Webhook }); {
	case webhook && cores < 3*level:
		d.evidence("It serves a webhook, whose requests are no reconciles.")
	case idle && (w.reaches(codeBackgroundCPU, cores, 2*level) || lasted >= lastingSpan), !known && cores >= 3*level && lasted >= lastingSpan:
		d.Severity = model.SeverityWarning
	}
	if own {
		blameBackground(w, d, began)
	}
	d.linkSpan("CPU by owner", "usage", began.Add(-time.Minute), w.at)
	return d.done()
}

// workersAtWork is how many workers are busy on average and how many reconciles end each second, by the source that shows the most.
func (w *window) workersAtWork() (busy, perSecond float64, known bool) {
	h := w.recent(backgroundSpan + 20*time.Second) // for two scrapes at least
	controllers := h.controllers()
	logged := w.watched(time.Minute).Seconds()
	active := concurrency(h)
	// A run whose end is not logged stays in flight for seconds, so the metrics know better.
	if slices.ContainsFunc(controllers, func(c controller) bool { return c.MaxWorkers > 0 }) {
		active = sum(controllers, busyWorkers)
	}
	busy = max(active, sum(controllers, controller.busy),
		ratio(sum(w.work.Controllers, func(c model.ControllerWork) float64 { return c.WorkerSeconds }), w.work.Seconds),
		ratio(sum(w.busiest, func(o model.ObjectTotal) float64 { return o.WallSeconds }), logged))
	perSecond = max(sum(controllers, controller.perSecond),
		ratio(sum(w.work.Controllers, func(c model.ControllerWork) float64 { return c.SampledRuns }), w.work.Seconds),
		ratio(sum(w.busiest, func(o model.ObjectTotal) int { return o.Runs }), logged))
	return busy, perSecond, len(controllers) > 0 || fromQueues.has(w) || fromReconciles.has(w)
}

// busySince is when the CPU outside reconciles last stayed below a level for a few seconds, as far back as the window reaches.
func (w *window) busySince(cores float64) time.Time {
	since := w.at
	for _, h := range []history{w.detail, w.trend, w.long} {
		var quiet float64
		for _, u := range slices.Backward(h.usage) {
			switch start := u.Time.Add(-seconds(u.Seconds)); {
			case !start.Before(since):
			case outsideCPU(u) >= cores*u.Seconds:
				since, quiet = start, 0
			case quiet+u.Seconds >= 5:
				return since
			default:
				quiet += u.Seconds
			}
		}
	}
	return since
}

// blameBackground names the function that uses the CPU, where one can be had.
func blameBackground(w *window, d *draft, since time.Time) {
	d.remedy("A restart may end it, and a CPU limit would contain it.")
	running := func(g model.GoroutineGroup) bool { return g.WaitsFor == waitNothing && isOwnCode(g.Caller) }
	if profile, ok := first(takenSince(w.cpus, since), func(c model.Capture) bool { return len(c.Top) > 0 }); ok {
		d.Culprit = profile.Top[0].Name
		d.Summary += " " + human.Percent(ratio(profile.Top[0].Value, profile.Total)) + " of its CPU profile is in " + d.Culprit + "."
		d.linkCapture(profile)
	} else {
		if profile, g, ok := w.waiting(since, running); ok {
			d.Culprit = g.Caller
			d.Summary += " A goroutine profile caught " + g.Caller + " running."
			d.linkCapture(profile)
		}
		w.wantProfile(d, "CPU", "which functions use it")
	}
	d.maintainer("Look in %s for a loop that polls or retries without a pause, or an event handler that does much for each update.", d.Culprit)
}
