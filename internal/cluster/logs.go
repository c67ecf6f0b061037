package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	cursorKey = "log-cursor"
	// lookBack is how much history the first stream brings: enough for an operator that started with the sidecar.
	lookBack = 10 * time.Second
	// steadyStream is the age from which a stream's end is news, not one more failure.
	steadyStream = 10 * time.Second
	// brokenDelay paces a log whose streams keep breaking off, as when kubelet is out of inotify instances.
	brokenDelay = 2 * time.Second
	// firstLineWithin is how soon after its start an operator is taken to say something.
	firstLineWithin = 5 * time.Second
	// A stream can go deaf without ending. So a silent one is opened anew, after a
	// time that doubles between these while the silence proves to be the operator's.
	firstSilence = time.Minute
	lastSilence  = time.Hour
)

var errSilent = errors.New("the stream is silent")

// A logStream delivers each line of the operator's log once.
//
// Every request starts a little before the last line that was delivered, and skips
// up to that line. If the line does not come by, the log is another file: that of a
// new container, whose predecessor may have more to say, or a rotated one, which
// leaves a gap.
type logStream struct {
	*session
	pod   *podReader
	retry *retry
	// start is where to read from until there is a cursor.
	start time.Time
	// drained is set while the last that happened to the log is that a stream had no more to give.
	drained bool
	silence time.Duration

	mu            sync.Mutex
	cursor, saved cursor
}

// savedCursor names the pod, since a recording on a volume outlives it.
type savedCursor struct {
	Pod string `json:"pod"`
	cursor
}

func newLogStream(s *session, pod *podReader) *logStream {
	l := &logStream{session: s, pod: pod, retry: s.newRetry(), silence: firstSilence, start: time.Now().Add(-lookBack)}
	var saved savedCursor
	if json.Unmarshal(s.State(cursorKey), &saved) == nil && saved.Pod == l.podKey() {
		l.cursor, l.saved = saved.cursor, saved.cursor
	}
	return l
}

func (l *logStream) podKey() string { return l.Pod + "/" + l.UID }

// save emits the cursor, if it has moved.
func (l *logStream) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cursor == l.saved {
		return
	}
	if state, err := json.Marshal(savedCursor{l.podKey(), l.cursor}); err == nil {
		l.saved = l.cursor
		l.Emit(model.Batch{State: map[string][]byte{cursorKey: state}})
	}
}

func (l *logStream) run(ctx context.Context) {
	for {
		err := l.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		switch {
		case err == nil:
		case isNotRunning(err):
			l.working(model.AbilityLogs, "waiting for the operator's container to start")
		case isDenial(err) || !l.retry.patient():
			l.failed(model.AbilityLogs, l.retry, err, l.Account.Grant("logs", "--verb=get --resource=pods/log"))
		}
		if isDenial(err) {
			// What was logged meanwhile is history by the time that someone grants the permission.
			l.start = time.Now().Add(-lookBack)
		}
		l.retry.after(ctx, err)
	}
}

// isNotRunning recognises kubelet's refusals that say only that there is no container to read yet.
func isNotRunning(err error) bool {
	return statusCode(err) == http.StatusBadRequest && (strings.Contains(err.Error(), "is waiting to start") ||
		strings.Contains(err.Error(), "is not available") || strings.Contains(err.Error(), "is terminated"))
}

// follow reads one stream to its end. Its error is that of opening it.
func (l *logStream) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	before, opened := l.cursor, time.Now()
	log, err := l.open(ctx, false)
	if err != nil {
		l.drained = l.drained && isNotRunning(err)
		return err
	}
	defer log.Close()
	l.working(model.AbilityLogs, "streamed from the API server")
	go l.endSilence(ctx, l.silence, cancel)

	lines, joined := replay{from: before}, false
	err = log.ReadLines(func(line collect.LogLine) {
		if !lines.isNew(line) || ctx.Err() != nil {
			return
		}
		if !lines.found && !joined {
			if joined = l.join(ctx, line.Time, opened); !joined {
				cancel(nil)
				return
			}
			// During a back-off both requests are answered from one file, so look at the line again.
			if lines = (replay{from: l.cursor}); !lines.isNew(line) {
				return
			}
		}
		l.deliver(line, lines.at)
	})

	if l.silence = min(2*l.silence, lastSilence); l.cursor != before {
		l.silence = firstSilence
	}
	progressed := l.cursor != before || time.Since(opened) >= steadyStream
	// Kubelet may remove a dead container before it reports the next, and then sends only a complaint.
	if removed := !progressed && !lines.found && errors.Is(err, collect.ErrLogUnavailable); !removed {
		l.drained = err == nil && (progressed || lines.found || l.drained) || errors.Is(context.Cause(ctx), errSilent)
	}
	switch {
	case progressed && err == nil:
		l.retry.reset()
		l.pod.expectRestart() // the container has ended, which nothing else shows without a shared process namespace
	case progressed && errors.Is(err, collect.ErrLogUnavailable):
		l.retry.delay.Duration = brokenDelay
	case progressed:
		l.retry.reset()
	}
	return nil
}

