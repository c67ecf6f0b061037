package sidecar

import (
	"context"
	"slices"
	"sync"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
)

// A bus hands each batch to every observer, in order and from one goroutine. It never blocks a sender.
//
// When the observers fall behind it drops batches, but never the evidence of an exit or an OOM
// kill. That comes only as often as processes are killed, so it needs no bound of its own.
type bus struct {
	observers []func(model.Batch)
	wake      chan struct{}

	mu    sync.Mutex
	queue []func()
	lost  int64
}

// maxQueued is the length of the queue from which batches are dropped.
const maxQueued = 4096

func newBus() *bus { return &bus{wake: make(chan struct{}, 1)} }

func (b *bus) emit(batch model.Batch) { b.push(func() { b.deliver(batch) }, essential(batch)) }

// do runs f on the observers' goroutine, after all that was emitted before. It is never dropped.
func (b *bus) do(f func()) { b.push(f, true) }

// try is do for what a later call makes up for.
func (b *bus) try(f func()) { b.push(f, false) }

func essential(batch model.Batch) bool {
	return len(batch.Incidents) > 0 || slices.ContainsFunc(batch.Signals, func(s model.Signal) bool {
		return s.Type == model.SignalOperatorStarted || s.Type == model.SignalOperatorExited
	})
}

func (b *bus) push(f func(), essential bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !essential && len(b.queue) >= maxQueued {
		b.lost++
		return
	}
	b.queue = append(b.queue, f)
	notify(b.wake)
}

// pop returns nil if the queue is empty, and the count of what was dropped since the last call.
func (b *bus) pop() (f func(), lost int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) > 0 {
		f, b.queue[0], b.queue = b.queue[0], nil, b.queue[1:]
	}
	lost, b.lost = b.lost, 0
	return f, lost
}

func (b *bus) idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queue) == 0
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *bus) deliver(batch model.Batch) {
	report := b.emit
	if batch.Drops != nil { // an observer that fails on a drop would fail on that of its failure too
		report = func(model.Batch) {}
	}
	for _, observe := range b.observers {
		survive.Call(report, func() { observe(batch) })
	}
}

func (b *bus) run(ctx context.Context) {
	for ctx.Err() == nil {
		f, lost := b.pop()
		if lost > 0 {
			b.deliver(model.Dropped("batch_queue_full", lost))
		}
		if f != nil {
			f()
			continue
		}
		select {
		case <-ctx.Done():
		case <-b.wake:
		}
	}
}

// drain waits until the queue has run empty, which includes what observers emit in turn.
func (b *bus) drain(ctx context.Context) {
	for {
		idle := make(chan bool, 1)
		b.do(func() { idle <- b.idle() })
		select {
		case <-ctx.Done():
			return
		case done := <-idle:
			if done {
				return
			}
		}
	}
}
