package sidecar

import (
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A pace decides when to peek, to scan and to flush: peek often, scan seldom.
type pace struct {
	flushed, lastScan time.Time
	// Peeks are quick until eagerUntil, and fairly quick until startupUntil.
	eagerUntil, startupUntil time.Time
	// owed is set while a scan is wanted, and the last one is too recent.
	owed      bool
	processes int
	// childCPU is the children's at the last scan, and busy whether it had grown.
	childCPU time.Duration
	busy     bool
	// runsCommands is set once a child has been reaped. Commands can be too short for a dormant pace to see.
	runsCommands bool
	// memory is the latest peek's; scannedMemory, that of the peek before the last scan.
	memory, scannedMemory int64
}

const (
	// dormantPeek is for an idle operator, with an alarm set for when it has used alarmCPU.
	dormantPeek = flushInterval / 3
	alarmCPU    = time.Millisecond
	restingPeek = 100 * time.Millisecond
	startupPeek = 50 * time.Millisecond
	eagerPeek   = 25 * time.Millisecond
	// startup is the part of an operator's uptime in which its caches fill.
	startup = 30 * time.Second
	// eagerness is how long one fork, or one step in memory, keeps the peeks quick.
	eagerness = time.Second
	// busyScan catches the memory of children that work without forking.
	busyScan      = 200 * time.Millisecond
	flushInterval = time.Second
	memoryStep    = 4 << 20
	// scanRest for each process keeps scans to a few percent of a core in a fork storm.
	scanRest = 100 * time.Microsecond
)

// sleep is the time until the next peek. setAlarm is called where the pace could be dormant, and reports whether it may.
func (p *pace) sleep(now time.Time, setAlarm func() bool) time.Duration {
	interval := restingPeek
	switch {
	case now.Before(p.eagerUntil):
		interval = eagerPeek
	case now.Before(p.startupUntil):
		interval = startupPeek
	case !p.runsCommands && !p.busy && !p.owed && setAlarm():
		interval = dormantPeek
	}
	// A flush takes the place of a peek that would come just before it.
	if untilFlush := p.flushed.Add(flushInterval).Sub(now); untilFlush < interval+interval/4 {
		return untilFlush
	}
	return interval
}

func (p *pace) wantsScan(now time.Time, exited, forked bool, memory int64) bool {
	grew := memory-p.memory > memoryStep/4
	p.memory = memory
	if forked || grew || exited {
		p.eagerUntil = now.Add(eagerness)
	}
	moved := max(memory-p.scannedMemory, p.scannedMemory-memory) > memoryStep
	since := now.Sub(p.lastScan)
	p.owed = p.owed || exited || forked || moved || p.busy && since >= busyScan
	return p.flushDue(now) || p.owed && since >= time.Duration(p.processes)*scanRest
}

func (p *pace) scanned(s *collect.Sample) {
	var childCPU, reaped time.Duration
	for i := range s.Processes {
		if process := &s.Processes[i]; process.ProcessID == s.Operator {
			p.startupUntil = process.Start.Add(startup)
			reaped = process.ChildCPU // what came before it in the list is its wrappers'
		} else {
			childCPU, reaped = childCPU+process.CPU, reaped+process.ChildCPU
		}
	}
	// A twentieth of a core is more than any number of sleeping helpers use.
	p.busy = childCPU-p.childCPU > s.Time.Sub(p.lastScan)/20 || childCPU < p.childCPU
	p.runsCommands = p.runsCommands || reaped > 0
	p.childCPU, p.processes = childCPU, len(s.Processes)
	p.lastScan, p.scannedMemory, p.owed = s.Time, p.memory, false
}

func (p *pace) flushDue(now time.Time) bool { return now.Sub(p.flushed) >= flushInterval }

func (p *pace) wantsFlush(now time.Time) bool {
	if !p.flushDue(now) {
		return false
	}
	p.flushed = now
	return true
}
