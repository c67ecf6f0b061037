package diagnose

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var (
	tightMemory = share(codeMemoryLimit, "ofLimit", 80)
	// listCost is the peak of a start, for each byte that it caches: the response, the objects, and the garbage between them.
	listCost = number(codeMemoryLimit, "startPerCachedByte", 3)
)

const (
	tightSpan = 30 * time.Second
	// Any operator can reach smallMemory while it starts, and hardly one stays under tinyMemory.
	smallMemory, tinyMemory = 64 * mib, 24 * mib
	// fatalFill is where a single allocation can be the last.
	fatalFill = 0.95
)

// memoryLimit finds a limit that is too small: for the operator to start, for what it holds now, or for its next start.
func memoryLimit(w *window) []model.Finding {
	memory := w.memoryCapacity()
	if !memory.isLimit {
		return nil
	}
	d := newDraft(model.SeverityWarning, "the memory limit of "+memory.text)
	h := w.recent(tightSpan)
	used := median(each(h.usage, w.usedMemory))
	tight := h.seconds() >= (tightSpan-time.Second).Seconds() && w.exceeds(tightMemory, memory.share(used)) && median(each(h.usage, w.ownMemory)) >= 0.6*used
	next, measured := w.nextStart()

	switch kill, killed := w.incident(model.ReasonOOMKilled); {
	case killed && !w.cacheKilled() && w.neverFit(kill):
		d.summary("The limit of %s is too small: the operator is OOM-killed with no large cache or leak to blame.", memory.text)
		d.blame(kill)
		d.unseen(killedEarly)
		used = max(memory.amount, smallMemory)
	case next >= memory.amount:
		d.summary("The operator's next start would need about %s, and so not fit %s. It uses %s now.", human.Bytes(next), memory, human.Bytes(w.usedMemory(w.detail.latest())))
		d.evidence("Its caches hold %s. A start lists them all at once, which is taken to need %s times as much.", human.Bytes(cachedBytes(w.caches)), human.Number(w.level(listCost)))
		if d.Suspected = !measured; measured {
			d.evidence("They held %s after its last start, which peaked at %s.", human.Bytes(cachedBytes(w.startCaches)), human.Bytes(w.startPeak()))
		} else {
			d.unseen("Its last start was not recorded, so the estimate has no measured peak to go by.")
		}
		if tight {
			d.Severity = model.SeverityCritical
		}
		d.linkAt("The caches", "caches", w.at)
	case tight:
		describeTight(w, d, used)
	default:
		return nil
	}
	w.adviseLimit(d, max(used, next))
	d.linkSpan("Memory against the limit", "usage", w.at.Add(-trendSpan), w.at)
	return d.done()
}

func describeTight(w *window, d *draft, used float64) {
	memory := w.memoryCapacity()
	d.summary("The operator holds %s, which is %s of %s.", human.Bytes(used), human.Percent(memory.share(used)), memory)
	d.evidence("That is its usual use over the last %s.", human.Duration(tightSpan))
	w.describeMemoryStalls(d)
	switch {
	case w.doubtMemory(d):
		if latest := w.detail.latest(); !w.exceeds(tightMemory, memory.share(float64(latest.Memory()-bareProcess))) {
			d.Severity = model.SeverityInfo
		}
	case memory.share(used) >= fatalFill:
		d.Severity = model.SeverityCritical
	case w.operator().Language == family.Java:
		d.Severity = model.SeverityInfo
		d.evidence("A JVM keeps the heap that it has grown to, so this may be as intended.")
	}
	if received, _ := w.trend.received(); !fromCaches.has(w) && w.hasInformers() && float64(received) >= used/8 {
		describeTraffic(w, d)
		d.unseen("If its caches hold that, its next start will need more than it does now, and may not fit.")
	}
}

// neverFit reports a kill of an operator that was no larger than any other: while it started, or under a limit that none fits.
func (w *window) neverFit(kill model.Incident) bool {
	memory, m := w.memoryCapacity(), kill.Memory
	profile, _ := largest(w.heapsAt(kill), func(c model.Capture) int64 { return c.Total })
	top, _ := topAllocator(profile)
	starting := kill.Time.Sub(w.killedStart) < time.Minute && w.fatalGrowth(kill).span() < tightSpan/2
	return memory.isLimit && (memory.amount < tinyMemory || memory.amount <= smallMemory && starting) &&
		(operatorHeldMemory(kill) || len(m.Children)+len(m.Helpers) == 0) && memory.share(float64(top.Value)) < 0.25
}

// nextStart estimates the peak of a start with the caches as they are now. Objects that came one by one cost
// little on their way in, so a running operator can hold more than it could list. It is zero without caches.
func (w *window) nextStart() (peak float64, measured bool) {
	if cachedBytes(w.caches) < smallestCache || w.at.Before(w.warm()) {
		return 0, false
	}
	if w.startCaches.Time.IsZero() {
		return w.listPeak(cachedBytes(w.caches)), false
	}
	// A cache that was added later has been listed under this limit too.
	var added int64
	unseen := indexBy(w.caches.Caches, keyOfCache)
	for _, s := range slices.Concat([]model.CacheSample{w.startCaches}, w.cacheHistory) {
		for _, then := range s.Caches {
			if now, ok := unseen[keyOfCache(then)]; ok && !then.Filling {
				added += now.Bytes - then.Bytes
				delete(unseen, keyOfCache(then))
			}
		}
	}
	// Memory fills up with garbage, so a start that came near the limit did not need all that it took.
	if float64(added) < max(smallestCache, cachedBytes(w.startCaches)/5) {
		return 0, true
	}
	return w.startPeak() + w.level(listCost)*float64(added), true
}

// listPeak estimates the peak of a start that caches so many bytes. It is zero for caches too small to matter.
func (w *window) listPeak(cached float64) float64 {
	if cached < smallestCache {
		return 0
	}
	return bareProcess/2 + w.level(listCost)*cached
}

type cacheKey struct{ goType, group, kind string }

func keyOfCache(c model.Cache) cacheKey { return cacheKey{c.Type, c.Group, c.Kind} }

// startPeak is the most memory that the operator used while it first filled its caches.
func (w *window) startPeak() float64 {
	until := w.startCaches.Time.Add(warmUp / 2)
	peak, _ := largest(filter(w.startup.usage, func(u model.Usage) bool { return !u.Time.After(until) }), w.usedMemory)
	return max(w.usedMemory(peak), bareProcess/2)
}

// adviseLimit gives a limit under which a peak has room, unless the present one is such. It reports whether it did.
func (w *window) adviseLimit(d *draft, peak float64) bool {
	if w.memoryCapacity().share(peak) <= targetFill {
		return false
	}
	d.remedy("Set resources.limits.memory: %s.", limitFor(peak))
	if w.operator().Language == family.Go {
		d.remedy("With GOMEMLIMIT=%.0fMiB in its environment, Go collects garbage before it gets there.", 0.9*limitMiB(peak))
	}
	return true
}
