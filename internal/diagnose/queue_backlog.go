package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// backlogWait is how long new work must have to wait. From twice that, it is a warning.
var backlogWait = duration(codeQueueBacklog, "wait", 30*time.Second)

const (
	// backlogAge leaves the queue that a start brings to startup-backlog.
	backlogAge = 90 * time.Second
	// fullWorkers is the share of a controller's workers that are busy when it has none to spare.
	fullWorkers = 0.8
)

// A backlog is a queue that has not been empty for a while, by the metrics or by samples.
type backlog struct {
	controller string
	// depth runs from when it was last empty.
	depth growth
	// workers is zero where unknown. busy of them finish perSecond reconciles.
	workers         int
	busy, perSecond float64
	// waited is the average wait of what was lately taken from it, where measured.
	waited           float64
	sampled, growing bool
}

// wait is the seconds that what is queued now will wait.
func (b backlog) wait() float64 { return ratio(b.depth.to.value, b.perSecond) }

// queueBacklog finds work that waits behind full workers while there is CPU to spare.
func queueBacklog(w *window) []model.Finding {
	if w.cpuFull(w.recent(time.Minute)) {
		return nil
	}
	b, ok := largest(filter(w.backlogs(), func(b backlog) bool {
		f := model.Finding{Controller: b.controller}
		return (b.growing || w.age() >= backlogAge) && b.depth.span() >= queueSpan &&
			b.busy >= fullWorkers*float64(max(1, b.workers)) && w.exceeds(backlogWait, b.wait()) &&
			!w.silenced(codeQueueBacklog, attribute.Object{Kind: w.workOf(b.controller).Kind}, b.controller) &&
			!slices.ContainsFunc(w.found[codeStartupBacklog], func(o model.Finding) bool { return sharesWork(o, f) })
	}), backlog.wait)
	if !ok {
		return nil
	}

	d := newDraft(model.SeverityInfo, "the queue of controller "+b.controller)
	d.Controller, d.Object.Kind = b.controller, w.workOf(b.controller).Kind
	if b.depth.span() >= time.Minute-time.Second && w.exceeds(backlogWait, b.wait()/2) {
		d.Severity = model.SeverityWarning
	}
	d.summary("New work waits about %s in %s: %.0f are queued behind %s, while the operator uses %s of %s.", human.Seconds(b.wait()), d.Culprit,
		b.depth.to.value, workersBusy(int(math.Round(b.busy)), b.workers), human.Count(w.recent(time.Minute).rate(allCPU), "core"), w.cpuCapacity())
	d.evidence("The queue has not been empty for at least %s, and went from %.0f to %.0f.", human.Duration(b.depth.span()), b.depth.from.value, b.depth.to.value)
	pace := fmt.Sprintf("%s a minute, at %s each", human.Count(60*b.perSecond, "reconcile"), human.Seconds(b.busy/b.perSecond))
	if b.sampled {
		d.evidence("Samples of the queue give an estimated %s.", pace)
		d.linkAt("The queues", "queues", w.at)
	} else {
		d.evidence("It finishes %s.", pace)
		d.linkSpan("The queue's depth", "operator-metrics", b.depth.from.time, w.at)
	}
	if b.waited > 0 {
		d.evidence("Those that it began lately had waited %s.", human.Seconds(b.waited))
	}
	adviseOnBacklog(w, d, b, describeHolder(w, d, b))
	return d.done()
}

