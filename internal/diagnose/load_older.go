package diagnose

import (
	"context"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// olderStep is how often the hours before the last few minutes are read again.
const olderStep = 5 * time.Minute

// older is the part of a window that takes hours of the recording to read. It ends at a multiple of
// olderStep, so that a sidecar can keep it between diagnoses, and a diagnosis of a file still agrees.
type older struct {
	// start is the operator's, and end is that multiple.
	start, end time.Time
	long       history
	// caches are those of six hours and one hour before.
	caches      []model.CacheSample
	startup     history
	startCaches model.CacheSample
	// hourKinds is nil until it is needed.
	hourKinds []model.KindTotal
}

func (o *older) span(length time.Duration) model.Range {
	return model.Range{From: later(o.start, o.end.Add(-length)), To: o.end}
}

func (l *loader) readOlder(ctx context.Context) {
	o, end := l.older, l.at.Truncate(olderStep)
	switch {
	case l.age() <= trendSpan:
		*o = older{}
	case !o.start.Equal(l.start) || !o.end.Equal(end):
		*o = older{start: l.start, end: end}
		o.long = l.totalsOver(ctx, o.span(longSpan), trendPoints)
		for _, ago := range []time.Duration{longSpan, time.Hour} {
			if s := l.cachesOf(ctx, l.start, later(end.Add(-ago), l.start.Add(detailSpan))); !s.Time.IsZero() {
				o.caches = append(o.caches, s)
			}
		}
		if o.startCaches = l.cachesOf(ctx, l.start, l.start.Add(time.Minute)); !o.startCaches.Time.IsZero() {
			o.startup = l.totalsOver(ctx, model.Range{From: l.start, To: l.start.Add(detailSpan)}, samplePoints)
		}
	}
	if l.long = o.long; l.err != nil {
		*o = older{}
	}
}

// totalsOver is a history without the kinds, tools and controllers.
func (l *loader) totalsOver(ctx context.Context, r model.Range, points int) history {
	usage, err := l.rec.UsageTotals(ctx, r, points)
	l.note(err)
	metrics, err := l.rec.OperatorTotals(ctx, r, points)
	l.note(err)
	return newHistory(usage, metrics)
}

// readHourKinds looks further back than totalsSpan, where that could show objects coming round again to no effect.
func (l *loader) readHourKinds(ctx context.Context) {
	l.hourKinds = l.kinds
	idle := count(l.kinds, func(k model.KindTotal) bool { return l.idleShare(k) >= idleRuns })
	if idle == 0 || l.watched(churnSpan) <= totalsSpan || !l.stillChurning() {
		return
	}
	q := model.Query{Range: l.last(churnSpan), Limit: maxTotals}
	if l.watched(churnSpan) <= trendSpan {
		l.hourKinds = list(ctx, l, l.rec.Kinds, q)
		return
	}
	if q.Range = l.older.span(churnSpan); l.older.hourKinds == nil {
		l.older.hourKinds = list(ctx, l, l.rec.Kinds, q)
	}
	l.hourKinds = l.older.hourKinds
}
