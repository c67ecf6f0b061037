package export

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// reconcileMetrics counts each reconcile and its tasks once, when it is settled and so has its name.
type reconcileMetrics struct {
	kinds, tasks *quota
	prepared     map[key]bool

	runs, cpu                           counters
	duration, cpuTime, peakMemory, wait histograms
	taskRuns, taskSeconds, taskCPU      counters
	taskPeak                            peaks
}

func newReconcileMetrics(r *registry, kinds *quota) *reconcileMetrics {
	kind, task := []string{"group", "kind"}, []string{"group", "kind", "task", "role", "module", "path"}
	seconds := []float64{0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900}
	return &reconcileMetrics{
		kinds:    kinds,
		tasks:    newQuota(maxTasks),
		prepared: map[key]bool{},

		runs:     r.counters("reconciles_total", "Reconciles that have ended, by result: success, error or unknown.", "group", "kind", "result"),
		cpu:      r.counters("reconcile_cpu_seconds_total", "CPU of the child processes of reconciles that have ended.", kind...),
		duration: r.histograms("reconcile_duration_seconds", "Wall time of a reconcile.", seconds, kind...),
		cpuTime:  r.histograms("reconcile_cpu_time_seconds", "CPU of a reconcile that started processes.", seconds, kind...),
		peakMemory: r.histograms("reconcile_peak_memory_bytes", "Peak memory of a reconcile that started processes.",
			prometheus.ExponentialBuckets(8<<20, 2, 10), kind...),
		wait: r.histograms("first_reconcile_wait_seconds", "Time from an object's creation to its first reconcile.",
			[]float64{1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600}, kind...),

		taskRuns:    r.counters("task_runs_total", "Runs of each task. The path is an Ansible task's file:line.", task...),
		taskSeconds: r.counters("task_duration_seconds_total", "Wall time of each task.", task...),
		taskCPU:     r.counters("task_cpu_seconds_total", "CPU of each task.", task...),
		taskPeak:    r.peaks("task_peak_memory_bytes", "Peak memory of each task's recent runs.", task...),
	}
}

func (m *reconcileMetrics) observe(b model.Batch) {
	for i := range b.Reconciles {
		r := &b.Reconciles[i]
		switch {
		case r.Settled:
			m.count(r)
		case r.Kind != "":
			m.prepare(r)
		}
	}
}

// prepare creates a kind's series, so that a scrape can see them at zero before their first event.
func (m *reconcileMetrics) prepare(r *attribute.Reconcile) key {
	kind := m.kinds.admit(r.Group, r.Kind)
	if !m.prepared[kind] {
		m.prepared[kind] = true
		m.cpu.add(kind, 0)
		for _, family := range []histograms{m.duration, m.cpuTime, m.peakMemory, m.wait} {
			family.create(kind)
		}
		for _, result := range []attribute.Result{attribute.ResultSuccess, attribute.ResultError, attribute.ResultUnknown} {
			m.runs.add(kind+keyOf(string(result)), 0)
		}
	}
	return kind
}

func (m *reconcileMetrics) count(r *attribute.Reconcile) {
	kind := m.prepare(r)
	m.runs.add(kind+keyOf(string(r.Result)), 1)
	m.cpu.add(kind, r.CPUSeconds)
	m.duration.observe(kind, elapsed(r.Start, r.End))
	if r.Evidence != attribute.EvidenceNone {
		m.cpuTime.observe(kind, r.CPUSeconds)
		m.peakMemory.observe(kind, float64(r.PeakMemoryBytes))
	}
	if r.WaitSeconds > 0 {
		m.wait.observe(kind, r.WaitSeconds)
	}
	for _, task := range r.Tasks {
		k := m.tasks.admit(r.Group, r.Kind, task.Name, task.Role, task.Module, task.Path)
		m.taskRuns.add(k, 1)
		m.taskSeconds.add(k, elapsed(task.Start, task.End))
		m.taskCPU.add(k, task.CPUSeconds)
		m.taskPeak.observe(k, float64(task.PeakMemoryBytes))
	}
}

// elapsed is zero where an end is unknown, or the clock went back.
func elapsed(start, end time.Time) float64 {
	if start.IsZero() || end.Before(start) {
		return 0
	}
	return end.Sub(start).Seconds()
}
