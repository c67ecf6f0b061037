package export

import (
	"cmp"
	"math"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// containerMetrics shows the operator's cgroup, and how soon its memory will run out.
type containerMetrics struct {
	nodeBytes int64
	// pod has the limits for when the cgroup cannot be read.
	pod   model.Pod
	trend trend

	cpu, periods, throttled       counters
	cpuLimit, memory, memoryLimit gauges
	waiting, stalled              counters
	highWater, oomGroup           gauges
	peakMemory                    peaks
	timeToLimit                   gauges
}

var cpuResource, memoryResource = keyOf("cpu"), keyOf("memory")

func newContainerMetrics(r *registry) *containerMetrics {
	return &containerMetrics{
		cpu:         r.counters("container_cpu_seconds_total", "CPU of the operator's cgroup."),
		periods:     r.counters("container_cpu_periods_total", "Scheduler periods in which the cgroup ran."),
		throttled:   r.counters("container_cpu_throttled_periods_total", "Scheduler periods in which the cgroup hit its quota."),
		cpuLimit:    r.gauges("container_cpu_limit_cores", "The cgroup's CPU quota, or else the pod's. Absent without one."),
		memory:      r.gauges("container_memory_bytes", "Memory of the operator's cgroup."),
		peakMemory:  r.peaks("container_peak_memory_bytes", "Recent peak of the cgroup's memory."),
		memoryLimit: r.gauges("container_memory_limit_bytes", "The cgroup's memory limit, or else the pod's. Absent without one."),
		highWater:   r.gauges("container_memory_high_water_bytes", "The kernel's record of the cgroup's most memory since it started, page cache included."),
		oomGroup:    r.gauges("container_oom_group", "1 where an OOM kill takes every process of the cgroup. Absent otherwise."),
		waiting: r.counters("container_pressure_waiting_seconds_total",
			"Time in which some of the cgroup's threads waited for `cpu` or `memory`. Needs cgroup v2.", "resource"),
		stalled: r.counters("container_pressure_stalled_seconds_total",
			"Time in which all of the cgroup's threads that had work waited for `cpu` or `memory`. Needs cgroup v2.", "resource"),
		timeToLimit: r.gauges("time_to_memory_limit_seconds",
			"When the last minute's growth reaches the memory limit, or else the node's memory. +Inf without growth."),
	}
}

func (m *containerMetrics) observe(b model.Batch) {
	if b.Status != nil {
		m.nodeBytes, m.pod = b.Status.Node.MemoryBytes, b.Status.Pod
	}
	for _, signal := range b.Signals {
		if signal.Type == model.SignalOperatorStarted {
			m.trend = trend{}
		}
	}
	if b.Usage == nil {
		return
	}
	c := model.Container{CPULimitCores: m.pod.CPULimitCores, MemoryLimitBytes: m.pod.MemoryLimitBytes}
	if b.Usage.Container != nil {
		c = *b.Usage.Container
		m.cpu.add(unlabelled, c.CPUSeconds)
		m.periods.add(unlabelled, float64(c.Periods))
		m.throttled.add(unlabelled, float64(c.ThrottledPeriods))
		m.peakMemory.observe(unlabelled, float64(c.MemoryBytes))
	}
	if p := c.Pressure; p != nil {
		m.waiting.add(cpuResource, p.CPUWaitingSeconds)
		m.stalled.add(cpuResource, p.CPUStalledSeconds)
		m.waiting.add(memoryResource, p.MemoryWaitingSeconds)
		m.stalled.add(memoryResource, p.MemoryStalledSeconds)
	}
	if c.OOMGroup {
		m.oomGroup.set(unlabelled, 1)
	} else {
		m.oomGroup.remove(unlabelled)
	}
	m.highWater.setIfPositive(float64(c.HighWaterBytes))
	m.cpuLimit.setIfPositive(c.CPULimitCores)
	m.memory.setIfPositive(float64(c.MemoryBytes))
	m.memoryLimit.setIfPositive(float64(c.MemoryLimitBytes))

	used, limit := b.Usage.Memory(), cmp.Or(c.MemoryLimitBytes, m.nodeBytes)
	m.trend.add(b.Usage.Seconds, float64(used))
	remaining := math.Inf(1)
	if slope := m.trend.slope(); slope > 0 && limit > 0 {
		remaining = float64(max(0, limit-used)) / slope
	}
	m.timeToLimit.set(unlabelled, remaining)
}

// A trend is the last minute of a value that is sampled once a second.
type trend struct {
	samples [60]struct{ at, value float64 }
	count   int
	now     float64
}

// minTrendSamples keeps an operator's first seconds from passing for a trend.
const minTrendSamples = 10

func (t *trend) add(elapsed, value float64) {
	t.now += elapsed
	sample := &t.samples[t.count%len(t.samples)]
	sample.at, sample.value = t.now, value
	t.count++
}

// slope is the growth per second, by least squares.
func (t *trend) slope() float64 {
	if t.count < minTrendSamples {
		return 0
	}
	samples := t.samples[:min(t.count, len(t.samples))]
	// Measuring from one of the samples keeps rounding from giving a flat line a slope.
	origin, n := samples[0], float64(len(samples))
	var sumX, sumY, sumXX, sumXY float64
	for _, sample := range samples {
		x, y := sample.at-origin.at, sample.value-origin.value
		sumX, sumY, sumXX, sumXY = sumX+x, sumY+y, sumXX+x*x, sumXY+x*y
	}
	if spread := n*sumXX - sumX*sumX; spread > 0 {
		return (n*sumXY - sumX*sumY) / spread
	}
	return 0
}
