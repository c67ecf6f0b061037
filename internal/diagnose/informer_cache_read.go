package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// cacheCost is the memory that a cached byte brings with it: Go lets garbage grow as large as the heap, and rounds both up.
	cacheCost = 3
	// metadataBytes is about what an object's name, labels and owners take in a cache.
	metadataBytes = 1 << 10
	// worthSaving is the least share of a cache for which a remedy is given.
	worthSaving = 0.1
)

func cacheBytes(c model.Cache) int64 { return c.Bytes }

func isFilling(c model.Cache) bool { return c.Filling }

func cachedBytes(s model.CacheSample) float64 { return float64(sum(s.Caches, cacheBytes)) }

func cacheName(c model.Cache) string { return cmp.Or(c.Kind, c.Type) }

// cachesAt returns the last of the window's samples up to a time, or else its first.
func (w *window) cachesAt(t time.Time) (s model.CacheSample) {
	for i, next := range w.cacheHistory {
		if i == 0 || !next.Time.After(t) {
			s = next
		}
	}
	return s
}

// cachedBetween is how many bytes the caches gained, at their fullest.
func (w *window) cachedBetween(from, to time.Time) float64 {
	during := filter(w.cacheHistory, func(s model.CacheSample) bool { return s.Time.After(from) && s.Time.Before(to.Add(hotSpan)) })
	fullest, _ := largest(during, cachedBytes)
	return max(0, cachedBytes(fullest)-cachedBytes(w.cachesAt(from)))
}

// unasked reports a cache that a read through controller-runtime's client started. Elsewhere a cache without handlers is a lister's, and meant.
func (w *window) unasked(c model.Cache) bool {
	id := w.operator()
	_, declared := w.declaration(c.Kind)
	return c.Unhandled && !declared && (id.ControllerRuntime != "" || len(w.watches(true)) > 0)
}

// readCache describes the largest cache in a sample, if that is large.
func readCache(w *window, s model.CacheSample) *draft {
	caches := descending(filter(s.Caches, func(c model.Cache) bool { return c.Count > 0 }), cacheBytes)
	c, ok := first(caches, func(c model.Cache) bool {
		return w.isLargeCache(c.Kind, float64(c.Bytes), unaskedFactor) && (w.isLargeCache(c.Kind, float64(c.Bytes), 1) || w.unasked(c))
	})
	if !ok {
		return nil
	}
	d := newDraft(w.cacheSeverity(float64(c.Bytes), w.unasked(c)), cacheName(c))
	d.summary("The informer cache holds %s of %s objects, %d of them", cacheSize(c, c.Bytes), d.Culprit, c.Count)
	if memory := w.memoryCapacity(); memory.isLimit {
		d.Summary += fmt.Sprintf(": %s of %s", human.Percent(memory.share(float64(c.Bytes))), memory)
	}
	d.Summary += "."
	if next, _ := w.nextStart(); w.memoryCapacity().isLimit && next >= w.memoryCapacity().amount {
		d.Severity = model.SeverityWarning
		d.Summary += " The next start, which lists them all at once, would need about " + human.Bytes(next) + " and not fit."
	}
	if then, ok := first(w.cachesAt(w.at.Add(-time.Minute)).Caches, func(o model.Cache) bool { return keyOfCache(o) == keyOfCache(c) && !o.Filling }); ok &&
		!w.ended && float64(c.Count) > 1.05*float64(then.Count) {
		d.evidence("It is growing: about a minute ago it held %d.", then.Count)
	}
	describeCache(w, d, s, c)
	return d
}

// fillingCache describes the cache whose first list was coming in at a kill. A small operator
// under a small limit dies with every cache filling, so there the list must have been seen to be large.
func fillingCache(w *window, kill model.Incident) *draft {
	filling := filter(w.fatalCaches.Caches, isFilling)
	gained := float64(sum(filling, cacheBytes))
	received, _ := history{usage: kill.Usage}.since(w.killedStart).received()
	fetching := max(gained, float64(received)) >= max(smallestCache, fatalCacheShare*ownMemoryAt(kill)/2)
	// One that has been filling for long waits for something else, such as a permission.
	justStarted := len(filling) == 1 && ownMemoryAt(kill) >= tinyMemory &&
		(kill.Time.Sub(w.killedStart) < stepSpan/2 || kill.Time.Sub(w.fatalCaches.Time) < time.Second && gained >= mib)
	// Lists that are still being read share the heap's gain evenly, so among those the bulky kinds are the suspects.
	if bulky := filter(filling, func(c model.Cache) bool { return c.Count > 0 || slices.Contains(bulkyKinds, c.Kind) }); len(bulky) > 0 {
		filling = bulky
	}
	c, ok := largest(filling, cacheBytes)
	if held := cachedBytes(w.fatalCaches) - gained; !ok || !fetching && !justStarted || held > 4*gained && held >= fatalCacheShare*ownMemoryAt(kill) && len(filling) > 1 {
		return nil
	}

	d := newDraft(model.SeverityCritical, cacheName(c))
	d.summary("The operator ran out of memory while it filled its cache of %s.", d.Culprit)
	if alike := filter(filling, func(o model.Cache) bool { return o.Bytes >= c.Bytes*9/10 }); len(alike) > 1 {
		kinds := human.List(each(alike, cacheName), 4)
		d.Suspected, d.Culprit = true, "one of "+kinds
		d.summary("The operator ran out of memory while it filled its caches of %s.", kinds)
		d.unseen("Their lists were being read at once, and none had been decoded. With a higher limit the sizes would show.")
	}
	if c.Count > 0 {
		d.evidence("%d objects and %s had come in by the last reading.", c.Count, cacheSize(c, c.Bytes))
	} else if gained > 0 {
		// Go counts a buffer whole, and the kernel only the pages that were written to.
		d.evidence("The heap had gained up to %s while the list was being read.", human.Bytes(min(gained, ownMemoryAt(kill))))
	}
	if peak := w.listPeak(w.wholeCacheBytes); peak > w.memoryCapacity().amount {
		d.evidence("Its caches held %s before, and listing that again takes about %s.", human.Bytes(w.wholeCacheBytes), human.Bytes(peak))
	}
	d.unseen("It was killed before the list was complete, so it may need more.")
	describeCache(w, d, w.fatalCaches, c)
	return d
}

