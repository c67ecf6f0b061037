package store

import (
	"context"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// maxSampleAge is how long a sample of the caches or queues holds if none follows it.
	maxSampleAge = 5 * minute
	// Samples older than thinAge are merged into one a minute, but for those of the beforeIncident.
	thinAge        = 60 * minute
	beforeIncident = 5 * minute
	// When the file is nearly full, old samples of the queues and scrapes are thinned to this step.
	coarseStep = 4 * minute
)

// sampleAt reads the table's sample that holds at that time, or at the end of the recording
// for the zero time. If there is none it returns the zero value.
func sampleAt[T any](ctx context.Context, r *Recording, table string, at time.Time, get func(*dictionary, int64) (T, error)) (T, error) {
	return read(ctx, r, func(d *dictionary) (none T, err error) {
		s := span{at.UnixMicro() - maxSampleAge, at.UnixMicro()}
		if at.IsZero() {
			recorded, err := d.recorded()
			if err != nil {
				return none, err
			}
			s = span{recorded.to - maxSampleAge, forever}
			// What lies further ahead was written before the clock went back.
			if now := r.clock.Load(); now != 0 {
				s = span{now - maxSampleAge, now + minute}
			}
		}
		var found int64
		if err := d.get(`SELECT time FROM `+table+` WHERE time BETWEEN ? AND ? ORDER BY time DESC LIMIT 1`, s.from, s.to).into(&found); err != nil {
			return none, optional(err)
		}
		if holds, err := d.holdsAt(found, at); !holds || err != nil {
			return none, err
		}
		return get(d, found)
	})
}

// packedAt reads the row that has exactly that time.
func packedAt[T any](d *dictionary, table string, at int64, layout func(*codec, *T)) (none T, err error) {
	var data []byte
	if err := d.get(`SELECT data FROM `+table+` WHERE time = ?`, at).into(&data); err != nil {
		return none, err
	}
	return unpack(d, at, data, layout)
}

// peaks returns at most that many of a table's rows in the range, oldest first, each after finish has seen it.
// Where there are more, each interval keeps the last of its rows that have the most in the column.
func peaks[T any](d *dictionary, table, column string, within model.Range, points int, layout func(*codec, *T), finish func(*T)) ([]T, error) {
	s := spanOf(within)
	s.from-- // a row is a moment, so one at the very start counts
	step, err := d.stepFor(table, s, points)
	if err != nil {
		return nil, err
	}
	type peak struct{ at, height int64 }
	var row peak
	var kept []peak
	err = d.get(`SELECT time, `+column+` FROM `+table+` WHERE time > ? AND time <= ? ORDER BY time`, s.from, s.to).each(func() error {
		if n := len(kept); n == 0 || !sameStep(kept[n-1].at, row.at, step) {
			kept = append(kept, row)
		} else if row.height >= kept[n-1].height {
			kept[n-1] = row
		}
		return nil
	}, &row.at, &row.height)
	values := make([]T, len(kept))
	for i := 0; i < len(kept) && err == nil; i++ {
		values[i], err = packedAt(d, table, kept[i].at, layout)
		finish(&values[i])
	}
	return values, err
}

// thinSamples leaves one sample of the caches and one of the queues in the next few minutes that have grown old.
func (db *database) thinSamples() error {
	horizon := floor(db.now-thinAge, minute)
	minutes, err := column[int64](db.get(`SELECT time FROM minutes INDEXED BY minutes_reach WHERE time > ? AND time < ? ORDER BY time LIMIT 20`,
		min(db.samplesThinned, horizon), horizon))
	for _, m := range minutes {
		if err == nil {
			err = db.change(func() error { return db.thinMinute(span{m, m + minute - 1}) })
			db.samplesThinned = m
		}
	}
	return err
}

func (db *database) thinMinute(s span) error {
	spared, err := db.precedesIncident(s)
	if err != nil || spared {
		return err
	}
	err = db.exec(`DELETE FROM caches WHERE time BETWEEN ?1 AND ?2
		AND time != (SELECT time FROM caches WHERE time BETWEEN ?1 AND ?2 ORDER BY bytes DESC, time DESC LIMIT 1)`, s.from, s.to)
	if err != nil {
		return err
	}
	return db.mergeQueues(s)
}

func (db *database) precedesIncident(s span) (precedes bool, err error) {
	err = db.get(`SELECT EXISTS (SELECT 1 FROM incidents WHERE time BETWEEN ? AND ?)`, s.from, s.to+beforeIncident).into(&precedes)
	return precedes, err
}

// coarsenSamples thins the next coarseStep of old scrapes and samples of the queues, and reports whether there was one.
func (db *database) coarsenSamples() (bool, error) {
	var m int64
	err := db.get(`SELECT time FROM minutes INDEXED BY minutes_reach WHERE time > ? AND time < ? ORDER BY time LIMIT 1`,
		db.coarsened, floor(db.now-thinAge, coarseStep)).into(&m)
	if err != nil {
		return false, optional(err)
	}
	s := span{floor(m, coarseStep), floor(m, coarseStep) + coarseStep - 1}
	db.coarsened = s.to
	return true, db.change(func() error {
		if spared, err := db.precedesIncident(s); err != nil || spared {
			return err
		}
		if err := db.mergeQueues(s); err != nil {
			return err
		}
		return db.thinScrapes(s)
	})
}
