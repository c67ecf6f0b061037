package endpoint

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestEveryFailureIsTriedAgainEverMoreSlowly(t *testing.T) {
	for name, c := range map[string]struct {
		expected    bool
		err         error
		first, last time.Duration
	}{
		"announced, and down":       {true, io.EOF, 100 * time.Millisecond, lastRetry},
		"announced, without a page": {true, &collect.StatusError{Code: 404}, time.Second, lastRetry},
		"guessed, and forbidden":    {false, &collect.StatusError{Code: 403}, time.Second, lastRetry},
		"guessed, and silent":       {false, context.DeadlineExceeded, 100 * time.Millisecond, lastRetry},
		"guessed, without a page":   {false, &collect.StatusError{Code: 404}, lastRetry, time.Hour},
	} {
		s := newSchedule(c.expected)
		first, last := s.pause(answer{err: c.err}), time.Duration(0)
		for range 100 {
			last = s.pause(answer{err: c.err})
		}
		if first != c.first || last != c.last {
			t.Errorf("%s: pauses go from %v to %v, want %v to %v", name, first, last, c.first, c.last)
		}
	}
}
