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

// suspectedCache looks, without a heap profile, for memory that rose in one step and stayed.
func suspectedCache(w *window, kill model.Incident, killed bool) *draft {
	h, held := w.trend, w.heldBeyondBare()
	if len(h.usage) == 0 || w.age() <= detailSpan {
		h = w.detail
	}
	if killed {
		h, held = history{usage: kill.Usage}.since(kill.Time.Add(-stepSpan)), ownMemoryAt(kill)/2
	}
	received, _ := h.received()
	fetched := float64(received) >= held/4
	named := len(w.watches(false)) > 0 || len(w.bulkyWatches()) > 0
	hasInformers := len(w.informers) > 0 || len(w.detail.controllers()) > 0

	step := w.largestStep(h)
	switch {
	case killed && !fetched && (!hasInformers || !w.diedYoung(kill)):
		return nil
	case killed:
	case !hasInformers && !fetched, !w.settled(held), step < held/2 && !w.isOpen(codeInformerCache):
		return nil
	case fetched && hasInformers, named:
		if !w.largeCache(held, w.level(largeCache)) {
			return nil
		}
	// Providers carry large schemas, and other operators' own caches need not be small.
	case !w.startsSmall(), !w.reaches(codeInformerCache, held, 2*w.level(largeCache)):
		return nil
	}

	d := guessCache(w)
	d.Severity = w.cacheSeverity(held, len(w.watches(false)) > 0)
	if killed {
		d.summary("The operator's memory ran out within seconds, as it does when an informer lists too much. Suspected: %s.", d.Culprit)
	} else {
		d.summary("Up to %s of the operator's memory came in one step and stayed, as an informer's cache does. Suspected: %s.", human.Bytes(held), d.Culprit)
		describeTraffic(w, d)
	}
	d.evidence("Its own memory reached %s.", human.Bytes(max(w.ownMemory(h.latest()), ownMemoryAt(kill))))
	if killed && received > 0 {
		d.evidence("The pod received %s in its last %s.", human.Bytes(received), human.Duration(stepSpan))
	}
	w.wantProfile(d, "heap", "the cached type and its size")
	d.linkSpan("Memory and bytes received", "usage", w.at.Add(-trendSpan), w.at)
	return d
}

// startsSmall reports an operator of which bareProcess is true.
func (w *window) startsSmall() bool {
	id := w.operator()
	return id.Facts().Scope == family.Foundation && !id.NotGo() && len(w.detail.latest().Tools) == 0
}

// diedYoung reports whether a kill came while the operator's caches were first filling.
func (w *window) diedYoung(kill model.Incident) bool {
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
	return w.isOpen(codeInformerCache) || len(h.usage) > 0 && w.age() >= w.patience(stepSpan*2/3) &&
		w.ownMemory(h.latest())-w.ownMemory(h.usage[0]) < held/20
}

// largestStep is the most that the operator's memory rose within stepSpan. What it held when first seen counts as one.
func (w *window) largestStep(h history) (step float64) {
	for i, u := range h.usage {
		before := float64(bareProcess)
		if earlier := filter(h.usage[:i], func(e model.Usage) bool { return u.Time.Sub(e.Time) >= stepSpan }); len(earlier) > 0 {
			before = w.ownMemory(earlier[len(earlier)-1])
		}
		step = max(step, w.ownMemory(u)-before)
	}
	return step
}

func (w *window) bulkyWatches() []string {
	return filter(w.watches(true), func(kind string) bool { return slices.Contains(bulkyKinds, kind) })
}

// guessCache starts a suspected finding, which names a type only where the log points to one.
func guessCache(w *window) *draft {
	d := newDraft(model.SeverityWarning, "an informer cache of an unknown type")
	d.Suspected = true
	kind, declared := model.UnnamedType, false
	switch implicit, bulky := w.watches(false), w.bulkyWatches(); {
	case len(implicit) > 0:
		kind, d.Culprit = implicit[0], "the cache of "+human.List(implicit, 3)
		d.evidence("The log shows an informer that no controller declared, for %s.", human.List(implicit, 5))
	case len(bulky) > 0:
		kind, declared, d.Culprit = bulky[0], true, "the cache of "+human.List(bulky, 3)
	case len(w.informers) > 0:
		d.Culprit = "an informer that a cached read started, such as a Get of a ConfigMap or Secret"
	}
	if len(w.watches(false)) == 0 {
		w.wantLog(d, "An informer that a cached read starts is logged only from verbosity 2")
	}
	describeWatches(w, d)
	cacheRemedy(w, d, kind, declared)
	return d
}
