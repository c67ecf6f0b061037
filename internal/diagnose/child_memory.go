package diagnose

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	// Memory is tight at this share of a limit, or of the node, which other pods need too.
	tightLimit, tightNode = share(codeChildMemory, "ofLimit", 75), share(codeChildMemory, "ofNode", 25)
	// childShare is how much of it children must hold to be the cause.
	childShare = share(codeChildMemory, "children", 40)
)

// A memoryPeak is the container at its fullest.
type memoryPeak struct {
	time time.Time
	// used is the container's memory. total is that less the leaked helpers, which have their own finding.
	used, total, children float64
	// fixed is what fewer reconciles would not free: the operator and its live helpers.
	fixed    float64
	running  int
	programs []model.Holder
}

// childMemory finds children that are too many or too big for the limit.
func childMemory(w *window) []model.Finding {
	memory := w.memoryCapacity()
	room, tight := memory.amount*w.level(tightNode), tightNode
	if memory.isLimit {
		room, tight = memory.amount, tightLimit
	}
	blamed := func(p memoryPeak) bool {
		return len(p.programs) > 0 && p.children >= w.level(childShare)*p.total && w.exceeds(tight, memory.share(p.total))
	}
	peak := w.sampledPeak()
	kill, killed := w.oomKill()
	if killed = killed && blamed(fatalPeak(kill)); killed {
		peak = fatalPeak(kill)
	}
	if !blamed(peak) {
		return nil
	}

	top := peak.programs[0]
	d := newDraft(model.SeverityWarning, model.ProgramName(top.Program))
	d.summary("Child processes bring memory to %s of %s: %s is %s.",
		human.Percent(memory.share(peak.used)), memory, d.Culprit, countTimesSize(top))
	for _, h := range peak.programs[:min(len(peak.programs), 4)] {
		d.evidence("%s: %s.", model.ProgramName(h.Program), countTimesSize(h))
	}
	if leaked := peak.used - peak.total; leaked > 0 {
		d.evidence("Leaked helpers hold %s of the container's %s. The fix assumes that they are gone.", human.Bytes(leaked), human.Bytes(peak.used))
	}
	if peak.children > peak.used {
		d.evidence("Their sizes include their programs' files, which the container's %s leaves out.", human.Bytes(peak.used))
	}
	// The operator's size includes such files too, so the difference alone can come out too low.
	perRun := ratio(max(peak.total-peak.fixed, peak.children*peak.total/(peak.children+peak.fixed)), peak.running)
	fit := int(ratio(targetFill*room-peak.fixed, perRun))
	if peak.running > 0 {
		d.evidence("%s running at about %s each, beside %s for the operator and its helpers.",
			human.Count(peak.running, "reconcile"), human.Bytes(perRun), human.Bytes(peak.fixed))
	}
	switch {
	case peak.running == 0:
		d.unseen("These processes could not be tied to reconciles, so the concurrency that fits is unknown.")
		d.remedy("Run at most %d of %s at once, or set resources.limits.memory: %s.",
			max(1, int(float64(top.Count)*targetFill*room/peak.total)), d.Culprit, limitFor(peak.total))
	case fit >= 1 && fit < peak.running:
		d.explain("%s would fit.", human.Count(fit, "reconcile"))
		w.adviseFewerWorkers(d, fit, busyKinds(w.detail))
		d.remedy("To keep %d, set resources.limits.memory: %s.", peak.running, limitFor(peak.total))
	case peak.running > 1:
		d.remedy("Even one at a time leaves little room: resources.limits.memory: %s suits one, and %s suits %d.",
			limitFor(peak.fixed+perRun), limitFor(peak.total), peak.running)
		w.adviseFewerWorkers(d, 1, busyKinds(w.detail))
	default:
		d.remedy("One reconcile alone needs this much: set resources.limits.memory: %s.", limitFor(peak.total))
		d.maintainer("Make its largest task smaller.")
	}
	if !memory.isLimit {
		d.remedy("Set a request to match: a pod far above its request is the first that the kubelet evicts.")
	}
	if !killed {
		w.doubtMemory(d)
	} else {
		d.blame(kill)
		d.unseen(killedEarly)
	}
	d.linkProcesses(peak.time)
	w.describeMemoryStalls(d)
	d.linkRange("Tasks by memory", "tasks", model.Range{From: peak.time.Add(-time.Minute), To: peak.time}, "sort", "peak_memory_bytes")
	return d.done()
}

// leakedBytes estimates the leaked helpers' part of the shared account.
func leakedBytes(u model.Usage) float64 {
	return float64(u.MemoryBytes.Shared) * ratio(u.LeakedHelpers, max(u.Helpers, u.LeakedHelpers))
}

func childBytes(u model.Usage) float64 {
	return float64(u.MemoryBytes.Total()-u.MemoryBytes.Operator) - leakedBytes(u)
}

// fullest is the usage at which there are children and memory is highest.
func fullest(h history) (model.Usage, bool) {
	withChildren := filter(h.usage, func(u model.Usage) bool { return childBytes(u) > 0 })
	return largest(withChildren, func(u model.Usage) float64 { return float64(u.Memory()) - leakedBytes(u) })
}

func (w *window) sampledPeak() memoryPeak {
	u, ok := fullest(w.detail)
	if !ok {
		return memoryPeak{}
	}
	children := filter(w.peakProcesses, func(p attribute.Process) bool {
		return p.Account != attribute.AccountOperator && p.Helper != attribute.HelperLeaked && !p.Zombie
	})
	programs := holders(each(children, asHolder))
	// The table is a moment's, and may have missed the peak. The usage has not, but knows no versions.
	if u.LeakedHelpers == 0 && float64(sum(programs, holderBytes)) < 0.8*childBytes(u) && len(u.Tools) > 0 {
		programs = holders(each(u.Tools, func(t attribute.ToolUsage) model.Holder {
			return model.Holder{Program: soleProgram(t.Tool, slices.Concat(children, w.processes)), Count: t.Processes, Bytes: t.MemoryBytes}
		}))
	}
	return memoryPeak{
		time:     u.Time,
		used:     w.usedMemory(u),
		total:    w.usedMemory(u) - leakedBytes(u),
		children: childBytes(u),
		fixed:    float64(u.MemoryBytes.Operator+u.MemoryBytes.Shared) - leakedBytes(u),
		running:  u.InFlight,
		programs: filter(programs, func(h model.Holder) bool { return h.Count > 0 && h.Bytes > 0 }),
	}
}

// soleProgram is the plugin and version of a tool, if all its processes agree on them.
func soleProgram(tool string, processes []attribute.Process) attribute.Program {
	same := holders(each(filter(processes, func(p attribute.Process) bool { return p.Tool == tool }), asHolder))
	if len(same) == 1 {
		return same[0].Program
	}
	return attribute.Program{Tool: tool}
}

func fatalPeak(kill model.Incident) memoryPeak {
	m := kill.Memory
	live := filter(m.Helpers, func(h model.Holder) bool { return !h.Leaked })
	programs := holders(slices.Concat(m.Children, live))
	owners := distinct(each(kill.Processes, func(p attribute.Process) string {
		if p.Account != attribute.AccountReconciles {
			return ""
		}
		return p.Reconcile
	}))
	return memoryPeak{
		time:     m.Time,
		used:     float64(m.TotalBytes),
		total:    float64(m.TotalBytes - sum(filter(m.Helpers, isLeaked), holderBytes)),
		children: float64(sum(programs, holderBytes)),
		fixed:    float64(m.OperatorBytes + sum(live, holderBytes)),
		running:  len(owners),
		programs: programs,
	}
}
