package capture

import (
	"slices"
	"time"
)

const (
	budgetPeriod = time.Hour
	// maxBackOff is how far a cooldown grows while its cause lasts, which spreads the budget over the hour.
	maxBackOff = 15 * time.Minute
	// jitter is how early a reading that is due each second can come.
	jitter = 100 * time.Millisecond
)

// A gate decides whether a condition that is met may fire now.
type gate struct {
	hold, cooldown time.Duration
	// budget is how many times it may fire in any budgetPeriod.
	budget int
	gateState
}

// gateState is what outlives the sidecar.
type gateState struct {
	// Since is when the condition began; zero while it is not met.
	Since time.Time `json:"since,omitzero"`
	// Fired holds the last firing and all others within the budget's period, oldest first.
	Fired []time.Time `json:"fired,omitempty"`
	// Streak counts the firings since the condition began.
	Streak int `json:"streak,omitempty"`
}

// track notes whether the condition is met, and reports whether it has been for the hold time.
func (g *gate) track(now time.Time, met bool) (held bool) {
	switch {
	case !met:
		g.Since, g.Streak = time.Time{}, 0
	case g.Since.IsZero():
		g.Since = now
	}
	return met && now.Sub(g.Since) >= g.hold-jitter
}

// pass tracks the condition, and fires if hold, cooldown and budget allow.
func (g *gate) pass(now time.Time, met bool) bool {
	if !g.track(now, met) || g.cooling(now) || g.left(now) == 0 {
		return false
	}
	g.fire(now)
	return true
}

func (g *gate) fire(now time.Time) {
	g.Fired = append(slices.Delete(g.Fired, 0, len(g.Fired)-len(g.recent(now))), now)
	g.Streak++
}

func (g *gate) recent(now time.Time) []time.Time {
	fired := g.Fired
	for len(fired) > 0 && now.Sub(fired[0]) >= budgetPeriod {
		fired = fired[1:]
	}
	return fired
}

// left is the budget that remains.
func (g *gate) left(now time.Time) int { return max(g.budget-len(g.recent(now)), 0) }

func (g *gate) lastFired() time.Time {
	if len(g.Fired) == 0 {
		return time.Time{}
	}
	return g.Fired[len(g.Fired)-1]
}

func (g *gate) cooling(now time.Time) bool { return now.Before(g.cooledAt()) }

func (g *gate) cooledAt() time.Time {
	wait := g.cooldown
	for i := 1; i < g.Streak && 0 < wait && wait < maxBackOff; i++ {
		wait = min(2*wait, maxBackOff)
	}
	return g.lastFired().Add(wait)
}

// restore takes up a saved state. The clock may have been set back since it was saved.
func (g *gate) restore(now time.Time, saved gateState) {
	g.gateState = saved
	for i, t := range g.Fired {
		g.Fired[i] = notAfter(now, t)
	}
	g.Since = notAfter(now, g.Since)
}

// notAfter caps t at now, and gives it now's monotonic clock so that later jumps do not matter.
func notAfter(now, t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return now.Add(min(t.Sub(now), 0))
}
