// Package survive keeps a bug in one part from ending the process: a crashed
// sidecar makes the operator's pod unready.
package survive

import (
	"context"
	"log/slog"
	"math"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// Call runs f, and reports whether it returned. A panic is logged, and emitted as a drop.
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
	pause := wait.Backoff{Duration: time.Second, Factor: 2, Steps: math.MaxInt, Cap: time.Minute}
	for !Call(emit, func() { part(ctx) }) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause.Step()):
		}
	}
}
