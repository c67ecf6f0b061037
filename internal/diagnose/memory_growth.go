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
	if memory := w.memoryCeiling(); memory.isLimit {
		amount = min(amount, w.level(leakedLimitShare)*memory.amount)
	}
	g, growing := w.growth(codeMemoryGrowth, usageGauge(w.ownMemory), amount, w.level(leakedMemoryShare))
	kill, killed := w.incident(model.ReasonOOMKilled)
	killed = killed && operatorDied(kill) && len(w.found[codeInformerCache]) == 0
	if killed && (!growing || w.ended) {
		g, growing = w.fatalGrowth(kill)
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
	}
	d.maintainer("Find what keeps the memory that %s allocates, such as a map, a cache or a metric's labels with an entry for each reconcile, and bound it.", d.Culprit)
	if g.span() >= minGrowthSpan {
		d.remedy("A higher limit only buys time: each 256Mi lasts %s.", human.Seconds(256*mib/g.perSecond()))
	} else {
		d.remedy("If it is one burst that the work needs, try resources.limits.memory: %s.", limitFor(g.to.value))
		if w.operator().Language == family.Go {
			d.remedy("Set GOMEMLIMIT a tenth below that.")
		}
	}
	return d.done()
}

// fatalGrowth is the rise that ended in an OOM kill, from the last time that memory was near its lowest.
func (w *window) fatalGrowth(kill model.Incident) (growth, bool) {
	peak := reading{kill.Time, ownMemoryAt(kill)}
	readings := filter(usageGauge(w.ownMemory)(history{usage: kill.Usage}), func(r reading) bool {
		return r.value > 0 && r.time.Before(kill.Time)
	})
	lowest, ok := largest(readings, func(r reading) float64 { return -r.value })
	if !ok {
		return growth{from: reading{time: kill.Time.Add(-time.Second)}, to: peak}, peak.value > 0
	}
	calm := filter(readings, func(r reading) bool { return r.value <= 1.1*lowest.value })
	g := growth{from: calm[len(calm)-1], to: peak}
	return g, g.rise() > 0
}

// blameAllocator names the function whose memory grew.
func blameAllocator(w *window, d *draft, g growth) {
	profiles := takenSince(w.heaps, g.from.time)
	profile, ok := largest(profiles, func(c model.Capture) int64 { return c.Total })
	if !ok {
		d.Suspected = true
		w.wantProfile(d, "heap", "which function's memory grows")
		return
	}
	d.linkCapture(profile)
	shares, verb := profile.Growth, "has added"
	if len(shares) == 0 {
		shares, verb = profile.Top, "holds"
	}
	// The profile was taken part of the way up.
	riseByThen := g.perSecond() * profile.Time.Sub(g.from.time).Seconds()
	if top, ok := largest(shares, shareValue); ok && float64(top.Value) >= max(mib, riseByThen/10) {
		d.Culprit = top.Name
		part := "Most of it"
		if float64(top.Value) < riseByThen/2 {
			part = "The largest part that the heap profile shows"
		}
		d.Summary += " " + part + " is allocated in " + top.Name + "."
		d.evidence("In the heap profile, %s %s %s of %s.", top.Name, verb, human.Bytes(top.Value), human.Bytes(profile.Total))
		return
	}
	d.Suspected = true
	d.unseen("The heap profile, of %s, does not explain it: the memory may be goroutines' stacks, cgo's, or garbage not yet returned.", human.Bytes(profile.Total))
}
