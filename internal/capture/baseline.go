package capture

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// longestStartUp is the number of readings after which an operator that is never steady gets its baseline anyway.
	longestStartUp = 30
	// baselineLifetime renews the baseline before retention takes it.
	baselineLifetime = 6 * time.Hour
	// maxBaselineFunctions bounds what is remembered of a baseline.
	maxBaselineFunctions = 500
)

// A baseline is the profile that later ones of its kind and source are compared with.
type baseline struct {
	id        string
	taken     time.Time
	functions tally
}

// newBaselineGate paces the retries after a failure, and a crash loop's baselines.
func newBaselineGate() gate { return gate{cooldown: 15 * time.Second, budget: 20} }

// takeBaseline marks the end of the start-up, and orders a baseline of each source whose own is due.
func (c *Capturer) takeBaseline() (ordered bool) {
	v := &c.view
	steady := v.steady() && !v.unserved
	if v.settled == 0 && (steady || len(v.history) >= longestStartUp) {
		v.settled = v.latest(ownMemory)
	}
	due := slices.DeleteFunc(c.usable(model.ProfileHeap), func(s *slot) bool {
		last, exists := s.baselines[model.ProfileHeap]
		return v.settled == 0 || exists && (!steady || v.now.Sub(last.taken) <= baselineLifetime)
	})
	if !c.baselineGate.pass(v.now, len(due) > 0) {
		return false
	}
	c.collected = v.now
	for _, s := range due {
		s.ask(model.ProfileHeap, model.TriggerBaseline, true).offer()
	}
	return true
}

// compare gives a capture its growth since the baseline, or makes it the baseline.
func (s *slot) compare(capture *model.Capture, functions tally) {
	if capture.Trigger == model.TriggerBaseline {
		kept := tally{}
		for _, share := range functions.largest(maxBaselineFunctions) {
			kept[share.Name] = share.Value
		}
		s.baselines[capture.Profile] = baseline{id: capture.ID, taken: capture.Time, functions: kept}
		return
	}
	if base, ok := s.baselines[capture.Profile]; ok {
		for name, value := range base.functions {
			functions[name] -= value
		}
		capture.Baseline, capture.Growth = base.id, functions.largest(maxShares)
	}
}
