package diagnose

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	largeCache = size(codeInformerCache, "size", 12*mib)
	// Under a small limit, this share of it is large too, from smallestCache up.
	largeCacheShare = share(codeInformerCache, "ofLimit", 12)
)

const (
	smallestCache = 4 * mib
)

// informerCache finds a cache that holds more than the operator is likely to need.
func informerCache(w *window) []model.Finding {
	kill, killed := w.incident(model.ReasonOOMKilled)
	killed = killed && operatorDied(kill)
	profiles := takenSince(w.heaps, w.born)
	profiles = profiles[:min(len(profiles), 1)]
	if killed { // the next life may not have come as far yet
		profiles = append(profiles, filter(w.heaps, func(c model.Capture) bool { return slices.Contains(kill.Captures, c.ID) })...)
	}
	profile, profiled := largest(profiles, func(c model.Capture) int64 { return sum(c.CachedTypes, typeBytes) })

	d := profiledCache(w, profile)
	if d == nil && killed {
		d = fatalList(w, profiles)
	}
	if d == nil && !profiled {
		d = suspectedCache(w, kill, killed)
	}
	if d == nil {
		return nil
	}
	if killed {
		d.blame(kill)
	}
	return d.done()
}

// operatorDied reports whether the operator's own process held the memory at a kill.
func operatorDied(kill model.Incident) bool {
	m := kill.Memory
	return m.OperatorBytes > 2*(sum(m.Children, holderBytes)+sum(m.Helpers, holderBytes))
}

func typeBytes(t model.CachedType) int64 { return t.Bytes }

func cachedBytes(s model.CacheSample) float64 {
	return float64(sum(s.Caches, func(c model.Cache) int64 { return c.Bytes }))
}

// watches returns the kinds for which the log has a declared informer, or an undeclared one.
func (w *window) watches(declared bool) []string {
	kinds := func(declared bool) []string {
		return distinct(each(filter(w.informers, func(s model.Signal) bool { return s.Declared == declared }), func(s model.Signal) string { return s.Kind }))
	}
	if declared {
		return kinds(true)
	}
	asked := kinds(true)
	return filter(kinds(false), func(kind string) bool { return !slices.Contains(asked, kind) })
}

// watchesCutShort reports that this operator started more informers than a window holds.
func (w *window) watchesCutShort() bool {
	return len(w.informers) == maxSignals && !w.informers[maxSignals-1].Time.Before(w.born)
}

// undeclared reports that the log lists the controllers' watches, and this kind is not among them.
func (w *window) undeclared(kind string) bool {
	declared := w.watches(true)
	return kind != model.UnnamedType && len(declared) > 0 && !w.watchesCutShort() &&
		!slices.ContainsFunc(declared, func(k string) bool { return strings.EqualFold(k, kind) })
}

func (w *window) largeCache(bytes, threshold float64) bool {
	if memory := w.memoryCeiling(); memory.isLimit {
		threshold = min(threshold, max(smallestCache, w.level(largeCacheShare)*memory.amount))
	}
	return w.reaches(codeInformerCache, bytes, threshold)
}

// cacheSeverity is info for a cache that may be needed and does no harm yet.
func (w *window) cacheSeverity(bytes float64, unwanted bool) string {
	if unwanted || bytes >= 256*mib || w.memoryCeiling().share(bytes) >= 0.25 {
		return model.SeverityWarning
	}
	return model.SeverityInfo
}

func profiledCache(w *window, profile model.Capture) *draft {
	profile = w.calibrated(profile)
	types := descending(profile.CachedTypes, typeBytes)
	cache, ok := first(types, func(t model.CachedType) bool {
		switch {
		case t.Type == model.UnnamedType:
			return w.largeCache(float64(t.Bytes)/2, w.level(largeCache)*4/3) // under a small limit too, it takes twice as much
		case w.undeclared(t.Type):
			return w.largeCache(float64(t.Bytes), w.level(largeCache)*2/3)
		default:
			return w.largeCache(float64(t.Bytes), w.level(largeCache))
		}
	})
	heap, scraped := heapFloor(w.recent(time.Minute).since(profile.Time))
	if emptied := scraped && profile.Time.After(w.born) && heap < float64(cache.Bytes)/2; !ok || emptied {
		return nil
	}

	kind, size := cache.Type, human.Bytes(cache.Bytes)
	d := newDraft(w.cacheSeverity(float64(cache.Bytes), w.undeclared(kind)), kind)
	d.summary("The informer cache holds %s of %s objects, %s of the heap.", size, kind, human.Percent(ratio(cache.Bytes, profile.Total)))
	d.evidence("Heap by cached type: %s.", human.List(each(types, func(t model.CachedType) string { return t.Type + " " + human.Bytes(t.Bytes) }), 4))
	d.linkCapture(profile)
	watch, declared := first(w.informers, func(s model.Signal) bool { return s.Declared && strings.EqualFold(s.Kind, kind) })
	switch {
	case kind == model.UnnamedType:
		d.Culprit = "unnamed custom kinds or unstructured objects"
		d.summary("The informer cache holds %s of %s, %s of the heap.", size, d.Culprit, human.Percent(ratio(cache.Bytes, profile.Total)))
		d.unseen("A heap profile cannot tell custom kinds apart.")
		describeWatches(w, d)
	case declared:
		d.evidence("Controller %s declared a watch on %s.", cmp.Or(watch.Controller, "(unnamed)"), kind)
		d.unseen("Neither a profile nor the log shows a watch's selectors, or how many of the objects are needed.")
	case w.undeclared(kind):
		d.Summary += " No controller declared a watch on them: a read through the cached client started it."
		describeWatches(w, d)
	case w.watchesCutShort():
		d.unseen("The operator has too many watches to tell whether a controller declared this one.")
	default:
		d.unseen("The log has no 'Starting EventSource' lines, so whether a controller declared this watch is unknown.")
	}
	if !declared {
		describeCaller(w, d)
	}
	describeTraffic(w, d)
	cacheRemedy(w, d, kind, declared)
	d.maintainer("That frees up to %s.", size)
	return d
}

