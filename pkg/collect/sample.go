package collect

import "time"

// A ProcessID names one process for good: PIDs are reused, start times are not.
type ProcessID struct {
	PID int
	// StartTicks is the start time in clock ticks since boot.
	StartTicks uint64
}

// A Process is one reading of one process.
type Process struct {
	ProcessID
	PPID  int
	Start time.Time
	// Comm is the kernel's short name of the program.
	Comm string
	// State is the kernel's letter: R, S, D, T or Z (a zombie).
	State byte
	// Forked is set until the first exec, while the process still shows its
	// parent's command line and memory.
	Forked bool
	// CPU is the process's own time, ChildCPU that of the descendants it has reaped.
	CPU, ChildCPU time.Duration
	// RSS is in bytes. PSS is too, and is zero until it has been measured.
	RSS, PSS int64
	// Threads is zero where the system does not report it.
	Threads int
	// WaitChannel is the kernel function in which it sleeps, once it has long been idle.
	WaitChannel string
	// Invocation is set in the first sample that holds the process, and again after an exec.
	Invocation *Invocation
}

// An Invocation is how a process was started. What could not be read is empty.
type Invocation struct {
	Argv []string
	Cwd  string
	Env  []string
}

// A Sample is one scan of an operator's processes.
type Sample struct {
	Time time.Time
	// Root is the first process of the container or tree. Operator is Root, or
	// the process that Root wraps. Both are zero while nothing runs.
	Root, Operator ProcessID
	// Attached is set on the first sample of processes that were running before
	// sampling began: the CPU that they show is history.
	Attached bool
	// Processes holds parents before their children, and was read in that order,
	// so no process is both alive here and counted in a ChildCPU.
	Processes []Process
	// Reaper is the process outside the operator's that adopts orphans, if known.
	// It was read before Processes.
	Reaper *Process
	// SharedReaper is set where it also adopts the orphans of other processes, as a pod's PID 1 does.
	SharedReaper bool
	// Cgroup is set only where it holds the operator and no other processes. It was read first.
	Cgroup *Cgroup
}

// A Cgroup is one reading of a container's cgroup, v1 or v2.
type Cgroup struct {
	CPU time.Duration
	// CPULimit is the quota in cores, or zero.
	CPULimit float64
	// Periods counts the quota's periods; in ThrottledPeriods of them it ran out.
	Periods, ThrottledPeriods uint64
	Throttled                 time.Duration
	// Memory is the bytes charged, less the page cache that can be dropped.
	Memory    int64
	PageCache int64
	// MemoryLimit is in bytes, or zero.
	MemoryLimit int64
	OOMKills    uint64
	// PIDLimit bounds threads and processes together, or is zero. It is read once.
	PIDLimit int
	// OOMGroup is set where an OOM kill takes every process of the cgroup, as the kubelet asks on v2. It is read once.
	OOMGroup bool
	// MemoryPeak is the most bytes ever charged, page cache included. It is zero on v2 before Linux 5.19.
	MemoryPeak int64
	// HasPressure is set where the kernel keeps pressure stall information, which needs v2.
	HasPressure                 bool
	CPUPressure, MemoryPressure Pressure
}

// A Pressure is how long a cgroup's threads have waited for a resource.
// See Documentation/accounting/psi.rst in the kernel.
type Pressure struct {
	// Some is the time in which at least one thread waited, and Full that in which none could run.
	Some, Full time.Duration
}

// A LogLine is one line of the operator's output, without its line ending.
type LogLine struct {
	// Time is the container runtime's stamp, or else when the line was read.
	Time time.Time
	Text string
	// Truncated is set when the line was longer than a reader keeps.
	Truncated bool
}
