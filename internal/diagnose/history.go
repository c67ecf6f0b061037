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
	// summaries is shared with the histories that are cut from this one.
	summaries map[scrapeRange][]controller
}

// newHistory sets apart the counts of goroutines that stand in for a scrape, whose other zeros are no readings.
func newHistory(usage []model.Usage, metrics []collect.OperatorMetrics) history {
	return history{
		usage: usage, summaries: map[scrapeRange][]controller{},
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

func (h history) contention() model.Contention { return model.ContentionOf(h.usage) }

// throttled is the share of the CPU limit's periods in which it was used up.
func (h history) throttled() float64 { return h.contention().Throttled }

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
