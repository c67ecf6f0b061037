package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The bounds on what one incident holds.
const (
	maxUsage           = 180 // seconds
	maxUsageRows       = 8   // kinds, and tools, in each of them
	maxProcesses       = 100
	maxReconciles      = 50
	maxTasks           = 3 // of each reconcile
	maxCapturesPerKind = 3
)

const (
	// peakLifetime is how long a peak of memory stays the one that explains a termination.
	peakLifetime = 30 * time.Second
	// nearPeak is the share of a peak at which a newer table is the better evidence.
	nearPeak = 0.95
)

// A history keeps the recent past, from which a snapshot is taken when a process ends.
type history struct {
	usage     []model.Usage
	container *model.Container
	table     model.ProcessTable
	peak      peak
	inFlight  map[string]attribute.Reconcile
	captures  captures
	caches    caches
	// podLimit is the memory limit in the pod's spec, for want of the cgroup's.
	podLimit int64
	// since is when the previous operator exited.
	since time.Time
}

// A peak is the processes at a high of their memory.
type peak struct {
	table     model.ProcessTable
	container *model.Container
	bytes     int64
}

func (h *history) observe(b model.Batch) {
	if b.Processes != nil {
		h.table = *b.Processes
	}
	for _, r := range b.Reconciles {
		if _, known := h.inFlight[r.ID]; known || r.Result == attribute.ResultRunning && len(h.inFlight) < 4*maxReconciles {
			h.inFlight[r.ID] = outline(r)
		}
	}
	for _, id := range b.Withdrawn {
		delete(h.inFlight, id)
	}
	for _, c := range b.Captures {
		if c.Time.After(h.since) {
			h.captures = h.captures.with(c)
		}
	}
	if b.Caches != nil && b.Caches.Time.After(h.since) {
		h.caches = h.caches.with(*b.Caches)
	}
	if b.Status != nil {
		h.podLimit = b.Status.Pod.MemoryLimitBytes
	}
	if b.Usage != nil {
		h.tick(*b.Usage)
	}
}

func trim(u model.Usage) model.Usage {
	u.Kinds = largest(u.Kinds, maxUsageRows, func(k attribute.KindUsage) int64 { return k.MemoryBytes })
	u.Tools = largest(u.Tools, maxUsageRows, func(t attribute.ToolUsage) int64 { return t.MemoryBytes })
	return u
}

func (h *history) tick(u model.Usage) {
	if len(h.usage) == maxUsage {
		h.usage = slices.Delete(h.usage, 0, 1)
	}
	h.usage = append(h.usage, trim(u))

	maps.DeleteFunc(h.inFlight, func(_ string, r attribute.Reconcile) bool {
		return r.Result != attribute.ResultRunning && !near(u.Time, r.End, exitTime)
	})
	// A table holds until the next one.
	h.consider(model.ProcessTable{Time: u.Time, Processes: h.table.Processes}, u.Container)
}

// consider makes a table the peak if it is as high, or the peak is stale.
func (h *history) consider(table model.ProcessTable, container *model.Container) {
	if !slices.ContainsFunc(table.Processes, func(p attribute.Process) bool { return p.Operator && !p.Zombie && p.MemoryBytes > 0 }) {
		return // the operator is exiting or gone
	}
	h.container = cmp.Or(container, h.container)
	next := peak{table: table, container: h.container}
	for _, p := range table.Processes {
		next.bytes += p.MemoryBytes
	}
	if !near(table.Time, h.peak.table.Time, peakLifetime) {
		h.peak = next
	} else if float64(next.bytes) >= nearPeak*float64(h.peak.bytes) {
		// Measuring against the true high keeps a slow decline from carrying the peak down with it.
		next.bytes = max(next.bytes, h.peak.bytes)
		h.peak = next
	}
}

// forgetOperator keeps only what goes on from one operator process to the next.
func (h *history) forgetOperator(at time.Time) {
	*h = history{usage: h.usage, podLimit: h.podLimit, since: at, inFlight: map[string]attribute.Reconcile{}}
}

func (h *history) snapshot(at time.Time) snapshot {
	s := snapshot{at: at, usage: slices.Clone(h.usage), peak: h.peak, captures: h.captures, caches: h.caches, podLimit: h.podLimit}
	byStart := func(a, b attribute.Reconcile) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }
	for _, r := range slices.SortedFunc(maps.Values(h.inFlight), byStart) {
		s.addReconcile(r)
	}
	return s
}

// outline keeps of a reconcile the tasks that are running, or else its last.
func outline(r attribute.Reconcile) attribute.Reconcile {
	var tasks []attribute.Task
	for i, task := range r.Tasks {
		if task.End.IsZero() && len(tasks) < maxTasks || len(tasks) == 0 && i == len(r.Tasks)-1 {
			tasks = append(tasks, task)
		}
	}
	r.Tasks, r.Processes = tasks, nil
	return r
}

// largest returns the n largest items. It does not change the list, which others share.
func largest[T any](list []T, n int, size func(T) int64) []T {
	if len(list) <= n {
		return list
	}
	sorted := slices.SortedStableFunc(slices.Values(list), func(a, b T) int { return cmp.Compare(size(b), size(a)) })
	return slices.Clone(sorted[:n])
}

// captures holds the baseline and the last few of each kind of profile from each source, newest first.
type captures []model.Capture

// with returns a new list, so that snapshots can share an old one.
func (cs captures) with(c model.Capture) captures {
	if c.State != model.CaptureDone {
		return cs
	}
	c.Data, c.Goroutines = nil, nil
	type group struct {
		profile, source string
		baseline        bool
	}
	counts := map[group]int{}
	return slices.DeleteFunc(slices.Concat(captures{c}, cs), func(c model.Capture) bool {
		g := group{c.Profile, c.Source, c.Trigger == model.TriggerBaseline}
		counts[g]++
		return counts[g] > maxCapturesPerKind || g.baseline && counts[g] > 1
	})
}
