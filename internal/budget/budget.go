// Package budget admits work that takes much memory, so that the sidecar stays within its limit of 64 MiB.
//
// The budget is the process's, as memory is. It has three shares, so that a download cannot hold up
// a small query or a capture. Whoever holds a reservation must not wait for another.
package budget

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The sizes of reservations, in bytes.
const (
	// Small is the most that counts as small work. Two such reservations always fit.
	Small = 2 << 20
	// Large is the share of all other work. A larger reservation takes the whole share.
	Large = 14 << 20
	// Urgent is the share that only ReserveUrgent can take.
	Urgent = 6 << 20
)

var (
	small  = semaphore.NewWeighted(2 * Small)
	large  = semaphore.NewWeighted(Large)
	urgent = semaphore.NewWeighted(Urgent)
)

// Reserve waits, first come first served, until that many bytes are free or ctx ends.
// Calling release more than once does no harm.
func Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= Small {
		return take(ctx, small, bytes)
	}
	return take(ctx, large, min(bytes, Large))
}

// ReserveUrgent is Reserve for what cannot be done later, such as a profile before an OOM kill.
// It waits for other work only for the bytes beyond Urgent.
func ReserveUrgent(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= Urgent {
		return take(ctx, urgent, bytes)
	}
	// In this order, smaller urgent work can go on during the longer wait.
	releaseRest, err := take(ctx, large, min(bytes-Urgent, Large))
	if err != nil {
		return nil, err
	}
	releaseShare, err := take(ctx, urgent, Urgent)
	if err != nil {
		releaseRest()
		return nil, err
	}
	return func() {
		releaseShare()
		releaseRest()
	}, nil
}

func take(ctx context.Context, share *semaphore.Weighted, bytes int64) (release func(), err error) {
	if err := share.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { share.Release(bytes) }), nil
}
