package sidecar

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// lines parses log lines on their reader's goroutine, and queues what they mean for the loop.
type lines struct {
	parser *attribute.Parser
	emit   model.Emit
	wake   func()
	events chan heard
	// stalled is set once the loop has kept a reader waiting: the operator's output must flow regardless.
	stalled                            atomic.Bool
	dropped, tooLong, tooDeep, notText atomic.Int64
}

type heard struct {
	attribute.LogEvent
	at time.Time
}

// queueDump marks a line that is not worth parsing. At the level that logs reconciles,
// controller-runtime's priority queue lists its items every ten seconds, for each controller.
const queueDump = `"msg":"workqueue_items"`

const stallLimit = 500 * time.Millisecond

func newLines(parser *attribute.Parser, emit model.Emit) *lines {
	return &lines{parser: parser, emit: emit, events: make(chan heard, 1024)}
}

func (q *lines) add(line collect.LogLine) {
	if line.Truncated {
		q.tooLong.Add(1)
	} else if !utf8.ValidString(line.Text) {
		q.notText.Add(1)
	}
	if strings.Contains(line.Text, queueDump) {
		return
	}
	event := heard{LogEvent: attribute.LogEvent{Event: attribute.EventNone}, at: line.Time}
	// A reader that started again would come upon the same line.
	survive.Call(q.emit, func() { event.LogEvent = q.parser.Log(line.Text) })
	if event.TooDeep {
		q.tooDeep.Add(1)
	}
	if event.Empty() {
		return
	}
	select {
	case q.events <- event:
		q.stalled.Store(false)
		return
	default:
	}
	if !q.stalled.Load() {
		q.wake()
		select {
		case q.events <- event:
			return
		case <-time.After(stallLimit):
			q.stalled.Store(true)
		}
	}
	q.dropped.Add(1)
}

// takeDrops returns the counts since the last call, or nil.
func (q *lines) takeDrops() (drops map[string]int64) {
	take := func(cause string, count *atomic.Int64) {
		if n := count.Swap(0); n > 0 {
			if drops == nil {
				drops = map[string]int64{}
			}
			drops[cause] = n
		}
	}
	take("log_queue_full", &q.dropped)
	take("log_line_too_long", &q.tooLong)
	take("log_line_too_deep", &q.tooDeep)
	take("log_line_not_text", &q.notText)
	return drops
}

// maxSignals is how many one flush takes from the logs.
const maxSignals = 200

// hear passes one line's meaning to the engine, or keeps it as a signal.
func (l *loop) hear(h heard) {
	if !l.failures.add(h) {
		l.lines.dropped.Add(1)
	}
	if h.Dialect != "" {
		l.recognizer.addDialect(h.Dialect)
	}
	// An operator with several leases leads once it has any.
	if h.Lease != "" && !l.instance.leads {
		l.instance.leads = h.Lease == attribute.LeaseAcquired
		l.status.monitor(func(m *health.Monitor) { m.SetLeader(l.instance.leads) })
	}
	signal := model.Signal{Time: h.at}
	switch h.Event {
	case attribute.EventNone:
		l.engine.Log(h.LogEvent, h.at) // it may say what the line before it failed of
		return
	case attribute.EventInformerStart:
		signal.Type = model.SignalInformerStarted
		signal.Group, signal.Kind, signal.Controller, signal.Declared = h.Group, h.Kind, h.Controller, h.Declared
	case attribute.EventThrottled:
		signal.Type, signal.Seconds = model.SignalThrottled, h.Duration.Seconds()
	case attribute.EventLeaderLost:
		// The exit follows at once, and its incident needs this first.
		l.bus.emit(model.Batch{Signals: []model.Signal{{Time: h.at, Type: model.SignalLeaderLost}}})
		return
	default:
		if !l.checks.loggedReconcile && h.Event != attribute.EventActivity && h.Event != attribute.EventError {
			l.checks.loggedReconcile, l.checks.due = true, time.Time{}
		}
		l.engine.Log(h.LogEvent, h.at)
		return
	}
	if len(l.signals) < maxSignals {
		l.signals = append(l.signals, signal)
	} else {
		l.lines.dropped.Add(1)
	}
}

// followLogFile reads --log-file. Without one, the logs come from the API server or the command's output.
func (s *Sidecar) followLogFile(ctx context.Context) {
	if s.opts.LogFile == "" {
		if s.opts.Mode == ModeWatch {
			s.bus.emit(model.Missing(model.AbilityLogs, "no log file was given, so reconciles are known only by their processes", "add --log-file FILE"))
		}
		return
	}
	collect.FollowFile(ctx, s.logFilePath, s.lines.add, func(err error) {
		if err != nil {
			s.bus.emit(model.Missing(model.AbilityLogs, err.Error(), "check the path in --log-file, and that the profiler's user may read it"))
		} else {
			s.bus.emit(model.Working(model.AbilityLogs, "following "+s.opts.LogFile))
		}
	})
}

// logFilePath looks in the operator's own file system for a file that the sidecar has not mounted.
func (s *Sidecar) logFilePath() string {
	path := s.opts.LogFile
	pid := s.status.operator().PID
	if _, err := os.Stat(path); err == nil || !s.inPod() || pid == 0 || !filepath.IsAbs(path) {
		return path
	}
	return collect.RootPath(pid, path)
}
