package store

import (
	"maps"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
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
	remember(&db.stale, m, reach)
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

func (db *database) sumMinute(m int64) error {
	series := usageSeries{step: usageStep}
	if err := series.read(&db.dictionary, span{m - 1, m + minute - 1}); err != nil {
		return err
	}
	objects, tasks, reach := objectTallies{}, newTaskTallies(&db.dictionary), m
	err := db.eachRun(m, spanOf(model.Range{}), true, func(r *run) error {
		reach = max(reach, r.finish)
		objects.add(r.tally(m))
		return tasks.addRun(r, m)
	})
	if err != nil {
		return err
	}
	objectList, taskList := slices.Collect(maps.Values(objects)), tasks.list()
	usageData, err := pack(&db.dictionary, m, &series.points, listOf(usageLayout))
	if err != nil {
		return err
	}
	objectData, err := pack(&db.dictionary, m, &objectList, listOf(func(c *codec, t **objectTally) { objectTallyLayout(c, *t) }))
	if err != nil {
		return err
	}
	taskData, err := pack(&db.dictionary, m, &taskList, listOf(taskTallyLayout))
	if err != nil {
		return err
	}
	delete(db.stale, m)
	db.written += int64(len(usageData) + len(objectData) + len(taskData))
	return db.exec(`UPDATE minutes SET reach = ?, usage = ?, objects = ?, tasks = ? WHERE time = ?`, reach, usageData, objectData, taskData, m)
}

// A run is as much of a reconcile as totals need.
type run struct {
	object, start int64
	// finish is forever while it runs.
	finish, memory int64
	cpu            float64
	failed         bool
	effect         string
	tasks          []byte
}

const runColumns = `r.object, r.start, coalesce(r.finish, :forever), r.peak_memory_bytes, r.cpu_seconds, r.result = 'error', r.effect, iif(:tasks, r.tasks, NULL)`

func (r *run) columns() []any {
	return []any{&r.object, &r.start, &r.finish, &r.memory, &r.cpu, &r.failed, &r.effect, &r.tasks}
}

// eachRun visits the reconciles that start in minute m and overlap s.
func (d *dictionary) eachRun(m int64, s span, withTasks bool, visit func(*run) error) error {
	var r run
	return d.get(`SELECT `+runColumns+` FROM reconciles r
		WHERE r.start BETWEEN :first AND :last AND coalesce(r.finish, :forever) >= :from`,
		named(map[string]any{"forever": forever, "tasks": withTasks, "first": m, "last": min(m+minute-1, s.to), "from": s.from})...).
		each(func() error { return visit(&r) }, r.columns()...)
}

// tally counts r once. If it still runs, its wall time goes up to now.
func (r *run) tally(now int64) objectTally {
	t := objectTally{object: r.object, first: r.start, last: r.start, tally: tallyOf(r.start, r.finish, now, r.cpu, r.memory, r.failed)}
	switch attribute.Effect(r.effect) {
	case attribute.EffectChanged:
		t.changed = 1
	case attribute.EffectUnchanged:
		t.unchanged = 1
	}
	return t
}
