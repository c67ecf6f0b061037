// Package goproc reads a running Go program from outside: its goroutines, its heap profile and its values.
//
// It only reads, and never stops the program, so any read may be torn. Every pointer and length is checked,
// every walk is bounded, and what does not add up is an error.
//
// It needs neither symbols nor DWARF, only what the runtime keeps for itself. The module's data (module.go) leads to the
// function table (pclntab.go) and the types (type.go), and the code of a few runtime functions gives the addresses of the
// runtime's variables (runtime.go). Names in comments are those of Go's source, under src/runtime unless said otherwise.
package goproc

import (
	"errors"
	"fmt"
	"io"
	"sync"
)

// Why a process cannot be read. Test for them with errors.Is: the error's text gives the details.
var (
	ErrPermission    = errors.New("not permitted to read the process's memory")
	ErrNotGo         = errors.New("not a Go program")
	ErrUnsupported   = errors.New("unsupported Go version, layout or platform")
	ErrExited        = errors.New("the process has exited or run another program")
	ErrNoHeapProfile = errors.New("the program keeps no heap profile")
)

// Why one reading failed. The next may succeed.
var (
	ErrTorn   = errors.New("memory changed while it was read")
	ErrBudget = errors.New("too much to read")
	ErrNil    = errors.New("nil value")
	ErrType   = errors.New("unexpected type") // also for a field that the type lacks
	ErrGone   = errors.New("the goroutine has ended")
)

// A Process is a running Go program. It is safe for concurrent use. Its one descriptor is closed once it is unreachable.
type Process struct {
	mem io.ReaderAt // gives io.EOF once the program has ended

	file    string
	version string
	release *release
	module  module
	runtime runtimeData
	census  census

	mu    sync.Mutex
	sites map[uint64]*site // by PC
	types map[uint64]*Type // by address
	index []indexEntry     // nil until Types is called
}

// A mapping is a writable part of a file in the process's memory.
type mapping struct {
	span
	file string
}

const openBudget = 500_000

// open finds the Go runtime in one of the mappings.
func open(mem io.ReaderAt, mappings []mapping) (*Process, error) {
	p := &Process{mem: mem, sites: map[uint64]*site{}, types: map[uint64]*Type{}}
	r := p.Reader(openBudget)
	err := r.findModule(mappings)
	if err == nil {
		err = r.findRuntime()
	}
	if err := r.finish(err); err != nil {
		return nil, err
	}
	return p, nil
}

var errStarting = fmt.Errorf("%w: the Go runtime is still starting", ErrTorn)

// GoVersion is the release that built the program, as in "go1.24.3".
func (p *Process) GoVersion() string { return p.version }

// Check returns ErrExited once the process has exited or called exec. It costs one read.
func (p *Process) Check() error {
	// Any address will do, mapped or not.
	if _, err := p.mem.ReadAt(make([]byte, 1), int64(p.runtime.numGC)); errors.Is(err, io.EOF) {
		return ErrExited
	}
	return nil
}
