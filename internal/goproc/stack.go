package goproc

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A Frame is one call on a stack.
type Frame struct {
	Func    string // as in a traceback: "k8s.io/client-go/util/workqueue.(*Typed[...]).Get"
	File    string
	Line    int
	Inlined bool // into the next frame, whose bounds it shares
	Wrapper bool // made by the compiler, and left out of tracebacks
	// The frame's memory is [Lo, Hi). A function saves its arguments at the low end of its caller's frame.
	Lo, Hi uint64
}

// An unwinder reads the stacks of goroutines that are off the CPU, as traceback.go does: by each function's frame size.
// Frame pointers would miss a function that has no frame, which is often the one that a preempted goroutine spins in.
//
// A goroutine's registers are saved in g.sched when it stops, and are stale from the moment it runs. So each part of a stack
// counts only if the g is unchanged after it has been read, and the frames lead exactly to the stack's top.
type unwinder struct {
	r      *Reader
	g      g
	frames []physicalFrame

	window   piece // of the stack
	gScratch []byte
}

type physicalFrame struct {
	*site
	span
}

const (
	maxFrames  = 512
	windowSize = 16 << 10
)

var (
	errMoved    = fmt.Errorf("%w: the goroutine ran", ErrTorn)
	errBadFrame = fmt.Errorf("%w: a stack does not add up", ErrTorn)
)

// unwind sets g to the goroutine's latest state, which has no status if it has ended, and frames to its stack if that could be read.
func (u *unwinder) unwind(state g) error {
	const attempts = 3
	u.g = state
	for range attempts {
		if u.g.id != state.id {
			u.g = g{}
		}
		if u.g.status == "" || u.g.status == StatusRunning {
			break
		}
		err := u.walk()
		if !errors.Is(err, ErrTorn) {
			return err
		}
		if !errors.Is(err, errMoved) {
			break
		}
	}
	if u.frames = u.frames[:0]; u.g.id != state.id {
		u.g = g{}
	}
	return nil
}

func (u *unwinder) walk() error {
	u.frames, u.window.buf = u.frames[:0], u.window.buf[:0]
	usesLR := u.r.p.module.arch.usesLR
	pc, sp, lr := u.g.pc, u.g.sp, u.g.lr
	exact := pc == u.g.startpc // not a return address: the goroutine has yet to run, or a signal interrupted this frame
	for len(u.frames) < maxFrames {
		if len(u.frames)%16 == 15 {
			if err := u.r.spend(1); err != nil {
				return err
			}
		}
		if !exact {
			pc--
		}
		s, err := u.r.site(pc)
		if err != nil {
			return err
		}
		if s.flag&flagTopFrame != 0 && sp == u.g.top && len(u.frames) > 0 {
			return nil // runtime.goexit
		}
		name := s.function().name
		if s.frameSize < 0 || s.flag&flagSPWrite != 0 && len(u.frames) > 0 && name != "runtime.cgocallback" {
			return errBadFrame
		}
		end := sp + uint64(s.frameSize)
		switch {
		case !usesLR:
			lr, err = u.word(end)
			end += wordSize
		case s.frameSize > 0 || lr == 0:
			lr, err = u.word(sp)
		}
		if err != nil {
			return err
		}
		u.frames = append(u.frames, physicalFrame{s, span{sp, end}})
		pc, sp, lr = lr, end, 0

		exact = name == "runtime.asyncPreempt" || name == "runtime.sigpanic"
		if exact && usesLR {
			// To fake this call the signal handler pushed the link register, which a function without a frame still needs.
			if lr, err = u.word(sp); err != nil {
				return err
			}
			sp += 2 * wordSize
		}
	}
	return nil
}

// word reads the goroutine's stack.
func (u *unwinder) word(addr uint64) (uint64, error) {
	if addr < u.window.addr || addr-u.window.addr >= uint64(len(u.window.buf)) || addr%wordSize != 0 {
		if !u.g.stack.has(addr) || (addr|u.g.stack.hi)%wordSize != 0 {
			return 0, errBadFrame
		}
		size, layout := int(min(u.g.stack.hi-addr, windowSize)), &u.r.p.runtime.g
		u.window = piece{addr, slices.Grow(u.window.buf[:0], size)[:size]}
		if u.gScratch == nil {
			u.gScratch = make([]byte, layout.size)
		}
		if err := u.r.readAll(u.window, piece{u.g.addr, u.gScratch}); err != nil {
			return 0, err
		}
		now, err := layout.decode(u.g.addr, u.gScratch)
		if err != nil {
			return 0, err
		}
		if now != u.g {
			u.g = now
			return 0, errMoved
		}
	}
	return le.Uint64(u.window.buf[addr-u.window.addr:]), nil
}

func (u *unwinder) appendFrames(frames []Frame) []Frame {
	frames = slices.Grow(frames, len(u.frames)*3/2)
	for _, f := range u.frames {
		for i := range f.calls {
			k := &f.calls[i]
			frames = append(frames, Frame{Func: k.name, File: k.file, Line: k.line, Inlined: k.inlined, Wrapper: k.wrapper, Lo: f.lo, Hi: f.hi})
		}
	}
	return frames
}

// Words returns a frame's memory, for finding a pointer that is in no interface. Any other range will do for a frame.
func (r *Reader) Words(f Frame) ([]uint64, error) {
	data, err := r.read(f.Lo, f.Hi-f.Lo)
	if err != nil {
		return nil, err
	}
	words := make([]uint64, len(data)/wordSize)
	for i := range words {
		words[i] = word(data, i)
	}
	return words, nil
}

// Interfaces returns the dynamic values of the non-empty interfaces in a frame: each itab that is followed by a pointer.
// A slot may be dead or left by an earlier call, so the caller must check what it finds.
// A value that is itself a pointer lies in the frame: keep the address of its Elem, not its own.
func (r *Reader) Interfaces(f Frame) ([]Value, error) {
	words, err := r.Words(f)
	var values []Value
	for i := 0; i+1 < len(words); i++ {
		itab, data := words[i], words[i+1]
		if itab%wordSize != 0 || !userSpace.has(itab) || !userSpace.has(data) || r.p.module.text.has(itab) {
			continue
		}
		_, t, err := r.itab(itab)
		if err == nil {
			values = append(values, r.unbox(t, f.Lo+uint64(i+1)*wordSize, data))
		} else if !errors.Is(err, ErrTorn) && !errors.Is(err, ErrType) {
			return nil, err
		}
	}
	return values, err
}

// itab reads an abi.ITab, which the linker or the runtime may have made. Its copy of the type's hash distinguishes it from other memory.
func (r *Reader) itab(addr uint64) (inter, dynamic *Type, err error) {
	data, err := r.read(addr, 3*wordSize)
	if err != nil {
		return nil, nil, err
	}
	if types := r.p.module.types; !types.has(word(data, 0)) || !types.has(word(data, 1)) {
		return nil, nil, errBadType
	}
	if inter, err = r.typeAt(word(data, 0)); err != nil {
		return nil, nil, err
	}
	if dynamic, err = r.typeAt(word(data, 1)); err != nil {
		return nil, nil, err
	}
	// One that the runtime made has no hash (getitab).
	hash := le.Uint32(data[2*wordSize:])
	if inter.kind != reflect.Interface || inter.length == 0 || dynamic.kind == reflect.Interface ||
		hash != dynamic.hash && (hash != 0 || r.p.module.image.has(addr)) {
		return nil, nil, errBadType
	}
	return inter, dynamic, nil
}
