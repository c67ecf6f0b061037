package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const maxControllers = 20

// A Load is one controller's in the last minutes. A figure that is nil was not measured.
type Load struct {
	Controller          string   `json:"controller" anon:"term"`
	ReconcilesPerMinute *float64 `json:"reconciles_per_minute"`
	// Estimated is set where that rate is sampled from its queue.
	Estimated bool     `json:"estimated"`
	Errors    *float64 `json:"errors"`
	Retries   *float64 `json:"retries"`
	// These are the latest.
	QueueDepth  *int `json:"queue_depth"`
	BusyWorkers *int `json:"busy_workers"`
	Workers     *int `json:"workers"`
}

type loads map[string]*Load

func (all loads) of(controller string) *Load {
	if all[controller] == nil {
		all[controller] = &Load{Controller: controller}
	}
	return all[controller]
}

func (r *Report) addControllers(ctx context.Context, rec *store.Recording, status *model.Status) error {
	all, err := measureLoads(ctx, rec, status, recentPart(r.Range, r.Recorded))
	if err != nil {
		return fmt.Errorf("reading the controllers: %w", err)
	}
	r.Vitals.Controllers = first(all, maxControllers)
	r.Vitals.OtherControllers = len(all) - len(r.Vitals.Controllers)
	return nil
}

// measureLoads takes each figure from the operator's metrics, or else from its queues. Without
// either it goes by the reconciles of each kind. The controllers in trouble come first, and then the busiest.
func measureLoads(ctx context.Context, rec *store.Recording, status *model.Status, within model.Range) ([]Load, error) {
	scrapes, scrapesErr := rec.OperatorMetrics(ctx, within, 60)
	queues, queuesErr := rec.Queues(ctx, within.To)
	work, workErr := rec.Work(ctx, within)
	if err := errors.Join(scrapesErr, queuesErr, workErr); err != nil {
		return nil, err
	}
	all := loads{}
	all.addScrapes(scrapes, status.Operator.Started, within)
	all.addQueues(queues.Queues, work)
	if len(all) == 0 {
		kinds, err := rec.Kinds(ctx, model.Query{Range: within, Sort: "runs", Limit: maxKinds, Clip: true})
		if err != nil {
			return nil, err
		}
		all.addKinds(kinds.Items, works(status, model.AbilityLogLevel))
	}

	list := make([]Load, 0, len(all))
	for _, l := range all {
		list = append(list, *l)
	}
	slices.SortFunc(list, func(a, b Load) int {
		return cmp.Or(cmp.Compare(orZero(b.Errors), orZero(a.Errors)), cmp.Compare(orZero(b.QueueDepth), orZero(a.QueueDepth)),
			cmp.Compare(orZero(b.ReconcilesPerMinute), orZero(a.ReconcilesPerMinute)),
			cmp.Compare(orZero(b.BusyWorkers), orZero(a.BusyWorkers)), cmp.Compare(a.Controller, b.Controller))
	})
	return list, nil
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// A rise is what a controller's counters gained from one scrape to a later one.
type rise struct {
	from, to                    time.Time
	last                        collect.ControllerMetrics
	reconciles, errors, retries float64
}

// rises adds up each controller's counters, which start again when the operator does. If the
// time is not zero, they all stood at zero then.
func rises(scrapes []collect.OperatorMetrics, zeroAt time.Time) map[string]*rise {
	all := map[string]*rise{}
	for _, m := range scrapes {
		for _, c := range m.Controllers {
			r := all[c.Name]
			switch {
			case r == nil && zeroAt.IsZero():
				r = &rise{from: m.Time, last: c}
			case r == nil:
				r = &rise{from: zeroAt}
			case c.Reconciles < r.last.Reconciles:
				r.last = collect.ControllerMetrics{}
			}
			r.reconciles += c.Reconciles - r.last.Reconciles
			r.errors += max(c.Errors-r.last.Errors, 0)
			r.retries += max(c.Retries-r.last.Retries, 0)
			r.to, r.last, all[c.Name] = m.Time, c, r
		}
	}
	return all
}

func (all loads) addScrapes(scrapes []collect.OperatorMetrics, started time.Time, within model.Range) {
	if len(scrapes) == 0 || started.Before(within.From) || started.After(scrapes[0].Time) {
		started = time.Time{}
	}
	for name, r := range rises(scrapes, started) {
		l, c := all.of(name), &r.last
		if !c.NoQueue {
			l.QueueDepth, l.BusyWorkers = &c.QueueDepth, &c.ActiveWorkers
		}
		if c.MaxWorkers > 0 {
			l.Workers = &c.MaxWorkers
		}
		if !r.to.After(r.from) {
			continue
		}
		l.ReconcilesPerMinute = new(r.reconciles / r.to.Sub(r.from).Minutes())
		if !c.NoResults {
			l.Errors = &r.errors
		}
		if !c.NoQueue {
			l.Retries = &r.retries
		}
	}
}

func (all loads) addQueues(queues []model.Queue, work model.Work) {
	runs := map[string]float64{}
	for _, c := range work.Controllers {
		runs[c.Controller] += c.SampledRuns
	}
	for _, q := range queues {
		l := all.of(q.Controller)
		l.QueueDepth, l.BusyWorkers = cmp.Or(l.QueueDepth, &q.Depth), cmp.Or(l.BusyWorkers, new(len(q.InWork)))
		if l.Workers == nil && q.Workers > 0 {
			l.Workers = &q.Workers
		}
		if l.ReconcilesPerMinute == nil && work.Seconds > 0 {
			l.ReconcilesPerMinute, l.Estimated = new(60*runs[q.Controller]/work.Seconds), true
		}
	}
}

// addKinds gives no rate unless the log shows every reconcile: many operators log only those that fail.
func (all loads) addKinds(kinds []model.KindTotal, everyOne bool) {
	names := kindNames(kinds)
	for _, k := range kinds {
		l := all.of(names.Name(k.Group, k.Kind))
		if everyOne {
			l.ReconcilesPerMinute = new(orZero(l.ReconcilesPerMinute) + k.RunsPerMinute)
		}
		if everyOne || k.Errors > 0 {
			l.Errors = new(orZero(l.Errors) + float64(k.Errors))
		}
	}
}
