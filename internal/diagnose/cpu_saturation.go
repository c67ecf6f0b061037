package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	// The CPU is full at this share of a limit, or of the node, where others take their part.
	fullLimit, fullNode = share(codeCPUSaturation, "ofLimit", 85), share(codeCPUSaturation, "ofNode", 70)
	// A quota that runs out in this share of its periods is full too.
	fullThrottled = share(codeCPUSaturation, "throttled", 50)
	// So is a node that keeps the container waiting for this share of the time, by its pressure stall information.
	fullWaiting = share(codeCPUSaturation, "waiting", 50)
	// crowded is the number of reconciles for each core at which they slow each other down.
	crowded = number(codeCPUSaturation, "reconcilesPerCore", 1.4)
)

const (
	saturationSpan = 30 * time.Second
	// leaseThrottled is the share that makes the quota a likely cause of a lost lease.
	leaseThrottled = 0.25
)

// cpuSaturation finds more concurrent reconciles than the CPU can serve.
func cpuSaturation(w *window) []model.Finding {
	h := w.recent(saturationSpan)
	if lost, ok := w.incident(model.ReasonLeaderLost); ok {
		before := history{usage: lost.Usage}.since(lost.Time.Add(-saturationSpan))
		if before.throttled() >= leaseThrottled {
			d := describeSaturation(w, before, lost.Time)
			d.Summary = "The leader lease was lost while the CPU limit throttled the operator. " + d.Summary
			d.blame(lost)
			w.advise(d, family.Lease, "")
			return d.done()
		}
	}
	if h.seconds() < (w.required(saturationSpan)-time.Second).Seconds() || !w.cpuFull(h) {
		return nil
	}
	// One child at a time may use all it is given. The Go process has a single
	// quota for its workers, its caches and its lease, so there a queue is enough.
	controllers := h.controllers()
	starved := h.rate(operatorCPU) > h.rate(allCPU)/2 && h.throttled() >= w.level(fullThrottled) &&
		(len(controllers) == 0 || sum(controllers, func(c controller) int { return c.minDepth }) > 0)
	if !w.tooMany(h) && !starved {
		return nil
	}
	d := describeSaturation(w, h, w.at)
	// Under a small quota the Go process is held back in its start and in each burst of work, and gets through them.
	if lasting := w.recent(lastingSpan).since(w.warm()); h.rate(operatorCPU) > h.rate(allCPU)/2 {
		switch {
		case lasting.seconds() < (w.required(saturationSpan) - time.Second).Seconds():
			return nil
		case lasting.seconds() < (w.required(lastingSpan)-time.Second).Seconds() || lasting.lowestRate(allCPU) < w.cpuAvailable(h).amount/2:
			d.Severity = model.SeverityInfo
		}
	}
	return d.done()
}

// tooMany reports more reconciles at once than the CPU has room for.
func (w *window) tooMany(h history) bool {
	return w.exceeds(crowded, concurrency(h)/max(1, w.cpuAvailable(h).amount))
}

func (w *window) cpuFull(h history) bool {
	cpu, full := w.cpuCapacity(), fullNode
	if cpu.isLimit {
		full = fullLimit
	}
	return w.exceeds(full, cpu.share(h.rate(allCPU))) || w.exceeds(fullThrottled, h.throttled()) || w.crowdedOut(h)
}

// crowdedOut reports that its processes are ready to run, and other work on the node has the CPU.
func (w *window) crowdedOut(h history) bool {
	// Waiting includes being throttled, and threads that wait for each other while they fill the CPU.
	if c := h.contention(); c.CPUWaiting-c.Throttled >= w.level(fullWaiting) && w.cpuCapacity().share(h.rate(allCPU)) < w.level(fullNode) {
		return true
	}
	return len(w.runnable) > 0 && slices.Min(w.runnable) >= 1 && median(w.runnable) >= max(2, 2*h.rate(allCPU))
}

// cpuAvailable is the capacity, or the less that a crowded node leaves.
func (w *window) cpuAvailable(h history) capacity {
	if used := h.rate(allCPU); w.crowdedOut(h) {
		return capacity{amount: used, text: human.Count(used, "core") + " left over by other work"}
	}
	return w.cpuCapacity()
}

// concurrency is the average number of reconciles at work, by the CPU accounting or by the operator's metrics.
func concurrency(h history) float64 {
	return max(h.mean(func(u model.Usage) float64 { return float64(u.InFlight) }), sum(h.controllers(), busyWorkers))
}

