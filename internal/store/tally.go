package store

import (
	"math"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A tally adds up runs of a reconcile or task. It is small, since a query holds one for each object.
type tally struct {
	runs, continued, errors int32
	// running counts the runs that have not ended. In a minute's sums their wall
	// time goes up to that minute's start, and a query adds the rest.
	running      int32
	wall, memory int64
	cpu          float64
}

// wholeTally counts a once. If it still runs, its wall time goes up to now.
func wholeTally(a part, now int64) tally {
	t := tally{runs: 1, wall: max(a.finish-a.start, 0), cpu: a.cpu, memory: a.memory}
	if a.finish == forever {
		t.running, t.wall = 1, now-a.start
	}
	if a.failed {
		t.errors = 1
	}
	return t
}

func (t *tally) ran() bool { return t.runs > 0 || t.continued > 0 }

func (t *tally) add(u tally) {
	t.runs += u.runs
	t.continued += u.continued
	t.errors += u.errors
	t.running += u.running
	t.wall += u.wall
	t.cpu += u.cpu
	t.memory = max(t.memory, u.memory)
}

// totals is t over a range of that many minutes.
func (t *tally) totals(minutes float64) model.Totals {
	return model.Totals{
		Runs:            int(t.runs),
		ContinuedRuns:   int(t.continued),
		Errors:          int(t.errors),
		RunsPerMinute:   float64(t.runs) / minutes,
		WallSeconds:     float64(max(t.wall, 0)) / float64(second),
		CPUSeconds:      rounded(t.cpu),
		PeakMemoryBytes: t.memory,
	}
}

// rounded hides the order of the additions, which a cursor must not depend on.
func rounded(sum float64) float64 { return math.Round(sum*1e6) / 1e6 }

// An objectTally adds up one object's reconciles, and apart from them the work that the queues showed.
// first and last are the starts of reconciles, or without any the times of samples.
type objectTally struct {
	tally
	work                sampled
	changed, unchanged  int32
	object, first, last int64
}

func (t *objectTally) add(u *objectTally) {
	switch {
	case t.object == 0, !t.ran() && u.ran():
		t.object, t.first, t.last = u.object, u.first, u.last
	case !t.ran() || u.ran():
		t.first, t.last = min(t.first, u.first), max(t.last, u.last)
	}
	t.tally.add(u.tally)
	t.work.add(u.work)
	t.changed += u.changed
	t.unchanged += u.unchanged
}

// tallyBytes is the memory of one tally in an objectTallies.
const tallyBytes = 112

// An objectTallies holds a tally for each of some rows of the objects table. It grows
// in slabs, which need no copying and hold no pointer for the collector to follow.
type objectTallies struct {
	index map[int64]int32
	slabs []*[slabLength]objectTally
	// limit bounds the rows. Others are passed over, and set overflowed.
	limit      int
	overflowed bool
}

const slabLength = 64

// slot returns the row's tally, or nil if there is no room for it.
func (all *objectTallies) slot(object int64) *objectTally {
	i, ok := all.index[object]
	if !ok {
		if len(all.index) >= all.limit {
			all.overflowed = true
			return nil
		}
		if all.index == nil {
			all.index = map[int64]int32{}
		}
		i = int32(len(all.index))
		if all.index[object] = i; int(i/slabLength) == len(all.slabs) {
			all.slabs = append(all.slabs, new([slabLength]objectTally))
		}
	}
	return &all.slabs[i/slabLength][i%slabLength]
}

func (all *objectTallies) add(u *objectTally) {
	if t := all.slot(u.object); t != nil {
		t.add(u)
	}
}

// get returns the row's tally, or nil if nothing was added to it.
func (all *objectTallies) get(object int64) *objectTally {
	if i, ok := all.index[object]; ok && all.slabs[i/slabLength][i%slabLength].object != 0 {
		return &all.slabs[i/slabLength][i%slabLength]
	}
	return nil
}

// restrict empties the table, and leaves room for those rows alone.
func (all *objectTallies) restrict(objects []int64) {
	clear(all.index)
	for _, slab := range all.slabs {
		clear(slab[:])
	}
	all.limit = len(objects)
	for _, object := range objects {
		all.slot(object)
	}
}

func (all *objectTallies) list() []*objectTally {
	list := make([]*objectTally, len(all.index))
	for i := range list {
		list[i] = &all.slabs[i/slabLength][i%slabLength]
	}
	return list
}
