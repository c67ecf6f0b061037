package export

import (
	"cmp"
	"runtime"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// sidecarMetrics shows the profiler's own state, from its Status, which comes every 15 s and when a check changes.
type sidecarMetrics struct {
	causes *quota
	// What has been counted of the Status's running totals.
	cpuSeconds float64
	dropped    map[key]float64

	cpu, drops                            counters
	checks, memory, goroutines, recording gauges
	operator                              gauges
}

func newSidecarMetrics(r *registry, version string) *sidecarMetrics {
	r.gauges("build_info", "Always 1.", "version").set(keyOf(version), 1)
	m := &sidecarMetrics{
		causes: newQuota(maxCauses),

		operator:   r.gauges("operator_info", "Always 1: what the operator was recognised as.", "family", "version"),
		checks:     r.gauges("ability_working", "1 where a check passes, and 0 where it fails.", "ability"),
		cpu:        r.counters("sidecar_cpu_seconds_total", "The profiler's own CPU."),
		memory:     r.gauges("sidecar_resident_memory_bytes", "The profiler's own RSS."),
		goroutines: r.gauges("sidecar_goroutines", "The profiler's own goroutines."),
		recording:  r.gauges("recording_bytes", "Size of the recording."),
		drops:      r.counters("drops_total", "Dropped data, by cause.", "cause"),
	}
	m.cpu.add(unlabelled, 0)
	// With one series from the start, a sum over the causes rises at the first drop.
	m.drops.add(keyOf(other), 0)
	return m
}

func (m *sidecarMetrics) observe(b model.Batch) {
	status := b.Status
	if status == nil {
		return
	}
	checks := map[key]float64{}
	for _, check := range status.Abilities {
		checks[keyOf(check.Name)] = 0
		if check.Working {
			checks[keyOf(check.Name)] = 1
		}
	}
	m.checks.replace(checks)
	m.operator.replace(map[key]float64{keyOf(cmp.Or(status.Operator.Family, family.Unknown), status.Operator.Version): 1})

	m.cpu.add(unlabelled, status.Cost.CPUSeconds-m.cpuSeconds)
	m.cpuSeconds = max(m.cpuSeconds, status.Cost.CPUSeconds)
	m.memory.set(unlabelled, float64(status.Cost.RSSBytes))
	m.goroutines.set(unlabelled, float64(runtime.NumGoroutine()))
	m.recording.set(unlabelled, float64(status.Cost.RecordingBytes))

	dropped := map[key]float64{}
	for cause, n := range status.Drops {
		dropped[m.causes.admit(cause)] += float64(n)
	}
	for k, n := range dropped {
		m.drops.add(k, n-m.dropped[k])
	}
	m.dropped = dropped
}
