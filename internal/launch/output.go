//go:build unix

package launch

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// An output passes one of the command's streams on, and shows it to a watcher on the way.
type output struct {
	pipe, destination *os.File
	finishing         atomic.Bool
	warning           sync.Once
	// What has been read, and how long reading has waited, since the command's exit.
	read   int
	waited time.Duration
}

// An orphan can hold the pipe open for good. So after the exit, reading stops at
// the first silence, or past the most that the command can have left in the pipe.
const (
	silence     = 100 * time.Millisecond
	largestPipe = 1 << 20
)

func (o *output) copy(watch func(io.Reader)) {
	defer o.pipe.Close()
	watch(o)
	_, _ = io.Copy(io.Discard, o) // whatever the watcher left
}

func (o *output) Read(p []byte) (int, error) {
	began, finishing := time.Now(), o.finishing.Load()
	if finishing {
		if o.read > largestPipe || o.waited > 10*silence {
			return 0, io.EOF
		}
		_ = o.pipe.SetReadDeadline(began.Add(silence))
	}
	n, err := o.pipe.Read(p)
	if finishing {
		o.read, o.waited = o.read+n, o.waited+time.Since(began)
	}
	o.write(p[:n])
	return n, err
}

// write passes p on. Closing the pipe kills the command with SIGPIPE, so only a broken destination does that.
func (o *output) write(p []byte) {
	for len(p) > 0 {
		n, err := o.destination.Write(p)
		switch p = p[n:]; {
		case errors.Is(err, unix.EAGAIN): // a program that shares the destination has made it non-blocking
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(o.destination.Fd()), Events: unix.POLLOUT}}, -1)
		case errors.Is(err, unix.EPIPE):
			_ = o.pipe.Close()
			return
		case err != nil:
			o.warning.Do(func() { slog.Warn("some of the command's output is lost", "why", err) })
			return
		}
	}
}

func (o *output) finish() {
	o.finishing.Store(true)
	_ = o.pipe.SetReadDeadline(time.Now().Add(silence))
}
