package sidecar

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A bus hands each batch to every observer, in order and from one goroutine. It never blocks a sender.
type bus struct {
	log       *slog.Logger
	queue     chan func()
	observers []func(model.Batch)
	lost      atomic.Int64
}

func newBus(log *slog.Logger) *bus { return &bus{log: log, queue: make(chan func(), 4096)} }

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
	for _, observe := range b.observers {
		if !survive(b.log, func() { observe(batch) }) && batch.Drops == nil {
			b.emit(model.Dropped("internal_error", 1))
		}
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
