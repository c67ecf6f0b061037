package sidecar

import (
	"context"
	"sync/atomic"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
)

// A bus hands each batch to every observer, in order and from one goroutine. It never blocks a sender.
type bus struct {
	queue     chan func()
	observers []func(model.Batch)
	lost      atomic.Int64
}

func newBus() *bus { return &bus{queue: make(chan func(), 4096)} }

func (b *bus) emit(batch model.Batch) { b.do(func() { b.deliver(batch) }) }

// do runs f on the observers' goroutine, after all that was emitted before.
func (b *bus) do(f func()) {
	select {
	case b.queue <- f:
	default:
		b.lost.Add(1)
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
	for {
		select {
		case <-ctx.Done():
			return
		case f := <-b.queue:
			f()
			if lost := b.lost.Swap(0); lost > 0 {
				b.deliver(model.Dropped("batch_queue_full", lost))
			}
		}
	}
}

// drain waits until the queue has run empty, which includes what observers emit in turn.
func (b *bus) drain(ctx context.Context) {
	for {
		empty := make(chan bool, 1)
		b.do(func() { empty <- len(b.queue) == 0 })
		select {
		case <-ctx.Done():
			return
		case done := <-empty:
			if done {
				return
			}
		}
	}
}
