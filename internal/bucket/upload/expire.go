package upload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// evidenceAge is the least for which incidents, evictions and captures are kept.
	evidenceAge = 14 * 24 * time.Hour
	// historyBytes and evidenceBytes bound a workload's directory. An object counts as
	// at least minStored, which also bounds their number, and so the cost of a listing.
	historyBytes, evidenceBytes, minStored = 768 << 20, 256 << 20, 16 << 10
	// sizeStep is the precision with which the oldest are deleted for want of room.
	sizeStep = time.Minute
	// deleteRate is in requests a second.
	deleteRate = 20
	// sweepLimit ends a listing that hangs. The next sweep goes on with what is left.
	sweepLimit = 30 * time.Minute
)

// maintain looks after the whole workload's directory, since the pods that wrote most of it are gone.
func (u *Uploader) maintain(ctx context.Context) {
	for {
		// An upload proves the bucket, and puts the server's present time in the listing.
		select {
		case <-ctx.Done():
			return
		case <-u.backlog.stored:
		}
		err := u.sweep(ctx)
		if ctx.Err() != nil {
			return
		}
		how := fmt.Sprintf("history is kept for %s, and incidents and captures for %s", human.Duration(u.MaxAge), human.Duration(max(u.MaxAge, evidenceAge)))
		report(u.Emit, model.Ability{Name: model.AbilityUploadExpiry, Optional: true, Why: how}, err)
		pause := min(max(u.MaxAge/4, segmentLength), time.Hour)
		if err != nil {
			pause = min(pause, 5*time.Minute)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// A quota is the bounds on a class of objects, with a tally of what there is. It holds no keys, which would take megabytes.
type quota struct {
	maxAge   time.Duration
	maxBytes int64
	// bytes is by the Unix time of a sizeStep's start.
	bytes  map[int64]int64
	oldest time.Time
}

func (q *quota) count(o bucket.Object) {
	q.bytes[o.Modified.Truncate(sizeStep).Unix()] += max(o.Size, minStored)
	if q.oldest.IsZero() || o.Modified.Before(q.oldest) {
		q.oldest = o.Modified
	}
}

// horizon returns the time before which objects must go.
func (q *quota) horizon(now time.Time) time.Time {
	byAge, total := now.Add(-q.maxAge), int64(0)
	for _, start := range slices.Backward(slices.Sorted(maps.Keys(q.bytes))) {
		if total += q.bytes[start]; total > q.maxBytes {
			return later(byAge, time.Unix(start, 0).Add(sizeStep))
		}
	}
	return byAge
}

// sweep asks how the latest pods ended, and deletes what is too old or too much.
// Its clock is the server's, so that a node whose own is wrong deletes nothing early.
func (u *Uploader) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sweepLimit)
	defer cancel()
	history := &quota{maxAge: u.MaxAge, maxBytes: historyBytes, bytes: map[int64]int64{}}
	evidence := &quota{maxAge: max(u.MaxAge, evidenceAge), maxBytes: evidenceBytes, bytes: map[int64]int64{}}
	quotas := map[bucket.Kind]*quota{bucket.KindHistory: history}
	for _, kind := range sendOrder {
		quotas[kind] = cmp.Or(quotas[kind], evidence)
	}
	var now time.Time
	pods := predecessors{lastUpload: map[string]time.Time{}, evictions: map[bucket.Key]bucket.Object{}}
	err := u.eachOwn(ctx, func(key bucket.Key, o bucket.Object) error {
		quotas[key.Kind].count(o)
		pods.note(key, o)
		now = later(now, o.Modified)
		return nil
	})
	if err != nil {
		return err
	}
	return cmp.Or(u.recallEvictions(ctx, pods, now), u.expire(ctx, quotas, now))
}

func (u *Uploader) expire(ctx context.Context, quotas map[bucket.Kind]*quota, now time.Time) error {
	horizons := map[*quota]time.Time{}
	for _, q := range quotas {
		if horizon := q.horizon(now); len(q.bytes) > 0 && q.oldest.Before(horizon) {
			horizons[q] = horizon
		}
	}
	if len(horizons) == 0 {
		return nil
	}
	pace := rate.NewLimiter(deleteRate, 1)
	return u.eachOwn(ctx, func(key bucket.Key, o bucket.Object) error {
		if !o.Modified.Before(horizons[quotas[key.Kind]]) {
			return nil
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		return u.Store.Delete(ctx, o.Key)
	})
}

// eachOwn visits the objects that this workload's sidecars wrote, in a format and of a kind that this release knows.
func (u *Uploader) eachOwn(ctx context.Context, visit func(bucket.Key, bucket.Object) error) error {
	for o, err := range u.Store.List(ctx, u.workload.Prefix) {
		key, ok := bucket.ParseKey(o.Key)
		if err == nil && ok && key.Workload == u.workload.Prefix && key.Format <= bucket.Format && slices.Contains(sendOrder, key.Kind) {
			err = visit(key, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
