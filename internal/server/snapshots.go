package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A snapshot is a list as it was at one moment.
type snapshot[T any] struct {
	// Time is absent where nothing was recorded, so that the list is unknown rather than empty.
	Time time.Time `json:"time,omitzero"`
	// Seconds is the interval before Time, where the items describe one.
	Seconds float64 `json:"interval_seconds,omitempty"`
	model.Page[T]
}

func snapshotOf[T any](at time.Time, items []T) snapshot[T] {
	return snapshot[T]{Time: at, Page: model.Page[T]{Items: append([]T{}, items...)}}
}

// snapshots serves the list that holds at a moment, as JSON or CSV. Later pages are of the first one's moment.
func snapshots[T any](name string, get func(context.Context, time.Time) (snapshot[T], error)) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		p := paramsOf(req)
		at, limit, asCSV := cmp.Or(p.time("at"), p.timeRange().To), p.count("limit"), p.either("format", "json", "csv")
		m, found := p.mark()
		if found {
			at = time.UnixMicro(m.micros)
		}
		if p.err != nil {
			return p.err
		}
		page, err := get(req.Context(), at)
		if err != nil {
			return err
		}
		if !asCSV {
			limit = cmp.Or(limit, maxLimit)
		}
		if page.Items = page.Items[min(m.offset, len(page.Items)):]; limit > 0 && len(page.Items) > limit {
			page.Items, page.Next = page.Items[:limit], mark{page.Time.UnixMicro(), m.offset + limit}.String()
		}
		switch {
		case !asCSV:
			return writeList(w, &page, &page.Page)
		case page.Time.IsZero():
			return refuse(http.StatusNotFound, "no %s were recorded at that time", name)
		}
		return sendCSV(w, name, func(visit func(*T) error) error { return visitAll(page.Items, visit) })
	}
}

func (s *server) processes(ctx context.Context, at time.Time) (snapshot[attribute.Process], error) {
	table, err := s.Recording.Processes(ctx, at)
	page := snapshotOf(table.Time, table.Processes)
	// One order for the live table and the recorded one keeps the pages apart.
	slices.SortFunc(page.Items, func(a, b attribute.Process) int { return cmp.Compare(a.PID, b.PID) })
	return page, err
}

func (s *server) caches(ctx context.Context, at time.Time) (snapshot[model.Cache], error) {
	sample, err := s.Recording.Caches(ctx, at)
	return snapshotOf(sample.Time, sample.Caches), err
}

func (s *server) queues(ctx context.Context, at time.Time) (snapshot[model.Queue], error) {
	sample, err := s.Recording.Queues(ctx, at)
	page := snapshotOf(sample.Time, sample.Queues)
	page.Seconds = sample.Seconds
	slices.SortStableFunc(page.Items, func(a, b model.Queue) int { return cmp.Compare(a.Controller, b.Controller) })
	return page, err
}
