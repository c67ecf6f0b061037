// Package inspect finds client-go's and controller-runtime's informer caches and work queues in the memory of
// a running operator, by type and field name, and samples them.
//
// Only type and function names, controller names, valid object names, counts and sizes leave it.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// A process that cannot be opened may yet exec one that can, most likely soon after its start.
	minRetry, maxRetry = 25 * time.Millisecond, 30 * time.Second
	// openPatience keeps a wrapper script or a launcher from being reported as the operator.
	openPatience = 2 * time.Second
	// growthStep is the rise in memory that has the caches read at once.
	growthStep = 4 << 20
)

// Options configures a Sampler.
type Options struct {
	Emit model.Emit
	// InPod chooses the remedies that the memory check gives.
	InPod bool
	// Opened, if set, is given the operator's process once it can be read, and nil once it no longer can.
	Opened func(*goproc.Process)
}

// A Sampler reads one operator's memory. Its methods are safe for concurrent use, and none waits for Run.
type Sampler struct {
	opts Options
	wake chan struct{}

	target   atomic.Pointer[target]
	operator atomic.Pointer[operator]
	hurry    atomic.Bool
	// memoryMark is the operator's memory when the caches were last hurried, or when it last fell far.
	memoryMark atomic.Int64

	// These belong to Run.
	opening  target
	since    time.Time // when opening began
	reported model.Ability
	// unreadable is a program that is not worth opening again.
	unreadable string
}

type target struct {
	pid     int
	started int64
}

// New returns a Sampler, which reads nothing until Run is called.
func New(o Options) *Sampler {
	if o.Opened == nil {
		o.Opened = func(*goproc.Process) {}
	}
	s := &Sampler{opts: o, wake: make(chan struct{}, 1)}
	s.target.Store(&target{})
	return s
}

// SetOperator says which process to read: zero for none. The start time distinguishes a reused PID.
func (s *Sampler) SetOperator(pid int, started time.Time) {
	if t := (target{pid, started.UnixNano()}); t != *s.target.Load() {
		s.target.Store(new(t))
		s.notify()
	}
}

// Peek follows the operator's resident memory, in bytes, so that a cache is read while it fills.
func (s *Sampler) Peek(memory int64) {
	switch mark := s.memoryMark.Load(); {
	case memory >= mark+max(growthStep, mark/32):
		s.memoryMark.Store(memory)
		s.Hurry()
	case memory < mark-mark/4: // by more than the garbage collector makes it swing
		s.memoryMark.Store(memory)
	}
}

// Hurry has new informers looked for and the caches read now, as far as the CPU budget allows.
func (s *Sampler) Hurry() {
	s.hurry.Store(true)
	s.notify()
}

func (s *Sampler) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Work is an object that a worker has in hand. Its name is empty if the key is no valid object name.
type Work struct {
	Controller, Group, Kind string
	Namespace, Name         string
	// Since is zero where the queue keeps no times.
	Since time.Time
}

// InWork reads which objects are being worked on at this moment. It gives nothing beyond its share of CPU.
func (s *Sampler) InWork() []Work {
	if o := s.operator.Load(); o != nil {
		return o.inWork()
	}
	return nil
}

// Run samples until ctx ends.
func (s *Sampler) Run(ctx context.Context) {
	defer func() { // also after a panic, which leaves no state to trust
		s.operator.Store(nil)
		s.opts.Opened(nil)
	}()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			s.close()
			return
		case <-s.wake:
		case <-timer.C:
		}
		timer.Reset(time.Until(s.step()))
	}
}

// step does what is due, and returns when more will be.
func (s *Sampler) step() time.Time {
	if t := *s.target.Load(); t != s.opening {
		s.close()
		s.opening = t
	}
	if s.operator.Load() == nil && !s.open() {
		return time.Now().Add(min(max(time.Since(s.since)/4, minRetry), maxRetry))
	}
	next, err := s.operator.Load().step(s.hurry.Swap(false))
	if err != nil {
		s.close()
		return time.Now().Add(minRetry)
	}
	return next
}

func (s *Sampler) open() bool {
	pid := s.opening.pid
	if pid == 0 {
		return false
	}
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // Open says what is wrong
	if program != "" && program == s.unreadable {
		return false
	}
	if s.unreadable != "" {
		s.unreadable, s.since = "", time.Now()
	}
	process, err := goproc.Open(pid)
	if err == nil {
		s.operator.Store(newOperator(process, s.opts.Emit))
		s.opts.Opened(process)
	}
	if err == nil || !errors.Is(err, goproc.ErrExited) && time.Since(s.since) >= openPatience {
		if errors.Is(err, goproc.ErrNotGo) || errors.Is(err, goproc.ErrUnsupported) {
			s.unreadable = program
		}
		if check := explain(pid, process, err, s.opts.InPod); check != s.reported {
			s.reported = check
			s.opts.Emit(model.Batch{Abilities: []model.Ability{check}})
		}
	}
	return err == nil
}

func (s *Sampler) close() {
	if o := s.operator.Swap(nil); o != nil {
		s.opts.Opened(nil)
		o.finish()
	}
	s.unreadable, s.since = "", time.Now()
}
