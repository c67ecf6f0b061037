package capture

import (
	"context"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// countInterval is how often a source counts the goroutines, where no metrics do.
	countInterval = 15 * time.Second
	// retakeInterval is how often, at first, it counts the collections while a retake waits for them.
	retakeInterval = 2 * time.Second
	// heapLag is how many collections the runtime takes to publish an allocation in
	// the heap profile. See the diagram on memRecord in Go's runtime/mprof.go.
	heapLag = 2
)

// A retake is a heap profile to take again. A source that cannot force a collection
// shows the heap before the rise that a rule fired for, or for a baseline, before the end of the start-up.
type retake struct {
	request
	// after is the count of collections from which the profile shows the rise.
	after          uint32
	taken, checked time.Time
}

// askForCounts orders the counts that are due. The lock is held.
func (c *Capturer) askForCounts() {
	v := &c.view
	if r := c.retake; r != nil && v.now.Sub(r.checked) >= max(retakeInterval-jitter, v.now.Sub(r.taken)/8) {
		r.checked = v.now
		offer(c.counts, func(ctx context.Context) { c.retakeIfPublished(ctx, r) })
	}
	scraped := v.metrics.Goroutines > 0 && v.now.Sub(v.metricsAt) < metricsLifetime/2
	if scraped || len(v.history) < steadySpan || v.now.Sub(c.countAsked) < countInterval-jitter {
		return
	}
	if slots := c.offering(model.ProfileGoroutine); len(slots) > 0 {
		source := slots[max(slices.IndexFunc(slots, func(s *slot) bool { return !s.source.Intrusive() }), 0)].source
		c.countAsked = v.now
		offer(c.counts, func(ctx context.Context) { c.countGoroutines(ctx, source) })
	}
}

// countGoroutines gives the rules a count. It is recorded only for an operator that has served
// no metrics: among scrapes it would hide an outage, and read as counters that fell to zero.
func (c *Capturer) countGoroutines(ctx context.Context, source Source) {
	counts, ok := source.Count(ctx)
	if !ok {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.view.goroutines, c.view.countedAt = counts.Goroutines, now; !c.view.scraped() {
		c.emit(model.Batch{Metrics: &collect.OperatorMetrics{Time: now, Goroutines: counts.Goroutines, CountOnly: true}})
	}
}

// newRetake returns nil unless r asked for the heap as it is now, and got an older one.
func newRetake(ctx context.Context, r request, got model.Capture) *retake {
	if !r.capture.ForcedGC || got.ForcedGC || got.Trigger == model.TriggerManual {
		return nil
	}
	counts, ok := r.source.Count(ctx)
	if !ok {
		return nil
	}
	again := r.slot.request(r.source, model.ProfileHeap, got.Trigger)
	again.alone = true
	return &retake{request: again, after: counts.Collections + heapLag, taken: got.Time}
}

func (c *Capturer) retakeIfPublished(ctx context.Context, r *retake) {
	counts, ok := r.source.Count(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if ok && counts.Collections >= r.after && c.retake == r {
		c.retake = nil
		// A later baseline would hide any growth since the first.
		if v := &c.view; r.capture.Trigger != model.TriggerBaseline || len(v.history) > 0 && v.latest(ownMemory)-v.settled < steadyRise {
			r.offer()
		}
	}
}
