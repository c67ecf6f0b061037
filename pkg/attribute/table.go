package attribute

import (
	"strings"
)

// Processes returns the processes of the latest sample, parents first.
func (e *Engine) Processes() []Process {
	table := make([]Process, len(e.procs))
	for i, p := range e.procs {
		account, r := p.shownAs()
		row := Process{
			PID: p.PID, PPID: p.PPID, Program: p.program, Account: account,
			Operator: p.ProcessID == e.operator, Zombie: p.ended, Start: p.Start, LastActive: p.active,
			WaitingFor: p.waitingFor(), CPUSeconds: p.CPU.Seconds(), CPUCores: p.cores,
			RSSBytes: p.RSS, PSSBytes: p.PSS, MemoryBytes: p.memory(),
		}
		if r != nil {
			row.Reconcile, row.Object, row.Task = r.ID, r.Object, r.taskOf(p)
		} else if h := p.owner.helper; h != nil {
			row.Reconcile, row.Object = h.reconcile, h.object
		}
		if p.isHelper() {
			if row.Helper = HelperLive; p.leaked {
				row.Helper = HelperLeaked
			}
		}
		table[i] = row
	}
	return table
}

// flush works out the process's rate over an interval, and reports whether its row has changed by more than noise.
func (p *proc) flush(seconds float64) (changed bool) {
	const busy, mebibyte = 0.02, 1 << 20
	before := p.cores
	if seconds > 0 {
		p.cores = (p.CPU - p.flushedCPU).Seconds() / seconds
	}
	p.flushedCPU = p.CPU
	moved := max(p.memory()-p.shownMemory, p.shownMemory-p.memory())
	if moved > max(mebibyte, p.shownMemory/50) || p.PSS > 0 && !p.shownPSS {
		p.shownMemory, p.shownPSS, changed = p.memory(), p.PSS > 0, true
	}
	// One that was ready to run at both ends of the interval, and got little, was most likely kept waiting.
	ready, starved := p.State == 'R', p.starved
	p.starved, p.wasReady = ready && p.wasReady && p.cores < 0.5, ready
	return changed || before > busy || p.cores > busy || starved != p.starved
}

// waitingFor puts a kernel function's name in words. The names vary between versions; their stems do not.
func (p *proc) waitingFor() string {
	if p.starved {
		return WaitingForCPU
	}
	for _, wait := range [...]struct{ stem, words string }{
		{"do_wait", "a child process"}, {"nanosleep", "a timer"}, {"pipe", "a pipe"}, {"futex", "a lock or another thread"},
		{"poll", "a socket, pipe or timer"}, {"select", "a socket, pipe or timer"}, {"connect", "a connection"},
		{"unix_stream", "a local socket"}, {"sk_wait", "the network"}, {"wait_woken", "the network or a terminal"},
		{"lock", "a file lock"}, {"sigsuspend", "a signal"}, {"pause", "a signal"}, {"signal_stop", "SIGCONT"},
	} {
		if strings.Contains(p.WaitChannel, wait.stem) {
			return wait.words
		}
	}
	return ""
}
