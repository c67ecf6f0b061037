package cluster

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// An object that still loops is watched again after rewatchAfter, or after retryAfter if it could not be.
	rewatchAfter, retryAfter = 10 * time.Minute, 2 * time.Minute
	// maxLoops is more than a diagnosis names at once.
	maxLoops = 16
)

// loops finds what wakes the objects that hot-loop findings name, one object at a time.
type loops struct {
	*session
	work chan struct{}

	mu       sync.Mutex
	operator model.Operator
	open     map[string]*loop // by finding
}

type loop struct {
	finding model.Finding
	due     time.Time
}

func newLoops(s *session) *loops {
	return &loops{session: s, work: make(chan struct{}, 1), open: map[string]*loop{}}
}

func (l *loops) observe(b model.Batch) {
	if len(l.WatchLoops) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if b.Status != nil {
		l.operator = b.Status.Operator
	}
	for _, f := range b.Findings {
		switch {
		case f.Code != "hot-loop" || f.Object.Name == "" || !f.Cleared.IsZero():
			delete(l.open, f.ID)
		case l.open[f.ID] != nil:
			l.open[f.ID].finding = f
		case len(l.open) < maxLoops:
			l.open[f.ID] = &loop{finding: f, due: time.Now()}
			notify(l.work)
		}
	}
}

func (l *loops) run(ctx context.Context) {
	for ctx.Err() == nil {
		next, operator, ok := l.next()
		if ok && !next.due.After(time.Now()) {
			l.postpone(next.finding.ID, rewatchAfter)
			l.examine(ctx, next.finding, operator)
			continue
		}
		var due <-chan time.Time
		if ok {
			due = time.After(time.Until(next.due))
		}
		select {
		case <-ctx.Done():
		case <-l.work:
		case <-due:
		}
	}
}

// next returns the loop that is due first.
func (l *loops) next() (first loop, _ model.Operator, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, open := range l.open {
		if !ok || open.due.Before(first.due) {
			first, ok = *open, true
		}
	}
	return first, l.operator, ok
}

func (l *loops) postpone(id string, by time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if open := l.open[id]; open != nil {
		open.due = time.Now().Add(by)
	}
}

func (l *loops) examine(ctx context.Context, f model.Finding, operator model.Operator) {
	cause, err := l.findAndWatch(ctx, f, operator)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		l.postpone(f.ID, retryAfter)
		cause = model.LoopCause{Object: f.Object, Cause: model.LoopFailed}
		if errors.Is(err, errNotFound) {
			cause.Cause = model.LoopNotFound
		} else if statusCode(err) == http.StatusForbidden || errors.Is(err, errNoToken) {
			cause.Cause = model.LoopForbidden
		}
	}
	cause.Time, cause.Finding = time.Now(), f.ID
	l.Emit(model.Batch{LoopCauses: []model.LoopCause{cause}})
}

func (l *loops) findAndWatch(ctx context.Context, f model.Finding, operator model.Operator) (model.LoopCause, error) {
	pod, err := l.connect()
	if err != nil {
		return model.LoopCause{}, err
	}
	owner, err := findLooping(ctx, pod.API, l.WatchLoops, f)
	if err != nil {
		return model.LoopCause{}, err
	}
	return l.watch(ctx, pod.API, owner, operator)
}
