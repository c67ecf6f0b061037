package capture

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
)

// The rules' names, as in the config file.
const (
	// ruleCPU fires when CPU over 3 s reaches this share of the CPU limit, or 0.4 cores without one
	ruleCPU = "cpu"
	// ruleMemory fires when memory, less page cache, reaches this share of the limit, or of the node without one
	ruleMemory = "memory"
	// ruleMemoryGrowth fires when memory keeps growing by this much a second, or leaps by 128 MiB in 5 s
	ruleMemoryGrowth = "memory-growth"
	// ruleTimeToLimit fires when memory would run out this soon at its present growth
	ruleTimeToLimit = "time-to-limit"
	// ruleMemoryStep fires when the operator's own memory is this far, and 20%, above its last steady level
	ruleMemoryStep = "memory-step"
	// ruleRace fires when memory climbs past each step from this share of the limit
	ruleRace = "oom-race"
	// ruleGoroutines fires when the operator has this many goroutines
	ruleGoroutines = "goroutines"
	// ruleSockets fires when it has this many sockets
	ruleSockets = "sockets"
	// ruleLeak fires when it keeps gaining this many goroutines or sockets a minute
	ruleLeak = "leak"
	// ruleChildren fires when it has this many child processes
	ruleChildren = "children"
	// ruleStuck fires when the oldest reconcile, or the mean wait in a work queue, is this long
	ruleStuck = "stuck"
	// ruleSlowStart fires when it is idle and not serving its metrics this long after its start, unless it waits for a lease
	ruleSlowStart = "slow-start"
	// ruleThrottled fires when it logs a wait this long in client-go's rate limiter
	ruleThrottled = "throttled"
)

const mebibyte = 1 << 20

// A plan is the profiles that a rule takes when it fires.
type plan int

const (
	planGoroutines plan = 1 << iota
	planHeap            // with the goroutines, and as of the operator's last collection
	planGC              // makes the heap profile force a collection
	planCPU

	planFreshHeap = planHeap | planGC
)

// A rule is a condition that is worth a profile, and the limits on how often it gets one.
type rule struct {
	name      string
	off       bool
	threshold config.Quantity
	// custom is set where the user gave the threshold.
	custom bool
	gate
	plan plan
	// urgent is set where the pod may be about to be killed.
	urgent bool
	// check is nil for the race, which goes by peeks and not by the second.
	check func(*view, *rule) verdict
	// blind says why the last check could not be made.
	blind string
}

func defaultRules() []*rule {
	percent := func(v float64) config.Quantity { return config.Quantity{Value: v, Unit: config.Percent} }
	bytes := func(v float64) config.Quantity { return config.Quantity{Value: v, Unit: config.Bytes} }
	seconds := func(v float64) config.Quantity { return config.Quantity{Value: v, Unit: config.Seconds} }
	number := func(v float64) config.Quantity { return config.Quantity{Value: v, Unit: config.Number} }
	const second, minute = time.Second, time.Minute

	return []*rule{
		{
			name: ruleCPU, check: checkCPU, threshold: percent(80), plan: planCPU | planHeap,
			gate: gate{hold: 5 * second, cooldown: 5 * minute, budget: 6},
		},
		{
			name: ruleMemory, check: checkMemory, threshold: percent(80), plan: planCPU | planFreshHeap, urgent: true,
			gate: gate{cooldown: 5 * minute, budget: 6},
		},
		{
			name: ruleMemoryGrowth, check: checkGrowth, threshold: bytes(5 * mebibyte), plan: planCPU | planFreshHeap, urgent: true,
			gate: gate{hold: 2 * second, cooldown: 2 * minute, budget: 6},
		},
		{
			name: ruleTimeToLimit, check: checkTimeToLimit, threshold: seconds(60), plan: planFreshHeap, urgent: true,
			gate: gate{hold: 3 * second, cooldown: 2 * minute, budget: 6},
		},
		{
			name: ruleMemoryStep, check: checkStep, threshold: bytes(12 * mebibyte), plan: planFreshHeap,
			gate: gate{cooldown: 15 * second, budget: 20},
		},
		{
			name: ruleRace, threshold: percent(50), plan: planFreshHeap, urgent: true,
			gate: gate{cooldown: minute, budget: 120},
		},
		{
			name: ruleGoroutines, check: checkGoroutines, threshold: number(10000), plan: planGoroutines,
			gate: gate{hold: 30 * second, cooldown: 10 * minute, budget: 4},
		},
		{
			name: ruleSockets, check: checkSockets, threshold: number(1000), plan: planGoroutines,
			gate: gate{hold: 10 * second, cooldown: 10 * minute, budget: 4},
		},
		{
			name: ruleLeak, check: checkLeak, threshold: number(24), plan: planGoroutines,
			gate: gate{cooldown: 45 * second, budget: 10},
		},
		{
			name: ruleChildren, check: checkChildren, threshold: number(200),
			gate: gate{hold: 10 * second, cooldown: 10 * minute, budget: 4},
		},
		{
			name: ruleStuck, check: checkStuck, threshold: seconds(45), plan: planGoroutines,
			gate: gate{cooldown: minute, budget: 10},
		},
		{
			name: ruleSlowStart, check: checkSlowStart, threshold: seconds(3), plan: planGoroutines,
			gate: gate{cooldown: 3 * second, budget: 12},
		},
		{
			name: ruleThrottled, check: checkThrottled, threshold: seconds(1), plan: planGoroutines,
			gate: gate{cooldown: 30 * second, budget: 10},
		},
	}
}

// adjust applies the config file to a rule.
func (r *rule) adjust(c config.CaptureRule) {
	if c.Enabled != nil {
		r.off = !*c.Enabled
	}
	if c.Threshold != nil {
		r.threshold, r.custom = *c.Threshold, true
	}
	if c.Hold != nil {
		r.hold = *c.Hold
	}
	if c.Cooldown != nil {
		r.cooldown = *c.Cooldown
	}
	if c.Budget != nil {
		r.budget = *c.Budget
	}
}

// level is the threshold, with a percentage taken of the whole.
func (r *rule) level(whole float64) float64 {
	if r.threshold.Unit == config.Percent {
		return whole * r.threshold.Value / 100
	}
	return r.threshold.Value
}
