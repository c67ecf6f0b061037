package sidecar

import (
	"context"

	"github.com/operator-profiler/operator-profiler/internal/cluster"
	"github.com/operator-profiler/operator-profiler/internal/export"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A sink takes results out of the sidecar. It reports its own health, as a check.
type sink interface {
	// Observe is given every batch, on the bus's goroutine. It must not wait for I/O.
	Observe(model.Batch)
	// Run does the I/O. Its context ends after the last Flush.
	Run(context.Context)
	// Flush sends what is pending at shutdown. All the sinks share shutdownLimit.
	Flush(context.Context) error
}

// newSinks lists the sinks, in the order in which they are flushed.
func (s *Sidecar) newSinks(metrics *export.Metrics) []sink {
	sinks := []sink{s.store, unbuffered(s.announce), unbuffered(metrics.Observe), traces{export.NewTraces(s.bus.emit)}}
	if s.cluster != nil {
		sinks = append(sinks, events{s.cluster})
	}
	return sinks
}

// unbuffered is a sink that is done with a batch when it returns.
type unbuffered func(model.Batch)

func (u unbuffered) Observe(b model.Batch)     { u(b) }
func (unbuffered) Run(context.Context)         {}
func (unbuffered) Flush(context.Context) error { return nil }

// traces sends its last spans as Run ends, so that a receiver that hangs holds up no other sink.
type traces struct{ *export.Traces }

func (traces) Flush(context.Context) error { return nil }

// events is the cluster as a sink. The cluster runs with the sources, since it is one too.
type events struct{ cluster *cluster.Cluster }

func (e events) Observe(b model.Batch) { e.cluster.Observe(b) }
func (events) Run(context.Context)     {}

func (e events) Flush(ctx context.Context) error {
	e.cluster.Flush(ctx)
	return nil
}
