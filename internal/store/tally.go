package store

import (
	"cmp"
	"math"
	"slices"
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

// An objectTally adds up one object's reconciles, and apart from them the work that the queues showed.
// first and last are the starts of reconciles, or without any the times of samples.
type objectTally struct {
	tally
	work                                    sampled
	object, changed, unchanged, first, last int64
}

func (t *objectTally) add(u objectTally) {
	switch {
	case *t == objectTally{}, t.runs == 0 && u.runs > 0:
		t.object, t.first, t.last = u.object, u.first, u.last
	case t.runs == 0 || u.runs > 0:
		t.first, t.last = min(t.first, u.first), max(t.last, u.last)
	}
	t.tally.add(u.tally)
	t.work.add(u.work)
	t.changed += u.changed
	t.unchanged += u.unchanged
}

// objectTallies is keyed by row of the objects table.
type objectTallies map[int64]*objectTally

func (all objectTallies) add(u objectTally) {
	if t := all[u.object]; t != nil {
		t.add(u)
	} else {
		all[u.object] = new(u)
	}
}

// A kindKey tells kinds apart. Some sources give a kind in lower case only.
type kindKey struct{ group, kind string }

func keyOfKind(group, kind string) kindKey { return kindKey{group, strings.ToLower(kind)} }

// spelling picks, of two spellings of a kind, the one with capitals. The first may be empty.
func spelling(a, b string) string { return min(cmp.Or(a, b), b) }

// A taskKey names one task of one kind. The kind of a provisional object
// can still change, so a minute's sums give that object in its place.
type taskKey struct {
	group, kind              string
	object                   int64
	name, role, module, path string
}

type taskTally struct {
	taskKey
	tally
}

type taskTallies struct {
	dict *dictionary
	sums map[taskKey]*taskTally
}

func newTaskTallies(d *dictionary) taskTallies { return taskTallies{d, map[taskKey]*taskTally{}} }

func (all taskTallies) add(u taskTally) {
	if t := all.sums[u.taskKey]; t != nil {
		t.add(u.tally)
	} else {
		all.sums[u.taskKey] = new(u)
	}
}

// addRun adds the tasks of r. The wall time of one that still runs goes up to now.
func (all taskTallies) addRun(r *run, now int64) error {
	tasks, err := unpack(all.dict, r.start, r.tasks, listOf(taskLayout))
	if err != nil || len(tasks) == 0 {
		return err
	}
	o, err := all.dict.object(r.object)
	key := taskKey{group: o.Group, kind: o.Kind}
	if provisional(o) {
		key = taskKey{object: r.object}
	}
	for _, t := range tasks {
		start, finish := t.Start.UnixMicro(), r.finish
		if !t.End.IsZero() {
			finish = t.End.UnixMicro()
		}
		if t.Start.IsZero() {
			start, finish = 0, 0
		}
		key.name, key.role, key.module, key.path = t.Name, t.Role, t.Module, t.Path
		all.add(taskTally{key, tallyOf(start, finish, now, t.CPUSeconds, t.PeakMemoryBytes, t.Failed)})
	}
	return err
}

// byKind returns the sums with every kind filled in, and spelled in one way.
func (all taskTallies) byKind() (taskTallies, error) {
	sums := all.list()
	slices.SortFunc(sums, func(a, b taskTally) int { return cmp.Compare(a.object, b.object) })
	spellings := map[kindKey]string{}
	for i := range sums {
		t := &sums[i]
		if t.object != 0 {
			o, err := all.dict.object(t.object)
			if err != nil {
				return all, err
			}
			t.group, t.kind, t.object = o.Group, o.Kind, 0
		}
		key := keyOfKind(t.group, t.kind)
		spellings[key] = spelling(spellings[key], t.kind)
	}
	merged := newTaskTallies(all.dict)
	for _, t := range sums {
		t.kind = spellings[keyOfKind(t.group, t.kind)]
		merged.add(t)
	}
	return merged, nil
}

func (all taskTallies) list() []taskTally {
	sums := make([]taskTally, 0, len(all.sums))
	for _, t := range all.sums {
		sums = append(sums, *t)
	}
	return sums
}
