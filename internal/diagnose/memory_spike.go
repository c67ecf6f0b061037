package diagnose

import (
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A spike matters from this size, or this share of a smaller limit.
var spikeSize, spikeShare = size(codeMemorySpike, "size", 100*mib), share(codeMemorySpike, "ofLimit", 30)

const (
	// spikeFactor is more than garbage explains: a collected heap doubles before the next collection.
	spikeFactor = 2.5
	// A spike that fills nearLimit of the limit is a warning, and one that fills atLimit counts whatever it started from.
	nearLimit, atLimit = 0.7, 0.9
)

// A spike is a rise and the fall after it.
type spike struct{ before, peak, after reading }

// rest is the level that it came from and went back to.
func (s spike) rest() float64   { return max(s.before.value, s.after.value) }
func (s spike) height() float64 { return s.peak.value - s.rest() }

// highestSpike returns the one that stands furthest above both its sides, each of which is the nearest low point.
func highestSpike(readings []reading) (highest spike) {
	readings = filter(readings, func(r reading) bool { return r.value > 0 })
	for i, peak := range readings {
		s := spike{peak, peak, peak}
		const lower = 0.9 // than the low so far, to be worth going further for
		for j := i; j >= 0; j-- {
			if readings[j].value < lower*s.before.value {
				s.before = readings[j]
			}
		}
		for _, r := range readings[i:] {
			if r.value < lower*s.after.value {
				s.after = r
			}
		}
		if s.height() > highest.height() {
			highest = s
		}
	}
	return highest
}

// spikeBetweenSamples returns the highest that only the kernel's record of the container's peak shows.
func spikeBetweenSamples(h history) (highest spike) {
	for i := 1; i+1 < len(h.usage); i++ {
		before, now, after := h.usage[i-1], h.usage[i], h.usage[i+1]
		if before.Container == nil || now.Container == nil || after.Container == nil ||
			before.Container.HighWaterBytes == 0 || now.Container.HighWaterBytes <= before.Container.HighWaterBytes {
			continue
		}
		pageCache := max(before.Container.PageCacheBytes, now.Container.PageCacheBytes, after.Container.PageCacheBytes)
		s := spike{
			before: reading{before.Time, float64(before.Memory())},
			peak:   reading{now.Time, float64(now.Container.HighWaterBytes - pageCache)},
			after:  reading{after.Time, float64(max(now.Memory(), after.Memory()))},
		}
		if s.height() > highest.height() {
			highest = s
		}
	}
	return highest
}

// memorySpike finds memory that swelled and fell back.
func memorySpike(w *window) []model.Finding {
	memory, amount := w.memoryCapacity(), w.level(spikeSize)
	if memory.isLimit {
		amount = min(amount, w.level(spikeShare)*memory.amount)
	}
	matters := func(s spike) bool {
		return w.reaches(codeMemorySpike, s.height(), amount) && (s.peak.value >= spikeFactor*s.rest() || memory.share(s.peak.value) >= atLimit) &&
			cacheCost*w.cachedBetween(s.before.time, s.after.time) < s.height()/2
	}
	h := w.trend.since(w.warm())
	s, what := highestSpike(usageGauge(w.ownMemory)(h)), "memory"
	if !matters(s) { // Go is slow to give back what it has freed
		heap := each(h.metrics, func(m collect.OperatorMetrics) reading { return reading{m.Time, float64(m.HeapBytes)} })
		if s, what = highestSpike(heap), "heap"; !matters(s) {
			s, what = spikeBetweenSamples(w.detail.since(w.warm())), "container"
		}
	}
	if !matters(s) {
		return nil
	}

	d := newDraft(model.SeverityInfo, theOperator)
	if memory.share(s.peak.value) >= nearLimit {
		d.Severity = model.SeverityWarning
	}
	if d.Suspected = what == "container"; d.Suspected {
		what, d.Severity = "container's memory", model.SeverityInfo
		d.unseen("The peak fell between two samples. It is known from the kernel's own record, which includes the page cache.")
	}
	d.summary("The operator's %s swelled from %s to %s, which is %s of %s, and fell back.",
		what, human.Bytes(s.before.value), human.Bytes(s.peak.value), human.Percent(memory.share(s.peak.value)), memory)
	d.evidence("It peaked %s ago, and was down to %s within %s of its rise.",
		human.Duration(w.at.Sub(s.peak.time)), human.Bytes(s.after.value), human.Duration(s.after.time.Sub(s.before.time)))
	during := filter(w.heaps, func(c model.Capture) bool { return c.Time.After(s.before.time) && c.AsOf().Before(s.after.time) })
	profile, _ := largest(during, func(c model.Capture) int64 { return c.Total })
	if top, verb := topAllocator(profile); float64(top.Value) >= s.height()/10 {
		d.Culprit = top.Name
		d.Summary += " The largest part was allocated in " + top.Name + "."
		describeAllocator(d, profile, top, verb)
	} else {
		w.wantProfile(d, "heap", "what allocated it")
	}
	if !memory.isLimit || !w.adviseLimit(d, s.peak.value) {
		d.remedy("Size its memory limit by this peak, not by its usual use: at least %s.", limitFor(s.peak.value))
	}
	d.maintainer("Have %s work in pages or as a stream, and not hold everything at once.", d.Culprit)
	d.linkSpan("The spike", "usage", s.before.time, s.after.time)
	return d.done()
}