// endSilence ends a stream that has delivered nothing for a while, when the turn for another request has come.
func (l *logStream) endSilence(ctx context.Context, silence time.Duration, end context.CancelCauseFunc) {
	for at := l.position(); sleep(ctx, silence); at = l.position() {
		if at != l.position() {
			silence = firstSilence
			continue
		}
		select {
		case <-l.turns:
		case <-ctx.Done():
		}
		if at == l.position() {
			end(errSilent)
		}
	}
}

func (l *logStream) position() cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cursor
}

// join delivers what the previous container logged after the cursor, and records a
// gap unless the log is known to be whole up to where the current stream takes over:
// its opening, or its first line. It returns false if it is worth trying again.
func (l *logStream) join(ctx context.Context, first, opened time.Time) bool {
	resumed := first
	if opened.Before(first) {
		resumed = opened
	}
	before, gapEnd := l.cursor, resumed
	lines := replay{from: before}
	log, err := l.open(ctx, true)
	restarted := err == nil
	if restarted {
		defer log.Close()
		err = log.ReadLines(func(line collect.LogLine) {
			if !lines.isNew(line) {
				return
			}
			if l.cursor == before {
				gapEnd = line.Time
			}
			l.deliver(line, lines.at)
		})
	}
	// A 400 means that kubelet has no previous container.
	final := err == nil || statusCode(err) == http.StatusBadRequest || errors.Is(err, collect.ErrLogUnavailable)
	if ctx.Err() != nil || !final && l.retry.patient() {
		return false
	}
	// A file that was read to its end may be gone without loss, if its container is dead or nothing was logged since.
	if before == (cursor{}) || l.drained && (restarted || first.After(opened) || l.endedSince(ctx, before.time())) {
		return true
	}
	if !lines.found {
		l.recordGap(before.time(), gapEnd)
	}
	if lines.past && err != nil {
		l.recordGap(l.cursor.time(), resumed)
	} else if lines.past {
		l.checkBeginning(ctx, resumed)
	}
	return true
}

// endedSince reports whether the container that ran at a time is dead. The lack of a previous
// log does not rule that out: kubelet may remove a container while it starts the next.
func (l *logStream) endedSince(ctx context.Context, at time.Time) bool {
	status, err := l.pod.fetch(ctx)
	return err == nil && (!status.Running || status.Started.After(at))
}

// checkBeginning records a gap if a container that started unseen has already had its log rotated.
func (l *logStream) checkBeginning(ctx context.Context, first time.Time) {
	if status, err := l.pod.fetch(ctx); err == nil && status.Running && first.Sub(status.Started) > firstLineWithin {
		l.recordGap(status.Started, first)
	}
}

func (l *logStream) recordGap(from, to time.Time) {
	gap := model.Dropped("log_gap", 1)
	gap.Signals = []model.Signal{{
		Time: to, Type: model.SignalLogGap, Seconds: max(0, to.Sub(from).Seconds()),
		Summary: "the log was rotated or removed while the sidecar was not reading it",
	}}
	l.Emit(gap)
}

// open starts a stream a little before the cursor. It lasts until ctx ends.
func (l *logStream) open(ctx context.Context, previous bool) (*collect.PodLog, error) {
	pod, err := l.connect()
	if err != nil {
		return nil, err
	}
	query := collect.LogQuery{Container: l.pod.container(), Since: l.start, Previous: previous}
	if l.cursor != (cursor{}) {
		query.Since = l.cursor.time().Add(-maxDisorder)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(requestTimeout, func() { cancel(context.DeadlineExceeded) }).Stop()
	return pod.OpenLog(ctx, query)
}

func (l *logStream) deliver(line collect.LogLine, at mark) {
	l.Line(line)
	l.mu.Lock()
	l.cursor.advance(at)
	l.mu.Unlock()
}
