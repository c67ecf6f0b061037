package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// minGap is the shortest time without a sample that is sure to be found.
	minGap = 5 * second
	// maxParts bounds the parts of a Coverage.
	maxParts = 1000
)

func intervalOf(u *model.Usage) span {
	return span{u.Time.UnixMicro() - max(int64(u.Seconds*float64(second)), 1), u.Time.UnixMicro()}
}

// Recorded returns the parts of a range in which the operator was sampled.
func (r *Recording) Recorded(ctx context.Context, within model.Range) (model.Coverage, error) {
	return read(ctx, r, func(d *dictionary) (c model.Coverage, err error) {
		parts, err := d.recordedParts(spanOf(within))
		for i, s := range parts {
			c.Seconds += float64(s.to-s.from) / float64(second)
			if i >= len(parts)-maxParts {
				c.Items = append(c.Items, model.Range{From: timeAt(s.from), To: timeAt(s.to)})
			}
		}
		if fill(&c.Items); len(parts) > maxParts {
			c.Notes = []string{"The range has too many gaps to list, so only its latest recorded parts are shown."}
		}
		return c, err
	})
}

func (d *dictionary) recordedLength(s span) (length int64, err error) {
	parts, err := d.recordedParts(s)
	for _, part := range parts {
		length += part.to - part.from
	}
	return length, err
}

func (d *dictionary) recordedParts(s span) (parts []span, err error) {
	for from := s.from; from < s.to; {
		next, err := d.nextRecorded(from, s.to)
		if err != nil || next.from >= s.to {
			return parts, optional(err)
		}
		next = span{max(next.from, from), min(next.to, s.to)}
		if n := len(parts); n > 0 && next.from-parts[n-1].to < second {
			parts[n-1].to = next.to
		} else {
			parts = append(parts, next)
		}
		from = next.to
	}
	return parts, nil
}

// nextRecorded returns the first run of samples after from. It follows that run until it has passed limit.
func (d *dictionary) nextRecorded(from, limit int64) (s span, err error) {
	var at int64
	var data []byte
	if err := d.get(`SELECT time, data FROM usage WHERE time > ? ORDER BY time LIMIT 1`, from).into(&at, &data); err != nil {
		return s, err
	}
	first, err := unpack(d, at, data, summary(usageLayout))
	if err != nil {
		return s, err
	}
	// The sample after a stall spans it, though nothing was seen meanwhile.
	var stalled bool
	if s = intervalOf(&first); s.to-s.from > minGap {
		err = d.get(`SELECT EXISTS (SELECT 1 FROM signals WHERE body ->> 'type' = ? AND time > ? AND time <= ?)`,
			string(model.SignalStall), s.from, s.to+second).into(&stalled)
	}
	if err != nil {
		return s, err
	}
	if stalled {
		s.from = s.to - second
	}
	// Each hop goes to the last sample within minGap, which reads a fifth of them.
	err = d.get(`WITH RECURSIVE hops (reached) AS (SELECT ?1 UNION ALL
			SELECT (SELECT max(time) FROM usage WHERE time > reached AND time <= reached + ?2) FROM hops WHERE reached < ?3)
		SELECT max(reached) FROM hops`, d.unbroken.reach(at), minGap, limit).into(&s.to)
	if err == nil {
		d.unbroken.add(span{at, s.to})
	}
	return s, err
}

// unbrokenRuns remembers long runs of samples, so that a query need not follow them again.
// They stay true, since retention takes samples only from a run's start.
type unbrokenRuns struct {
	mu   sync.Mutex
	runs []span
}

// reach returns the last sample that is known to follow the one at that time without a gap.
func (u *unbrokenRuns) reach(at int64) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, run := range u.runs {
		if run.from <= at && at <= run.to {
			return run.to
		}
	}
	return at
}

func (u *unbrokenRuns) add(s span) {
	const minLength, maxRuns = 10 * minute, 100
	if s.to-s.from < minLength {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.runs = slices.DeleteFunc(u.runs, func(run span) bool {
		overlaps := run.from <= s.to && s.from <= run.to
		if overlaps {
			s = span{min(s.from, run.from), max(s.to, run.to)}
		}
		return overlaps
	})
	u.runs = append(u.runs[max(len(u.runs)-maxRuns, 0):], s)
}

// holdsAt reports whether what was seen at one time still holds at another, as it does unless that lies in a gap or after the end.
func (d *dictionary) holdsAt(seen int64, at time.Time) (bool, error) {
	if at.IsZero() || at.UnixMicro()-seen <= minGap {
		return true, nil
	}
	var sampled bool
	if err := d.get(`SELECT EXISTS (SELECT 1 FROM usage)`).into(&sampled); err != nil || !sampled {
		return true, err
	}
	length, err := d.recordedLength(span{at.UnixMicro() - minGap, at.UnixMicro()})
	return length > 0, err
}

// Contains names the routes of which the recording has any record, among those that some operators never fill.
func (r *Recording) Contains(ctx context.Context) ([]string, error) {
	return read(ctx, r, func(d *dictionary) ([]string, error) {
		// An empty packed list takes one byte. The latest reconciles may not have been summed up yet.
		routes, err := column[string](d.get(`SELECT 'reconciles' WHERE EXISTS (SELECT 1 FROM reconciles)
			UNION ALL SELECT 'tasks' WHERE EXISTS (SELECT 1 FROM minutes WHERE length(tasks) > 1)
				OR EXISTS (SELECT 1 FROM reconciles WHERE seq > (SELECT max(seq) FROM reconciles) - 1000 AND length(tasks) > 1)
			UNION ALL SELECT 'caches' WHERE EXISTS (SELECT 1 FROM caches)
			UNION ALL SELECT 'queues' WHERE EXISTS (SELECT 1 FROM queues)
			UNION ALL SELECT 'captures' WHERE EXISTS (SELECT 1 FROM captures)
			UNION ALL SELECT 'operator-metrics' WHERE EXISTS (SELECT 1 FROM metrics)`))
		fill(&routes)
		return routes, err
	})
}
