package goproc

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// The runtime samples allocations into buckets, one for each stack and size (mprof.go). A free is known only after the
// collection that finds it, so counts wait in one of three future cycles, and become active when the next collection ends.
// The profile thus shows the heap as the last collection but one left it; or the last, if that was runtime.GC.

// A bucket is the runtime's, with its memRecord.
type bucket struct {
	size   int64
	stack  []uint32 // return addresses as offsets in the text, with one for each inlined call too
	active cycle
	future cycle    // all three
	inUse  [2]int64 // the bytes of those two
}

type cycle struct{ allocs, frees int64 }

func (c cycle) plus(d cycle) cycle { return cycle{c.allocs + d.allocs, c.frees + d.frees} }

// heapValues are a sample's: objects and bytes allocated, and objects and bytes in use.
type heapValues [4]int64

func (c cycle) values(size, rate int64) (v heapValues) {
	v[0], v[1] = scaleHeapSample(c.allocs, size, rate)
	v[2], v[3] = scaleHeapSample(max(0, c.allocs-c.frees), size, rate)
	return v
}

func (v *heapValues) add(w heapValues) {
	for i := range v {
		v[i] += w[i]
	}
}

// heapRecords are the largest buckets, and the sums of the others.
type heapRecords struct {
	rate                       int64
	buckets                    []bucket
	frames                     int
	prunedActive, prunedFuture heapValues
	// published says that some counts are active, and unpublished that those of the last collection are not.
	published, unpublished bool
}

var errBadBucket = fmt.Errorf("%w: a bucket of the heap profile does not add up", ErrTorn)

// HeapProfile returns what /debug/pprof/heap would, and the end of the collection whose heap it shows.
// That time is zero until the runtime has published one, and the profile then counts all allocations up to now.
func (p *Process) HeapProfile() (*profile.Profile, time.Time, error) {
	r := p.Reader(profileBudget)
	heap, asOf, err := r.heapProfile()
	if err := r.finish(err); err != nil {
		return nil, time.Time{}, err
	}
	return heap, asOf, nil
}

func (r *Reader) heapProfile() (heap *profile.Profile, asOf time.Time, err error) {
	rate, err := r.word(r.p.runtime.memProfileRate)
	if err != nil {
		return nil, asOf, err
	}
	if int64(rate) <= 0 {
		return nil, asOf, fmt.Errorf("%w: runtime.MemProfileRate is 0, as the linker leaves it unless runtime/pprof is used", ErrNoHeapProfile)
	}
	gc, err := r.collections()
	if err != nil {
		return nil, asOf, err
	}
	records, err := r.readBuckets(gc.count, int64(rate))
	if err != nil {
		return nil, asOf, err
	}
	sites, err := r.readSites(records.buckets)
	if err != nil {
		return nil, asOf, err
	}
	switch {
	case records.published && records.unpublished:
		asOf = gc.end(1)
	case records.published:
		asOf = gc.end(0)
	}

	b := r.p.newBuilder(profile.ValueType{Type: "space", Unit: "bytes"}, int64(rate),
		profile.ValueType{Type: "alloc_objects", Unit: "count"}, profile.ValueType{Type: "alloc_space", Unit: "bytes"},
		profile.ValueType{Type: "inuse_objects", Unit: "count"}, profile.ValueType{Type: "inuse_space", Unit: "bytes"})
	var calls []*call
	labels := map[int64]map[string][]int64{} // a map for each sample would be most of the profile's memory
	for _, bucket := range records.buckets {
		counts := bucket.active
		if !records.published { // as memProfileInternal does
			counts = bucket.future
		}
		if counts.allocs == 0 {
			continue
		}
		if labels[bucket.size] == nil {
			labels[bucket.size] = map[string][]int64{"bytes": {bucket.size}}
		}
		values := counts.values(bucket.size, int64(rate))
		calls = appendBucketCalls(calls[:0], bucket.stack, sites)
		b.addSample(hideRuntime(calls), values[:]...).NumLabel = labels[bucket.size]
	}
	pruned := records.prunedActive
	if !records.published {
		pruned = records.prunedFuture
	}
	if pruned != (heapValues{}) {
		b.addSample([]*call{prunedCall}, pruned[:]...)
	}
	return b.profile, asOf, nil
}

// readBuckets follows the list from mbuckets. New buckets go in at its head, and none is ever freed.
func (r *Reader) readBuckets(collections uint32, rate int64) (records heapRecords, err error) {
	const headerSize, memProfile, maxStack, maxBuckets = 6 * wordSize, 1, 1100, 1 << 19
	recordWords := 4 * r.p.release.memRecordCycle
	records.rate = rate
	addr, err := r.word(r.p.runtime.mbuckets)
	if err != nil || addr == 0 {
		return records, err
	}
	header, err := r.read(addr, headerSize)
	buf := make([]byte, (maxStack+recordWords)*wordSize)
	for n := 0; err == nil && addr != 0; n++ {
		next, kind, size, depth := word(header, 1), word(header, 2), word(header, 4), word(header, 5)
		switch {
		case kind != memProfile || size > maxSize || depth > maxStack:
			return records, errBadBucket
		case n == maxBuckets:
			return records, ErrBudget
		}
		pieces := []piece{{addr + headerSize, buf[:(int(depth)+recordWords)*wordSize]}, {next, header}}
		if addr = next; next == 0 {
			pieces = pieces[:1]
		}
		if err = r.readAll(pieces...); err == nil {
			stack, record := buf[:depth*wordSize], pieces[0].buf[depth*wordSize:]
			err = records.add(bucket{size: int64(size), stack: r.p.module.textOffsets(stack)}, record, collections)
		}
	}
	records.prune()
	return records, err
}

