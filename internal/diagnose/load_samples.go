package diagnose

import (
	"context"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxSampleRows bounds the caches, or the queues, in all the samples of a history.
const maxSampleRows = 6000

// samplesFor is how many samples of a history to read, if each has so many rows.
func samplesFor(rows int) int {
	return min(max(maxSampleRows/max(rows, 1), samplePoints/4), samplePoints)
}

// cachesOf returns the sample that held at a time, of the operator that started at another.
func (l *loader) cachesOf(ctx context.Context, start, at time.Time) model.CacheSample {
	s, err := l.rec.Caches(ctx, at)
	if l.note(err); !s.Time.After(start) {
		return model.CacheSample{}
	}
	return s
}

func (l *loader) readCaches(ctx context.Context) {
	if kill, killed := l.incident(model.ReasonOOMKilled); killed {
		q := model.Query{Type: string(model.SignalOperatorStarted), Range: model.Range{To: kill.Time.Add(-time.Millisecond)}, Limit: 1}
		for _, s := range list(ctx, l, l.rec.Signals, q) {
			l.killedStart = s.Time
		}
		l.fatalCaches = l.cachesOf(ctx, l.killedStart, kill.Time)
		if slices.ContainsFunc(l.fatalCaches.Caches, isFilling) {
			l.wholeCacheBytes = l.mostInWholeCaches(ctx, model.Range{From: kill.Time.Add(-trendSpan), To: kill.Time})
		}
	}
	if l.caches = l.cachesOf(ctx, l.start, l.at); l.caches.Time.IsZero() {
		return
	}
	l.cacheHistory = slices.Clone(l.older.caches)
	// The last minutes are read apart, and so more finely.
	for _, r := range []model.Range{{From: l.sinceStart(trendSpan).From, To: l.sinceStart(detailSpan).From}, l.sinceStart(detailSpan)} {
		samples, err := l.rec.CacheHistory(ctx, r, samplesFor(len(l.caches.Caches))/2)
		l.note(err)
		l.cacheHistory = append(l.cacheHistory, samples...)
	}
	if l.age() > trendSpan {
		l.startup, l.startCaches = l.older.startup, l.older.startCaches
	} else if cachedBytes(l.caches) >= smallestCache {
		l.startCaches = l.cachesOf(ctx, l.start, earlier(l.warm(), l.start.Add(time.Minute)))
	}
}

// mostInWholeCaches leaves out a cache that is filling, whose size is only what the heap has gained.
func (l *loader) mostInWholeCaches(ctx context.Context, r model.Range) (bytes float64) {
	samples, err := l.rec.CacheHistory(ctx, r, samplesFor(len(l.fatalCaches.Caches)))
	l.note(err)
	for _, s := range samples {
		bytes = max(bytes, float64(sum(slices.DeleteFunc(s.Caches, isFilling), cacheBytes)))
	}
	return bytes
}

func (l *loader) readQueues(ctx context.Context) {
	l.loopCauses = list(ctx, l, l.rec.LoopCauses, model.Query{Range: l.sinceStart(trendSpan), Limit: maxTotals})
	s, err := l.rec.Queues(ctx, l.at)
	if l.note(err); !s.Time.After(l.start) {
		return
	}
	l.queues = s
	troubled := func(q model.Queue) bool {
		return q.Depth >= minAhead || float64(q.MostFailures()) >= l.level(failuresInARow)
	}
	if slices.ContainsFunc(s.Queues, troubled) {
		l.queueHistory, err = l.rec.QueueHistory(ctx, l.sinceStart(detailSpan), samplesFor(len(s.Queues)))
		l.note(err)
	}
	work := func(from, to time.Time) model.Work {
		w, err := l.rec.Work(ctx, model.Range{From: from, To: to})
		l.note(err)
		return w
	}
	span := l.sinceStart(workSpan)
	if l.work = work(span.From, span.To); len(l.work.Controllers) == 0 {
		return
	}
	part := span.To.Sub(span.From) / workParts
	for i := range workParts {
		from := span.From.Add(time.Duration(i) * part)
		l.workParts = append(l.workParts, work(from, from.Add(part)))
	}
}
