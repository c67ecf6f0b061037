package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A capacity is all that the operator can have of a resource: its container's
// limit, or else what the node has. The amount is zero where neither is known.
type capacity struct {
	amount  float64
	isLimit bool
	// text is the amount with its unit.
	text string
}

func (c capacity) String() string {
	if c.isLimit {
		return "the limit of " + c.text
	}
	return "the node's " + c.text
}

// share is the part of the capacity that a quantity takes.
func (c capacity) share(quantity float64) float64 { return ratio(quantity, c.amount) }

// container is the newest reading of the operator's cgroup. Just after a
// restart, only the incident has one.
func (w *window) container() model.Container {
	c := lastContainer(w.detail.usage)
	for i := 0; c == nil && i < len(w.incidents); i++ {
		c = lastContainer(w.incidents[i].Usage)
	}
	if c == nil {
		return model.Container{}
	}
	return *c
}

func lastContainer(usage []model.Usage) *model.Container {
	for _, u := range slices.Backward(usage) {
		if u.Container != nil {
			return u.Container
		}
	}
	return nil
}

func (w *window) cpuCapacity() capacity {
	c := capacity{amount: float64(w.status.Node.CPUs)}
	if limit := cmp.Or(w.container().CPULimitCores, w.status.Pod.CPULimitCores); limit > 0 && (c.amount == 0 || limit <= c.amount) {
		c = capacity{amount: limit, isLimit: true}
	}
	c.text = human.Count(c.amount, "core")
	return c
}

func (w *window) memoryCapacity() capacity {
	c := capacity{amount: float64(w.status.Node.MemoryBytes)}
	if limit := cmp.Or(w.container().MemoryLimitBytes, w.status.Pod.MemoryLimitBytes); limit > 0 {
		c = capacity{amount: float64(limit), isLimit: true}
	}
	c.text = human.Bytes(c.amount)
	return c
}

// Findings have one measure of memory: what counts against the limit. A process's own figure
// includes its program's file, so it is cut to the container's, or to the limit where the cgroup cannot be read.

// usedMemory is the whole container's.
func (w *window) usedMemory(u model.Usage) float64 {
	if limit := w.status.Pod.MemoryLimitBytes; u.Container == nil && limit > 0 {
		return float64(min(u.Memory(), limit))
	}
	return float64(u.Memory())
}

// ownMemory is the part that the operator's process holds.
func (w *window) ownMemory(u model.Usage) float64 {
	return min(float64(u.MemoryBytes.Operator), w.usedMemory(u))
}

// doubtMemory makes a finding suspected, and reports that, if it sets the processes' own figures against a limit.
func (w *window) doubtMemory(d *draft) bool {
	doubted := w.container().MemoryLimitBytes == 0 && w.status.Pod.MemoryLimitBytes > 0
	if doubted {
		d.Suspected = true
		d.unseen("The cgroup cannot be read, and the processes' own figures include their programs' files, which need not count against the limit.")
	}
	return doubted
}

// ownMemoryAt is ownMemory at a kill.
func ownMemoryAt(kill model.Incident) float64 {
	m := kill.Memory
	return float64(min(m.OperatorBytes, cmp.Or(m.TotalBytes, m.OperatorBytes), cmp.Or(m.LimitBytes, m.OperatorBytes)))
}

// targetFill is how full a container is with the concurrency or the limit that a remedy gives.
const targetFill = 0.6

// limitFor is a memory limit, as a manifest has it, under which a peak fits with room to spare.
func limitFor(peak float64) string { return fmt.Sprintf("%.0fMi", limitMiB(peak)) }

func limitMiB(peak float64) float64 {
	const step = 32
	return math.Ceil(peak/targetFill/mib/step) * step
}

// describeMemoryStalls adds what a shortage of memory costs already, where the kernel measures that.
func (w *window) describeMemoryStalls(d *draft) {
	if waiting := w.recent(tightSpan).contention().MemoryWaiting; waiting >= model.NotableWaiting {
		d.evidence("Over the last %s it waited for memory %s of the time (pressure stall information).", human.Duration(tightSpan), human.Percent(waiting))
	}
}
