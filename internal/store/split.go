package store

import (
	"errors"
	"math"
	"sort"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A recording has the CPU of each task, and that of all reconciles together in each second, but
// not that of each task in each second. To cut a task at the edge of a range, that table is estimated
// by iterative proportional fitting: from an even spread over each task's time, its seconds and its tasks are
// scaled in turn until they have the recorded sums. So clipped totals agree with usage, also where a
// task burns CPU and then waits. The estimate depends on the edge alone, so adjacent ranges add up.

const (
	// A task's CPU can be accounted this much before its start or after its end, since logs and scans lag.
	lead, lag = second / 2, 3 * second / 2
	// outsideWeight is the first guess for such a second, where 1 is the task's whole time.
	outsideWeight = 0.002
	// maxExtent bounds how far from the edge long tasks are followed.
	maxExtent = 15 * minute
	maxCells  = 80_000
	// Fitting ends once no second is off by more than tolerance, in CPU-seconds.
	maxRounds, tolerance = 300, 1e-4
)

var errTooManyCells = errors.New("too many tasks to fit")

// A cpuSplit gives, for the parts near one edge, the fraction of their CPU that was accounted up to it.
type cpuSplit map[partID]float64

// before returns that fraction. For a part that was not fitted, it is that of its time.
func (split cpuSplit) before(edge int64, a part, now int64) float64 {
	if fraction, ok := split[a.partID]; ok && edge != -forever && edge != forever {
		return fraction
	}
	return a.timeBefore(edge, now)
}

func (a *part) timeBefore(edge, now int64) float64 {
	switch end := a.end(now); {
	case edge >= end:
		return 1
	case edge <= a.start:
		return 0
	default:
		return float64(edge-a.start) / float64(end-a.start)
	}
}

// splitCPU fits the minutes around an edge. It returns nil where no CPU is used near it.
func (d *dictionary) splitCPU(edge, now int64) (cpuSplit, error) {
	if edge == -forever || edge == forever {
		return nil, nil
	}
	around := span{floor(edge, minute) - minute, floor(edge, minute) + 2*minute}
	near, extended := span{edge - margin, edge + margin}, around
	nearby := false
	err := d.eachCostIn(near, func(a part) {
		nearby = true
		extended = span{min(extended.from, floor(a.start-margin, minute)), max(extended.to, floor(a.end(now)+margin, minute)+minute)}
	})
	if err != nil || !nearby {
		return nil, err
	}
	extended = span{max(extended.from, around.from-maxExtent), min(extended.to, around.to+maxExtent)}
	for _, window := range []span{extended, around} {
		if table, err := d.cpuTable(window, now); err == nil {
			table.fit()
			return table.split(edge), nil
		} else if !errors.Is(err, errTooManyCells) {
			return nil, err
		}
	}
	return nil, nil
}

// eachCostIn visits the parts that used CPU and overlap s.
func (d *dictionary) eachCostIn(s span, visit func(part)) error {
	clauses, args := matching(model.Query{}, s)
	args["tasks"] = true
	var r run
	return d.get(`SELECT `+runColumns+clauses+` AND r.cpu_seconds > 0`, named(args)...).each(func() error {
		return r.eachCost(d, func(a part) {
			if a.start <= s.to && a.finish >= s.from {
				visit(a)
			}
		})
	}, r.columns()...)
}

// A cpuTable has a row for each part, and a column for each sample in which reconciles used CPU.
type cpuTable struct {
	columns []cpuColumn
	rows    []cpuRow
}

type cpuColumn struct {
	span
	cpu float64
}

// A cpuRow has a cell for each column from first on. They hold cpu: the fraction inside the table
// of all that the part used. The fraction earlier lies before the table.
type cpuRow struct {
	partID
	first                int
	cells                []float64
	cpu, earlier, inside float64
}

func (d *dictionary) cpuTable(window span, now int64) (*cpuTable, error) {
	t := &cpuTable{}
	err := eachPacked(d, "usage", window, summary(usageLayout), func(u model.Usage) error {
		if u.CPUSeconds.Reconciles > 0 {
			t.columns = append(t.columns, cpuColumn{intervalOf(&u), u.CPUSeconds.Reconciles})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	size := 0
	err = d.eachCostIn(window, func(a part) {
		const rowSize = 10 // in cells
		if size <= maxCells {
			size += rowSize + t.addRow(a, window, now)
		}
	})
	if err == nil && size > maxCells {
		err = errTooManyCells
	}
	return t, err
}

// addRow spreads a evenly over its time, and returns how many cells that takes.
func (t *cpuTable) addRow(a part, window span, now int64) int {
	row := cpuRow{partID: a.partID, earlier: a.timeBefore(window.from, now)}
	row.inside = a.timeBefore(window.to, now) - row.earlier
	row.cpu = a.cpu * row.inside
	row.first = sort.Search(len(t.columns), func(i int) bool { return t.columns[i].to >= a.start-lead })
	for _, c := range t.columns[row.first:] {
		if c.from > a.end(now)+lag {
			break
		}
		row.cells = append(row.cells, a.timeBefore(c.to, now)-a.timeBefore(c.from, now)+outsideWeight)
	}
	if len(row.cells) > 0 && row.cpu > 0 {
		t.rows = append(t.rows, row)
	}
	return len(row.cells)
}

func (t *cpuTable) fit() {
	factors, sums := make([]float64, len(t.columns)), make([]float64, len(t.columns))
	for i := range factors {
		factors[i] = 1
	}
	for range maxRounds {
		clear(sums)
		for _, row := range t.rows {
			row.scale(factors[row.first:], sums[row.first:])
		}
		off := 0.0
		for i, c := range t.columns {
			if sums[i] > 0 {
				factors[i], off = min(c.cpu/sums[i], 1e3), max(off, math.Abs(c.cpu-sums[i]))
			}
		}
		if off < tolerance {
			return
		}
	}
}

// scale applies the columns' factors, restores the row's own sum, and adds its cells to the columns' sums.
func (row *cpuRow) scale(factors, sums []float64) {
	total := 0.0
	for i := range row.cells {
		row.cells[i] = max(row.cells[i]*factors[i], 1e-30) // clear of underflow
		total += row.cells[i]
	}
	restore := row.cpu / total
	for i := range row.cells {
		row.cells[i] *= restore
		sums[i] += row.cells[i]
	}
}

// split counts a sample on the side of the edge on which it ends, as Usage does.
func (t *cpuTable) split(edge int64) cpuSplit {
	split := cpuSplit{}
	for _, row := range t.rows {
		var before, after float64
		for i, cpu := range row.cells {
			if t.columns[row.first+i].to <= edge {
				before += cpu
			} else {
				after += cpu
			}
		}
		// A trace is an artifact of the fit, and would list a task in a range in which it did not run.
		fraction := before / (before + after)
		if min(before, after) < trace {
			fraction = math.Round(fraction)
		}
		split[row.partID] = row.earlier + row.inside*fraction
	}
	return split
}

// trace is half of the kernel's tick, in CPU-seconds.
const trace = 0.005
