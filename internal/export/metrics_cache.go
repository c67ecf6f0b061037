package export

import (
	"cmp"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// cacheMetrics shows the largest informer caches.
type cacheMetrics struct {
	age sampleAge

	objects, bytes, metadata gauges
}

func newCacheMetrics(r *registry) *cacheMetrics {
	labels := []string{"group", "kind", "type"}
	return &cacheMetrics{
		objects:  r.gauges("cache_objects", "Objects in each informer cache.", labels...),
		bytes:    r.gauges("cache_bytes", "Heap that each informer cache holds: an estimate for a large cache.", labels...),
		metadata: r.gauges("cache_metadata_bytes", "The part of each cache that is managedFields and last-applied annotations.", labels...),
	}
}

func (m *cacheMetrics) observe(b model.Batch) {
	var caches []model.Cache
	switch {
	case b.Caches != nil:
		caches, m.age = slices.Clone(b.Caches.Caches), 0
	case !m.age.expires(&b):
		return
	}
	slices.SortStableFunc(caches, func(a, b model.Cache) int { return cmp.Compare(b.Bytes, a.Bytes) })
	objects, bytes, metadata, largest := map[key]float64{}, map[key]float64{}, map[key]float64{}, newQuota(maxCaches)
	for _, c := range caches {
		k := largest.admit(c.Group, c.Kind, c.Type)
		objects[k] += float64(c.Count)
		bytes[k] += float64(c.Bytes)
		metadata[k] += float64(c.ManagedFieldsBytes + c.LastAppliedBytes)
	}
	m.objects.replace(objects)
	m.bytes.replace(bytes)
	m.metadata.replace(metadata)
}

// A sampleAge is the seconds since a sample of the operator's memory.
type sampleAge float64

// maxSampleAge is how long a sample shows if none follows it.
const maxSampleAge = 300

// expires reports whether the sample ceases to hold with this batch: its operator is gone, or it has grown too old.
func (a *sampleAge) expires(b *model.Batch) bool {
	before := *a
	if b.Usage != nil {
		*a += sampleAge(b.Usage.Seconds)
	}
	return before < maxSampleAge && *a >= maxSampleAge ||
		slices.ContainsFunc(b.Signals, func(s model.Signal) bool { return s.Type == model.SignalOperatorExited })
}
