package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// stalledFill is how long an informer can go without its first object before it is taken to be
// refused, and not to be listing: one that RBAC forbids waits for ever, and takes no memory.
const stalledFill = time.Minute

// caches is the last reading of the operator's informer caches.
type caches struct {
	model.CacheSample
	// fillingSince has the first reading in which each was filling.
	fillingSince map[cacheKey]time.Time
}

type cacheKey struct{ goType, group, kind string }

func keyOf(c model.Cache) cacheKey { return cacheKey{c.Type, c.Group, c.Kind} }

// with returns a new value, so that snapshots can share an old one.
func (cs caches) with(sample model.CacheSample) caches {
	next := caches{CacheSample: sample, fillingSince: map[cacheKey]time.Time{}}
	for _, c := range sample.Caches {
		if c.Filling {
			next.fillingSince[keyOf(c)] = cmp.Or(cs.fillingSince[keyOf(c)], sample.Time)
		}
	}
	return next
}

// filling lists the caches that were taking in their first list, the largest first.
func (cs caches) filling() []model.Cache {
	return slices.DeleteFunc(cs.bySize(), func(c model.Cache) bool {
		return !c.Filling || c.Count == 0 && !near(cs.Time, cs.fillingSince[keyOf(c)], stalledFill)
	})
}

func (cs caches) bySize() []model.Cache {
	return slices.SortedStableFunc(slices.Values(cs.Caches), func(a, b model.Cache) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// largest is zero if there is none.
func (cs caches) largest() model.Cache { return append(cs.bySize(), model.Cache{})[0] }

func kindOf(c model.Cache) string { return cmp.Or(c.Kind, c.Type) }

// whileFilling is a clause that names the caches that were filling, or empty.
func (cs caches) whileFilling() string {
	var kinds []string
	for _, c := range cs.filling() {
		kinds = append(kinds, kindOf(c))
	}
	switch len(kinds) {
	case 0:
		return ""
	case 1:
		return ", while its cache of " + kinds[0] + " objects was filling"
	}
	return ", while its caches of " + human.List(kinds, 3) + " objects were filling"
}

// evidence describes those caches, or else the largest.
func (cs caches) evidence(at time.Time) (lines []string) {
	shown := cs.filling()
	if largest := cs.largest(); largest.Bytes > 0 && !largest.Filling {
		shown = append([]model.Cache{largest}, shown...)
	}
	for _, c := range shown[:min(len(shown), 4)] {
		holds := human.Count(c.Count, "object") + " in "
		if c.Estimated {
			holds += "about "
		}
		holds += human.Bytes(c.Bytes)
		switch {
		case c.Filling && c.Count == 0:
			holds = "yet to store its first list"
		case c.Filling:
			holds += ", and more to come"
		}
		lines = append(lines, fmt.Sprintf("Read from its memory %s earlier, the cache of %s (%s) had %s.",
			human.Duration(at.Sub(cs.Time).Round(10*time.Millisecond)), kindOf(c), c.Type, holds))
	}
	return lines
}
