package sidecar

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// survive runs f, and tells whether it returned. A crashed sidecar makes the
// operator's pod unready, so a bug in one part must not end the process.
func survive(log *slog.Logger, f func()) (returned bool) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("internal error; please report it", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	f()
	return true
}

// keepRunning starts a part again after a panic, waiting longer each time.
func (s *Sidecar) keepRunning(ctx context.Context, part func(context.Context)) {
	for pause := time.Second; !survive(s.log, func() { part(ctx) }); pause = min(2*pause, time.Minute) {
		s.bus.emit(model.Dropped("internal_error", 1))
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
