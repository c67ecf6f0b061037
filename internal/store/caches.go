package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// historyCaches bounds the caches in each point of a history.
const historyCaches = 20

func (db *database) putCaches(s *model.CacheSample) error {
	at, bytes := s.Time.UnixMicro(), int64(0)
	for i := range s.Caches {
		bytes += s.Caches[i].Bytes
	}
	data, err := pack(&db.dictionary, at, s, cachesLayout)
	if err != nil {
		return err
	}
	return db.insert(at, `INSERT OR REPLACE INTO caches VALUES (?, ?, ?)`, data, at, bytes)
}

func largestFirst(caches []model.Cache) {
	slices.SortStableFunc(caches, func(a, b model.Cache) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// Caches returns the sample that holds at that time, or at the end for the zero time, with the
// largest cache first. Its Time is zero if none was recorded in the five minutes before, or that time lies in a gap.
func (r *Recording) Caches(ctx context.Context, at time.Time) (model.CacheSample, error) {
	return sampleAt(ctx, r, "caches", at, func(d *dictionary, at int64) (model.CacheSample, error) {
		s, err := packedAt(d, "caches", at, cachesLayout)
		largestFirst(s.Caches)
		fill(&s.Caches)
		return s, err
	})
}

// CacheHistory returns at most that many of the samples in the range, oldest first, each with its 20 largest
// caches and without their namespaces. Where there are more, each interval keeps its largest sample.
func (r *Recording) CacheHistory(ctx context.Context, within model.Range, points int) ([]model.CacheSample, error) {
	return read(ctx, r, func(d *dictionary) ([]model.CacheSample, error) {
		return peaks(d, "caches", "bytes", within, points, summary(cachesLayout), func(s *model.CacheSample) {
			largestFirst(s.Caches)
			s.Caches = append([]model.Cache{}, s.Caches[:min(len(s.Caches), historyCaches)]...)
		})
	})
}
