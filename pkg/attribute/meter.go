package attribute

import (
	"cmp"
	"slices"
	"time"
)

// A meter adds up the interval that the next Usage describes.
type meter struct {
	since time.Time
	cpu   Accounts[int64] // nanoseconds
	kinds map[kindKey]*KindUsage
	tools map[string]*ToolUsage
	// memory is that of the latest scan; peak, the interval's highest, or negative before its first scan.
	memory       Accounts[int64]
	peak         Usage
	peakTotal    int64
	tableChanged bool
}

type kindKey struct{ group, kind string }

// Past these many in one interval, the rest are added up as "other".
const (
	maxKinds = 256
	maxTools = 64
	overflow = "other"
)

func newMeter(start time.Time) meter {
	return meter{since: start, kinds: map[kindKey]*KindUsage{}, tools: map[string]*ToolUsage{}, peakTotal: -1}
}

func (a *Accounts[T]) of(account Account) *T {
	switch account {
	case AccountOperator:
		return &a.Operator
	case AccountReconciles:
		return &a.Reconciles
	case AccountShared:
		return &a.Shared
	default:
		return &a.Unattributed
	}
}

func (m *meter) kind(o Object) *KindUsage {
	key := kindKey{o.Group, o.Kind}
	if m.kinds[key] == nil && len(m.kinds) >= maxKinds {
		key = kindKey{kind: overflow}
	}
	if m.kinds[key] == nil {
		m.kinds[key] = &KindUsage{Group: key.group, Kind: key.kind}
	}
	return m.kinds[key]
}

func (m *meter) tool(name string) *ToolUsage {
	if usage := m.tools[name]; usage != nil {
		return usage
	}
	if len(m.tools) >= maxTools && name != overflow {
		return m.tool(overflow)
	}
	m.tools[name] = &ToolUsage{Tool: name}
	return m.tools[name]
}

func (m *meter) addCPU(account Account, tool string, cpu time.Duration) {
	*m.cpu.of(account) += int64(cpu)
	if account != AccountOperator {
		m.tool(tool).CPUSeconds += cpu.Seconds()
	}
}

// splitByKind passes on a run's CPU. It waits for the run's name, since a counter cannot be taken back.
func (m *meter) splitByKind(r *run) {
	if r.unsplit > 0 {
		m.kind(r.Object).CPUSeconds += r.unsplit.Seconds()
		r.unsplit = 0
	}
}

// memory is the figure to add up. Summed RSS would count shared pages twice, and all of a fresh fork's.
func (p *proc) memory() int64 {
	if p.PSS > 0 || p.Forked && p.parent != nil {
		return p.PSS
	}
	return p.RSS
}

// measure adds up the memory of the processes of the latest scan.
func (e *Engine) measure() {
	m := &e.meter
	m.memory = Accounts[int64]{}
	for _, p := range e.procs {
		memory := p.memory()
		account, _ := p.shownAs()
		*m.memory.of(account) += memory
		p.peak = max(p.peak, memory)
		if r := p.run(); r != nil && !p.ended {
			r.addMemory(p, memory, e.lastScanned, e.scanned)
		} else if p.step != nil && p.owner.account == "" && !p.ended {
			p.step.addMemory(p, memory, e.scanned)
		}
	}
	if m.memory.Total() >= m.peakTotal {
		e.notePeak()
	}
}

// notePeak splits the memory of the latest scan by kind and by tool.
func (e *Engine) notePeak() {
	m := &e.meter
	m.peakTotal, m.peak = m.memory.Total(), Usage{MemoryBytes: m.memory}
	for _, k := range m.kinds {
		k.MemoryBytes = 0
	}
	for _, t := range m.tools {
		t.MemoryBytes, t.Processes = 0, 0
	}
	for _, p := range e.procs {
		switch {
		case p.owner.account == AccountOperator:
		case p.ended:
			// A parent that is about to reap is no fault.
			if !p.seen.Equal(p.endedAt) {
				m.peak.Zombies++
			}
		default:
			m.peak.Children++
			tool := m.tool(p.program.Tool)
			tool.MemoryBytes, tool.Processes = tool.MemoryBytes+p.memory(), tool.Processes+1
			if _, r := p.shownAs(); r != nil {
				m.kind(r.Object).MemoryBytes += p.memory()
			}
		}
	}
}

// Memory is what the processes held at the latest scan, in bytes.
func (e *Engine) Memory() Accounts[int64] { return e.meter.memory }

// flushMeter puts the interval's Usage in the report, and starts the next.
func (e *Engine) flushMeter(now time.Time) {
	m := &e.meter
	if m.peakTotal < 0 {
		e.notePeak()
	}
	u := m.peak
	u.Time, u.Seconds = now, max(now.Sub(m.since), 0).Seconds()
	seconds := func(ns int64) float64 { return time.Duration(ns).Seconds() }
	u.CPUSeconds = Accounts[float64]{seconds(m.cpu.Operator), seconds(m.cpu.Reconciles), seconds(m.cpu.Shared), seconds(m.cpu.Unattributed)}
	for _, r := range e.runs.all {
		if r.inFlight(e.scanned) {
			u.InFlight++
			m.kind(r.Object).InFlight++
			u.OldestSeconds = max(u.OldestSeconds, now.Sub(r.Start).Seconds())
		}
	}
	for _, p := range e.procs {
		m.tableChanged = p.flush(u.Seconds) || m.tableChanged
		if p.isHelper() {
			u.Helpers++
			if p.leaked {
				u.LeakedHelpers++
			}
		}
	}
	for _, k := range m.kinds {
		u.Kinds = append(u.Kinds, *k)
	}
	for _, t := range m.tools {
		u.Tools = append(u.Tools, *t)
	}
	slices.SortFunc(u.Kinds, func(a, b KindUsage) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group)) })
	slices.SortFunc(u.Tools, func(a, b ToolUsage) int { return cmp.Compare(a.Tool, b.Tool) })
	e.report.Usage, e.report.ProcessesChanged = u, m.tableChanged

	clear(m.kinds)
	clear(m.tools)
	m.since, m.cpu, m.peakTotal, m.tableChanged = now, Accounts[int64]{}, -1, false
}
