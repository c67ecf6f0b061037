package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A chain of changes ends after this long at the latest.
const maxChainAge = 10 * minute

// A frame is the difference between a process table and the one before.
type frame struct {
	gone    []int
	changed []attribute.Process
}

// A chain is a whole process table and the frames that have followed it.
type chain struct {
	base, last int64
	// changes counts the rows written since the whole table.
	changes int
	table   []attribute.Process
}

// diff returns the frame that leads to the next table. It allocates nothing
// while the same processes come in the same order, as they do at rest.
func (c *chain) diff(next []attribute.Process) (f frame) {
	if slices.EqualFunc(c.table, next, func(a, b attribute.Process) bool { return a.PID == b.PID }) {
		for i := range next {
			if next[i] != c.table[i] {
				f.changed = append(f.changed, next[i])
			}
		}
		return f
	}
	before := make(map[int]*attribute.Process, len(c.table))
	for i := range c.table {
		before[c.table[i].PID] = &c.table[i]
	}
	for _, p := range next {
		if old := before[p.PID]; old == nil || *old != p {
			f.changed = append(f.changed, p)
		}
		delete(before, p.PID)
	}
	f.gone = slices.Collect(maps.Keys(before))
	return f
}

func (db *database) putTable(t model.ProcessTable) error {
	c, at := &db.chain, t.Time.UnixMicro()
	age := at - c.base
	var f frame
	if c.table == nil || at <= c.last || age >= maxChainAge || age >= minute && c.changes >= len(t.Processes) {
		f, c.base, c.changes = frame{changed: t.Processes}, at, 0
	} else {
		f = c.diff(t.Processes)
		c.changes += len(f.changed)
	}
	c.last, c.table = at, t.Processes
	data, err := pack(&db.dictionary, at, &f, frameLayout)
	if err != nil {
		return err
	}
	return db.insert(at, `INSERT OR REPLACE INTO processes VALUES (?, ?, ?)`, data, at, c.base)
}

// Processes returns the table that holds at that time, or the latest for the zero time.
// It is empty if there is none, as in a gap. The caller must not change it.
func (r *Recording) Processes(ctx context.Context, at time.Time) (model.ProcessTable, error) {
	if latest := r.processes.Load(); latest != nil {
		present := max(latest.Time.UnixMicro(), r.clock.Load()) + minGap
		if at.IsZero() || !at.Before(latest.Time) && at.UnixMicro() <= present {
			table := *latest
			fill(&table.Processes)
			return table, nil
		}
	}
	return read(ctx, r, func(d *dictionary) (model.ProcessTable, error) {
		table := model.ProcessTable{Processes: []attribute.Process{}}
		var last, base int64
		err := d.get(`SELECT time, base FROM processes WHERE time <= ? ORDER BY time DESC LIMIT 1`,
			spanOf(model.Range{To: at}).to).into(&last, &base)
		if err != nil {
			return table, optional(err)
		}
		// Thinning leaves a table for each chain. An older one is from before a time when none was kept.
		if holds, err := d.holdsAt(last, at); !holds || err != nil || !at.IsZero() && at.UnixMicro()-last > maxChainAge+minute {
			return table, err
		}
		table.Time = timeAt(last)
		var frameTime int64
		var data []byte
		replay := tableReplay{rows: map[int]int{}}
		err = d.get(`SELECT time, data FROM processes WHERE time BETWEEN ?1 AND ?2 AND base = ?1 ORDER BY time`, base, last).each(func() error {
			f, err := unpack(d, frameTime, data, frameLayout)
			replay.apply(f)
			return err
		}, &frameTime, &data)
		replay.compact()
		table.Processes = replay.table
		fill(&table.Processes)
		return table, err
	})
}

// A tableReplay applies frames in a time that grows with their changes, and not with the table.
type tableReplay struct {
	table []attribute.Process
	// rows has the index of each process that is there. The table's other rows have gone.
	rows map[int]int
}

// apply adds new processes at the end, and so after their parents.
func (r *tableReplay) apply(f frame) {
	for _, pid := range f.gone {
		delete(r.rows, pid)
	}
	if len(r.table) > 2*len(r.rows) {
		r.compact()
	}
	for _, p := range f.changed {
		if i, ok := r.rows[p.PID]; ok {
			r.table[i] = p
		} else {
			r.rows[p.PID], r.table = len(r.table), append(r.table, p)
		}
	}
}

func (r *tableReplay) compact() {
	kept := r.table[:0]
	for i, p := range r.table {
		if row, ok := r.rows[p.PID]; ok && row == i {
			r.rows[p.PID], kept = len(kept), append(kept, p)
		}
	}
	r.table = kept
}
