package diagnose

import (
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var minLeakedHelpers = number(codeLeakedHelper, "processes", 1)

// leakedHelper finds turbo servers and shared providers that have outlived their use.
func leakedHelper(w *window) []model.Finding {
	isLeak := func(p attribute.Process) bool { return p.Helper == attribute.HelperLeaked && !p.Zombie }
	leaks, seen := filter(w.processes, isLeak), w.at
	kill, killed := w.oomKill()
	killed = killed && ratio(sum(filter(kill.Memory.Helpers, isLeaked), holderBytes), kill.Memory.TotalBytes) >= 0.1
	if len(leaks) == 0 && killed {
		leaks, seen = filter(kill.Processes, isLeak), kill.Memory.Time // a restart frees them, and fixes nothing
	}
	if float64(len(leaks)) < w.level(minLeakedHelpers) {
		return nil
	}

	programs, memory := holders(each(leaks, asHolder)), w.memoryCapacity()
	held := float64(sum(programs, holderBytes))
	d := newDraft(model.SeverityWarning, model.ProgramName(programs[0].Program))
	d.summary("%s of %s: %s that nothing will use or free, %s of %s.",
		human.Count(len(leaks), "leaked process"), d.Culprit, human.Bytes(held), human.Percent(memory.share(held)), memory)
	for _, h := range programs {
		d.evidence("%s: %s.", model.ProgramName(h.Program), countTimesSize(h))
	}
	oldest, _ := largest(leaks, func(p attribute.Process) time.Duration { return seen.Sub(p.Start) })
	d.evidence("The oldest, PID %d, is %s old and has been idle for %s.", oldest.PID, human.Duration(seen.Sub(oldest.Start)), human.Duration(idleFor(oldest, seen)))
	owned := filter(leaks, func(p attribute.Process) bool { return p.Object != attribute.Object{} })
	if len(owned) > 0 {
		d.evidence("Started by reconciles of %s.", human.List(distinct(each(owned, func(p attribute.Process) string { return w.objectName(p.Object) })), 4))
		w.linkRows(d, "Reconciles of an object that started one", "reconciles", model.Range{From: owned[0].Start, To: seen}, owned[0].Object)
	} else {
		d.unseen("Which reconciles started them is unknown.")
	}
	if strings.Contains(d.Culprit, "turbo") {
		d.remedy("Unset ENABLE_TURBO_MODE: runs that find no server each start their own, and all but one stay for ever. " +
			"To keep turbo mode, set ANSIBLE_TURBO_LOOKUP_TTL (15 seconds by default) above the longest pause between runs, so that cold starts are rare.")
		d.remedy("Restart the pod to free the %s. Do not send them SIGTERM: a leaked server survives it, or removes the live one's socket.", human.Bytes(held))
	} else {
		d.remedy("Upgrade the provider, whose scheduler should stop a shared plugin that it replaces.")
		d.remedy("Restart the pod to free the %s.", human.Bytes(held))
	}
	if memory.share(held) >= 0.5 {
		d.Severity = model.SeverityCritical
	}
	if killed {
		d.blame(kill)
	}
	d.linkProcesses(seen)
	return d.done()
}

// idleFor is how long a process had used no CPU at a moment.
func idleFor(p attribute.Process, at time.Time) time.Duration {
	if p.LastActive.After(p.Start) {
		return at.Sub(p.LastActive)
	}
	return at.Sub(p.Start)
}
