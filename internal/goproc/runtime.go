package goproc

import (
	"reflect"
	"slices"
)

// runtimeData says where the runtime keeps what we read.
//
// A stripped program names its functions but not its variables. So each variable is found among the addresses that
// a small function uses, and distinguished from the others by its section, its neighbours or its contents.
type runtimeData struct {
	wrapperID   byte // abi.FuncIDWrapper
	g           gLayout
	waitReasons []string

	allgs          uint64
	mbuckets       uint64
	memProfileRate uint64
	numGC          uint64 // memstats.numgc
	gcController   uint64
}

// runtimeFunctions are the functions that findRuntime reads. Any but the first six may have been inlined.
var runtimeFunctions = []string{
	"runtime.systemstack_switch", "runtime.gcTrigger.test", "runtime.malg", "runtime.allgadd",
	"runtime.mProf_FlushLocked", "runtime.goroutineheader",
	"runtime.profilealloc", "runtime.nextSample", "runtime.waitReason.String",
}

func (r *Reader) findRuntime() error {
	c, m, rt := r.constants(), &r.p.module, &r.p.runtime
	functions := c.findFunctions(runtimeFunctions)
	// references lists the addresses within a span that the named functions use.
	references := func(within span, names ...string) (addrs []uint64) {
		for _, name := range names {
			if f, ok := functions[name]; ok {
				code := c.bytes(f.code.lo, int(min(f.code.hi-f.code.lo, 8<<10)))
				for _, addr := range m.arch.references(code, f.code.lo) {
					if within.has(addr) && !slices.Contains(addrs, addr) {
						addrs = append(addrs, addr)
					}
				}
			}
		}
		return addrs
	}
	var (
		gc       = references(m.data, "runtime.gcTrigger.test")
		gType    = references(m.types, "runtime.malg")
		allgs    = references(m.data, "runtime.allgadd")
		reasons  = references(m.data, "runtime.goroutineheader", "runtime.waitReason.String")
		mbuckets = references(m.bss, "runtime.mProf_FlushLocked")
		rate     = references(m.noptrdata, "runtime.profilealloc", "runtime.nextSample")
	)
	// The IDs change with each release, but the wrappers' has always been the last, after this function's.
	rt.wrapperID = functions["runtime.systemstack_switch"].id + 1
	switch {
	case c.err != nil:
		return c.err
	case rt.wrapperID == 1:
		return layoutError("function table")
	case len(mbuckets) != 1:
		return layoutError("mbuckets")
	case len(rate) != 1:
		return layoutError("MemProfileRate")
	}
	rt.mbuckets, rt.memProfileRate = mbuckets[0], rate[0]
	if err := r.findCollector(gc); err != nil {
		return err
	}
	if err := r.findG(gType); err != nil {
		return err
	}
	if err := r.findAllGs(allgs); err != nil {
		return err
	}
	return r.findWaitReasons(reasons)
}

// findFunctions goes through the table until it has passed the runtime, which the linker puts near its start.
func (c *constants) findFunctions(names []string) map[string]function {
	const prefix, maxGap = "runtime.", 2000
	found := map[string]function{}
	for i, end := uint64(0), c.p.module.functions; i < end && len(found) < len(names) && c.err == nil; i++ {
		c.fail(c.spend(1))
		f := c.function(i)
		if string(c.bytes(c.p.module.funcnametab+f.nameOff, len(prefix))) != prefix {
			continue
		}
		// A function's ABI wrapper has the same name, and comes after it.
		if name := c.funcName(f.nameOff); slices.Contains(names, name) && found[name] == (function{}) {
			found[name], end = f, min(i+maxGap, c.p.module.functions)
		}
	}
	return found
}

// Offsets in gcControllerState, and in mstats from numgc.
const (
	heapLiveAt       = 104
	heapMarkedAt     = 152
	pauseEndSize     = 256 * wordSize // just before numgc
	lastGCNanotimeAt = 16
)

