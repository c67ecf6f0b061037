// Package survive keeps a bug in one part from ending the process: a crashed
// sidecar makes the operator's pod unready.
package survive

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// Call runs f, and tells whether it returned. A panic is logged, and emitted as a drop.
func Call(emit model.Emit, f func()) (returned bool) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("internal error; please report it", "cause", cause, "stack", string(debug.Stack()))
			emit(model.Dropped("internal_error", 1))
		}
	}()
	f()
	return true
}

// Run starts a part again after each panic, waiting longer each time.
func Run(ctx context.Context, emit model.Emit, part func(context.Context)) {
	for pause := time.Second; !Call(emit, func() { part(ctx) }); pause = min(2*pause, time.Minute) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
