package store

import (
	"math"
	"slices"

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

// An objectTallies holds a tally for each of some rows of the objects table. Both the tallies and their index
// grow in blocks, which need no copying, hold no pointer for the collector to follow, and stay in the processor's cache.
type objectTallies struct {
	// index holds, for each block of row IDs, the position of each one's tally plus one.
	index map[int64]*[indexBlock]int32
	slabs []*[slabLength]objectTally
	count int
	// limit bounds the bytes. Past it, new rows are passed over, and set overflowed.
	limit      int
	overflowed bool
}

const (
	indexBlock, slabLength = 16, 64
	// tallyBytes is the memory of a tally, and indexBytes that of a block of the index. At worst each tally has its own.
	tallyBytes, indexBytes = 88, 104
)

func (all *objectTallies) at(i int) *objectTally { return &all.slabs[i/slabLength][i%slabLength] }

// position returns that of the row's tally, or -1.
func (all *objectTallies) position(object int64) int32 {
	if block := all.index[object/indexBlock]; block != nil {
		return block[object&(indexBlock-1)] - 1
	}
	return -1
}

// find returns the row's tally, or nil.
func (all *objectTallies) find(object int64) *objectTally {
	if i := all.position(object); i >= 0 {
		return all.at(int(i))
	}
	return nil
}

func (all *objectTallies) objects() []int64 {
	objects := make([]int64, all.count)
	for i := range objects {
		objects[i] = all.at(i).object
	}
	return objects
}

// insert makes room for a row that has no tally.
func (all *objectTallies) insert(object int64) *objectTally {
	block := all.index[object/indexBlock]
	if block == nil {
		if all.index == nil {
			all.index = map[int64]*[indexBlock]int32{}
		}
		block = new([indexBlock]int32)
		all.index[object/indexBlock] = block
	}
	if all.count == len(all.slabs)*slabLength {
		all.slabs = append(all.slabs, new([slabLength]objectTally))
	}
	all.count++
	block[object&(indexBlock-1)] = int32(all.count)
	return all.at(all.count - 1)
}

func (all *objectTallies) add(u *objectTally) {
	switch t := all.find(u.object); {
	case t != nil:
		t.add(u)
	case all.count*tallyBytes+len(all.index)*indexBytes < all.limit:
		*all.insert(u.object) = *u
	default:
		all.overflowed = true
	}
}

// restrict empties the table, and leaves room for those rows alone.
func (all *objectTallies) restrict(objects []int64) {
	*all = objectTallies{}
	for _, object := range objects {
		all.insert(object)
	}
}

// retain hides the tallies of all other rows, which it marks as empty. It sorts the rows.
func (all *objectTallies) retain(objects []int64) {
	slices.Sort(objects)
	for i := range all.count {
		if _, found := slices.BinarySearch(objects, all.at(i).object); !found {
			all.at(i).object = 0
		}
	}
}

func (all *objectTallies) list() []*objectTally {
	list := make([]*objectTally, all.count)
	for i := range list {
		list[i] = all.at(i)
	}
	return list
}
