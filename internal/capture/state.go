package capture

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const stateKey = "capture"

// saved is what a sidecar leaves for the next, so that a restart brings no storm of profiles.
type saved struct {
	Gates   map[string]gateState `json:"gates"`
	Crashed time.Time            `json:"crashed,omitzero"`
}

func (c *Capturer) gates() map[string]*gate {
	gates := map[string]*gate{model.TriggerBaseline: &c.baselineGate}
	for _, r := range c.rules {
		gates[r.name] = &r.gate
	}
	return gates
}

func (c *Capturer) save() map[string][]byte {
	state := saved{Gates: map[string]gateState{}, Crashed: c.crashed}
	for name, g := range c.gates() {
		state.Gates[name] = g.gateState
	}
	data, err := json.Marshal(state)
	if err != nil { // the clock is past the year 9999
		return nil
	}
	return map[string][]byte{stateKey: data}
}

// restore starts afresh from anything that it cannot read.
func (c *Capturer) restore(now time.Time, data []byte) {
	var state saved
	if json.Unmarshal(data, &state) != nil {
		return
	}
	c.crashed = notAfter(now, state.Crashed)
	for name, g := range c.gates() {
		g.restore(now, state.Gates[name])
	}
}

// Rules says where each rule stands. The words change only when that does.
func (c *Capturer) Rules() []model.RuleState {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	states := make([]model.RuleState, len(c.rules))
	for i, r := range c.rules {
		states[i] = model.RuleState{Name: r.name, Threshold: c.thresholdInWords(r), LastFired: r.lastFired(), BudgetLeft: r.left(now)}
		states[i].State, states[i].Why = c.stateOf(r, now)
	}
	return states
}

func (c *Capturer) stateOf(r *rule, now time.Time) (state, why string) {
	const noSource = "there is no pprof endpoint, and the operator's memory gives no such profile"
	kind := model.ProfileGoroutine
	if r.plan&planHeap != 0 {
		kind = model.ProfileHeap
	}
	switch left := r.left(now); {
	case r.off:
		return "off", "it is turned off in the config file"
	case r.budget == 0:
		return "off", "its budget is zero"
	case left == 0:
		recent := r.recent(now)
		renewed := recent[len(recent)-r.budget].Add(budgetPeriod)
		return "spent", fmt.Sprintf("it has used its budget of %d an hour, and can fire again at %s", r.budget, clock(renewed))
	case len(c.view.history) == 0:
		return "blind", "no operator process is visible"
	case r == c.raceRule && len(c.offering(kind)) == 0:
		return "blind", noSource
	case r.blind != "":
		return "blind", r.blind
	case r.cooling(now) && r == c.raceRule:
		return "cooling", "until " + clock(r.cooledAt()) + " it takes only new highs and steps near the limit"
	case r.cooling(now):
		return "cooling", "it has fired, and waits until " + clock(r.cooledAt())
	case !r.Since.IsZero() && r.hold > 0:
		return "holding", fmt.Sprintf("the threshold was passed at %s, and must stay so for %s", clock(r.Since), r.hold)
	case r.plan != 0 && len(c.offering(kind)) == 0:
		return "armed", noSource + ", so it will name the culprit and take no profile"
	case r.plan != 0 && len(c.usable(kind)) == 0:
		return "armed", "memory is so near the limit that a profile could kill the operator, so it will take none"
	}
	return "armed", "the threshold is not reached"
}

func (c *Capturer) thresholdInWords(r *rule) string {
	switch {
	case r.name == ruleCPU && !r.custom && c.view.quota() == 0:
		return fmt.Sprint(busyCores, " cores")
	case r.name == ruleCPU && r.threshold.Unit == config.Number:
		return r.threshold.String() + " cores"
	case r.name == ruleMemoryGrowth:
		return r.threshold.String() + "/s"
	case r.name == ruleLeak:
		return r.threshold.String() + "/min"
	}
	return r.threshold.String()
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }
