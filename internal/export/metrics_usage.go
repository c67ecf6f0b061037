package export

import (
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// usageMetrics shows the CPU accounting: who uses CPU and memory now.
type usageMetrics struct {
	kinds, tools *quota

	cpu, toolCPU                          counters
	memory, kindMemory, toolMemory        gauges
	peakMemory, kindPeak, toolPeak        peaks
	peakCores, peakInFlight               peaks
	inFlight, kindInFlight, oldest        gauges
	toolProcesses, helpers, zombies, open gauges
}

func newUsageMetrics(r *registry, kinds *quota) *usageMetrics {
	m := &usageMetrics{
		kinds: kinds,
		tools: newQuota(maxTools),

		cpu:        r.counters("cpu_seconds_total", "CPU by account: operator, reconciles, shared or unattributed.", "account"),
		peakCores:  r.peaks("peak_cpu_cores", "CPU of all accounts in the busiest recent second."),
		memory:     r.gauges("memory_bytes", "Memory of each account's processes: PSS where it can be read, else RSS.", "account"),
		peakMemory: r.peaks("peak_memory_bytes", "Recent peak of each account's memory.", "account"),

		kindMemory:   r.gauges("kind_memory_bytes", "Memory of the processes of each kind's reconciles.", "group", "kind"),
		kindPeak:     r.peaks("kind_peak_memory_bytes", "Recent peak of each kind's memory.", "group", "kind"),
		kindInFlight: r.gauges("kind_reconciles_in_flight", "Reconciles of each kind that are running.", "group", "kind"),

		toolCPU:       r.counters("tool_cpu_seconds_total", "CPU of each tool that the operator runs.", "tool"),
		toolMemory:    r.gauges("tool_memory_bytes", "Memory of each tool's processes.", "tool"),
		toolPeak:      r.peaks("tool_peak_memory_bytes", "Recent peak of each tool's memory.", "tool"),
		toolProcesses: r.gauges("tool_processes", "Processes of each tool.", "tool"),

		inFlight:     r.gauges("reconciles_in_flight", "Reconciles that are running."),
		peakInFlight: r.peaks("peak_reconciles_in_flight", "Recent peak of reconciles running at once."),
		oldest:       r.gauges("oldest_reconcile_age_seconds", "Age of the oldest running reconcile, or zero."),
		helpers:      r.gauges("helpers", "Turbo servers and shared providers, live or leaked.", "state"),
		zombies:      r.gauges("zombies", "Processes that have ended and were not reaped."),
		open:         r.gauges("operator_sockets", "Sockets that the operator's own process holds open."),
	}
	m.observe(model.Batch{Usage: &model.Usage{}})
	return m
}

func (m *usageMetrics) observe(b model.Batch) {
	u := b.Usage
	if u == nil {
		return
	}
	m.observeAccount(attribute.AccountOperator, u.CPUSeconds.Operator, u.MemoryBytes.Operator)
	m.observeAccount(attribute.AccountReconciles, u.CPUSeconds.Reconciles, u.MemoryBytes.Reconciles)
	m.observeAccount(attribute.AccountShared, u.CPUSeconds.Shared, u.MemoryBytes.Shared)
	m.observeAccount(attribute.AccountUnattributed, u.CPUSeconds.Unattributed, u.MemoryBytes.Unattributed)
	m.observeKinds(u.Kinds)
	m.observeTools(u.Tools)

	m.peakCores.observe(unlabelled, u.PeakCores)
	m.inFlight.set(unlabelled, float64(u.InFlight))
	m.peakInFlight.observe(unlabelled, float64(u.InFlight))
	m.oldest.set(unlabelled, u.OldestSeconds)
	m.helpers.set(keyOf(string(attribute.HelperLive)), float64(max(0, u.Helpers-u.LeakedHelpers)))
	m.helpers.set(keyOf(string(attribute.HelperLeaked)), float64(u.LeakedHelpers))
	m.zombies.set(unlabelled, float64(u.Zombies))
	m.open.set(unlabelled, float64(u.Sockets))
}

func (m *usageMetrics) observeAccount(account attribute.Account, cpuSeconds float64, memoryBytes int64) {
	k := keyOf(string(account))
	m.cpu.add(k, cpuSeconds)
	m.memory.set(k, float64(memoryBytes))
	m.peakMemory.observe(k, float64(memoryBytes))
}

func (m *usageMetrics) observeKinds(kinds []attribute.KindUsage) {
	memory, inFlight := map[key]float64{}, map[key]float64{}
	for _, kind := range kinds {
		k := m.kinds.admit(kind.Group, kind.Kind)
		memory[k] += float64(kind.MemoryBytes)
		inFlight[k] += float64(kind.InFlight)
	}
	m.kindMemory.level(memory)
	m.kindPeak.observeAll(memory)
	m.kindInFlight.level(inFlight)
}

func (m *usageMetrics) observeTools(tools []attribute.ToolUsage) {
	memory, processes := map[key]float64{}, map[key]float64{}
	for _, tool := range tools {
		k := m.tools.admit(tool.Tool)
		m.toolCPU.add(k, tool.CPUSeconds)
		memory[k] += float64(tool.MemoryBytes)
		processes[k] += float64(tool.Processes)
	}
	m.toolMemory.level(memory)
	m.toolPeak.observeAll(memory)
	m.toolProcesses.level(processes)
}
