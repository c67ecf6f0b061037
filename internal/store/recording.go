package store

import (
	"context"
	"sync/atomic"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A Recording answers queries. It is safe for concurrent use.
type Recording struct {
	// source changes when a Writer moves between disk and memory.
	source atomic.Pointer[source]
	// processes is the last table that a Writer observed.
	processes atomic.Pointer[model.ProcessTable]
	// clock is the time of the last usage that a Writer observed, or zero.
	clock atomic.Int64
	// copyTurn admits one copy at a time, and copying describes it.
	copyTurn chan struct{}
	copying  atomic.Pointer[copying]
	// scratch lists the directories that may hold a temporary file, best first.
	scratch []string
	// release is nil for a Writer's recording, which is closed with it.
	release func() error
}

func newRecording(src *source) *Recording {
	r := &Recording{copyTurn: make(chan struct{}, 1)}
	r.source.Store(src)
	return r
}

// Close releases a recording that came from Open.
func (r *Recording) Close() error {
	if r.release == nil {
		return nil
	}
	return r.release()
}

// read runs a query on one snapshot of the recording.
func read[T any](ctx context.Context, r *Recording, query func(*dictionary) (T, error)) (result T, err error) {
	src := r.source.Load()
	s, err := newSession(ctx, src.pool)
	if err != nil && src != r.source.Load() {
		return read(ctx, r, query)
	}
	if err == nil {
		defer s.close()
		err = s.transact(func() error {
			result, err = query(&dictionary{session: s, labels: &src.labels, unbroken: &src.unbroken, catalog: &src.catalog})
			return err
		})
	}
	if isDamage(err) {
		src.damaged.Store(true)
	}
	return result, err
}

// check looks for damage in the whole file, which is too slow to hold up the start for.
func (r *Recording) check(ctx context.Context) {
	src := r.source.Load()
	var verdict string
	err := src.pool.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict)
	if isDamage(err) || err == nil && verdict != "ok" {
		src.damaged.Store(true)
	}
}

// Status returns the last status that was recorded, with the range that the recording covers.
func (r *Recording) Status(ctx context.Context) (model.Status, error) {
	return read(ctx, r, func(d *dictionary) (status model.Status, err error) {
		var body []byte
		if err = d.get(`SELECT body FROM statuses ORDER BY rowid DESC LIMIT 1`).into(&body); err == nil {
			err = decode(body, &status)
		}
		if optional(err) != nil {
			return status, err
		}
		status.Recorded = model.Range{}
		s, err := d.recorded()
		// What lies ahead was written before the clock went back, and is not the present.
		if now := r.clock.Load(); now != 0 && s.from <= now {
			s.to = min(s.to, now)
		}
		if s.from <= s.to {
			status.Recorded = model.Range{From: timeAt(s.from), To: timeAt(s.to)}
		}
		return status, err
	})
}

// recorded returns the span that usage covers, or else reconciles. With neither, it ends before it starts.
func (d *dictionary) recorded() (s span, err error) {
	var data []byte
	err = d.get(`SELECT time, data, (SELECT max(time) FROM usage) FROM usage ORDER BY time LIMIT 1`).into(&s.from, &data, &s.to)
	if err == nil {
		first, err := unpack(d, s.from, data, summary(usageLayout))
		s.from = intervalOf(&first).from
		return s, err
	}
	if optional(err) != nil {
		return span{1, 0}, err
	}
	err = d.get(`SELECT coalesce((SELECT min(start) FROM reconciles), 1),
		coalesce((SELECT coalesce(finish, start) FROM reconciles ORDER BY start DESC LIMIT 1), 0)`).into(&s.from, &s.to)
	return s, err
}