// cacheSize words a part of a cache as the estimate that it may be.
func cacheSize(c model.Cache, bytes int64) string {
	if c.Estimated {
		return "about " + human.Bytes(bytes)
	}
	return human.Bytes(bytes)
}

func describeCache(w *window, d *draft, s model.CacheSample, c model.Cache) {
	d.Object = attribute.Object{Group: c.Group, Kind: c.Kind}
	if held := descending(filter(s.Caches, func(c model.Cache) bool { return c.Count > 0 }), cacheBytes); len(held) > 0 {
		d.evidence("Read from its memory, the caches hold %s.", human.List(each(held, func(c model.Cache) string {
			return fmt.Sprintf("%d × %s (%s)", c.Count, cacheName(c), cacheSize(c, c.Bytes))
		}), 4))
	}
	if len(c.Namespaces) > 0 {
		d.evidence("By namespace: %s.", human.List(each(c.Namespaces, func(n model.CachedNamespace) string {
			return fmt.Sprintf("%s has %d (%s)", cmp.Or(n.Namespace, "none"), n.Count, cacheSize(c, n.Bytes))
		}), 3))
	}
	d.linkAt("The caches", "caches", s.Time)

	// An informer gets its handlers once it has filled. Until then only the log, or a reconcile that waits for it, shows that.
	_, _, awaited := w.waiting(w.killedStart, awaitsInformer)
	unasked := w.unasked(c) || c.Filling && (w.undeclared(c.Kind) || awaited)
	watch, declared := w.declaration(c.Kind)
	if declared {
		describeDeclaration(d, watch)
	} else if unasked {
		d.Summary += " No controller watches them: a read through the cached client started it."
		describeCaller(w, d)
	}
	cacheRemedy(w, d, cacheName(c), declared || !unasked && !c.Filling)
	if !c.Filling {
		describeSavings(w, d, c, unasked)
	}
}

// describeSavings says what each remedy would free.
func describeSavings(w *window, d *draft, c model.Cache, unasked bool) {
	worth := func(bytes int64) bool { return ratio(bytes, c.Bytes) >= worthSaving }
	if len(c.Namespaces) > 0 && c.Namespaces[0].Namespace != "" {
		top := c.Namespaces[0]
		d.remedy("Leaving out namespace %s, or deleting what is unused there, saves up to %s.", top.Namespace, cacheSize(c, top.Bytes))
		if worth(c.Bytes - top.Bytes) {
			d.remedy("Watching any one namespace saves at least %s.", cacheSize(c, c.Bytes-top.Bytes))
		}
	}
	var savings []string
	unread := c.ManagedFieldsBytes + c.LastAppliedBytes
	if worth(unread) {
		w.advise(d, family.TrimCache, "")
		savings = append(savings, fmt.Sprintf("without managedFields %s, without last-applied annotations %s",
			cacheSize(c, c.ManagedFieldsBytes), cacheSize(c, c.LastAppliedBytes)))
	} else if unread > 0 {
		d.evidence("managedFields and last-applied annotations take only %s of it.", cacheSize(c, unread))
	}
	if bodies := c.Bytes - unread - int64(c.Count)*metadataBytes; worth(bodies) && !strings.HasSuffix(c.Type, "PartialObjectMetadata") {
		savings = append(savings, "with metadata only about "+human.Bytes(bodies))
	}
	whole := "with a selector up to "
	if unasked {
		whole = "with no cache "
	}
	d.maintainer("The saving is: %s.", strings.Join(append(savings, whole+cacheSize(c, c.Bytes)), "; "))
}
