package capture

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// busyCores is the default for an operator with no quota: 80% of the quota that
	// kubebuilder scaffolds. A spinning goroutine gets that even on a busy machine.
	busyCores = 0.4
	idleCores = 0.15
	// smallMemory is what any program can reach while it starts.
	smallMemory = 64 * mebibyte
	// leapMemory, gained within leapSpan seconds, is fast growth even in one step.
	leapMemory = 128 * mebibyte
	leapSpan   = 5
	// stepShare keeps a large heap's ordinary swings from counting as steps.
	stepShare = 0.2
	// startUp is how long an operator that does not serve is taken to be starting.
	startUp = 5 * time.Minute
	// throttleLifetime bridges client-go's log lines, which come at most every 10 s.
	throttleLifetime = 15 * time.Second
)

// A verdict is what a rule makes of a view. The zero value is "all is well".
type verdict struct {
	// summary says what is wrong and names the culprit. It is set only where the condition is met.
	summary string
	// byChildren is set where a profile of the Go process would explain nothing.
	byChildren bool
	// blind says why the rule cannot be checked.
	blind string
}

func met(format string, args ...any) verdict { return verdict{summary: fmt.Sprintf(format, args...)} }

func checkCPU(v *view, r *rule) verdict {
	if !v.visible {
		return verdict{blind: "the operator's processes are not visible"}
	}
	quota, used, own := v.quota(), v.mean(allCores, 3), v.mean(ownCores, 3)
	level := r.level(cmp.Or(quota, float64(max(v.node.CPUs, 1))))
	if quota == 0 && !r.custom {
		level = busyCores
	}
	if used < level {
		return verdict{}
	}
	against := ""
	if quota > 0 {
		against = fmt.Sprintf(" of a quota of %.2f", quota)
	}
	name, cores := v.usage.BusiestTool()
	byChildren := own < used/3 && name != ""
	if !byChildren && own >= cores {
		name, cores = model.TheOperator, own
	}
	result := met("CPU is at %.2f cores%s: %s used %.2f", used, against, name, cores)
	result.byChildren = byChildren
	return result
}

func checkMemory(v *view, r *rule) verdict {
	level := r.level(v.capacity())
	if level == 0 {
		return verdict{blind: noCapacity}
	}
	if v.latest(allMemory) < level {
		return verdict{}
	}
	own, largest := v.latest(ownMemory), model.SplitMemory(v.table, nil).LargestHolder()
	byChildren := own < v.latest(allMemory)/3
	// An operator that is not the largest holder can still hold enough to be worth a profile.
	result := v.blameHolder("Memory is at "+v.memoryInWords(), byChildren || own < float64(largest.Bytes))
	result.byChildren = byChildren
	return result
}

const noCapacity = "neither a memory limit nor the node's memory is known"

func checkGrowth(v *view, r *rule) verdict {
	rate, byChildren := v.growth()
	if leap := v.rise(ownMemory, leapSpan); leap >= leapMemory && leap/leapSpan > rate {
		rate, byChildren = leap/leapSpan, false
	}
	if rate < r.threshold.Value {
		return verdict{}
	}
	return v.blameHolder(fmt.Sprintf("Memory grows by %s/s and is at %s", human.Bytes(rate), v.memoryInWords()), byChildren)
}

func checkTimeToLimit(v *view, r *rule) verdict {
	if v.capacity() == 0 {
		return verdict{blind: noCapacity}
	}
	rate, byChildren := v.growth()
	room := max(v.capacity()-v.latest(allMemory), 0)
	if rate == 0 || room/rate > r.threshold.Value {
		return verdict{}
	}
	return v.blameHolder(fmt.Sprintf("Memory is at %s and runs out in about %s", v.memoryInWords(), duration(room/rate)), byChildren)
}

// growth is the bytes per second by which memory keeps rising. Children come in
// waves, so they must keep it up for longer than the operator itself.
func (v *view) growth() (rate float64, byChildren bool) {
	if used := v.latest(allMemory); used < smallMemory && (v.capacity() == 0 || used < v.capacity()/2) {
		return 0, false
	}
	rate = v.climb(ownMemory, 1)
	for _, span := range []int{3, 10} {
		rate = max(rate, v.climb(ownMemory, span))
		if all := v.climbToNewHigh(allMemory, span); all > rate {
			rate, byChildren = all, v.rise(ownMemory, 3*span) < v.rise(allMemory, 3*span)/3
		}
	}
	return rate, byChildren
}

