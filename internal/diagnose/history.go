package diagnose

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A history is the usage and the metrics of one operator process over a span, oldest first.
type history struct {
	usage   []model.Usage
	metrics []collect.OperatorMetrics
	// goroutines are counted by the metrics, or without them.
	goroutines []reading
}

// newHistory sets apart the counts of goroutines that stand in for a scrape, whose other zeros are no readings.
func newHistory(usage []model.Usage, metrics []collect.OperatorMetrics) history {
	return history{
		usage: usage,
		metrics: filter(metrics, func(m collect.OperatorMetrics) bool {
			return len(m.Controllers) > 0 || m.HeapBytes > 0 || m.APIRequests > 0
		}),
		goroutines: each(metrics, func(m collect.OperatorMetrics) reading { return reading{m.Time, float64(m.Goroutines)} }),
	}
}

func (h history) since(t time.Time) history {
	for len(h.usage) > 0 && !h.usage[0].Time.After(t) {
		h.usage = h.usage[1:]
	}
	for len(h.metrics) > 0 && h.metrics[0].Time.Before(t) {
		h.metrics = h.metrics[1:]
	}
	for len(h.goroutines) > 0 && h.goroutines[0].time.Before(t) {
		h.goroutines = h.goroutines[1:]
	}
	return h
}

func (h history) seconds() float64 {
	return sum(h.usage, func(u model.Usage) float64 { return u.Seconds })
}

// rate is the sum of a quantity, for each second.
func (h history) rate(of func(model.Usage) float64) float64 {
	return ratio(sum(h.usage, of), h.seconds())
}

// lowestRate is the rate in the third of the history where it is lowest.
func (h history) lowestRate(of func(model.Usage) float64) float64 {
	n := len(h.usage)
	return min(history{usage: h.usage[:n/3]}.rate(of), history{usage: h.usage[n/3 : 2*n/3]}.rate(of), history{usage: h.usage[2*n/3:]}.rate(of))
}

// mean is the average of a level over time.
func (h history) mean(of func(model.Usage) float64) float64 {
	return h.rate(func(u model.Usage) float64 { return of(u) * u.Seconds })
}

// latest is the newest usage, or the zero one.
func (h history) latest() model.Usage {
	if len(h.usage) == 0 {
		return model.Usage{}
	}
	return h.usage[len(h.usage)-1]
}

// throttled is the part of the CPU quota's periods in which it ran out.
func (h history) throttled() float64 {
	var periods, throttled int64
	for _, u := range h.usage {
		if c := u.Container; c != nil {
			periods, throttled = periods+c.Periods, throttled+c.ThrottledPeriods
		}
	}
	return ratio(throttled, periods)
}

// received is the pod's network input, where that is known.
func (h history) received() (bytes int64, known bool) {
	for _, u := range h.usage {
		if u.ReceivedBytes != nil {
			bytes, known = bytes+*u.ReceivedBytes, true
		}
	}
	return bytes, known
}

func allCPU(u model.Usage) float64      { return u.CPUSeconds.Total() }
func operatorCPU(u model.Usage) float64 { return u.CPUSeconds.Operator }

// scraped is the time between the first scrape and the last.
func (h history) scraped() time.Duration {
	if len(h.metrics) == 0 {
		return 0
	}
	return h.metrics[len(h.metrics)-1].Time.Sub(h.metrics[0].Time)
}

// increase is how much one of the operator's counters rose.
func (h history) increase(of func(collect.OperatorMetrics) float64) float64 {
	if len(h.metrics) == 0 {
		return 0
	}
	return max(0, of(h.metrics[len(h.metrics)-1])-of(h.metrics[0]))
}

// slowestIncrease is how much a counter rose each second, between the two scrapes where it rose least.
func (h history) slowestIncrease(of func(collect.OperatorMetrics) float64) (slowest float64) {
	for i := 1; i < len(h.metrics); i++ {
		pair := history{metrics: h.metrics[i-1 : i+1]}
		if rate := ratio(pair.increase(of), pair.scraped().Seconds()); i == 1 || rate < slowest {
			slowest = rate
		}
	}
	return slowest
}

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

func (h history) controllers() []controller {
	var all []controller
	index := map[string]int{}
	for _, m := range h.metrics {
		for _, now := range m.Controllers {
			i, seen := index[now.Name]
			if !seen {
				i, index[now.Name] = len(all), len(all)
				all = append(all, controller{first: now, scraped: m.Time, minDepth: now.QueueDepth, minActive: now.ActiveWorkers})
			}
			all[i].add(now, m.Time)
		}
	}
	return all
}

// add takes in the next scrape.
func (c *controller) add(now collect.ControllerMetrics, at time.Time) {
	step := at.Sub(c.scraped)
	if rate := ratio(now.Reconciles-c.Reconciles, step.Seconds()); c.scrapes <= 1 || rate < c.slowest {
		c.slowest = rate
	}
	c.scrapes++
	c.ControllerMetrics, c.span, c.scraped = now, c.span+step, at
	c.minDepth, c.maxDepth = min(c.minDepth, now.QueueDepth), max(c.maxDepth, now.QueueDepth)
	c.minActive, c.maxActive = min(c.minActive, now.ActiveWorkers), max(c.maxActive, now.ActiveWorkers)
	c.busyWorkers += (float64(now.ActiveWorkers) - c.busyWorkers) / float64(c.scrapes)
}

func busyWorkers(c controller) float64 { return c.busyWorkers }
func queueDepth(c controller) int      { return c.QueueDepth }
