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
	// Since is when those three begin: the first scrape, where the operator's metrics give them.
	Since time.Time `json:"since"`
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
	all := loads{}
	scrapesErr := rec.AllControllers(ctx, model.Query{Range: within}, all.addTotal)
	queues, queuesErr := rec.Queues(ctx, within.To)
	work, workErr := rec.Work(ctx, within)
	if err := errors.Join(scrapesErr, queuesErr, workErr); err != nil {
		return nil, err
	}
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
		if l.Since.IsZero() {
			l.Since = slices.MaxFunc([]time.Time{within.From, status.Recorded.From}, time.Time.Compare)
		}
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

func (all loads) addTotal(total *model.ControllerTotal) error {
	l, c := all.of(total.Name), *total
	l.Since = c.Since
	if !c.NoQueue {
		l.QueueDepth, l.BusyWorkers = &c.QueueDepth, &c.ActiveWorkers
	}
	if c.MaxWorkers > 0 {
		l.Workers = &c.MaxWorkers
	}
	if c.Seconds > 0 {
		l.ReconcilesPerMinute = &c.ReconcilesPerMinute
	}
	if c.Seconds > 0 && !c.NoResults {
		l.Errors = &c.Errors
	}
	if c.Seconds > 0 && !c.NoQueue {
		l.Retries = &c.Retries
	}
	return nil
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
