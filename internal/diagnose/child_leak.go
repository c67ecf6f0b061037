package diagnose

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var leakedChildren, leakedChildShare = number(codeChildLeak, "children", 10), share(codeChildLeak, "rise", 50)

// childLeak finds a count of live children that only rises because they never exit.
func childLeak(w *window) []model.Finding {
	children := usageGauge(func(u model.Usage) float64 { return float64(u.Children) })
	g, grows := w.growth(codeChildLeak, children, w.level(leakedChildren), w.level(leakedChildShare))
	if !grows || len(w.found[codeLeakedHelper]) > 0 {
		return nil
	}
	// Where only the load rises, the children are all recent.
	old := filter(w.processes, func(p attribute.Process) bool {
		return !p.Zombie && p.Account != attribute.AccountOperator && !w.within(min(g.span()/2, 10*time.Minute), p.Start)
	})
	if float64(len(old)) < min(g.rise()/3, w.level(leakedChildren)) {
		return nil
	}

	programs := descending(groupBy(old, func(p attribute.Process) string { return model.ProgramName(p.Program) }), func(same []attribute.Process) int { return len(same) })
	d := newDraft(model.SeverityWarning, model.ProgramName(programs[0][0].Program))
	d.summary("The operator's live children grow by %s, mostly %s.", g.pace(1, human.Number), d.Culprit)
	d.evidence("They went from %.0f to %.0f processes in %s.", g.from.value, g.to.value, human.Duration(g.span()))
	oldest, _ := largest(programs[0], func(p attribute.Process) time.Duration { return w.at.Sub(p.Start) })
	d.evidence("The oldest, PID %d, has run for %s, and been idle for %s.", oldest.PID, human.Duration(w.at.Sub(oldest.Start)), human.Duration(w.idle(oldest)))
	describePIDLimit(w, d, g)
	size := ratio(sum(programs[0], func(p attribute.Process) int64 { return p.MemoryBytes }), len(programs[0]))
	if memory := w.memoryCapacity(); memory.amount > 0 && size > 0 {
		left := seconds(min(max(0, memory.amount-w.usedMemory(w.detail.latest()))/(size*g.perSecond()), 1e9))
		d.evidence("Each holds about %s, so memory reaches %s in %s.", human.Bytes(size), memory, human.Duration(left))
		if left < 15*time.Minute {
			d.Severity = model.SeverityCritical
		}
	}
	d.remedy("A restart of its container ends them.")
	d.maintainer("Give each %s a deadline, end it with its process group when the work is done or fails, and wait for it.", d.Culprit)
	d.linkProcesses(w.at)
	return d.done()
}
