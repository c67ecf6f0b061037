package incident

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A snapshot is what was happening at one moment.
type snapshot struct {
	at         time.Time
	usage      []model.Usage
	peak       peak
	reconciles []attribute.Reconcile
	captures   captures
	caches     caches
	podLimit   int64
}

func newID() string { return strconv.FormatUint(rand.Uint64(), 36) }

// catchUp adds what happened before the snapshot's moment and is reported only after it.
func (s *snapshot) catchUp(b model.Batch) {
	for _, r := range b.Reconciles {
		s.addReconcile(outline(r))
	}
	for _, c := range b.Captures {
		if !c.Time.After(s.at) {
			s.captures = s.captures.with(c)
		}
	}
	if b.Caches != nil && !b.Caches.Time.After(s.at) {
		s.caches = s.caches.with(*b.Caches)
	}
	// The second in which it happened.
	if n := len(s.usage); b.Usage != nil && n > 0 && s.usage[n-1].Time.Before(s.at) {
		s.usage = append(slices.Clip(s.usage), trim(*b.Usage))
	}
}

func (s *snapshot) addReconcile(r attribute.Reconcile) {
	// One that the termination cut short can be seen to end just before it, and never well.
	cutShort := r.Result != attribute.ResultSuccess && near(r.End, s.at, exitTime)
	inFlight := !r.Start.After(s.at) && (r.End.IsZero() || r.End.After(s.at) || cutShort)
	known := slices.ContainsFunc(s.reconciles, func(other attribute.Reconcile) bool { return other.ID == r.ID })
	if inFlight && !known && len(s.reconciles) < maxReconciles {
		s.reconciles = append(slices.Clip(s.reconciles), r)
	}
}

// incident returns a record with everything but the verdict.
func (s *snapshot) incident(id string) model.Incident {
	incident := model.Incident{
		ID: id, Time: s.at, Evidence: []string{}, Captures: []string{},
		Memory: s.memory(), Usage: s.usage, Processes: s.processes(), Reconciles: s.reconciles,
	}
	for _, c := range s.captures {
		incident.Captures = append(incident.Captures, c.ID)
	}
	return incident
}

func (s *snapshot) memory() model.MemorySplit {
	split := model.SplitMemory(s.peak.table, s.peak.container)
	split.LimitBytes = cmp.Or(split.LimitBytes, s.podLimit)
	return split
}

// processes returns the tree at the peak: all of it, or the largest with their ancestors.
func (s *snapshot) processes() []attribute.Process {
	all := s.peak.table.Processes
	if len(all) <= maxProcesses {
		return all
	}
	parents := make(map[int]int, len(all))
	for _, p := range all {
		parents[p.PID] = p.PPID
	}
	kept := map[int]bool{}
	for _, p := range largest(all, maxProcesses, func(p attribute.Process) int64 { return p.MemoryBytes }) {
		for pid := p.PID; len(kept) < maxProcesses && !kept[pid]; pid = parents[pid] {
			if _, listed := parents[pid]; !listed {
				break
			}
			kept[pid] = true
		}
	}
	return slices.Clone(slices.DeleteFunc(slices.Clone(all), func(p attribute.Process) bool { return !kept[p.PID] && !p.Operator }))
}

// operatorIsLargest reports whether the OOM killer, which picks the largest process, would pick the operator.
func (s *snapshot) operatorIsLargest() bool {
	top := largest(s.peak.table.Processes, 1, func(p attribute.Process) int64 { return p.RSSBytes })
	return len(top) == 0 || top[0].Operator
}

// fullness is the share of the memory limit that was in use in the last seconds: zero without a limit.
func (s *snapshot) fullness() (share float64) {
	consider := func(at time.Time, used int64, c *model.Container) {
		limit := s.podLimit
		if c != nil {
			limit = c.MemoryLimitBytes
		}
		if limit > 0 && near(at, s.at, sameMoment) {
			share = max(share, float64(used)/float64(limit))
		}
	}
	consider(s.peak.table.Time, s.memory().TotalBytes, s.peak.container)
	for _, u := range s.usage {
		consider(u.Time, u.Memory(), u.Container)
	}
	return share
}

// contention covers the time in which a lease would have needed renewing.
func (s *snapshot) contention() model.Contention {
	return model.ContentionOf(slices.DeleteFunc(slices.Clone(s.usage), func(u model.Usage) bool { return !near(u.Time, s.at, shutdownTime) }))
}

// killsGroup reports that an OOM kill takes every process of the container, as is kubelet's default on cgroup v2.
func (s *snapshot) killsGroup() bool {
	return s.peak.container != nil && s.peak.container.OOMGroup ||
		slices.ContainsFunc(s.usage, func(u model.Usage) bool { return u.Container != nil && u.Container.OOMGroup })
}

// highWater is the kernel's record of the container's memory, if that rose in the last seconds.
func (s *snapshot) highWater() int64 {
	var before, last int64
	for _, u := range s.usage {
		if u.Container != nil {
			if last = u.Container.HighWaterBytes; !near(u.Time, s.at, sameMoment) {
				before = last
			}
		}
	}
	if last == before {
		return 0
	}
	return last
}

