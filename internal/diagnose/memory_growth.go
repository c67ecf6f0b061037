package diagnose

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var (
	leakedMemory, leakedMemoryShare = size(codeMemoryGrowth, "size", 16*mib), share(codeMemoryGrowth, "rise", 15)
	// Under a small limit, a rise by this share of it is enough.
	leakedLimitShare = share(codeMemoryGrowth, "ofLimit", 10)
)

// memoryGrowth finds memory of the operator's own process that only rises.
func memoryGrowth(w *window) []model.Finding {
	amount := w.level(leakedMemory)
	if memory := w.memoryCapacity(); memory.isLimit {
		amount = min(amount, w.level(leakedLimitShare)*memory.amount)
	}
	rises := w.growths(codeMemoryGrowth, usageGauge(w.ownMemory), amount, w.level(leakedMemoryShare))
	g, growing := first(rises, func(g growth) bool { return !w.fillsCaches(g) && !w.mayBeGarbage(g) })
	kill, killed := w.incident(model.ReasonOOMKilled)
	killed = killed && operatorHeldMemory(kill) && !w.neverFit(kill) && !w.cacheKilled()
	if killed && (!growing || w.ended) {
		g = w.fatalGrowth(kill)
		growing = g.rise() > 0
	}
	if !growing {
		return nil
	}

	d := newDraft(model.SeverityWarning, theOperator)
	d.summary("The operator's own memory grows by %s.", g.pace(mib, human.Bytes))
	d.evidence("It went from %s to %s in %s.", human.Bytes(g.from.value), human.Bytes(g.to.value), human.Duration(g.span()))
	blameAllocator(w, d, g)
	if g.history.usage != nil {
		describeTimeToLimit(w, d, g)
	}
	if killed {
		d.blame(kill)
	} else if g.rise() < max(2*g.from.value, smallMemory) {
		w.excuseWarmUp(d)
	}
	d.maintainer("Find what keeps the memory that %s allocates, such as a map, a cache or a metric's labels with an entry for each reconcile, and bound it.", d.Culprit)
	if g.span() >= minGrowthSpan {
		d.explain("A higher limit only buys time: each 256Mi lasts %s.", human.Seconds(256*mib/g.perSecond()))
	} else {
		d.explain("It may be one burst that the work needs.")
		w.adviseLimit(d, g.to.value)
	}
	return d.done()
}

// fillsCaches reports that a rise is that of the informers' caches, which grow only as the cluster does.
func (w *window) fillsCaches(g growth) bool {
	if fromCaches.has(w) {
		// Memory follows the caches at some distance, as the garbage builds up.
		return cacheCost*w.cachedBetween(later(g.from.time.Add(-hotSpan), w.started()), g.to.time) >= g.rise()*2/3
	}
	if profile, riseByThen, ok := w.heapDuring(g); ok {
		cached := func(c model.Capture) int64 { return sum(c.CachedTypes, typeBytes) + c.ListBytes }
		before, _ := first(takenSince(w.heaps, w.start), func(c model.Capture) bool { return !c.AsOf().After(g.from.time) })
		return float64(cached(profile)-cached(before)) >= max(smallestCache/2, riseByThen/cacheCost/2)
	}
	received, _ := g.history.received()
	return w.hasInformers() && float64(received) >= g.rise()/4 && g.span() < earlyPeriod
}

// mayBeGarbage reports a short rise that a collector's slack explains. When work comes, a heap
// can double with nothing more alive in it, so only a heap profile can prove a smaller rise.
func (w *window) mayBeGarbage(g growth) bool {
	language := w.operator().Language
	if language != family.Go && language != family.Java || g.span() >= earlyPeriod || w.reaches(codeMemoryGrowth, g.rise(), g.from.value) {
		return false
	}
	profile, riseByThen, _ := w.heapDuring(g)
	top, _ := largest(profile.Growth, shareValue)
	return float64(top.Value) < max(smallestCache, riseByThen/cacheCost)
}

// heapDuring returns the largest heap profile of a growth, and how far that had come by then.
func (w *window) heapDuring(g growth) (profile model.Capture, riseByThen float64, ok bool) {
	during := filter(w.heaps, func(c model.Capture) bool { return !c.AsOf().Before(g.from.time) })
	if profile, ok = largest(during, func(c model.Capture) int64 { return c.Total }); ok {
		riseByThen = min(g.rise(), g.perSecond()*profile.AsOf().Sub(g.from.time).Seconds())
	}
	return profile, riseByThen, ok
}

// fatalGrowth is the rise that ended in an OOM kill, from the last time that memory was near its lowest.
func (w *window) fatalGrowth(kill model.Incident) growth {
	peak := reading{kill.Time, ownMemoryAt(kill)}
	readings := filter(usageGauge(w.ownMemory)(history{usage: kill.Usage}), func(r reading) bool {
		return r.value > 0 && r.time.Before(kill.Time) && r.time.After(w.killedStart)
	})
	lowest, ok := largest(readings, func(r reading) float64 { return -r.value })
	if !ok {
		return growth{from: reading{time: kill.Time.Add(-time.Second)}, to: peak}
	}
	low := filter(readings, func(r reading) bool { return r.value <= 1.1*lowest.value })
	return growth{from: low[len(low)-1], to: peak}
}

// blameAllocator names the function whose memory grew.
func blameAllocator(w *window, d *draft, g growth) {
	profile, riseByThen, ok := w.heapDuring(g)
	top, verb := topAllocator(profile)
	switch {
	case !ok:
		d.Suspected = true
		w.wantProfile(d, "heap", "which function's memory grows")
	case float64(top.Value) < max(mib, riseByThen/10):
		d.Suspected = true
		d.unseen("The heap profile, of %s, does not explain it: the memory may be goroutines' stacks, cgo's, or garbage not yet returned.", human.Bytes(profile.Total))
		describeHeap(d, profile)
	default:
		d.Culprit = top.Name
		part := "Most of it"
		if float64(top.Value) < riseByThen/2 {
			part = "The largest part that the heap profile shows"
		}
		d.Summary += " " + part + " is allocated in " + top.Name + "."
		describeAllocator(d, profile, top, verb)
	}
}

// topAllocator is the function that "has added" the most since the baseline, or without one that "holds" the most.
func topAllocator(profile model.Capture) (top model.Share, verb string) {
	if top, ok := largest(profile.Growth, shareValue); ok {
		return top, "has added"
	}
	top, _ = largest(profile.Top, shareValue)
	return top, "holds"
}

func describeAllocator(d *draft, profile model.Capture, top model.Share, verb string) {
	d.evidence("In the heap profile, %s %s %s of %s.", top.Name, verb, human.Bytes(top.Value), human.Bytes(profile.Total))
	describeHeap(d, profile)
}
