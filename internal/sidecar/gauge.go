package sidecar

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A gauge turns the kernel's running totals for the whole container into one interval's figures.
type gauge struct {
	root   collect.ProcessID
	rooted time.Time
	// history is set while the next reading would be the first of a container that has run unread for a while.
	history bool
	// latest is the last reading, and readable whether the last scan had one.
	latest   collect.Cgroup
	readable bool
	// interval gathers since the last flush; it is nil without a reading.
	interval *model.Container
	// high is the most memory for which a process table has been kept in this interval.
	high, memory int64

	received *int64
	threads  int
	// descriptors and limits are the operator's, as of recounted.
	descriptors collect.Descriptors
	limits      collect.Limits
	recounted   time.Time
}

const (
	// descriptorInterval is long, since counting reads a link for each descriptor.
	descriptorInterval = 5 * time.Second
	// firstReadingPatience allows for a runtime that keeps a container's files closed while it starts.
	firstReadingPatience = 2 * time.Second
)

// read takes in a scan's cgroup, and returns how many processes the OOM killer has taken since the last.
func (g *gauge) read(s *collect.Sample) (kills int) {
	if s.Root != g.root && s.Root.PID != 0 {
		g.root, g.rooted, g.history, g.latest, g.high = s.Root, s.Time, s.Attached, collect.Cgroup{}, 0
	}
	g.threads = 0
	if i := slices.IndexFunc(s.Processes, func(p collect.Process) bool { return p.ProcessID == s.Operator }); i >= 0 {
		g.threads = s.Processes[i].Threads
	}
	if g.latest == (collect.Cgroup{}) && s.Time.Sub(g.rooted) > firstReadingPatience {
		g.history = true
	}
	if g.readable = s.Cgroup != nil; !g.readable {
		return 0
	}
	before, now := g.latest, *s.Cgroup
	if g.latest = now; g.history {
		before, g.history = now, false
	}
	if g.interval == nil {
		g.interval = &model.Container{}
	}
	c := g.interval
	c.CPUSeconds += gained(before.CPU, now.CPU)
	c.ThrottledSeconds += gained(before.Throttled, now.Throttled)
	c.Periods += max(int64(now.Periods-before.Periods), 0)
	c.ThrottledPeriods += max(int64(now.ThrottledPeriods-before.ThrottledPeriods), 0)
	c.CPULimitCores, c.MemoryLimitBytes, c.PageCacheBytes = now.CPULimit, now.MemoryLimit, now.PageCache
	c.HighWaterBytes, c.OOMGroup = now.MemoryPeak, now.OOMGroup
	if now.HasPressure {
		c.Pressure = c.Pressure.Plus(&model.Pressure{
			CPUWaitingSeconds:    gained(before.CPUPressure.Some, now.CPUPressure.Some),
			CPUStalledSeconds:    gained(before.CPUPressure.Full, now.CPUPressure.Full),
			MemoryWaitingSeconds: gained(before.MemoryPressure.Some, now.MemoryPressure.Some),
			MemoryStalledSeconds: gained(before.MemoryPressure.Full, now.MemoryPressure.Full),
		})
	}
	g.peek(now.Memory)
	return int(now.OOMKills - before.OOMKills)
}

// gained is the seconds by which a running total has grown.
func gained(before, now time.Duration) float64 { return max(now-before, 0).Seconds() }

func (g *gauge) peek(memory int64) {
	if g.interval != nil {
		g.interval.MemoryBytes = max(g.interval.MemoryBytes, memory)
	}
}

// atNewHigh reports whether memory has passed, by a margin, all that this interval has shown.
func (g *gauge) atNewHigh(processes int64) bool {
	if g.memory = processes; g.readable {
		g.memory = g.latest.Memory
	}
	if g.memory <= g.high+max(g.high/50, 1<<20) {
		return false
	}
	g.high = g.memory
	return true
}

// container is the cgroup's memory at the last scan.
func (g *gauge) container() *model.Container {
	if !g.readable {
		return nil
	}
	return &model.Container{
		CPULimitCores: g.latest.CPULimit, MemoryBytes: g.latest.Memory,
		PageCacheBytes: g.latest.PageCache, MemoryLimitBytes: g.latest.MemoryLimit,
		HighWaterBytes: g.latest.MemoryPeak, OOMGroup: g.latest.OOMGroup,
	}
}

func (g *gauge) flush(accounts attribute.Usage, operator int, ownNetwork bool) *model.Usage {
	// A short interval, such as the last, would overstate the rate of what was attributed late.
	u := &model.Usage{Usage: accounts, PeakCores: accounts.CPUSeconds.Total() / max(accounts.Seconds, 1), Container: g.interval}
	g.interval, g.high = nil, g.memory
	g.count(u, operator)
	if ownNetwork {
		u.ReceivedBytes = g.takeReceived()
	}
	return u
}

// takeReceived returns the network input since its last reading, or nil without one.
func (g *gauge) takeReceived() *int64 {
	total, err := collect.ReceivedBytes()
	if err != nil {
		return nil
	}
	before := g.received
	if g.received = &total; before == nil {
		return nil
	}
	return new(max(total-*before, 0))
}

// count adds what can pile up in the operator's process, with its limits.
func (g *gauge) count(u *model.Usage, operator int) {
	if operator == 0 {
		g.descriptors, g.limits = collect.Descriptors{}, collect.Limits{}
		return
	}
	if u.Time.Sub(g.recounted) >= descriptorInterval {
		before := g.descriptors
		g.descriptors, g.recounted = collect.CountDescriptors(operator), u.Time
		// A process can change its limits, which matters only while it opens more.
		if g.descriptors.Open > before.Open || g.limits == (collect.Limits{}) {
			g.limits = collect.ReadLimits(operator)
		}
	}
	u.Sockets, u.Descriptors, u.DescriptorType = g.descriptors.Sockets, g.descriptors.Open, g.descriptors.Commonest
	u.Threads, u.DescriptorLimit, u.PIDLimit = g.threads, g.limits.Descriptors, g.limits.PIDs
	if limit := g.latest.PIDLimit; limit > 0 && (u.PIDLimit == 0 || limit < u.PIDLimit) {
		u.PIDLimit = limit
	}
}
