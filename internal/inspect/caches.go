package inspect

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	countUnits    = 50_000
	maxCaches     = 200
	maxNamespaces = 5
	manyInformers = 16
	// recountRest for each informer is the most time between two counts of a cache that holds steady.
	recountRest = 40 * time.Millisecond
	// restingResize is the least time between two sizings of a cache whose count holds.
	restingResize = 10 * time.Second
)

// countInterval is short while a cache has yet to be sized well, which follows soon on its filling.
// It is long where there are many and none has changed.
func (o *operator) countInterval() time.Duration {
	if slices.ContainsFunc(o.informers, func(inf *informer) bool { return inf.synced && inf.count > 0 && inf.size.rounds == 0 }) {
		return restingPoll / 2
	}
	if time.Since(o.caches.Time) > 2*sampleInterval && len(o.informers) > manyInformers {
		return 2 * sampleInterval
	}
	return sampleInterval
}

// sampleCaches counts every cache, sizes those that need it, and emits what has changed.
func (o *operator) sampleCaches(hurry bool) {
	now := time.Now()
	o.counted = now
	var stale []*informer
	b := &o.polling
	if hurry {
		b = &o.growth
	}
	b.spend(func() {
		r := o.process.Reader(countUnits)
		for _, inf := range o.informers {
			if !hurry && !inf.dueForCount(now, len(o.informers)) {
				continue
			}
			before := inf.count
			inf.recount(r, now)
			if inf.counted = now; inf.count != before || inf.changed.IsZero() {
				inf.changed = now
			}
			if inf.size.time.IsZero() && (inf.kind.goType == "" || inf.attempts < maxAttempts && inf.synced) {
				inf.attempts++
				inf.identify(o.process, ref{})
			}
			if s := &inf.size; inf.count > 0 && now.Sub(s.time) >= restingResize &&
				(s.count != inf.count || !s.exact && s.rounds < maxRounds || s.version != inf.version(r)) {
				stale = append(stale, inf)
			}
		}
	})
	o.resizeCaches(now, hurry, stale)
	// Listing very many costs more than counting the few that are due.
	if len(o.informers) > maxCaches && !hurry && now.Sub(o.listed) < restingInterval &&
		!slices.ContainsFunc(o.informers, func(inf *informer) bool { return inf.changed.Equal(now) }) {
		return
	}
	o.listed = now
	caches := o.listCaches()
	changed := !reflect.DeepEqual(caches, o.caches.Caches)
	if changed && !slices.EqualFunc(caches, o.caches.Caches, func(a, b model.Cache) bool { return a.Kind == b.Kind && a.Group == b.Group }) {
		b.spend(o.nameQueues) // their kinds may have become known
	}
	if (changed || now.Sub(o.caches.Time) >= idleInterval) && o.process.Check() == nil {
		o.caches = model.CacheSample{Time: now, Caches: caches}
		o.emit(model.Batch{Caches: new(o.caches)})
	}
}

// dueForCount lets a cache rest the longer, the longer its count has held and the more there are.
func (inf *informer) dueForCount(now time.Time, informers int) bool {
	rest := min(now.Sub(inf.changed)/2, time.Duration(informers)*recountRest)
	return !inf.synced || rest <= sampleInterval || now.Sub(inf.counted) >= rest
}

func (o *operator) resizeCaches(now time.Time, hurry bool, stale []*informer) {
	resize := func(inf *informer, b *budget, e effort) {
		if b.allows(time.Now()) {
			b.spend(func() { inf.resize(o.process, e, o.rng) })
		}
	}
	for _, inf := range o.informers {
		switch s := &inf.size; {
		case inf.count == 0:
		// Half of the budget is kept for the next steep growth.
		case !hurry && inf.synced && (s.rounds == 0 || s.moved(inf.count, 0.05)) && o.growth.hasSpare(time.Now()):
			resize(inf, &o.growth, thorough)
		case s.moved(inf.count, 0.5):
			resize(inf, &o.growth, quick)
		}
	}
	slices.SortFunc(stale, func(a, b *informer) int { return a.size.time.Compare(b.size.time) })
	for _, inf := range stale {
		if !hurry && inf.size.time.Before(now) {
			resize(inf, &o.sizing, upkeep)
		}
	}
}

// listCaches merges the informers of each kind, such as one for each namespace. The largest come first.
func (o *operator) listCaches() []model.Cache {
	caches := []model.Cache{}
	var sums []size
	index := map[kind]int{}
	listBytes := o.listBytes()
	for _, inf := range o.informers {
		k := inf.kind
		if k.goType == "" || inf.ended || inf.synced && !inf.store.known() {
			continue
		}
		k.certain = false
		i, ok := index[k]
		if !ok {
			i, index[k] = len(caches), len(caches)
			caches, sums = append(caches, model.Cache{Type: k.goType, Group: k.group, Kind: k.name, Unhandled: true}), append(sums, size{})
		}
		c := &caches[i]
		c.Count += inf.count
		c.Unhandled = c.Unhandled && !inf.unhandled.IsZero() && o.counted.Sub(inf.unhandled) > handOver
		c.Filling = c.Filling || !inf.synced
		c.Estimated = c.Estimated || inf.receiving || inf.count > 0 && (!inf.size.exact || inf.size.count != inf.count)
		sums[i].add(inf.size, float64(inf.count))
		if inf.receiving {
			sums[i].bytes += listBytes
		}
	}
	for i, sum := range sums {
		c := &caches[i]
		c.Bytes, c.ManagedFieldsBytes, c.LastAppliedBytes = round(sum.bytes), round(sum.managedFields), round(sum.lastApplied)
		for _, name := range sum.largestNamespaces(maxNamespaces) {
			if part := sum.namespaces[name]; part.bytes > 0 {
				c.Namespaces = append(c.Namespaces, model.CachedNamespace{Namespace: name, Count: int(round(part.objects)), Bytes: round(part.bytes)})
			}
		}
	}
	slices.SortFunc(caches, func(a, b model.Cache) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Type, b.Type))
	})
	return caches[:min(len(caches), maxCaches)]
}

// listBytes is what each LIST that is being read is taken to hold. Until it is decoded there are no objects to size,
// so the lists share what the heap has gained since they began.
func (o *operator) listBytes() float64 {
	heap, err := o.process.HeapBytes()
	if err != nil {
		return 0
	}
	other, lists := int64(heap), 0
	for _, inf := range o.informers {
		other -= round(inf.size.bytes * float64(inf.count))
		if inf.receiving {
			lists++
		}
	}
	if lists == 0 || o.otherHeap == 0 || other < o.otherHeap {
		o.otherHeap = other
		return 0
	}
	return float64(other-o.otherHeap) / float64(lists)
}

func round(f float64) int64 { return int64(math.Round(f)) }
