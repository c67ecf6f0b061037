package store

import (
	"math"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A tally adds up runs of a reconcile or task.
type tally struct {
	runs, errors int64
	// running counts the runs that have not ended. In a minute's sums their wall
	// time goes up to that minute's start, and a query adds the rest.
	running, wall int64
	cpu           float64
	memory        int64
}

func tallyOf(start, finish, now int64, cpu float64, memory int64, failed bool) tally {
	t := tally{runs: 1, wall: max(finish-start, 0), cpu: cpu, memory: memory}
	if finish == forever {
		t.running, t.wall = 1, now-start
	}
	if failed {
		t.errors = 1
	}
	return t
}

func (t *tally) add(u tally) {
	t.runs += u.runs
	t.errors += u.errors
	t.running += u.running
	t.wall += u.wall
	t.cpu += u.cpu
	t.memory = max(t.memory, u.memory)
}

// totals is t over a range of that many minutes.
func (t *tally) totals(minutes float64) model.Totals {
	return model.Totals{
		Runs:          int(t.runs),
		Errors:        int(t.errors),
		RunsPerMinute: float64(t.runs) / minutes,
		WallSeconds:   float64(max(t.wall, 0)) / float64(second),
		// Rounding hides the order of the additions, which a cursor must not depend on.
		CPUSeconds:      math.Round(t.cpu*1e6) / 1e6,
		PeakMemoryBytes: t.memory,
	}
}

// An objectTally adds up one object's reconciles. first and last are starts.
type objectTally struct {
	tally
	object, changed, unchanged, first, last int64
}

func (t *objectTally) add(u objectTally) {
	if t.runs == 0 {
		*t = u
		return
	}
	t.tally.add(u.tally)
	t.changed += u.changed
	t.unchanged += u.unchanged
	t.first, t.last = min(t.first, u.first), max(t.last, u.last)
}

// objectTallies is keyed by row of the objects table.
type objectTallies map[int64]objectTally

func (all objectTallies) add(u objectTally) {
	t := all[u.object]
	t.add(u)
	all[u.object] = t
}

// A kindKey tells kinds apart. Some sources give a kind in lower case only.
type kindKey struct{ group, kind string }

func keyOfKind(group, kind string) kindKey { return kindKey{group, strings.ToLower(kind)} }

type taskName struct{ name, role, module, path string }

// A taskTally adds up one task of one kind. It gives the kind by way of one of
// its objects, so that it follows when that is named late.
type taskTally struct {
	tally
	taskName
	object int64
}

type taskKey struct {
	kindKey
	taskName
	// unnamed keeps apart the objects whose kind may yet change.
	unnamed int64
}

type taskTallies struct {
	dict  *dictionary
	sums  map[taskKey]taskTally
	kinds map[int64]taskKey
	// final is set in a query, for which no more names will come.
	final bool
}

func newTaskTallies(d *dictionary) *taskTallies {
	return &taskTallies{dict: d, sums: map[taskKey]taskTally{}}
}

func (all *taskTallies) add(u taskTally) error {
	key, ok := all.kinds[u.object]
	if !ok {
		o, err := all.dict.object(u.object)
		if err != nil {
			return err
		}
		key.kindKey = keyOfKind(o.Group, o.Kind)
		if o.Name == "" && !all.final {
			key.unnamed = u.object
		}
		remember(&all.kinds, u.object, key)
	}
	key.taskName = u.taskName
	if t, ok := all.sums[key]; ok {
		u.object = t.object
		u.add(t.tally)
	}
	all.sums[key] = u
	return nil
}

// addRun adds the tasks of r. The wall time of one that still runs goes up to now.
func (all *taskTallies) addRun(r *run, now int64) error {
	tasks, err := unpack(all.dict, r.start, r.tasks, listOf(taskLayout))
	for _, t := range tasks {
		start, finish := t.Start.UnixMicro(), r.finish
		if !t.End.IsZero() {
			finish = t.End.UnixMicro()
		}
		if t.Start.IsZero() {
			start, finish = 0, 0
		}
		if err == nil {
			err = all.add(taskTally{tallyOf(start, finish, now, t.CPUSeconds, t.PeakMemoryBytes, t.Failed), taskName{t.Name, t.Role, t.Module, t.Path}, r.object})
		}
	}
	return err
}
