package capture

import (
	"context"
	"io"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A Source is one way to get an operator's profiles. Its methods are safe for concurrent use.
type Source interface {
	// Offers reports whether it has a kind of profile.
	Offers(kind string) bool
	// Intrusive reports whether the operator must allocate to give a profile, which near its limit could kill it.
	Intrusive() bool
	// Fetch returns the encoded profile that a capture asks for, and notes in the capture how fresh it is.
	// Its errors are recorded, so they quote nothing of the operator's.
	Fetch(ctx context.Context, capture *model.Capture) (io.ReadCloser, error)
	// Count reads the runtime's counters, at far less than the cost of a profile.
	Count(ctx context.Context) (Counts, bool)
}

// Counts are counters of the operator's runtime. Zero is unknown.
type Counts struct {
	Goroutines  int
	Collections uint32
}

// preference lists the sources, best first. Only pprof can force a collection, and so show the heap as it is now.
var preference = []string{model.SourcePprof, model.SourceMemory}

// A slot is a source's place in a Capturer. It outlives the sources that come and go with the operator.
type slot struct {
	name string
	// source is nil while there is none.
	source Source
	// lanes holds the next request for each kind of profile.
	lanes map[string]chan request
	// responsive is set while its last answer was good and prompt.
	responsive bool
	baselines  map[string]baseline
}

func newSlots() (slots []*slot) {
	for _, name := range preference {
		s := &slot{name: name, lanes: map[string]chan request{}, baselines: map[string]baseline{}}
		for _, kind := range []string{model.ProfileHeap, model.ProfileCPU, model.ProfileGoroutine} {
			s.lanes[kind] = make(chan request, 1)
		}
		slots = append(slots, s)
	}
	return slots
}

// SetSource provides one of model's sources, or with nil withdraws it.
func (c *Capturer) SetSource(name string, source Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[slices.Index(preference, name)]
	s.source, s.responsive = source, false
}

// offering lists the slots that have a kind of profile, best first. The lock is held.
func (c *Capturer) offering(kind string) (slots []*slot) {
	for _, s := range c.slots {
		if s.source != nil && s.source.Offers(kind) {
			slots = append(slots, s)
		}
	}
	return slots
}

// usable lists those that can give it without harm to the operator.
func (c *Capturer) usable(kind string) []*slot {
	return slices.DeleteFunc(c.offering(kind), func(s *slot) bool { return s.source.Intrusive() && c.nearLimit() })
}

// nearLimit reports whether the memory that serving a profile takes could be what kills the operator.
func (c *Capturer) nearLimit() bool {
	return !c.race.mark.Time.IsZero() && c.race.room < minHeadroom
}
