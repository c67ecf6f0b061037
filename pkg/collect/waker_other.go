//go:build !linux

package collect

import "time"

type (
	waker     struct{ sleeper }
	exitWatch struct{}
)

func newWaker() *waker { return &waker{make(sleeper, 1)} }

func (w *waker) wait(d time.Duration) bool {
	w.sleeper.wait(d)
	return false
}

func (*waker) watch(*exitWatch, int) {}
func (*waker) unwatch(*exitWatch)    {}
func (*waker) close()                {}