// findCollector takes the addresses that gcTrigger.test uses. It tests memstats.enablegc, panicking and gcphase first,
// and then reads gcController's first field and heapLive, and memstats.last_gc_nanotime, which lies a little before enablegc.
func (r *Reader) findCollector(addrs []uint64) error {
	if len(addrs) < 3 {
		return layoutError("gcTrigger")
	}
	rt, enableGC := &r.p.runtime, addrs[0]
	for _, addr := range addrs[3:] {
		if addr < enableGC && enableGC-addr < 2*pauseEndSize {
			rt.numGC = addr - lastGCNanotimeAt
		}
		if slices.Contains(addrs[3:], addr+heapLiveAt) {
			rt.gcController = addr
		}
	}
	if rt.numGC == 0 || rt.gcController == 0 {
		return layoutError("memstats or gcController")
	}
	// runtime.main sets it before it initialises any other package.
	enabled, err := r.read(enableGC, 1)
	if err == nil && enabled[0] == 0 {
		return errStarting
	}
	return err
}

// A gLayout holds the offsets of the fields of g that we read.
type gLayout struct {
	size                            uint64 // up to the last of them
	lo, hi, stktopsp                uint64
	sp, pc, lr, self                uint64 // of sched
	syscallsp, syscallpc            uint64
	status, waitreason              uint64
	goid, parentGoid, gopc, startpc uint64
}

// findG takes the types that malg uses, of which it allocates one.
func (r *Reader) findG(addrs []uint64) error {
	for _, addr := range addrs {
		t, err := r.typeAt(addr)
		if err != nil || t.String() != "runtime.g" || t.kind != reflect.Struct || t.size > 4096 {
			continue
		}
		l, complete := &r.p.runtime.g, true
		offset := func(size uint64, path ...string) uint64 {
			field, at := Field{Type: t}, uint64(0)
			for _, name := range path {
				field, _ = field.Type.Field(name)
				at += field.Offset
			}
			complete = complete && field.Type.Size() == size
			l.size = max(l.size, at+size)
			return at
		}
		l.lo, l.hi, l.stktopsp = offset(8, "stack", "lo"), offset(8, "stack", "hi"), offset(8, "stktopsp")
		l.sp, l.pc, l.lr, l.self = offset(8, "sched", "sp"), offset(8, "sched", "pc"), offset(8, "sched", "lr"), offset(8, "sched", "g")
		l.syscallsp, l.syscallpc = offset(8, "syscallsp"), offset(8, "syscallpc")
		l.status, l.waitreason = offset(4, "atomicstatus"), offset(1, "waitreason")
		l.goid, l.parentGoid, l.gopc, l.startpc = offset(8, "goid"), offset(8, "parentGoid"), offset(8, "gopc"), offset(8, "startpc")
		if complete {
			return nil
		}
	}
	return layoutError("g")
}

// findAllGs takes the addresses that allgadd uses. It sets allgs, a slice that starts with the main goroutine,
// and allgptr, which points to the same array, but has no length or capacity after it.
func (r *Reader) findAllGs(addrs []uint64) error {
	for _, addr := range addrs {
		if !slices.Contains(addrs, addr+wordSize) && !slices.Contains(addrs, addr+2*wordSize) {
			continue
		}
		array, _ := r.word(addr)
		first, _ := r.word(array)
		if id, err := r.word(first + r.p.runtime.g.goid); err == nil && id == 1 {
			r.p.runtime.allgs = addr
			return nil
		}
	}
	return layoutError("allgs")
}

// findWaitReasons takes the addresses that goroutineheader uses, for waitReasonStrings. The array's length is not known,
// so strings that follow it may be taken too: no goroutine has their numbers.
func (r *Reader) findWaitReasons(addrs []uint64) error {
	const maxReasons, maxLength = 64, 64
	for _, addr := range addrs {
		c, reasons := r.constants(), []string{}
		for ; len(reasons) < maxReasons; addr += 2 * wordSize {
			text, length := c.uint64(addr), c.uint64(addr+wordSize)
			if length == 0 {
				reasons = append(reasons, "")
				continue
			}
			if len(reasons) == 0 || length > maxLength || !r.p.module.image.has(text) { // the first reason is none
				break
			}
			reasons = append(reasons, string(c.bytes(text, int(length))))
		}
		if c.err == nil && len(reasons) > 1 && reasons[1] != "" && slices.Contains(reasons, "chan receive") {
			r.p.runtime.waitReasons = reasons
			return nil
		}
	}
	return layoutError("waitReasonStrings")
}
