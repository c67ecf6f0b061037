package diagnose

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// What a controller-runtime operator needs with empty caches: of heap, and in all.
	bareHeap, bareProcess = 5 * mib, 30 * mib
	// stepSpan is the time in which a cache fills.
	stepSpan = 30 * time.Second
)

// bulkyKinds are the built-in kinds of which a cluster has many, or large ones.
var bulkyKinds = []string{
	"Node", "Pod", "Secret", "ConfigMap", "Event", "Endpoints", "EndpointSlice", "ReplicaSet", "CustomResourceDefinition",
}

// suspectedCache looks, with no way to see into the heap, for memory that rose in one step and stayed.
func suspectedCache(w *window) *draft {
	h, held := w.trend, w.heldBeyondBare()
	received, _ := h.received()
	fetched := float64(received) >= held/4
	switch {
	case !w.hasInformers() && !fetched, !w.settled(held), w.largestStep(h) < held/2 && !w.isOpen(codeInformerCache):
		return nil
	case fetched && w.hasInformers(), len(w.bulkyWatches(true))+len(w.bulkyWatches(false)) > 0:
		if !w.isLargeCache("", held, 1) {
			return nil
		}
	// Providers carry large schemas, and other operators' own caches need not be small.
	case !w.startsSmall(), !w.reaches(codeInformerCache, held, 2*w.level(largeCache)):
		return nil
	}

	d := guessCache(w)
	d.Severity = w.cacheSeverity(held, fetched && len(w.bulkyWatches(false)) > 0)
	d.summary("Up to %s of the operator's memory came in one step and stayed, as an informer's cache does. Suspected: %s.", human.Bytes(held), d.Culprit)
	d.evidence("Its own memory reached %s.", human.Bytes(w.ownMemory(h.latest())))
	describeTraffic(w, d)
	w.wantCaches(d)
	return d
}

// suspectedFatalCache looks likewise for a kill amid much data, or just after the informers started.
func suspectedFatalCache(w *window, kill model.Incident) *draft {
	received, counted := history{usage: kill.Usage}.since(kill.Time.Add(-stepSpan)).received()
	fetched := float64(received) >= max(2*mib, ownMemoryAt(kill)/8)
	// Under a limit that hardly holds a bare operator, informers that have fetched little are not to blame.
	bare := ownMemoryAt(kill) < tinyMemory || counted && received < mib && ownMemoryAt(kill) <= smallMemory
	if !fetched && (bare || !w.killedAtStart(kill)) {
		return nil
	}
	d := guessCache(w)
	d.summary("The operator's memory ran out within seconds, as it does when an informer lists too much. Suspected: %s.", d.Culprit)
	d.evidence("Its own memory reached %s.", human.Bytes(ownMemoryAt(kill)))
	if received > 0 {
		d.evidence("The pod received %s in its last %s.", human.Bytes(received), human.Duration(stepSpan))
	}
	w.wantCaches(d)
	return d
}

func (w *window) wantCaches(d *draft) {
	w.wantMemory(d, "each cache's type and size")
	w.wantProfile(d, "heap", "the cached type and its size")
	d.linkSpan("Memory and bytes received", "usage", w.at.Add(-trendSpan), w.at)
}

func (w *window) hasInformers() bool { return len(w.informers) > 0 || len(w.detail.controllers()) > 0 }

// startsSmall reports an operator of which bareProcess is true.
func (w *window) startsSmall() bool {
	id := w.operator()
	return id.Facts().Scope == family.Foundation && !id.NotGo() && len(w.detail.latest().Tools) == 0
}

// killedAtStart reports whether a kill came while the operator's caches were first filling.
func (w *window) killedAtStart(kill model.Incident) bool {
	start, ok := first(w.informers, func(s model.Signal) bool { return s.Time.Before(kill.Time) })
	return ok && kill.Time.Sub(start.Time) < stepSpan/2
}

func heapFloor(h history) (float64, bool) {
	scrapes := filter(h.metrics, func(m collect.OperatorMetrics) bool { return m.HeapBytes > 0 })
	lowest, ok := largest(scrapes, func(m collect.OperatorMetrics) int64 { return -m.HeapBytes })
	return float64(lowest.HeapBytes), ok
}

// heldBeyondBare is what the operator holds beyond the needs of one with empty caches.
func (w *window) heldBeyondBare() float64 {
	held := w.ownMemory(w.detail.latest()) - bareProcess
	if heap, ok := heapFloor(w.recent(stepSpan)); ok {
		return min(heap-bareHeap, held+bareProcess)
	}
	return held
}

// settled reports that memory has stopped rising, which a leak's does not.
func (w *window) settled(held float64) bool {
	h := w.recent(stepSpan / 2)
	return w.isOpen(codeInformerCache) || len(h.usage) > 0 && w.age() >= w.required(stepSpan*2/3) &&
		w.ownMemory(h.latest())-w.ownMemory(h.usage[0]) < held/20
}

// largestStep is the most that the operator's memory rose within stepSpan. What it held when first seen counts as one.
func (w *window) largestStep(h history) (step float64) {
	before, older := float64(bareProcess), h.usage
	for _, u := range h.usage {
		for u.Time.Sub(older[0].Time) >= stepSpan {
			before, older = w.ownMemory(older[0]), older[1:]
		}
		step = max(step, w.ownMemory(u)-before)
	}
	return step
}

func (w *window) bulkyWatches(declared bool) []string {
	return filter(w.watches(declared), func(kind string) bool { return slices.Contains(bulkyKinds, kind) })
}

// guessCache starts a suspected finding. It names a type only where the log points to one alone,
// and then only one of which every cluster has objects.
func guessCache(w *window) *draft {
	d := newDraft(model.SeverityWarning, "an informer cache of an unknown type")
	d.Suspected = true
	kind, declared := model.UnnamedType, false
	switch implicit, bulky := w.bulkyWatches(false), w.bulkyWatches(true); {
	case len(implicit) == 1:
		kind, d.Culprit = implicit[0], "the cache of "+implicit[0]
	case len(implicit) == 0 && len(bulky) == 1:
		kind, declared, d.Culprit = bulky[0], true, "the cache of "+bulky[0]
	case len(implicit)+len(bulky) == 0 && len(w.informers) > 0:
		d.Culprit = "an informer that a cached read started, such as a Get of a ConfigMap or Secret"
	}
	if kind != model.UnnamedType {
		d.Object.Kind = kind
	}
	if implicit := w.bulkyWatches(false); len(implicit) > 0 {
		d.evidence("The log shows an informer that no controller declared, for %s.", human.List(implicit, 5))
	} else if len(w.watches(false)) == 0 {
		w.wantLog(d, "An informer that a cached read starts is logged only from verbosity 2")
	}
	describeWatches(w, d)
	cacheRemedy(w, d, kind, declared)
	return d
}
