package store

import (
	"fmt"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func scrapeAt(second int, reconciles ...float64) model.Batch {
	m := &collect.OperatorMetrics{Time: at(second), Goroutines: 9, HeapBytes: 1 << 20}
	for i, n := range reconciles {
		m.APIRequests += n
		m.Controllers = append(m.Controllers, collect.ControllerMetrics{Name: fmt.Sprint("c", i), Reconciles: n})
	}
	return model.Batch{Metrics: m}
}

func (f *fixture) counted(from, to int) (sum float64) {
	for _, c := range all(f.t, f.r.Controllers, model.Query{Range: model.Range{From: at(from), To: at(to)}}) {
		sum += c.Reconciles
	}
	return sum
}

func (f *fixture) rates(points int) []string {
	return each(must(f.r.OperatorLoad(f.t.Context(), model.Range{}, points))(f.t), func(l model.OperatorLoad) string {
		if l.CountOnly {
			return fmt.Sprint(l.Goroutines, " goroutines")
		}
		return fmt.Sprint(l.Controllers[0].Reconciles, " in ", l.Seconds)
	})
}

func TestAnOutageOfTheMetricsIsAGap(t *testing.T) {
	f := newFixture(t, Options{})
	// The operator is older than the recording, and counts one reconcile a second from 5,000.
	f.Observe(model.Batch{Usage: usageAt(0), Signals: []model.Signal{{Type: model.SignalOperatorStarted, Time: at(-100)}}})
	f.write(scrapeAt(0, 5000), scrapeAt(15, 5015), scrapeAt(30, 5030),
		model.Batch{Metrics: &collect.OperatorMetrics{Time: at(60), Goroutines: 7}}, scrapeAt(105, 5105), scrapeAt(120, 5120))
	diff(t, "the chart", []string{"0 in 0", "15 in 15", "15 in 15", "7 goroutines", "0 in 0", "15 in 15"}, f.rates(0))
	diff(t, "the total", []model.ControllerTotal{{Name: "c0", Since: at(0), Time: at(120), Seconds: 120, Reconciles: 120, ReconcilesPerMinute: 60}},
		all(t, f.r.Controllers, model.Query{}))
}

func TestCountersStartAgainWithTheOperator(t *testing.T) {
	f := newFixture(t, Options{})
	started := func(second int) model.Batch {
		return model.Batch{Usage: usageAt(second), Signals: []model.Signal{{Type: model.SignalOperatorStarted, Time: at(second)}}}
	}
	// The second process soon counts more than the first, and the third one's start is not recorded.
	f.write(started(0), scrapeAt(5, 3), scrapeAt(20, 10), started(25), scrapeAt(35, 40), scrapeAt(50, 50), scrapeAt(65, 2))
	diff(t, "the chart", []string{"0 in 0", "7 in 15", "40 in 15", "10 in 15", "2 in 15"}, f.rates(0))
	for cut := range 70 {
		diff(t, fmt.Sprint("both sides of ", cut), 62.0, f.counted(-1, cut)+f.counted(cut, 70))
	}
}

func TestManyControllersCostFewPointsAndNoCount(t *testing.T) {
	f, ctx := newFixture(t, Options{MaxSize: 6 << 20}), t.Context()
	const end, controllers = 4 * 3600, fullScrape
	for s := 0; s <= end; s += 15 {
		counts := make([]float64, controllers)
		for i := range counts {
			counts[i] = float64(s / 15 * (1 + i/199))
		}
		b := scrapeAt(s, counts...)
		b.Usage = usageAt(s)
		if s == 615 {
			b.Metrics.Controllers[3].QueueDepth = 500
		}
		if f.Observe(b); s%120 == 0 {
			f.write()
		}
	}
	if rows := f.rows("metrics"); rows > end/15*2/3 || !f.recorded().From.Before(at(0)) {
		t.Fatalf("%d scrapes are kept from %v on, want old ones thinned and no minute removed", rows, f.recorded().From)
	}
	diff(t, "reconciles", float64(end/15*(controllers+1)), f.counted(0, end))
	diff(t, "the deepest queue", 500, all(t, f.r.Controllers, model.Query{Sort: "peak_queue_depth"})[0].PeakQueueDepth)

	var charted, seconds float64
	for _, l := range must(f.r.OperatorLoad(ctx, model.Range{}, 100))(t) {
		diff(t, "lines", chartedControllers+1, len(l.Controllers))
		for _, c := range l.Controllers {
			charted += c.Reconciles
		}
		seconds += l.Seconds
	}
	diff(t, "charted reconciles and seconds", []float64{f.counted(0, end), end}, []float64{charted, seconds})

	raw := must(f.r.Scrapes(ctx, model.Range{}, 0))(t)
	if rows := len(raw.Items) * controllers; rows > maxControllerRows || rows < maxControllerRows/2 || len(raw.Notes) != 1 {
		t.Errorf("the scrapes have %d controllers in all, and the notes %q", rows, raw.Notes)
	}
	if m := must(f.r.OperatorTotals(ctx, model.Range{}, 1))(t)[0]; m.Controllers != nil || m.CountOnly || m.Goroutines != 9 {
		t.Errorf("got %+v, want a scrape without its controllers", m)
	}
}
