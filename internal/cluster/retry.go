package cluster

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// turnInterval spaces the requests of all loops that have nothing urgent to do.
	turnInterval = 65 * time.Second

	firstDelay = 250 * time.Millisecond
	// A loop doubles its delay up to one of these, and then waits for turns.
	// A denial gets a moment, in case the binding is being applied with the pod.
	maxDeniedDelay = time.Second
	maxQuickDelay  = 16 * time.Second
)

// giveTurns lets one waiting loop go in each interval, in the order that they came.
func giveTurns(ctx context.Context, turns chan<- struct{}) {
	for sleep(ctx, turnInterval) {
		select {
		case turns <- struct{}{}:
		case <-ctx.Done():
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// A retry paces one loop. Only wakeUp may be called from other goroutines.
type retry struct {
	turns <-chan struct{}
	wake  chan struct{}
	delay wait.Backoff
}

func (s *session) newRetry() *retry {
	return &retry{turns: s.turns, wake: make(chan struct{}, 1), delay: wait.Backoff{Duration: firstDelay, Factor: 2, Steps: math.MaxInt}}
}

// wakeUp ends the present wait, or the next one, and starts the delays afresh.
func (r *retry) wakeUp() { notify(r.wake) }

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *retry) reset() { r.delay.Duration = firstDelay }

// patient is true for the first few attempts, whose failure is not yet worth a report.
func (r *retry) patient() bool { return r.delay.Duration <= maxDeniedDelay }

// after waits as long as suits the outcome of an attempt. It returns false once ctx has ended.
func (r *retry) after(ctx context.Context, err error) bool {
	longest := maxQuickDelay
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		// Nothing reaches the API server, and its return should not go unnoticed for long.
		r.delay.Duration = min(r.delay.Duration, longest/2)
	} else if isDenial(err) {
		longest = maxDeniedDelay
	}
	if r.delay.Duration > longest {
		return r.rest(ctx)
	}
	return r.wait(ctx, time.After(r.delay.Step()), nil)
}

// rest waits for a turn.
func (r *retry) rest(ctx context.Context) bool { return r.wait(ctx, nil, r.turns) }

func (r *retry) wait(ctx context.Context, timer <-chan time.Time, turn <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-timer:
	case <-turn:
	case <-r.wake:
		// Kubelet hears of a change later than we do, and a storm of them must not become one of requests.
		r.reset()
		sleep(ctx, firstDelay)
	}
	return ctx.Err() == nil
}