// backlogs looks at the deepest few queues.
func (w *window) backlogs() []backlog {
	var all []backlog
	controllers := filter(w.recent(time.Minute).controllers(), func(c controller) bool { return !c.NoQueue })
	deep := descending(filter(controllers, func(c controller) bool { return c.QueueDepth >= minAhead }), queueDepth)
	for _, c := range deep[:min(len(deep), maxPerCode)] {
		depth := sinceEmpty(each(w.detail.metrics, func(m collect.OperatorMetrics) reading {
			then, _ := first(m.Controllers, func(o collect.ControllerMetrics) bool { return o.Name == c.Name })
			return reading{m.Time, float64(then.QueueDepth)}
		}))
		c, _ = first(w.recent(time.Minute).since(depth.from.time).controllers(), func(o controller) bool { return o.Name == c.Name })
		all = append(all, backlog{
			controller: c.Name, depth: depth, workers: c.MaxWorkers, busy: max(c.busyWorkers, c.busy()), perSecond: c.perSecond(),
			waited: ratio(c.QueueSeconds-c.first.QueueSeconds, c.Dequeued-c.first.Dequeued), growing: c.fallsBehind(),
		})
	}
	measured := indexBy(controllers, controllerName)
	sampled := descending(filter(w.queues.Queues, func(q model.Queue) bool {
		return q.Depth >= minAhead && len(w.workParts) > 0 && measured[q.Controller].scrapes == 0
	}), func(q model.Queue) int { return q.Depth })
	for _, q := range sampled[:min(len(sampled), maxRetraced)] {
		depth := sinceEmpty(append(each(w.queueHistory, func(s model.QueueSample) reading {
			then, _ := first(s.Queues, func(o model.Queue) bool { return o.Controller == q.Controller })
			return reading{s.Time, float64(then.Depth)}
		}), reading{w.queues.Time, float64(q.Depth)}))
		lately := w.workParts[len(w.workParts)-1]
		work, _ := first(lately.Controllers, func(c model.ControllerWork) bool { return c.Controller == q.Controller })
		all = append(all, backlog{
			controller: q.Controller, depth: depth, workers: q.Workers, sampled: true,
			busy: ratio(work.WorkerSeconds, lately.Seconds), perSecond: ratio(work.SampledRuns, lately.Seconds),
		})
	}
	return all
}

// sinceEmpty spans the readings after the last zero.
func sinceEmpty(depths []reading) (g growth) {
	for _, r := range depths {
		if r.value == 0 || g.from.value == 0 {
			g.from = r
		}
		g.to = r
	}
	return g
}

// describeHolder says where the workers spend their time, and returns what they mostly wait for there.
func describeHolder(w *window, d *draft, b backlog) string {
	work := w.workOf(b.controller)
	if wait, ok := largest(work.Waits, waitSeconds); ok {
		d.Summary += fmt.Sprintf(" Its workers spend about %s of their time in %s (%s).",
			human.Percent(wait.WorkerSeconds/sum(work.Waits, waitSeconds)), wait.Caller, wait.WaitsFor)
		d.linkSpan("The workers' time", "work", w.at.Add(-workSpan), w.at)
		if total, _ := waited(work, wait.WaitsFor); total >= sum(work.Waits, waitSeconds)/2 {
			return wait.WaitsFor
		}
		return ""
	}
	tasks := filter(w.tasks, func(t model.TaskTotal) bool { return controls(b.controller, t.Kind) })
	if task, ok := largest(tasks, func(t model.TaskTotal) float64 { return t.WallSeconds }); ok {
		d.evidence("The longest step of a run is %q, at %s.", task.Name, human.Seconds(ratio(task.WallSeconds, task.Runs)))
	} else if profile, g, ok := w.waiting(b.depth.from.time, func(g model.GoroutineGroup) bool { return g.Reconciler != "" }); ok {
		d.evidence("A profile caught %s in %s (%s).", human.Count(g.Count, "worker"), g.Caller, g.WaitsFor)
		d.linkCapture(profile)
		return g.WaitsFor
	} else {
		w.wantProfile(d, "goroutine", "what holds the workers")
	}
	return ""
}

func adviseOnBacklog(w *window, d *draft, b backlog, waitsFor string) {
	// Enough to keep up with what arrives, with a quarter to spare, and to clear what is queued in a minute.
	arriving := max(0, b.perSecond+b.depth.perSecond())
	needed := max(math.Round(b.busy)+1, math.Ceil((1.25*arriving+b.depth.to.value/60)*b.busy/b.perSecond))
	switch waitsFor {
	case model.WaitRateLimiter:
		d.explain("More workers would only wait in the same rate limiter.")
		w.adviseClientRate(d)
	case waitLock:
		d.explain("More workers would only wait for the same lock.")
		d.maintainer("Hold the lock for less time, or have one for each object.")
	default:
		d.explain("With %s it would keep up, and clear the queue in about a minute.", human.Count(needed, "worker"))
		if cores := w.recent(time.Minute).rate(allCPU) * needed / b.busy; w.cpuCapacity().share(cores) > 1 {
			d.explain("They may need %s.", human.Count(math.Ceil(cores), "core"))
		}
		advice := w.operator().Advise(family.Workers, strconv.Itoa(int(needed)))
		if d.follow(advice); advice.User == "" {
			d.explain("No setting for that is known (%s).", cmp.Or(advice.Note, "the count may be in its code"))
		}
	}
}
