package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	largeCache = size(codeInformerCache, "size", 12*mib)
	// Under a small limit, this share of it is large too, from smallestCache up.
	largeCacheShare = share(codeInformerCache, "ofLimit", 12)
)

const (
	smallestCache = 4 * mib
	// fatalCacheShare is the part of the memory at a kill that caches must hold to be its cause. Their garbage takes more.
	fatalCacheShare = 0.15
)

// informerCache finds a cache that holds more than the operator is likely to need.
// It goes by the caches themselves, else by a heap profile, and only without both by the shape of memory.
func informerCache(w *window) []model.Finding {
	kill, killed := w.incident(model.ReasonOOMKilled)
	killed = killed && operatorHeldMemory(kill)
	if killed {
		if d := fatalCache(w, kill); d != nil {
			d.blame(kill)
			return d.done()
		}
	}
	var d *draft
	switch profiles := takenSince(w.heaps, w.start); {
	case len(w.caches.Caches) > 0:
		d = readCache(w, w.caches)
	case len(profiles) > 0 && sum(profiles[0].CachedTypes, typeBytes) >= smallestCache:
		d = profiledCache(w, profiles[0])
	case !fromCaches.has(w) && (len(profiles) == 0 || profiles[0].AsOf().Before(w.started()) && !profiles[0].ForcedGC):
		d = suspectedCache(w)
	}
	if d == nil {
		return nil
	}
	return d.done()
}

// fatalCache finds the cache that an OOM kill was due to. The next operator may not have come as far yet.
func fatalCache(w *window, kill model.Incident) *draft {
	if len(w.fatalCaches.Caches) > 0 {
		if d := fillingCache(w, kill); d != nil || cachedBytes(w.fatalCaches) < fatalCacheShare*ownMemoryAt(kill) {
			return d
		}
		return readCache(w, w.fatalCaches)
	}
	profiles := w.heapsAt(kill)
	profile, _ := largest(profiles, func(c model.Capture) int64 { return sum(c.CachedTypes, typeBytes) })
	if float64(sum(profile.CachedTypes, typeBytes)+profile.ListBytes) >= fatalCacheShare*min(ownMemoryAt(kill), 4*float64(profile.Total)) {
		if d := profiledCache(w, profile); d != nil {
			return d
		}
	}
	if d := fatalList(w, profiles); d != nil || slices.ContainsFunc(profiles, func(c model.Capture) bool { return c.ForcedGC || c.Total >= smallestCache }) {
		return d
	}
	return suspectedFatalCache(w, kill)
}

// cacheKilled reports that informer-cache has explained the OOM kill.
func (w *window) cacheKilled() bool {
	return slices.ContainsFunc(w.found[codeInformerCache], func(f model.Finding) bool { return f.Severity == model.SeverityCritical })
}

// heapsAt returns the heap profiles of the operator that was killed.
func (w *window) heapsAt(kill model.Incident) []model.Capture {
	return filter(w.heaps, func(c model.Capture) bool {
		return slices.Contains(kill.Captures, c.ID) || c.Time.After(w.killedStart) && !c.Time.After(kill.Time)
	})
}

// operatorHeldMemory reports whether the operator's own process held the memory at a kill.
func operatorHeldMemory(kill model.Incident) bool {
	m := kill.Memory
	return m.OperatorBytes > 2*(sum(m.Children, holderBytes)+sum(m.Helpers, holderBytes))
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
	return len(w.informers) == maxSignals && !w.informers[maxSignals-1].Time.Before(w.start)
}

// undeclared reports that the log lists the controllers' watches, and this kind is not among them.
func (w *window) undeclared(kind string) bool {
	_, declared := w.declaration(kind)
	return kind != model.UnnamedType && !declared && len(w.watches(true)) > 0 && !w.watchesCutShort()
}

func (w *window) declaration(kind string) (model.Signal, bool) {
	return first(w.informers, func(s model.Signal) bool { return s.Declared && strings.EqualFold(s.Kind, kind) })
}

// isLargeCache takes a factor for the threshold: a cache that nobody asked for needs less.
func (w *window) isLargeCache(kind string, bytes, factor float64) bool {
	threshold := factor * w.level(largeCache)
	if memory := w.memoryCapacity(); memory.isLimit {
		threshold = min(threshold, max(smallestCache, w.level(largeCacheShare)*memory.amount))
	}
	return w.reaches(codeInformerCache, bytes, threshold) && !w.silenced(codeInformerCache, attribute.Object{Kind: kind}, "")
}

// unaskedFactor is the factor of a cache that no controller watches.
const unaskedFactor = 2.0 / 3

// cacheSeverity is info for a cache that may be needed and does no harm yet.
func (w *window) cacheSeverity(bytes float64, unwanted bool) string {
	if unwanted || bytes >= 256*mib || w.memoryCapacity().share(bytes) >= 0.25 {
		return model.SeverityWarning
	}
	return model.SeverityInfo
}

func describeWatches(w *window, d *draft) {
	if declared := w.watches(true); len(declared) > 0 {
		d.evidence("Controllers declared watches on %s.", human.List(declared, 8))
	}
}

func describeDeclaration(d *draft, watch model.Signal) {
	d.evidence("Controller %s declared a watch on %s.", cmp.Or(watch.Controller, "(unnamed)"), watch.Kind)
}

func awaitsInformer(g model.GoroutineGroup) bool {
	return g.WaitsFor == model.WaitInformerSync && g.Reconciler != ""
}

func describeCaller(w *window, d *draft) {
	profile, g, ok := w.waiting(w.killedStart, awaitsInformer)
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
	if memory := w.memoryCapacity(); memory.isLimit {
		peak, _ := largest(w.detail.usage, w.usedMemory)
		next, _ := w.nextStart()
		needed := max(w.usedMemory(peak), next)
		if _, killed := w.incident(model.ReasonOOMKilled); killed {
			needed = max(needed, memory.amount, w.listPeak(w.wholeCacheBytes))
		}
		w.adviseLimit(d, needed)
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
