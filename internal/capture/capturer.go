// Package capture decides when an operator is worth profiling, fetches the
// profiles gently, and summarises them.
//
// Rules judge a view of the operator once a second, and the race with the OOM
// killer judges every peek. Both only order profiles: a lane for each [Source] and
// kind of profile fetches them one at a time, so that no caller waits on the operator.
package capture

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	defaultCPUDuration = 5 * time.Second
	// minHeadroom is about what serving three profiles at once makes an operator allocate.
	minHeadroom = 3 * mebibyte
	// freshFor is how long a forced collection serves every rule that fires.
	freshFor = 2 * time.Second
)

// Options configures a Capturer.
type Options struct {
	Config config.Capture
	Node   model.Node
	Emit   model.Emit
	// State reads what an earlier sidecar saved. It can be nil.
	State func(key string) []byte
}

// A Capturer takes an operator's profiles. Its methods are safe for concurrent use.
type Capturer struct {
	emit        model.Emit
	cpuDuration time.Duration
	slots       []*slot
	// counts holds the next reading of a source's counters.
	counts chan func(context.Context)

	// mu also guards each slot, but for its name and lanes.
	mu           sync.Mutex
	rules        []*rule
	raceRule     *rule
	baselineGate gate
	// crashed is the time of the last OOM kill.
	crashed time.Time
	// collected and countAsked are when a collection was last forced, and a count asked for.
	collected, countAsked time.Time
	// sampling is the CPU profile in progress.
	sampling *model.Capture

	// These start afresh with each start of the operator.
	view   view
	race   race
	retake *retake
}

// New returns a Capturer, which fetches nothing until Run is called.
func New(o Options) *Capturer {
	c := &Capturer{
		emit:         o.Emit,
		cpuDuration:  max(cmp.Or(o.Config.CPUDuration, defaultCPUDuration).Round(time.Second), time.Second),
		slots:        newSlots(),
		counts:       make(chan func(context.Context), 2),
		rules:        defaultRules(),
		baselineGate: newBaselineGate(),
		view:         view{node: o.Node},
	}
	for _, r := range c.rules {
		r.adjust(o.Config.Rules[r.name])
		if r.name == ruleRace {
			c.raceRule = r
		}
	}
	if o.State != nil {
		c.restore(time.Now(), o.State(stateKey))
	}
	return c
}

// SetServing is given false while the operator has announced a port and does not yet answer on it.
func (c *Capturer) SetServing(serving bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view.unserved = !serving
}

// Observe takes in a batch. Each Usage makes it judge the rules.
func (c *Capturer) Observe(b model.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, s := range b.Signals {
		c.note(now, s)
	}
	for _, incident := range b.Incidents {
		if incident.Reason == model.ReasonOOMKilled {
			c.crashed = now
			c.emit(model.Batch{State: c.save()})
		}
	}
	if b.Status != nil {
		c.view.podQuota = b.Status.Pod.CPULimitCores
	}
	if b.Processes != nil {
		c.view.table = *b.Processes
	}
	if b.Metrics != nil && !b.Metrics.CountOnly {
		c.view.addMetrics(now, b.Metrics)
	}
	if b.Usage != nil && c.view.addUsage(now, b.Usage) {
		c.judge()
	}
}

func (c *Capturer) note(now time.Time, s model.Signal) {
	switch s.Type {
	case model.SignalOperatorStarted:
		c.forgetOperator()
		c.view.started = s.Time
	case model.SignalOperatorExited:
		c.forgetOperator()
		// The race is not reset at a start, whose signal can trail the first peeks.
		c.race = race{}
		for _, g := range c.gates() {
			g.track(now, false)
		}
	case model.SignalThrottled:
		c.view.throttled, c.view.throttledAt = s.Seconds, now
	default:
	}
}

func (c *Capturer) forgetOperator() {
	c.view = view{node: c.view.node, visible: c.view.visible, podQuota: c.view.podQuota, unserved: c.view.unserved}
	c.retake = nil
	for _, s := range c.slots {
		clear(s.baselines)
		s.responsive = false
	}
}

func (c *Capturer) judge() {
	var batch model.Batch
	v := &c.view
	changed := c.takeBaseline()
	for _, r := range c.rules {
		if r.off || r.check == nil {
			continue
		}
		result, since := r.check(v, r), r.Since
		r.blind = result.blind
		fired := r.pass(v.now, result.summary != "")
		changed = changed || fired || r.hold > 0 && !r.Since.Equal(since)
		if !fired {
			continue
		}
		batch.Signals = append(batch.Signals, r.signal(v.now, result.summary))
		c.respond(r, result)
	}
	if changed {
		batch.State = c.save()
		c.emit(batch)
	}
	c.askForCounts()
}

// respond takes the profiles of a rule that has fired. Where the children are
// the cause it takes none: the process table is recorded as it changes.
func (c *Capturer) respond(r *rule, result verdict) {
	v := &c.view
	// A step taken while memory still moves stays due, so that the last profile shows where it ended.
	if r.name == ruleMemoryStep && v.steady() {
		v.settled = v.latest(ownMemory)
	}
	if result.byChildren {
		return
	}
	wanted := r.plan
	if v.now.Sub(c.collected) < freshFor {
		wanted &^= planFreshHeap
	}
	c.order(r.name, wanted)
}

func (r *rule) signal(at time.Time, summary string) model.Signal {
	return model.Signal{Time: at, Type: model.SignalRuleFired, Rule: r.name, Summary: summary, Urgent: r.urgent}
}
