package collect

import "time"

// A sleeper waits on Go's timers, and hears of no exit.
type sleeper chan struct{}

func (s sleeper) wait(d time.Duration) {
	select {
	case <-s:
	case <-time.After(d):
	}
}

func (s sleeper) wake() {
	select {
	case s <- struct{}{}:
	default:
	}
}