func describeSaturation(w *window, h history, end time.Time) *draft {
	cpu, running := w.cpuAvailable(h), concurrency(h)
	used, own := h.rate(allCPU), h.rate(operatorCPU)
	d := newDraft(model.SeverityWarning, theOperator)
	d.evidence("Over %s it used %s of %s.", human.Seconds(h.seconds()), human.Count(used, "core"), w.cpuCapacity())
	if waiting := h.contention().CPUWaiting; waiting >= model.NotableWaiting {
		d.evidence("It waited for CPU %s of the time (pressure stall information).", human.Percent(waiting))
	}
	if w.crowdedOut(h) && len(w.runnable) > 0 {
		d.evidence("Yet %s were ready to run: the node gives the CPU to others.", human.Count(median(w.runnable), "process"))
	}
	if h.throttled() > 0 {
		d.evidence("It was throttled in %s of the CPU periods.", human.Percent(h.throttled()))
	}

	user := fmt.Sprintf("child processes use %s of its CPU time", human.Percent(1-ratio(own, used)))
	if own > used/2 {
		user = "the CPU time is mostly its own process's"
		blameReconciler(w, d, end)
	} else {
		w.blameKinds(d, h, end)
	}
	busy := descending(filter(h.controllers(), func(c controller) bool { return c.busyWorkers > 0 }), busyWorkers)
	for _, c := range busy[:min(len(busy), 5)] {
		d.evidence("Controller %s has %s busy, and %d queued.", c.Name, workersBusy(c.ActiveWorkers, c.MaxWorkers), c.QueueDepth)
	}

	kinds, fit := busyKinds(h), max(1, int(cpu.amount))
	cores := max(math.Ceil(running), math.Ceil(2*cpu.amount))
	switch {
	case w.tooMany(h):
		cores = math.Ceil(running)
		d.summary("%s run at once and compete for %s: %s.", human.Count(running, "reconcile"), cpu, user)
		w.adviseFewerWorkers(d, fit, kinds)
	case cpu.share(used) < targetFill:
		d.summary("The operator's bursts need more CPU than %s, although it averages %s: %s.", cpu, human.Count(used, "core"), user)
	default:
		d.summary("The operator needs more CPU than %s: %s.", cpu, user)
	}
	if running == 0 {
		d.Suspected = true
		d.unseen("Neither its log nor its metrics show how many reconciles run at once.")
	}
	switch {
	case w.crowdedOut(h):
		d.remedy("A busy node shares its CPU by requests: with resources.requests.cpu: %.0f, and no lower limit, the current load would fit.", cores)
	case cpu.isLimit:
		d.remedy("With resources.limits.cpu: %.0f the current load would fit.", cores)
	default:
		d.remedy("The current load would need a node with %s to spare.", human.Count(cores, "core"))
	}
	if kinds > fit {
		d.explain("Even one worker for each kind needs %s.", human.Count(kinds, "core"))
	}
	d.linkSpan("CPU by owner", "usage", end.Add(-detailSpan), end)
	return d
}

// blameKinds names the kinds whose children use the CPU, or else their tool.
func (w *window) blameKinds(d *draft, h history, end time.Time) {
	var kinds, tools []cpuShare
	for _, u := range h.usage {
		kinds = append(kinds, each(u.Kinds, func(k attribute.KindUsage) cpuShare { return cpuShare{groupKind{k.Group, k.Kind}, k.CPUSeconds} })...)
		tools = append(tools, each(u.Tools, func(t attribute.ToolUsage) cpuShare { return cpuShare{groupKind{kind: t.Tool}, t.CPUSeconds} })...)
	}
	kinds, tools = mainShares(kinds), mainShares(tools)
	name := func(s cpuShare) string { return w.kindName(s.group, s.kind) }
	cores := func(s cpuShare) string { return name(s) + " " + human.Number(ratio(s.seconds, h.seconds())) }
	d.Culprit = "child processes"
	if len(tools) > 0 {
		d.Culprit = tools[0].kind
		d.evidence("Cores by tool: %s.", human.List(each(tools, cores), 4))
	}
	if len(kinds) > 0 {
		d.Culprit = human.List(each(kinds, name), 3) + " reconciles"
		d.evidence("Cores by kind: %s.", human.List(each(kinds, cores), 5))
		w.linkRows(d, "The costliest tasks", "tasks", model.Range{From: end.Add(-seconds(h.seconds())), To: end}, kinds[0].object())
	}
}

// A cpuShare is the CPU time of a kind, or of a tool, which has no group.
type cpuShare struct {
	groupKind
	seconds float64
}

// mainShares adds shares up by name, and returns those above a twentieth, largest first.
func mainShares(shares []cpuShare) []cpuShare {
	seconds := func(s cpuShare) float64 { return s.seconds }
	total := sum(shares, seconds)
	byName := each(groupBy(shares, func(s cpuShare) groupKind { return s.groupKind }), func(same []cpuShare) cpuShare {
		return cpuShare{same[0].groupKind, sum(same, seconds)}
	})
	return descending(filter(byName, func(s cpuShare) bool { return s.seconds > total/20 }), seconds)
}

// blameReconciler names the code that uses the Go process's CPU.
func blameReconciler(w *window, d *draft, end time.Time) {
	profile, ok := first(takenSince(w.cpus, end.Add(-trendSpan)), func(c model.Capture) bool { return len(c.Top) > 0 })
	if !ok {
		d.Suspected = true
		w.wantProfile(d, "CPU", "which reconciler and function use it")
		return
	}
	top := profile.Top[0]
	d.Culprit = top.Name
	d.evidence("In the CPU profile, %s takes %s.", top.Name, human.Percent(ratio(top.Value, profile.Total)))
	if r, ok := largest(profile.Reconcilers, shareValue); ok && r.Value > profile.Total/3 {
		d.Culprit = r.Name
		d.evidence("%s of the profile is inside %s.", human.Percent(ratio(r.Value, profile.Total)), r.Name)
	}
	d.linkCapture(profile)
}

func shareValue(s model.Share) int64 { return s.Value }
