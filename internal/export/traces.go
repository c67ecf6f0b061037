package export

import (
	"context"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	maxQueuedSpans = 4096
	maxBatchSpans  = 256
	flushTimeout   = time.Second
)

// The causes of drops, which count spans.
const (
	dropQueueFull = "spans_queue_full"
	dropNotSent   = "spans_not_sent"
	dropRejected  = "spans_rejected"
)

// Traces exports each settled reconcile as a trace, with a span per task.
type Traces struct {
	emit     model.Emit
	receiver *receiver // nil where the export is off
	problem  error     // why it is off though it was asked for
	ready    chan struct{}

	mu     sync.Mutex
	queue  []attribute.Reconcile
	queued int // spans
	status model.Status
}

// NewTraces returns an export that the standard OTEL_* variables configure. Without an endpoint it does nothing.
func NewTraces(emit model.Emit) *Traces {
	t := &Traces{emit: emit, ready: make(chan struct{}, 1)}
	t.receiver, t.problem = newReceiver(emit)
	return t
}

// Observe queues a batch's settled reconciles, or drops them if the queue is full. It never waits for the receiver.
func (t *Traces) Observe(b model.Batch) {
	if t.receiver == nil {
		return
	}
	if dropped := t.enqueue(b); dropped > 0 {
		t.emit(model.Dropped(dropQueueFull, dropped))
	}
}

func (t *Traces) enqueue(b model.Batch) (dropped int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b.Status != nil {
		t.status = *b.Status
	}
	for _, r := range b.Reconciles {
		switch {
		case !r.Settled:
		case t.queued+spanCount(r) > maxQueuedSpans:
			dropped += int64(spanCount(r))
		default:
			r.Processes = nil
			t.queue = append(t.queue, r)
			t.queued += spanCount(r)
			select {
			case t.ready <- struct{}{}:
			default:
			}
		}
	}
	return dropped
}

func spanCount(r attribute.Reconcile) int { return 1 + len(r.Tasks) }

// Run sends what is queued until ctx ends, and then for at most a second more.
func (t *Traces) Run(ctx context.Context) {
	if t.problem != nil {
		t.emit(model.Missing(model.AbilityTraces, t.problem.Error(), settingRemedy))
	}
	if t.receiver == nil {
		return
	}
	defer t.receiver.close()
	t.emit(model.Working(model.AbilityTraces, "exporting to "+t.receiver.name))

	// An upload that is under way when ctx ends shares the last second, so it is neither lost nor sent twice.
	sending, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	context.AfterFunc(ctx, func() { time.AfterFunc(flushTimeout, abort) })

	for {
		select {
		case <-t.ready:
			t.drain(sending)
		case <-ctx.Done():
			t.drain(sending)
			return
		}
	}
}

// drain empties the queue. Once ctx has ended, that only counts what is lost.
func (t *Traces) drain(ctx context.Context) {
	for {
		reconciles, spans, status := t.take()
		if spans == 0 {
			return
		}
		rejected, err := t.receiver.upload(ctx, resourceSpans(status, t.receiver.resource, reconciles))
		switch {
		case err != nil:
			t.emit(model.Dropped(dropNotSent, int64(spans)))
		case rejected > 0:
			t.emit(model.Dropped(dropRejected, min(rejected, int64(spans))))
		}
	}
}

// take removes one request's worth of whole traces from the queue.
func (t *Traces) take() (reconciles []attribute.Reconcile, spans int, status model.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := 0
	for ; n < len(t.queue) && spans < maxBatchSpans; n++ {
		spans += spanCount(t.queue[n])
	}
	reconciles, t.queue = t.queue[:n:n], t.queue[n:]
	if t.queued -= spans; t.queued == 0 {
		t.queue = nil
	}
	return reconciles, spans, t.status
}