func checkStep(v *view, r *rule) verdict {
	step := v.latest(ownMemory) - v.settled
	if v.settled == 0 || step < r.threshold.Value || !r.custom && step < stepShare*v.settled {
		return verdict{}
	}
	return met("Memory has risen: %s went from %s to %s", model.TheOperator, human.Bytes(v.settled), human.Bytes(v.latest(ownMemory)))
}

func checkGoroutines(v *view, r *rule) verdict {
	return checkCount(v.latest(goroutines), r, "goroutines", "none of the operator's metrics, pprof and memory gives a count of goroutines")
}

func checkSockets(v *view, r *rule) verdict {
	return checkCount(v.latest(sockets), r, "sockets open", "the operator has no sockets, or they cannot be read")
}

func checkCount(n float64, r *rule, of, blind string) verdict {
	switch {
	case n == 0:
		return verdict{blind: blind}
	case n >= r.threshold.Value:
		return met("The operator has %.0f %s", n, of)
	}
	return verdict{}
}

func checkLeak(v *view, r *rule) verdict {
	const span = (historyLength - 1) / 3
	if v.latest(goroutines) == 0 && v.latest(sockets) == 0 {
		return verdict{blind: "neither goroutines nor sockets can be counted"}
	}
	if rate := 60 * v.climbToNewHigh(goroutines, span); rate >= r.threshold.Value {
		return met("The operator gains %.0f goroutines a minute, and has %.0f", rate, v.latest(goroutines))
	}
	if rate := 60 * v.climbToNewHigh(sockets, span); rate >= r.threshold.Value {
		return met("The operator gains %.0f sockets a minute, and has %.0f", rate, v.latest(sockets))
	}
	return verdict{}
}

func checkChildren(v *view, r *rule) verdict {
	if float64(v.usage.Children) < r.threshold.Value {
		return verdict{}
	}
	result := met("The operator has %d child processes", v.usage.Children)
	if name := v.usage.CommonestTool(); name != "" {
		result.summary += ", among them " + name
	}
	return result
}

func checkStuck(v *view, r *rule) verdict {
	if v.usage.OldestSeconds >= r.threshold.Value {
		return met("A reconcile has been running for %s", duration(v.usage.OldestSeconds))
	}
	if v.now.Sub(v.metricsAt) > metricsLifetime {
		return verdict{}
	}
	for _, c := range v.metrics.Controllers {
		if c.LongestRunningSeconds >= r.threshold.Value {
			return met("A reconcile of controller %s has been running for %s", c.Name, duration(c.LongestRunningSeconds))
		}
	}
	if v.queueWait >= r.threshold.Value {
		return met("Items wait %s in a work queue", duration(v.queueWait))
	}
	return verdict{}
}

func checkSlowStart(v *view, r *rule) verdict {
	age := v.now.Sub(v.started).Seconds()
	starting := age >= r.threshold.Value && age < r.threshold.Value+startUp.Seconds()
	if !starting || !v.unserved || v.standby || v.mean(allCores, 2) > idleCores {
		return verdict{}
	}
	return met("The operator is idle and not yet serving, %s after its start", duration(age))
}

func checkThrottled(v *view, r *rule) verdict {
	if v.now.Sub(v.throttledAt) > throttleLifetime || v.throttled < r.threshold.Value {
		return verdict{}
	}
	return met("A request waited %.1fs in the operator's client-side rate limiter", v.throttled)
}

// blameHolder ends a sentence about memory with who holds it.
func (v *view) blameHolder(sentence string, byChildren bool) verdict {
	name, bytes := model.TheOperator, int64(min(v.latest(ownMemory), v.latest(allMemory)))
	if byChildren {
		split := model.SplitMemory(v.table, v.usage.Container)
		holder := split.LargestHolder()
		name, bytes = holder.Phrase(), holder.Bytes
		if holder.Bytes <= split.OtherBytes/2 {
			name, bytes = model.Unseen, int64(v.latest(allMemory)-v.latest(ownMemory))
		}
	}
	return verdict{summary: fmt.Sprintf("%s: %s held %s", sentence, name, human.Bytes(bytes)), byChildren: byChildren}
}

func (v *view) memoryInWords() string {
	if limit := v.limit(); limit > 0 {
		return human.Bytes(v.latest(allMemory)) + " of " + human.Bytes(limit)
	}
	return human.Bytes(v.latest(allMemory)) + " with no limit"
}

// awaitsLeadership reports whether a goroutine profile shows a replica that
// serves nothing until it leads, as under operator-lib's leader-for-life.
func awaitsLeadership(c model.Capture) bool {
	return slices.ContainsFunc(c.Goroutines, func(g model.GoroutineGroup) bool { return g.WaitsFor == waitLeadership })
}

func duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}