// add takes a bucket and its memRecord.
func (h *heapRecords) add(b bucket, record []byte, collections uint32) error {
	var cycles [4]cycle // the active one, and the three to come
	for i := range cycles {
		data := record[i*len(record)/len(cycles):]
		if word(data, 0) > maxSize || word(data, 1) > maxSize {
			return errBadBucket
		}
		cycles[i] = cycle{int64(word(data, 0)), int64(word(data, 1))}
	}
	b.active, b.future = cycles[0], cycles[1].plus(cycles[2]).plus(cycles[3])
	h.published = h.published || b.active != cycle{}
	// The profile's cycle counts collections, and the last one's counts wait in the cycle after it (mProf_Malloc, mProf_Free).
	h.unpublished = h.unpublished || cycles[1+(collections+1)%3] != cycle{}

	b.inUse = [2]int64{b.active.values(b.size, h.rate)[3], b.future.values(b.size, h.rate)[3]}
	h.buckets = append(h.buckets, b)
	if h.frames += sampleFrames + len(b.stack); h.frames > maxProfileFrames*3/2 {
		h.prune()
	}
	return nil
}

// prune keeps the buckets with the most in use, as many as fit. A program that has run for months has many with nothing.
func (h *heapRecords) prune() {
	if h.frames <= maxProfileFrames {
		return
	}
	slices.SortFunc(h.buckets, func(a, b bucket) int { return slices.Compare(b.inUse[:], a.inUse[:]) })
	n := len(h.buckets)
	for ; h.frames > maxProfileFrames; n-- {
		b := h.buckets[n-1]
		h.frames -= sampleFrames + len(b.stack)
		h.prunedActive.add(b.active.values(b.size, h.rate))
		h.prunedFuture.add(b.future.values(b.size, h.rate))
	}
	h.buckets = slices.Delete(h.buckets, n, len(h.buckets))
}

// textOffsets leaves out the PCs of plugins and C code.
func (m *module) textOffsets(pcs []byte) []uint32 {
	offsets := make([]uint32, 0, len(pcs)/wordSize)
	for i := range len(pcs) / wordSize {
		if pc := word(pcs, i); m.text.has(pc) {
			offsets = append(offsets, uint32(pc-m.text.lo))
		}
	}
	return offsets
}

// readSites looks up the buckets' PCs in order, so that each part of the function table is read once.
// They are too many for the process's cache.
func (r *Reader) readSites(buckets []bucket) (map[uint32]*site, error) {
	sites := map[uint32]*site{}
	for _, b := range buckets {
		for _, offset := range b.stack {
			sites[offset] = nil
		}
	}
	// Most sites repeat the names and files of others.
	texts := map[string]string{}
	intern := func(s string) string {
		if texts[s] == "" {
			texts[s] = s
		}
		return texts[s]
	}
	for _, offset := range slices.Sorted(maps.Keys(sites)) {
		s, err := r.readSite(r.p.module.text.lo + uint64(offset) - 1)
		if errors.Is(err, errBadPC) {
			return nil, errBadBucket
		} else if err != nil {
			return nil, err
		}
		for i := range s.calls {
			k := &s.calls[i]
			k.symbol, k.name, k.file = intern(k.symbol), intern(k.name), intern(k.file)
		}
		sites[offset] = s
	}
	return sites, nil
}

func appendBucketCalls(calls []*call, stack []uint32, sites map[uint32]*site) []*call {
	for i, offset := range stack {
		s := sites[offset]
		if s.calls[0].name != "runtime.goexit" {
			calls = append(calls, &s.calls[0])
		}
		if i == len(stack)-1 {
			calls = appendOuterCalls(calls, s.calls[1:])
		}
	}
	return calls
}

// hideRuntime drops the allocator's own frames, unless there are no others (writeHeapProto).
func hideRuntime(calls []*call) []*call {
	first := slices.IndexFunc(calls, func(k *call) bool {
		return !strings.HasPrefix(k.name, "runtime.") && !strings.HasPrefix(k.name, "internal/runtime/")
	})
	return calls[max(0, first):]
}

// scaleHeapSample estimates all allocations from those sampled: one of size bytes is sampled with probability 1-exp(-size/rate).
func scaleHeapSample(count, size, rate int64) (objects, bytes int64) {
	scale := 1.0
	if rate > 1 && size > 0 {
		scale = 1 / (1 - math.Exp(-float64(size)/float64(rate)))
	}
	return int64(float64(count) * scale), int64(float64(count) * float64(size) * scale)
}
