package goproc

import (
	"errors"
	"fmt"
	"strings"
)

// A Status is what a goroutine is doing.
type Status string

// The statuses of a live goroutine.
const (
	StatusRunning  Status = "running"
	StatusRunnable Status = "runnable"
	StatusSyscall  Status = "syscall"
	StatusWaiting  Status = "waiting"
)

// statuses is indexed by g.atomicstatus. The gaps are goroutines that have ended or not begun.
var statuses = [...]Status{
	1:  StatusRunnable,
	2:  StatusRunning,
	3:  StatusSyscall,
	4:  StatusWaiting,
	8:  StatusRunning,  // _Gcopystack: its stack is being moved
	9:  StatusRunnable, // _Gpreempted
	10: StatusWaiting,  // _Gleaked
}

// A Goroutine is one goroutine at one moment.
type Goroutine struct {
	ID         uint64
	Parent     uint64 // the ID of the goroutine that started it
	Status     Status
	WaitReason string // as in a traceback, such as "sync.Mutex.Lock"; empty unless it is waiting
	Start      string // the function that it began with, seen through the compiler's wrapper where that names it
	Creator    Frame  // the go statement; it has no bounds
	// Frames are innermost first, and at most 512 that are not inlined.
	// There are none if the goroutine was on a CPU or moved while it was read.
	Frames []Frame

	addr uint64
}

// A g is what we read of the runtime's g.
type g struct {
	addr, id, parent uint64
	status           Status // empty unless it is alive
	waitReason       byte
	gopc, startpc    uint64
	stack            span
	pc, sp, lr, top  uint64
}

func (l *gLayout) decode(addr uint64, data []byte) (g, error) {
	const scanBit = 0x1000 // set while the collector scans the stack
	at := func(offset uint64) uint64 { return le.Uint64(data[offset:]) }
	status := le.Uint32(data[l.status:]) &^ scanBit
	if status >= uint32(len(statuses)) || statuses[status] == "" {
		return g{}, nil
	}
	if at(l.self) != addr {
		return g{}, fmt.Errorf("%w: allgs lists something else", ErrTorn)
	}
	state := g{
		addr: addr, id: at(l.goid), parent: at(l.parentGoid), status: statuses[status], waitReason: data[l.waitreason],
		gopc: at(l.gopc), startpc: at(l.startpc), stack: span{at(l.lo), at(l.hi)},
		pc: at(l.pc), sp: at(l.sp), lr: at(l.lr), top: at(l.stktopsp),
	}
	if sp := at(l.syscallsp); sp != 0 {
		state.pc, state.sp, state.lr = at(l.syscallpc), sp, 0
	}
	return state, nil
}

// eachG calls visit for each live goroutine that is not the runtime's own, until it returns an error.
func (r *Reader) eachG(visit func(g) error) error {
	const batch = 64
	rt := &r.p.runtime
	allgs, err := r.read(rt.allgs, 2*wordSize)
	if err != nil {
		return err
	}
	// The slice only grows, and a g is never freed. But its array is, so the pointer is read again for each batch.
	buf, pieces := make([]byte, batch*rt.g.size), make([]piece, 0, batch)
	for i, count := uint64(0), word(allgs, 1); i < count; i += batch {
		array, err := r.word(rt.allgs)
		if err != nil {
			return err
		}
		addrs, err := r.read(array+i*wordSize, min(batch, count-i)*wordSize)
		if err != nil {
			return err
		}
		pieces = pieces[:0]
		for j := range len(addrs) / wordSize {
			pieces = append(pieces, piece{word(addrs, j), buf[uint64(j)*rt.g.size:][:rt.g.size]})
		}
		if err := r.readObjects(pieces); err != nil {
			return err
		}
		for _, p := range pieces {
			state, err := rt.g.decode(p.addr, p.buf)
			if err == nil && state.status != "" && !r.isSystem(state) {
				err = visit(state)
			}
			if err != nil {
				return err
			}
		}
	}
	return r.spend(0) // isSystem hides a spent budget
}

// isSystem follows isSystemGoroutine, but takes the goroutines that run finalizers for the runtime's even while they run one.
func (r *Reader) isSystem(state g) bool {
	start, err := r.site(state.startpc)
	if err != nil {
		return false // as in a plugin
	}
	name := start.function().name
	return strings.HasPrefix(name, "runtime.") && name != "runtime.main" && name != "runtime.corostart"
}

// start is the function that a goroutine began with, or nil.
func (r *Reader) start(state g) *call {
	s, err := r.site(state.startpc)
	if err == nil && s.wrapped != 0 {
		s, err = r.site(s.wrapped)
	}
	if err != nil {
		return nil
	}
	return s.function()
}

func (r *Reader) describe(state g) Goroutine {
	goroutine := Goroutine{ID: state.id, Parent: state.parent, Status: state.status, addr: state.addr}
	if reasons := r.p.runtime.waitReasons; state.status == StatusWaiting && int(state.waitReason) < len(reasons) {
		goroutine.WaitReason = reasons[state.waitReason]
	}
	if start := r.start(state); start != nil {
		goroutine.Start = start.name
	}
	if creator, err := r.site(state.gopc - 1); err == nil {
		k := &creator.calls[0]
		goroutine.Creator = Frame{Func: k.name, File: k.file, Line: k.line}
	}
	return goroutine
}

// errStop ends a walk at its caller's wish.
var errStop = errors.New("stop")

func stopUnless(more bool) error {
	if more {
		return nil
	}
	return errStop
}

func ignoreStop(err error) error {
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// List is as Goroutines, but reads no stacks.
func (r *Reader) List(yield func(Goroutine) bool) error {
	return ignoreStop(r.eachG(func(state g) error { return stopUnless(yield(r.describe(state))) }))
}

// Goroutines calls yield for each of the program's goroutines, less the runtime's own, until it returns false.
// The Goroutine may be kept, but its Frames are overwritten by the next.
func (r *Reader) Goroutines(yield func(Goroutine) bool) error {
	var frames []Frame
	u := unwinder{r: r}
	return ignoreStop(r.eachG(func(state g) error {
		if err := u.unwind(state); err != nil || u.g.status == "" {
			return err
		}
		goroutine := r.describe(u.g)
		frames = u.appendFrames(frames[:0])
		goroutine.Frames = frames
		return stopUnless(yield(goroutine))
	}))
}

// Refresh reads again, in three reads, a goroutine that any Reader of this process gave. It fails with ErrGone if that has ended.
func (r *Reader) Refresh(old Goroutine) (Goroutine, error) {
	layout := &r.p.runtime.g
	data, err := r.read(old.addr, layout.size)
	if err != nil {
		return Goroutine{}, err
	}
	state, err := layout.decode(old.addr, data)
	if err != nil {
		return Goroutine{}, err
	}
	u := unwinder{r: r}
	if state.id == old.ID {
		if err := u.unwind(state); err != nil {
			return Goroutine{}, err
		}
	}
	if u.g.status == "" {
		return Goroutine{}, ErrGone
	}
	goroutine := r.describe(u.g)
	goroutine.Frames = u.appendFrames(nil)
	return goroutine, nil
}
