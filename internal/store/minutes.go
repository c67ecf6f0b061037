package store

import (
	"maps"
	"slices"
)

// The minutes table is a cache: a write marks its minute stale, queries read the
// records of a stale minute one by one, and sumMinutes soon sums it up again.

// usageStep is the interval to which a minute's usage is merged.
const usageStep = 10 * second

// markStale notes a record at that time, which lasts until reach.
func (db *database) markStale(at, reach int64) error {
	m := floor(at, minute)
	// Rounding up spares a write for each record.
	if reach != forever {
		reach = floor(max(at, reach), minute) + minute
	}
	if known, ok := db.stale[m]; ok && reach <= known {
		return nil
	}
	remember(&db.stale, cacheSize, m, reach)
	return db.exec(`INSERT INTO minutes (time, reach) VALUES (?1, ?2)
		ON CONFLICT DO UPDATE SET reach = max(reach, ?2), usage = NULL, objects = NULL, tasks = NULL`, m, reach)
}

// markReconcileStale marks the minute in which a reconcile is at present, if any.
func (db *database) markReconcileStale(id string) error {
	var start int64
	if err := db.get(`SELECT start FROM reconciles WHERE id = ?`, id).into(&start); err != nil {
		return optional(err)
	}
	return db.markStale(start, start)
}

// sumMinutes sums up the newest of the stale minutes, but for the present one.
func (db *database) sumMinutes(limit int) error {
	minutes, err := column[int64](db.get(`SELECT time FROM minutes INDEXED BY minutes_stale
		WHERE usage IS NULL AND time != ? ORDER BY time DESC LIMIT ?`, floor(db.now, minute), limit))
	for _, m := range minutes {
		if err == nil {
			err = db.change(func() error { return db.sumMinute(m) })
		}
	}
	return err
}

// maxSummed bounds the bytes of a minute's tallies. A query reads the reconciles of a minute that has more objects.
const maxSummed = 1 << 20

func (db *database) sumMinute(m int64) error {
	series := usageSeries{step: usageStep}
	if err := series.read(&db.dictionary, span{m - 1, m + minute - 1}); err != nil {
		return err
	}
	p, reach := period{span: span{-forever, forever}, now: m}, m
	objects, tasks := objectTallies{limit: maxSummed}, taskTallies{}
	err := db.eachRun(m, p.span, true, func(r *run) error {
		reach = max(reach, r.finish)
		t, err := p.tallyRun(&db.dictionary, r)
		if err != nil {
			return err
		}
		objects.add(&t)
		return db.tallyTasks(&p, r, tasks.add)
	})
	if err != nil {
		return err
	}
	var usageData, objectData, taskData any // NULL unless they are packed
	if usageData, err = packList(db, m, series.finish(), usageLayout); err == nil && !objects.overflowed {
		objectData, err = packList(db, m, objects.list(), func(c *codec, t **objectTally) { objectTallyLayout(c, *t) })
	}
	if err == nil && tasks[otherTasks] == nil {
		taskData, err = packList(db, m, slices.Collect(maps.Values(tasks)), func(c *codec, t **taskTally) { taskTallyLayout(c, *t) })
	}
	if err != nil {
		return err
	}
	delete(db.stale, m)
	return db.exec(`UPDATE minutes SET reach = ?, usage = ?, objects = ?, tasks = ? WHERE time = ?`, reach, usageData, objectData, taskData, m)
}

func packList[T any](db *database, at int64, items []T, layout func(*codec, *T)) ([]byte, error) {
	data, err := pack(&db.dictionary, at, &items, listOf(layout))
	db.written += int64(len(data))
	return data, err
}
