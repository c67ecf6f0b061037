package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// totalPoints is how finely a range is read for its controllers' totals, and rankPoints for their order alone.
	totalPoints, rankPoints = 120, 20
	// chartedControllers is how many an OperatorLoad names.
	chartedControllers = 6
	// fullScrape is the most controllers that collect keeps of one scrape.
	fullScrape = 200
)

// Controllers lists what each controller did in the range, by the operator's own metrics. Search matches part of a name.
func (r *Recording) Controllers(ctx context.Context, q model.Query) (model.Page[model.ControllerTotal], error) {
	return controllerListing().page(ctx, r, q)
}

// AllControllers visits all that Controllers would list on its pages.
func (r *Recording) AllControllers(ctx context.Context, q model.Query, visit func(*model.ControllerTotal) error) error {
	return controllerListing().all(ctx, r, q, visit)
}

func controllerListing() *listing[model.ControllerTotal] {
	type T = model.ControllerTotal
	return &listing[T]{
		name: "controllers", defaultSort: "reconciles",
		keys: map[string]func(*T) position{
			"name":                    func(t *T) position { return byText(t.Name) },
			"reconciles":              func(t *T) position { return byNumber(t.Reconciles) },
			"reconciles_per_minute":   func(t *T) position { return byNumber(t.ReconcilesPerMinute) },
			"errors":                  func(t *T) position { return byNumber(t.Errors) },
			"retries":                 func(t *T) position { return byNumber(t.Retries) },
			"reconcile_seconds":       func(t *T) position { return byNumber(t.ReconcileSeconds) },
			"dequeued":                func(t *T) position { return byNumber(t.Dequeued) },
			"queue_seconds":           func(t *T) position { return byNumber(t.QueueSeconds) },
			"peak_queue_depth":        func(t *T) position { return byNumber(t.PeakQueueDepth) },
			"queue_depth":             func(t *T) position { return byNumber(t.QueueDepth) },
			"active_workers":          func(t *T) position { return byNumber(t.ActiveWorkers) },
			"max_workers":             func(t *T) position { return byNumber(t.MaxWorkers) },
			"longest_running_seconds": func(t *T) position { return byNumber(t.LongestRunningSeconds) },
		},
		id: func(t *T) string { return t.Name },
		each: func(d *dictionary, q model.Query, visit func(*T) error) ([]string, error) {
			totals, notes, err := d.controllerTotals(spanOf(q.Range), totalPoints)
			for _, t := range totals {
				if err == nil && strings.Contains(strings.ToLower(t.Name), strings.ToLower(q.Search)) {
					err = visit(t)
				}
			}
			return notes, err
		},
	}
}

func (d *dictionary) controllerTotals(s span, points int) (totals []*model.ControllerTotal, notes []string, err error) {
	step, err := d.stepFor("metrics", s, points)
	if err != nil {
		return nil, nil, err
	}
	byName := map[string]*model.ControllerTotal{}
	err = d.eachGain(s, step, func(g *gain) {
		if len(g.Controllers) >= fullScrape && notes == nil {
			notes = []string{fmt.Sprintf("Each scrape keeps %d controllers, the most troubled and the busiest, so the counts of others can be missing or too low.", fullScrape)}
		}
		for i := range g.Controllers {
			k := &g.Controllers[i]
			t := byName[k.Name]
			if t == nil && len(byName) >= maxControllers {
				continue
			}
			if t == nil {
				t = &model.ControllerTotal{Name: k.Name, Since: timeAt(g.since[i])}
				byName[k.Name] = t
			}
			t.Time = g.Time
			t.Seconds += g.Time.Sub(timeAt(g.since[i])).Seconds()
			t.Reconciles += k.Reconciles
			t.Errors += k.Errors
			t.Retries += k.Retries
			t.ReconcileSeconds += k.ReconcileSeconds
			t.Dequeued += k.Dequeued
			t.QueueSeconds += k.QueueSeconds
			t.PeakQueueDepth = max(t.PeakQueueDepth, k.QueueDepth)
			t.ActiveWorkers, t.MaxWorkers, t.QueueDepth = k.ActiveWorkers, k.MaxWorkers, k.QueueDepth
			t.LongestRunningSeconds, t.NoResults, t.NoQueue = k.LongestRunningSeconds, k.NoResults, k.NoQueue
		}
	})
	for _, t := range byName {
		t.Seconds, t.ReconcileSeconds, t.QueueSeconds = rounded(t.Seconds), rounded(t.ReconcileSeconds), rounded(t.QueueSeconds)
		if t.Seconds > 0 {
			t.ReconcilesPerMinute = 60 * t.Reconciles / t.Seconds
		}
	}
	return slices.Collect(maps.Values(byName)), notes, err
}

