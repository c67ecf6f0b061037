package collect

import (
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// portable reads the process table through gopsutil, where there is no /proc. It has
// no ChildCPU, so what a process uses after its last scan is lost.
type portable struct {
	listed map[int]bool
}

func (*portable) close() {}

func (*portable) all() []int {
	found, _ := process.Pids() // an empty list finds nothing new
	pids := make([]int, len(found))
	for i, pid := range found {
		pids[i] = int(pid)
	}
	slices.Sort(pids)
	return pids
}

func (k *portable) newPIDs(time.Time) ([]int, bool) { return newSince(&k.listed, k.all()) }

// newSince returns the PIDs that the last listing lacked, and remembers this one.
func newSince(last *map[int]bool, pids []int) ([]int, bool) {
	before := *last
	*last = make(map[int]bool, len(pids))
	for _, pid := range pids {
		(*last)[pid] = true
	}
	pids = slices.DeleteFunc(pids, func(pid int) bool { return before[pid] })
	return pids, len(pids) > 0
}

func (*portable) read(e *entry, _ bool) error {
	p := handle(e.PID)
	created, err := p.CreateTime()
	if err != nil {
		return errGone
	}
	// Some systems work the start out from the uptime, so it wavers by a second.
	start := time.UnixMilli(created)
	if e.State == 0 {
		e.Start, e.StartTicks = start, uint64(created/tick.Milliseconds())
	} else if start.Sub(e.Start).Abs() > 2*time.Second {
		return errGone
	}
	ppid, err := p.Ppid()
	if err != nil {
		return errGone
	}
	e.PPID, e.State = int(ppid), 'S'
	if name, err := p.Name(); err == nil {
		e.Comm = name[:min(len(name), 15)]
	}
	if times, err := p.Times(); err == nil {
		e.CPU = max(e.CPU, time.Duration((times.User+times.System)*float64(time.Second)))
	}
	if memory, err := p.MemoryInfo(); err == nil {
		e.RSS = int64(memory.RSS)
	}
	return nil
}
