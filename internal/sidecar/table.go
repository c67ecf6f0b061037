package sidecar

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// maxRows bounds a process table. A Usage counts every process all the same.
const maxRows = 1000

// table lists the processes, or of too many, the operator's and then the busiest and largest.
func (l *loop) table(now time.Time) *model.ProcessTable {
	rows := l.engine.Processes()
	if len(rows) > maxRows {
		weight := func(p *attribute.Process) float64 {
			const gibibyte = 1 << 30
			if p.Account == attribute.AccountOperator {
				return gibibyte
			}
			return p.CPUCores + float64(p.MemoryBytes)/gibibyte
		}
		slices.SortFunc(rows, func(a, b attribute.Process) int { return cmp.Compare(weight(&b), weight(&a)) })
		rows = slices.Clone(rows[:maxRows])
		slices.SortFunc(rows, func(a, b attribute.Process) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.PID, b.PID)) })
	}
	return &model.ProcessTable{Time: now, Processes: rows}
}
