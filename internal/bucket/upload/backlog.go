package upload

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// maxBacklog bounds the bytes that wait for the bucket: some hours of history.
	maxBacklog = 4 << 20
	// sendRate bounds the bytes a second. An object counts as at least minCharge, which allows ten requests a second.
	sendRate, minCharge = 1 << 20, 100 << 10
	// The pause after a failure doubles from firstPause to lastPause.
	firstPause, lastPause = time.Second, 15 * time.Second
)

// sendOrder lists the kinds, most valuable first.
var sendOrder = []bucket.Kind{bucket.KindEviction, bucket.KindIncident, bucket.KindProfile, bucket.KindCapture, bucket.KindHistory}

var errNoTime = errors.New("the bucket did not answer in time")

type object struct {
	key  bucket.Key
	data []byte
	// failures counts its attempts. It is reset once, when another object succeeds, since an outage may have been their cause.
	failures int
	wasReset bool
}

// A backlog holds objects until the bucket has taken them.
type backlog struct {
	store bucket.Store
	emit  model.Emit
	// how is what the check says while uploads work.
	how   string
	limit *rate.Limiter
	// added and hurried wake the sender.
	added, hurried chan struct{}
	// attempted has a value after each request, and stored after each that succeeded.
	attempted, stored chan struct{}

	mu sync.Mutex
	// waiting is oldest first.
	waiting []*object
	// failure is that of the last attempt.
	failure error
}

func newBacklog(store bucket.Store, emit model.Emit, how string) *backlog {
	return &backlog{
		store: store, emit: emit, how: how, limit: rate.NewLimiter(sendRate, maxBacklog),
		added: make(chan struct{}, 1), hurried: make(chan struct{}, 1), attempted: make(chan struct{}, 1), stored: make(chan struct{}, 1),
	}
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add queues an object, in place of any with the same key.
func (b *backlog) add(key bucket.Key, data []byte) {
	if len(data) > maxBacklog*3/4 {
		b.emit(model.Dropped(dropTooLarge, 1))
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(slices.DeleteFunc(b.waiting, func(o *object) bool { return o.key == key }), &object{key: key, data: data})
	for i := b.surplus(); i >= 0; i = b.surplus() {
		b.waiting = slices.Delete(b.waiting, i, i+1)
		b.emit(model.Dropped(dropBacklog, 1))
	}
	notify(b.added)
}

// surplus returns the index of the object to give up, or -1 if all fit.
// That is the oldest of the kind that takes the most room, so that no kind crowds out another.
func (b *backlog) surplus() int {
	total, sizes := 0, map[bucket.Kind]int{}
	for _, o := range b.waiting {
		total += len(o.data)
		sizes[o.key.Kind] += len(o.data)
	}
	if total <= maxBacklog {
		return -1
	}
	largest := slices.MaxFunc(sendOrder, func(a, b bucket.Kind) int { return cmp.Compare(sizes[a], sizes[b]) })
	return slices.IndexFunc(b.waiting, func(o *object) bool { return o.key.Kind == largest })
}

// next returns the newest object of the most valuable kind, since the pod may not last until all are sent.
// Those that have failed come after the others, so that one which the bucket never takes holds up none.
func (b *backlog) next() (best *object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	rank := func(o *object) int { return slices.Index(sendOrder, o.key.Kind) }
	for _, o := range b.waiting {
		if best == nil || cmp.Or(cmp.Compare(o.failures, best.failures), cmp.Compare(rank(o), rank(best))) <= 0 {
			best = o
		}
	}
	return best
}

func (b *backlog) run(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; {
		var added <-chan struct{}
		var retry <-chan time.Time
		switch o := b.next(); {
		case o == nil:
			added = b.added
		case b.send(ctx, o):
			pause = firstPause
			continue
		default:
			retry, pause = time.After(pause), min(2*pause, lastPause)
		}
		select {
		case <-ctx.Done():
		case <-added:
		case <-retry:
		case <-b.hurried:
		}
	}
}

// send reports whether the object is done with.
func (b *backlog) send(ctx context.Context, o *object) bool {
	if b.limit.WaitN(ctx, max(len(o.data), minCharge)) != nil {
		return false
	}
	err := b.store.Put(ctx, o.key.String(), o.data)
	if bucket.HasStatus(err, http.StatusRequestEntityTooLarge) { // as from a proxy; it must not hold up the rest
		b.emit(model.Dropped(dropTooLarge, 1))
		err = nil
	} else if ctx.Err() == nil {
		report(b.emit, model.Ability{Name: model.AbilityUpload, Why: b.how}, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure = err; err == nil {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *object) bool { return other == o })
		for _, other := range b.waiting {
			if other.failures > 0 && !other.wasReset {
				other.failures, other.wasReset = 0, true
			}
		}
		notify(b.stored)
	} else {
		o.failures++
	}
	notify(b.attempted)
	return err == nil
}

// retryNow cuts short the pause after a failure.
func (b *backlog) retryNow() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failure = nil
	notify(b.hurried)
}

// drain waits until nothing is left, or an attempt has failed.
func (b *backlog) drain(ctx context.Context) error {
	for {
		b.mu.Lock()
		left, failure := len(b.waiting), b.failure
		b.mu.Unlock()
		if left == 0 || failure != nil {
			return failure
		}
		select {
		case <-b.attempted:
		case <-ctx.Done():
			return errNoTime
		}
	}
}
