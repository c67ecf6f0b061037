package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func typeBytes(t model.CachedType) int64 { return t.Bytes }

// profiledCache describes the largest cached type in a heap profile, if that is large.
func profiledCache(w *window, profile model.Capture) *draft {
	profile = w.calibrated(profile)
	types := descending(profile.CachedTypes, typeBytes)
	cache, ok := first(types, func(t model.CachedType) bool {
		switch {
		case t.Type == model.UnnamedType: // usually the operator's own kinds
			return w.isLargeCache("", float64(t.Bytes)/2, 4.0/3)
		case w.undeclared(t.Type):
			return w.isLargeCache(t.Type, float64(t.Bytes), unaskedFactor)
		default:
			return w.isLargeCache(t.Type, float64(t.Bytes), 1)
		}
	})
	heap, scraped := heapFloor(w.recent(time.Minute).since(profile.Time))
	if emptied := scraped && profile.Time.After(w.start) && heap < float64(cache.Bytes)/2; !ok || emptied {
		return nil
	}

	kind, size := cache.Type, human.Bytes(cache.Bytes)
	d := newDraft(w.cacheSeverity(float64(cache.Bytes), w.undeclared(kind)), kind)
	d.summary("The informer cache holds %s of %s objects, %s of the heap.", size, kind, human.Percent(ratio(cache.Bytes, profile.Total)))
	d.evidence("Heap by cached type: %s.", human.List(each(types, func(t model.CachedType) string { return t.Type + " " + human.Bytes(t.Bytes) }), 4))
	describeHeap(d, profile)
	d.Object.Kind = kind
	watch, declared := w.declaration(kind)
	switch {
	case kind == model.UnnamedType:
		d.Culprit, d.Object.Kind = "unnamed custom kinds or unstructured objects", ""
		d.summary("The informer cache holds %s of %s, %s of the heap.", size, d.Culprit, human.Percent(ratio(cache.Bytes, profile.Total)))
		d.unseen("A heap profile cannot distinguish custom kinds.")
		describeWatches(w, d)
	case declared:
		describeDeclaration(d, watch)
		d.unseen("Neither a profile nor the log shows a watch's selectors, or how many of the objects are needed.")
	case w.undeclared(kind):
		d.Summary += " No controller declared a watch on them: a read through the cached client started it."
		describeWatches(w, d)
	case w.watchesCutShort():
		d.unseen("The operator has too many watches to know whether a controller declared this one.")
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
	if !ok || len(h.metrics) < 2 || profile.Time.Before(w.start) {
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
	d.summary("The operator was OOM-killed while reading a LIST for %s: the response already took %s.", d.Culprit, human.Bytes(profile.ListBytes))
	d.evidence("The response was %s of the heap.", human.Percent(ratio(profile.ListBytes, profile.Total)))
	d.unseen("Nothing had been decoded yet, so the profile does not name the type. With a higher limit it would.")
	d.linkCapture(profile)
	describeCaller(w, d)
	return d
}
