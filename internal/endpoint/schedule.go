package endpoint

import (
	"context"
	"errors"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	scrapeInterval = 15 * time.Second
	// pprofInterval is how often a pprof server that works is checked again.
	pprofInterval = time.Minute
	// lastRetry is the longest pause before a likely server is asked again.
	lastRetry = 30 * time.Second
)

// A schedule gives the pause after each answer of one target. It never gives up: a refusal can be fixed while the operator runs.
type schedule struct {
	// likely is set for a target that was announced, or has worked.
	likely                                bool
	failing, refusing, starting, unlikely wait.Backoff
}

func newSchedule(expected bool) *schedule {
	return &schedule{
		likely:  expected,
		failing: doubling(100*time.Millisecond, lastRetry),
		// Each refused token is a line in the operator's log.
		refusing: doubling(time.Second, lastRetry),
		starting: doubling(time.Second, scrapeInterval),
		unlikely: doubling(lastRetry, time.Hour),
	}
}

func doubling(first, last time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Steps: math.MaxInt, Cap: last}
}

func (s *schedule) pause(a answer) time.Duration {
	if a.err == nil {
		s.likely, s.failing = true, doubling(scrapeInterval/8, lastRetry)
	}
	switch {
	case a.err == nil && a.metrics == nil:
		return pprofInterval
	case a.err == nil && len(a.metrics.Controllers) == 0:
		return s.starting.Step()
	case a.err == nil:
		return scrapeInterval
	case needsPermission(a.err), s.likely && isRefusal(a.err):
		return s.refusing.Step()
	// Until a manager starts, its pprof port accepts connections and says nothing.
	case s.likely, errors.Is(a.err, context.DeadlineExceeded):
		return s.failing.Step()
	}
	return s.unlikely.Step()
}