// busiest names who used the most CPU in the busiest of the last seconds.
func (s *snapshot) busiest() string {
	recent := s.usage[max(len(s.usage)-int(shutdownTime.Seconds()), 0):]
	for _, u := range largest(recent, 1, func(u model.Usage) int64 { return int64(1000 * u.CPUSeconds.Total()) }) {
		if name, _ := u.BusiestTool(); name != "" && u.CPUSeconds.Operator < u.CPUSeconds.Total()/2 {
			return name
		}
	}
	return model.TheOperator
}

// blameMemory ends a sentence with who held the memory, and returns it with the culprit.
func (s *snapshot) blameMemory(sentence string) (summary, culprit string) {
	culprit, bytes := s.memory().Culprit()
	if culprit == "" {
		return sentence + ", before its memory could be seen", "unknown"
	}
	summary = fmt.Sprintf("%s: %s held %s", sentence, culprit, human.Bytes(bytes))
	if culprit == model.TheOperator {
		summary += s.mostly(bytes) + s.caches.whileFilling()
	}
	return summary, culprit
}

// mostly is a clause for what took most of the operator's own memory, or empty. Garbage can take as much again.
func (s *snapshot) mostly(own int64) string {
	name, size := "", int64(0)
	if heap, ok := s.lastHeap(); ok {
		if holder, bytes := heapHolder(heap); bytes >= heap.Total/2 {
			name, size = holder, bytes
		}
	}
	// A cache is known by its type, where a profile may show only the decoder that filled it.
	if cache := s.caches.largest(); !cache.Filling && cache.Bytes >= own/4 && cache.Bytes >= size/2 {
		name, size = "in cached "+kindOf(cache)+" objects", cache.Bytes
	}
	if size == 0 || size < own/4 {
		return ""
	}
	return ", mostly " + name
}

// atPeak is " at" the peak of memory, or empty if none was seen.
func (s *snapshot) atPeak() string {
	if total := s.memory().TotalBytes; total > 0 {
		return " at " + human.Bytes(total)
	}
	return ""
}

// atKill is " at" the memory at which an OOM kill came.
func (s *snapshot) atKill() string {
	limit := s.memory().LimitBytes
	switch {
	case limit == 0:
		return s.atPeak()
	case s.farFromLimit():
		return " when last seen" + s.atPeak() + " of " + human.Bytes(limit)
	}
	return " at " + human.Bytes(limit)
}

// farFromLimit reports whether an OOM kill must have been the node's, or have come faster than a scan.
func (s *snapshot) farFromLimit() bool {
	memory := s.memory()
	return memory.TotalBytes < memory.LimitBytes/2
}

// lastHeap is the heap profile that shows the latest state, which need not be the last one taken.
func (s *snapshot) lastHeap() (last model.Capture, ok bool) {
	for _, c := range s.captures {
		if c.Profile == model.ProfileHeap && len(c.Top) > 0 && (!ok || c.AsOf().After(last.AsOf())) {
			last, ok = c, true
		}
	}
	return last, ok
}

func heapHolder(heap model.Capture) (name string, bytes int64) {
	name, bytes = "allocated by "+heap.Top[0].Name, heap.Top[0].Value
	if heap.ListBytes >= bytes {
		name, bytes = "in the response to an informer's LIST", heap.ListBytes
	}
	if len(heap.CachedTypes) > 0 && heap.CachedTypes[0].Bytes >= bytes {
		name, bytes = "in cached "+heap.CachedTypes[0].Type+" objects", heap.CachedTypes[0].Bytes
		if heap.CachedTypes[0].Type == model.UnnamedType {
			name = "in cached custom or unstructured objects"
		}
	}
	return name, bytes
}

const lastPeak = "Memory was last seen to peak at"

// memoryEvidence describes the peak, the last heap profile and the caches.
func (s *snapshot) memoryEvidence() (lines []string) {
	memory := s.memory()
	switch {
	case memory.LimitBytes > 0:
		lines = append(lines, fmt.Sprintf(lastPeak+" %s of a limit of %s.",
			human.Bytes(memory.TotalBytes), human.Bytes(memory.LimitBytes)))
	case memory.TotalBytes > 0:
		lines = append(lines, fmt.Sprintf(lastPeak+" %s, with no known limit.", human.Bytes(memory.TotalBytes)))
	}
	if high := s.highWater(); high > (memory.TotalBytes+memory.PageCacheBytes)*5/4 {
		lines = append(lines, fmt.Sprintf("Between two samples it reached %s with the page cache, by the kernel's own record.", human.Bytes(high)))
	}
	if waiting := s.contention().MemoryWaiting; waiting >= model.NotableWaiting {
		lines = append(lines, fmt.Sprintf("It had been waiting for memory %s of the time (pressure stall information).", human.Percent(waiting)))
	}
	if heap, ok := s.lastHeap(); ok {
		name, bytes := heapHolder(heap)
		when := "taken"
		if heap.AgeSeconds > 0 {
			when = "as of the collection"
		}
		lines = append(lines, fmt.Sprintf("A heap profile %s %s earlier shows %s in use, %s of it %s.",
			when, human.Duration(s.at.Sub(heap.AsOf())), human.Bytes(heap.Total), human.Bytes(bytes), name))
	}
	return append(lines, s.caches.evidence(s.at)...)
}
