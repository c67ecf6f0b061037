package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// addSamples adds what was read from the operator's memory. For one that has been down for
// long, the caches and queues are those at the last incident.
func (r *Report) addSamples(ctx context.Context, rec *store.Recording) error {
	moments := []time.Time{r.Range.To}
	if len(r.Incidents) > 0 {
		moments = append(moments, r.Incidents[0].Time)
	}
	caches, cachesErr := firstFound(ctx, rec.Caches, moments, func(s model.CacheSample) time.Time { return s.Time })
	queues, queuesErr := firstFound(ctx, rec.Queues, moments, func(s model.QueueSample) time.Time { return s.Time })
	work, workErr := rec.Work(ctx, r.Range)
	if err := errors.Join(cachesErr, queuesErr, workErr); err != nil {
		return fmt.Errorf("reading caches and queues: %w", err)
	}
	if r.Caches = caches; caches != nil {
		caches.Caches = first(caches.Caches, maxCostliest)
	}
	if r.Queues = queues; queues != nil {
		load := func(q model.Queue) int { return q.Depth + len(q.InWork) + len(q.Failing) }
		queues.Queues = slices.DeleteFunc(queues.Queues, func(q model.Queue) bool { return load(q) == 0 })
		slices.SortStableFunc(queues.Queues, func(a, b model.Queue) int { return cmp.Compare(load(b), load(a)) })
		queues.Queues = first(queues.Queues, maxCostliest)
	}
	if work.Seconds > 0 {
		work.Controllers = first(work.Controllers, maxCostliest)
		r.Work = &work
	}
	return nil
}

// firstFound returns the sample of the first moment that has one, or nil.
func firstFound[T any](ctx context.Context, get func(context.Context, time.Time) (T, error), moments []time.Time, timeOf func(T) time.Time) (*T, error) {
	for _, at := range moments {
		if sample, err := get(ctx, at); err != nil || !timeOf(sample).IsZero() {
			return &sample, err
		}
	}
	return nil, nil
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

const unnamed = "(unnamed)"

func about(estimate string) string { return "about " + estimate }

func objectName(namespace, name string) string {
	if namespace == "" || name == "" {
		return cmp.Or(name, unnamed)
	}
	return namespace + "/" + name
}

func (r Report) composeCaches(p page) {
	if r.Caches == nil {
		return
	}
	p.heading(2, "Largest caches at "+clock(r.Caches.Time))
	var rows [][]string
	for _, c := range r.Caches.Caches {
		size, namespace := human.Bytes(c.Bytes), ""
		if c.Estimated {
			size = about(size)
		}
		if len(c.Namespaces) > 0 && c.Namespaces[0].Namespace != "" {
			namespace = fmt.Sprintf("%s (%s)", c.Namespaces[0].Namespace, share(c.Namespaces[0].Bytes, c.Bytes))
		}
		rows = append(rows, []string{
			cmp.Or(c.Kind, unknown), c.Type, qualified(strconv.Itoa(c.Count), "filling", c.Filling), size,
			share(c.ManagedFieldsBytes, c.Bytes), share(c.LastAppliedBytes, c.Bytes), namespace,
		})
	}
	tableOr(p, "No informer cache was found.", []string{"Kind", "Type", "Objects", "Size", "managedFields", "Last-applied", "Largest namespace"}, rows)
}

func share[T int64 | float64](part, whole T) string {
	return human.Percent(float64(part) / float64(cmp.Or(whole, 1)))
}

func tableOr(p page, empty string, header []string, rows [][]string) {
	if len(rows) == 0 {
		p.paragraph(empty)
	} else {
		p.table(header, rows)
	}
}

func (r Report) composeQueues(p page) {
	if r.Queues == nil {
		return
	}
	p.heading(2, "Busiest queues at "+clock(r.Queues.Time))
	var rows [][]string
	for _, q := range r.Queues.Queues {
		var oldest, failing string
		if len(q.InWork) > 0 {
			oldest = fmt.Sprintf("%s (%s)", objectName(q.InWork[0].Namespace, q.InWork[0].Name), human.Duration(q.OldestWork(r.Queues.Time)))
		}
		if len(q.Failing) > 0 {
			failing = fmt.Sprintf("%s (%d)", objectName(q.Failing[0].Namespace, q.Failing[0].Name), q.MostFailures())
		}
		rows = append(rows, []string{cmp.Or(q.Controller, unnamed), strconv.Itoa(len(q.InWork)), strconv.Itoa(q.Depth), strconv.Itoa(q.Delayed), oldest, failing})
	}
	tableOr(p, "No object was being reconciled, queued or failing.", []string{"Controller", "In progress", "Queued", "Delayed", "Longest running", "Most retries"}, rows)
}

func (r Report) composeWork(p page) {
	if r.Work == nil || len(r.Work.Controllers) == 0 {
		return
	}
	type part struct {
		seconds float64
		cells   []string
	}
	var objects, waits []part
	for _, c := range r.Work.Controllers {
		row := func(seconds float64, cells ...string) part {
			cells = slices.Insert(cells, 0, cmp.Or(c.Controller, unnamed))
			return part{seconds, append(cells, about(human.Seconds(seconds)), share(seconds, c.WorkerSeconds))}
		}
		for _, o := range c.Work {
			objects = append(objects, row(o.WorkerSeconds, objectName(o.Namespace, o.Name), about(human.Number(o.Runs))))
		}
		for _, w := range c.Waits {
			waits = append(waits, row(w.WorkerSeconds, w.WaitsFor, w.Caller))
		}
	}
	longest := func(parts []part, columns ...string) {
		slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.seconds, a.seconds) })
		var rows [][]string
		for _, part := range first(parts, maxCostliest) {
			rows = append(rows, part.cells)
		}
		if len(rows) > 0 {
			p.table(slices.Concat([]string{"Controller"}, columns, []string{"Worker time", "Of the controller's"}), rows)
		}
	}
	p.heading(2, "Worker time (estimates)")
	p.paragraph("Sampled from the queues over " + human.Seconds(r.Work.Seconds) + ".")
	if len(objects)+len(waits) == 0 {
		p.paragraph("No sample caught a busy worker.")
	}
	longest(objects, "Object", "Runs")
	longest(waits, "Waiting for", "In")
}
