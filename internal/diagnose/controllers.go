package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A controller is one controller's work over a history.
type controller struct {
	// ControllerMetrics is the newest scrape.
	collect.ControllerMetrics
	first collect.ControllerMetrics
	// span is the time between the two, and scraped is that of the newest.
	span    time.Duration
	scraped time.Time
	scrapes int
	// The extremes of the queue and of the workers at work, and the average of those.
	minDepth, maxDepth   int
	minActive, maxActive int
	busyWorkers          float64
	// slowest is the fewest reconciles a second between two scrapes.
	slowest float64
}

// busy is how many workers the finished reconciles kept busy.
func (c controller) busy() float64 {
	return ratio(max(0, c.ReconcileSeconds-c.first.ReconcileSeconds), c.span.Seconds())
}

// timed reports that a tenth of the reconciles or more were retries or timers.
func (c controller) timed() bool {
	again := max(c.Retries-c.first.Retries, c.Requeues+c.RequeuesAfter-c.first.Requeues-c.first.RequeuesAfter)
	return again >= (c.Reconciles-c.first.Reconciles)/10
}

// fallsBehind reports a queue that has only grown. The one that a start brings comes at once, and shrinks.
func (c controller) fallsBehind() bool {
	began := c.first.QueueDepth
	return began == c.minDepth && c.QueueDepth == c.maxDepth && c.QueueDepth-began >= max(minAhead, began/5)
}

// perSecond is the rate of finished reconciles.
func (c controller) perSecond() float64 {
	return ratio(max(0, c.Reconciles-c.first.Reconciles), c.span.Seconds())
}

// controllers returns each one's work. Many checks ask for the same few spans, so the answers are kept; nobody changes them.
func (h history) controllers() []controller {
	if len(h.metrics) == 0 {
		return nil
	}
	key := scrapeRange{&h.metrics[0], len(h.metrics)}
	all, known := h.summaries[key]
	if known {
		return all
	}
	all, index := make([]controller, 0, len(h.metrics[0].Controllers)), map[string]int{}
	for _, m := range h.metrics {
		for n := range m.Controllers {
			now := &m.Controllers[n]
			i, seen := index[now.Name]
			if !seen {
				i, index[now.Name] = len(all), len(all)
				all = append(all, controller{first: *now, scraped: m.Time, minDepth: now.QueueDepth, minActive: now.ActiveWorkers})
			}
			all[i].add(now, m.Time)
		}
	}
	if h.summaries != nil {
		h.summaries[key] = all
	}
	return all
}

// A scrapeRange identifies some consecutive scrapes of a history.
type scrapeRange struct {
	first *collect.OperatorMetrics
	count int
}

// add takes in the next scrape.
func (c *controller) add(now *collect.ControllerMetrics, at time.Time) {
	step := at.Sub(c.scraped)
	if rate := ratio(now.Reconciles-c.Reconciles, step.Seconds()); c.scrapes <= 1 || rate < c.slowest {
		c.slowest = rate
	}
	c.scrapes++
	c.ControllerMetrics, c.span, c.scraped = *now, c.span+step, at
	c.minDepth, c.maxDepth = min(c.minDepth, now.QueueDepth), max(c.maxDepth, now.QueueDepth)
	c.minActive, c.maxActive = min(c.minActive, now.ActiveWorkers), max(c.maxActive, now.ActiveWorkers)
	c.busyWorkers += (float64(now.ActiveWorkers) - c.busyWorkers) / float64(c.scrapes)
}

func busyWorkers(c controller) float64 { return c.busyWorkers }
func queueDepth(c controller) int      { return c.QueueDepth }

func controllerName(c controller) string { return c.Name }

// A scrape is one controller's part of a scrape.
type scrape struct {
	*collect.ControllerMetrics
	time time.Time
}

// scrapesByController returns each one's scrapes, oldest first.
func (h history) scrapesByController() map[string][]scrape {
	all := map[string][]scrape{}
	for _, m := range h.metrics {
		for i := range m.Controllers {
			c := &m.Controllers[i]
			if all[c.Name] == nil {
				all[c.Name] = make([]scrape, 0, len(h.metrics))
			}
			all[c.Name] = append(all[c.Name], scrape{c, m.Time})
		}
	}
	return all
}

// scrapeBefore is a controller's counters at its last scrape before t, or zeros, as they were at its start.
func (w *window) scrapeBefore(name string, t time.Time) collect.ControllerMetrics {
	for _, s := range slices.Backward(w.scrapes[name]) {
		if s.time.Before(t) {
			return *s.ControllerMetrics
		}
	}
	return collect.ControllerMetrics{}
}

// controllerOf returns the controller of that name over the last minute, or else the first that is named after the kind.
func (w *window) controllerOf(name, kind string) (controller, bool) {
	all := w.recent(time.Minute).controllers()
	if w.controllerIndex == nil {
		w.controllerIndex = map[string]int{}
		for i, c := range slices.Backward(all) {
			for word := range strings.FieldsFuncSeq(strings.ToLower(c.Name), isNameSeparator) {
				w.controllerIndex["kind "+word] = i
			}
			w.controllerIndex["name "+c.Name] = i
		}
	}
	for _, key := range []string{"name " + name, "kind " + strings.ToLower(kind)} {
		if i, ok := w.controllerIndex[key]; ok {
			return all[i], true
		}
	}
	return controller{}, false
}

// controls reports whether a controller is named after a kind:
// "widget", "widget-v1-controller" or "managed/example.com/v1, kind=widget".
func controls(controller, kind string) bool {
	if kind == "" {
		return false
	}
	for word := range strings.FieldsFuncSeq(controller, isNameSeparator) {
		if strings.EqualFold(word, kind) {
			return true
		}
	}
	return strings.EqualFold(controller, kind)
}

func isNameSeparator(r rune) bool {
	return r == '-' || r == '_' || r == '/' || r == '.' || r == ',' || r == '=' || r == ' '
}
