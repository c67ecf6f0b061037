package incident

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A scene is what was happening at one moment.
type scene struct {
	at         time.Time
	usage      []model.Usage
	peak       peak
	reconciles []attribute.Reconcile
	captures   captures
}

func newID() string { return strconv.FormatUint(rand.Uint64(), 36) }

// catchUp adds what happened before the scene's moment and is reported only after it.
func (s *scene) catchUp(b model.Batch) {
	for _, r := range b.Reconciles {
		s.addReconcile(outline(r))
	}
	for _, c := range b.Captures {
		if !c.Time.After(s.at) {
			s.captures = s.captures.with(c)
		}
	}
	// The second in which it happened.
	if n := len(s.usage); b.Usage != nil && n > 0 && s.usage[n-1].Time.Before(s.at) {
		s.usage = append(slices.Clip(s.usage), trim(*b.Usage))
	}
}

func (s *scene) addReconcile(r attribute.Reconcile) {
	// One that the death cut short can be seen to end just before it, and never well.
	cutShort := r.Result != attribute.ResultSuccess && near(r.End, s.at, dyingTime)
	inFlight := !r.Start.After(s.at) && (r.End.IsZero() || r.End.After(s.at) || cutShort)
	known := slices.ContainsFunc(s.reconciles, func(other attribute.Reconcile) bool { return other.ID == r.ID })
	if inFlight && !known && len(s.reconciles) < maxReconciles {
		s.reconciles = append(slices.Clip(s.reconciles), r)
	}
}

// incident returns a record with everything but the verdict.
func (s *scene) incident(id string) model.Incident {
	incident := model.Incident{
		ID: id, Time: s.at, Evidence: []string{}, Captures: []string{},
		Memory: s.memory(), Usage: s.usage, Processes: s.processes(), Reconciles: s.reconciles,
	}
	for _, c := range s.captures {
		incident.Captures = append(incident.Captures, c.ID)
	}
	return incident
}

func (s *scene) memory() model.MemorySplit { return model.SplitMemory(s.peak.table, s.peak.container) }

// processes returns the tree at the peak: all of it, or the largest with their ancestors.
func (s *scene) processes() []attribute.Process {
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
func (s *scene) operatorIsLargest() bool {
	top := largest(s.peak.table.Processes, 1, func(p attribute.Process) int64 { return p.RSSBytes })
	return len(top) == 0 || top[0].Operator
}

// fullness is the share of the memory limit that was in use in the last seconds: zero without a limit.
func (s *scene) fullness() (share float64) {
	consider := func(at time.Time, c *model.Container) {
		if c != nil && c.MemoryLimitBytes > 0 && near(at, s.at, sameMoment) {
			share = max(share, float64(c.MemoryBytes)/float64(c.MemoryLimitBytes))
		}
	}
	consider(s.peak.table.Time, s.peak.container)
	for _, u := range s.usage {
		consider(u.Time, u.Container)
	}
	return share
}

// throttling is the share of the quota's periods that ran out while a lease would have needed renewing.
func (s *scene) throttling() float64 {
	var periods, throttled int64
	for _, u := range s.usage {
		if u.Container != nil && near(u.Time, s.at, shutdownTime) {
			periods, throttled = periods+u.Container.Periods, throttled+u.Container.ThrottledPeriods
		}
	}
	return float64(throttled) / float64(max(periods, 1))
}

// busiest names who used the most CPU in the busiest of the last seconds.
func (s *scene) busiest() string {
	recent := s.usage[max(len(s.usage)-int(shutdownTime.Seconds()), 0):]
	for _, u := range largest(recent, 1, func(u model.Usage) int64 { return int64(1000 * u.CPUSeconds.Total()) }) {
		if name, _ := u.BusiestTool(); name != "" && u.CPUSeconds.Operator < u.CPUSeconds.Total()/2 {
			return name
		}
	}
	return model.TheOperator
}

// blameMemory ends a sentence with who held the memory, and returns it with the culprit.
func (s *scene) blameMemory(sentence string) (summary, culprit string) {
	culprit, bytes := s.memory().Culprit()
	if culprit == "" {
		return sentence + ", before its memory could be seen", "unknown"
	}
	summary = fmt.Sprintf("%s: %s held %s", sentence, culprit, human.Bytes(bytes))
	if heap, ok := s.lastHeap(); ok && culprit == model.TheOperator {
		if name, size := heapHolder(heap); size >= heap.Total/2 && size >= bytes/4 {
			summary += ", mostly " + name
		}
	}
	return summary, culprit
}

// atPeak is " at" the peak of memory, or empty if none was seen.
func (s *scene) atPeak() string {
	if total := s.memory().TotalBytes; total > 0 {
		return " at " + human.Bytes(total)
	}
	return ""
}

// atKill is " at" the memory at which an OOM kill came.
func (s *scene) atKill() string {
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
func (s *scene) farFromLimit() bool {
	memory := s.memory()
	return memory.TotalBytes < memory.LimitBytes/2
}

func (s *scene) lastHeap() (model.Capture, bool) {
	for _, c := range s.captures {
		if c.Profile == model.ProfileHeap && len(c.Top) > 0 {
			return c, true
		}
	}
	return model.Capture{}, false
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

// memoryEvidence describes the peak and the last heap profile.
func (s *scene) memoryEvidence() (lines []string) {
	memory := s.memory()
	switch {
	case memory.LimitBytes > 0:
		lines = append(lines, fmt.Sprintf("Memory was last seen to peak at %s of a limit of %s.",
			human.Bytes(memory.TotalBytes), human.Bytes(memory.LimitBytes)))
	case memory.TotalBytes > 0:
		lines = append(lines, fmt.Sprintf("Memory was last seen to peak at %s, with no limit in sight.", human.Bytes(memory.TotalBytes)))
	}
	if heap, ok := s.lastHeap(); ok {
		name, bytes := heapHolder(heap)
		lines = append(lines, fmt.Sprintf("A heap profile taken %s earlier shows %s in use, %s of it %s.",
			s.at.Sub(heap.Time).Round(10*time.Millisecond), human.Bytes(heap.Total), human.Bytes(bytes), name))
	}
	return lines
}
