package sidecar

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// checks is what the loop keeps between two runs of the health checks.
type checks struct {
	since, due time.Time
	missed     int64
	condition  string
	// loggedReconcile is set once a log line has marked a reconcile's start, task or end.
	loggedReconcile bool
}

const checkInterval = 5 * time.Second

func (l *loop) runChecks(now time.Time) {
	operator := l.status.operator()
	if now.Before(l.checks.due) && operator.Condition == l.checks.condition {
		return
	}
	l.checks.due, l.checks.condition = now.Add(checkInterval), operator.Condition
	seen := l.sampler.Load().Sight()
	if seen.Missed > l.checks.missed {
		l.bus.emit(model.Dropped("process_unread", seen.Missed-l.checks.missed))
	}
	l.checks.missed = seen.Missed
	l.bus.emit(model.Batch{Abilities: health.Check(health.Facts{
		Now: now, Since: l.checks.since, InPod: l.inPod(), Container: l.target.Container, Sight: seen,
		Operator: operator, Running: l.instance.operator.PID != 0,
		ReadsLogs: l.status.works(model.AbilityLogs), LoggedReconcile: l.checks.loggedReconcile,
	})})
}
