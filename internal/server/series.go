package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A mark is the cursor of a list that the server pages itself.
type mark struct {
	micros int64
	offset int
}

const markFormat = "%d.%d"

func (m mark) String() string { return fmt.Sprintf(markFormat, m.micros, m.offset) }

func (p *params) mark() (m mark, found bool) {
	cursor := p.Get("cursor")
	if cursor == "" {
		return m, false
	}
	if _, err := fmt.Sscanf(cursor, markFormat, &m.micros, &m.offset); err != nil || m.offset < 0 || m.String() != cursor {
		p.refuse("cursor", `the "next" of this list`)
	}
	return m, true
}

func usageTime(u model.Usage) time.Time               { return u.Time }
func loadTime(l model.OperatorLoad) time.Time         { return l.Time }
func cachesTime(s model.CacheSample) time.Time        { return s.Time }
func metricsTime(m collect.OperatorMetrics) time.Time { return m.Time }

// series serves the range merged into points, newest first. A later page is the
// range up to where the last one ended, in the points that are left, so the pages together count everything once.
func series[T any](get func(context.Context, model.Range, int) (model.Page[T], error), timeOf func(T) time.Time) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		p := paramsOf(req)
		within, points, limit := p.timeRange(), p.count("points"), cmp.Or(p.count("limit"), maxLimit)
		m, found := p.mark()
		if found {
			within.To = time.UnixMicro(m.micros)
		}
		if p.err != nil {
			return p.err
		}
		page, err := get(req.Context(), within, max(1, cmp.Or(points, maxLimit)-m.offset))
		if err != nil {
			return err
		}
		slices.Reverse(page.Items)
		if len(page.Items) > limit {
			page.Next = mark{timeOf(page.Items[limit]).UnixMicro(), m.offset + limit}.String()
			page.Items = page.Items[:limit]
		}
		return writeList(w, &page, &page)
	}
}

// withoutNotes adapts a series that never has any.
func withoutNotes[T any](get func(context.Context, model.Range, int) ([]T, error)) func(context.Context, model.Range, int) (model.Page[T], error) {
	return func(ctx context.Context, within model.Range, points int) (model.Page[T], error) {
		items, err := get(ctx, within, points)
		return model.Page[T]{Items: items}, err
	}
}