// calibrated scales a heap profile to the heap's true size. A profile samples one
// allocation in 512 KiB, so its sizes are a tenth out at 50 MiB, while its shares
// are good. The metrics give the true size if the operator is too quiet to add garbage.
func (w *window) calibrated(profile model.Capture) model.Capture {
	const sampledBytes = 512 << 10
	h := w.recent(time.Minute).since(profile.Time)
	heap, ok := heapFloor(h)
	if !ok || len(h.metrics) < 2 || profile.Time.Before(w.born) {
		return profile
	}
	quiet := !slices.ContainsFunc(h.metrics, func(m collect.OperatorMetrics) bool { return float64(m.HeapBytes) > 1.1*heap })
	deviation := math.Sqrt(sampledBytes * heap)
	if !quiet || math.Abs(heap-float64(profile.Total)) > 4*deviation {
		return profile
	}
	profile.CachedTypes = each(profile.CachedTypes, func(t model.CachedType) model.CachedType {
		return model.CachedType{Type: t.Type, Bytes: int64(heap * ratio(t.Bytes, profile.Total))}
	})
	profile.Total = int64(heap)
	return profile
}

// fatalList explains a kill that came while a LIST was still being read, before anything was decoded.
func fatalList(w *window, profiles []model.Capture) *draft {
	profile, _ := largest(profiles, func(c model.Capture) int64 { return c.ListBytes })
	if profile.ListBytes < smallestCache || ratio(profile.ListBytes, profile.Total) < 0.4 {
		return nil
	}
	d := guessCache(w)
	d.summary("The operator died reading a LIST for %s: the response already took %s.", d.Culprit, human.Bytes(profile.ListBytes))
	d.evidence("The response was %s of the heap.", human.Percent(ratio(profile.ListBytes, profile.Total)))
	d.unseen("Nothing had been decoded yet, so the profile does not name the type. With a higher limit it would.")
	d.linkCapture(profile)
	describeCaller(w, d)
	return d
}

func describeWatches(w *window, d *draft) {
	if declared := w.watches(true); len(declared) > 0 {
		d.evidence("Controllers declared watches on %s.", human.List(declared, 8))
	}
}

func describeCaller(w *window, d *draft) {
	profile, g, ok := w.waiting(time.Time{}, func(g model.GoroutineGroup) bool {
		return g.WaitsFor == model.WaitInformerSync && g.Reconciler != ""
	})
	if !ok {
		d.unseen("No goroutine profile caught the caller waiting for the cache to fill.")
		return
	}
	d.evidence("%s was seen waiting for a new informer to sync, so it started one.", g.Caller)
	d.linkCapture(profile)
}

func describeTraffic(w *window, d *draft) {
	if received, ok := w.trend.received(); ok {
		d.evidence("The pod received %s in the last %s.", human.Bytes(received), human.Duration(w.watched(trendSpan)))
	}
}

// cacheRemedy starts with the limit, which is all that most users can change.
func cacheRemedy(w *window, d *draft, kind string, declared bool) {
	if memory := w.memoryCeiling(); memory.isLimit {
		peak, _ := largest(w.detail.usage, func(u model.Usage) int64 { return u.Memory() })
		needed := float64(peak.Memory())
		if _, killed := w.incident(model.ReasonOOMKilled); killed {
			needed = memory.amount
		}
		if memory.share(needed) > roomyFill {
			d.remedy("Set resources.limits.memory: %s.", limitFor(needed))
		}
	}
	if kind == model.UnnamedType {
		kind = "T"
	}
	if !declared {
		w.advise(d, family.BypassCache, kind)
	}
	if kind == "Node" {
		w.advise(d, family.NarrowNodeCache, "")
	} else {
		w.advise(d, family.NarrowCache, kind)
	}
}
