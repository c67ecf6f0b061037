package diagnose

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// measuredRuns is for a whole controller, whose objects are not known.
var measuredRuns = number(codeHotLoop, "controllerRunsPerMinute", 120)

// feedsItself reports a worker that is idle no longer than one would be whose every run brings on the next:
// hardly at all, or just for the moment in which its own write comes back through the watch.
func (w *window) feedsItself(c controller) bool {
	const backToBack, mostly, watchDelay = 0.9, 0.6, 10 * time.Millisecond
	pause := seconds(ratio(1-c.busy(), c.perSecond()))
	return w.reaches(codeHotLoop, c.busy(), backToBack) || w.reaches(codeHotLoop, c.busy(), mostly) && pause <= watchDelay
}

// measuredLoop suspects a loop from the metrics alone. Work from outside comes unevenly, and piles up
// now and then. A loop without timers keeps one pace, and the same number of objects in its queue.
func measuredLoop(w *window) []model.Finding {
	h := w.recent(80 * time.Second)
	c, ok := largest(filter(h.controllers(), func(c controller) bool {
		objects := float64(c.maxDepth) + c.busyWorkers
		// Where there are more workers than objects that loop, each keeps one busy.
		sideBySide := c.minActive > 1 && c.minActive == c.maxActive
		same := c.maxDepth <= 1 && (c.busy() <= 1.05 || sideBySide) || c.maxDepth-c.minDepth <= max(1, c.maxDepth/10) && c.minDepth > 0
		return c.span >= time.Minute-time.Second && same && !c.NoQueue && !c.timed() && c.slowest >= c.perSecond()/2 &&
			w.exceeds(measuredRuns, 60*c.perSecond()) && w.exceeds(hotKindRuns, 60*c.perSecond()/max(1, objects)) &&
			!w.runsAreNamed(c) && !w.silenced(codeHotLoop, attribute.Object{}, c.Name)
	}), controller.perSecond)
	if !ok {
		return nil
	}
	d := newDraft(model.SeverityWarning, "an object of controller "+c.Name)
	d.Suspected, d.Controller = true, c.Name
	switch rate := human.Number(60 * c.perSecond()); {
	case c.minDepth > 0:
		d.Culprit = "the objects of controller " + c.Name
		d.summary("Controller %s reconciles %s times a minute with always about %d queued, as if the same objects kept queueing themselves.", c.Name, rate, c.QueueDepth)
	case c.maxActive > 1: // one object never has two workers
		d.Culprit, d.Severity = "a few objects of controller "+c.Name, model.SeverityInfo
		d.summary("Controller %s reconciles a steady %s times a minute with an empty queue, as if a few objects kept queueing themselves.", c.Name, rate)
		d.evidence("Up to %s were busy at once, as they also are with a steady stream of changes to many objects.", human.Count(c.maxActive, "worker"))
	default:
		d.summary("Controller %s reconciles a steady %s times a minute with an empty queue, as if one object kept queueing itself.", c.Name, rate)
	}
	w.describeCores(d)
	d.evidence("Over %s its queue was never longer than %d, and under a tenth of the runs were retries or timers.", human.Duration(c.span), c.maxDepth)
	if d.Severity != model.SeverityInfo && !w.feedsItself(c) {
		d.Severity = model.SeverityInfo
		d.evidence("One worker is busy for %s of the time, so a steady stream of changes to many objects would look the same.", human.Percent(c.busy()))
	}
	w.adviseOnLoop(d)
	w.wantObjects(d)
	d.linkSpan("The controller's metrics", "operator-metrics", w.at.Add(-detailSpan), w.at)
	return d.done()
}

// runsAreNamed reports that the log or the queue shows whose a controller's runs are, and so would have shown a loop.
func (w *window) runsAreNamed(c controller) bool {
	kinds := map[string]bool{"": true}
	for i := range w.reconciles {
		if r := &w.reconciles[i]; r.Controller == c.Name {
			kinds[r.Kind] = true
		}
	}
	logged := filter(w.busiest, func(o model.ObjectTotal) bool { return kinds[o.Kind] || controls(c.Name, o.Kind) })
	work := w.workOf(c.Name)
	named := max(
		ratio(sum(logged, func(o model.ObjectTotal) int { return o.Runs }), w.watched(time.Minute).Seconds()),
		ratio(sum(work.Work, func(o model.ObjectWork) float64 { return o.Runs }), w.work.Seconds))
	const many = 10
	return named >= c.perSecond()/2 || max(len(logged), work.Objects) >= max(many, 2*c.maxDepth)
}