// OperatorLoad returns at most that many points of the operator's own metrics, oldest first. Each names the
// range's busiest controllers. What counters gained during a pause in the scrapes is in no point.
func (r *Recording) OperatorLoad(ctx context.Context, within model.Range, points int) ([]model.OperatorLoad, error) {
	return read(ctx, r, func(d *dictionary) ([]model.OperatorLoad, error) {
		s := spanOf(within)
		chart, err := d.newLoadChart(s)
		if err != nil {
			return nil, err
		}
		if chart.step, err = d.stepFor("metrics", s, points); err == nil {
			err = d.eachGain(s, chart.step, chart.add)
		}
		return chart.points, err
	})
}

// A loadChart merges gains, given in order, into one point for each step.
type loadChart struct {
	step int64
	// empty has a line for each controller that is named, and then one for the others if there are any.
	empty  []model.ControllerLoad
	lines  map[string]int
	points []model.OperatorLoad
}

func (d *dictionary) newLoadChart(s span) (*loadChart, error) {
	totals, _, err := d.controllerTotals(s, rankPoints)
	weight := func(t *model.ControllerTotal) float64 {
		return t.Reconciles + t.Errors + float64(t.PeakQueueDepth+t.ActiveWorkers)
	}
	slices.SortFunc(totals, func(a, b *model.ControllerTotal) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Name, b.Name))
	})
	named := totals[:min(len(totals), chartedControllers)]
	slices.SortFunc(named, func(a, b *model.ControllerTotal) int { return cmp.Compare(a.Name, b.Name) })
	chart := &loadChart{lines: map[string]int{}, empty: []model.ControllerLoad{}, points: []model.OperatorLoad{}}
	for i, t := range named {
		chart.lines[t.Name], chart.empty = i, append(chart.empty, model.ControllerLoad{Name: t.Name})
	}
	if len(totals) > len(named) {
		chart.empty = append(chart.empty, model.ControllerLoad{Name: other})
	}
	return chart, err
}

func (c *loadChart) add(g *gain) {
	if n := len(c.points); n == 0 || !sameStep(c.points[n-1].Time.UnixMicro(), g.Time.UnixMicro(), c.step) {
		c.points = append(c.points, model.OperatorLoad{CountOnly: true, Controllers: []model.ControllerLoad{}})
	}
	p := &c.points[len(c.points)-1]
	p.Time, p.Goroutines = g.Time, max(p.Goroutines, g.Goroutines)
	if g.CountOnly {
		return
	}
	if p.CountOnly {
		p.CountOnly, p.Controllers = false, slices.Clone(c.empty)
	}
	counts := float64(min(g.scraped, 1)) // zero after a pause
	p.Seconds += float64(g.scraped) / float64(second)
	p.HeapBytes = max(p.HeapBytes, g.HeapBytes)
	p.APIRequests += counts * g.APIRequests
	p.APIRejections += counts * g.APIRejections
	p.RateLimitSeconds += counts * g.RateLimitSeconds
	var depth, active [chartedControllers + 1]int
	for i := range g.Controllers {
		k := &g.Controllers[i]
		line, ok := c.lines[k.Name]
		if !ok {
			line = len(c.lines)
		}
		if line == len(p.Controllers) { // one that was there too briefly to be ranked
			p.Controllers = append(p.Controllers, model.ControllerLoad{Name: other})
		}
		l := &p.Controllers[line]
		depth[line], active[line] = depth[line]+k.QueueDepth, active[line]+k.ActiveWorkers
		l.QueueDepth, l.ActiveWorkers = max(l.QueueDepth, depth[line]), max(l.ActiveWorkers, active[line])
		l.Reconciles, l.Errors = l.Reconciles+counts*k.Reconciles, l.Errors+counts*k.Errors
	}
}
