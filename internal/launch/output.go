//go:build unix

package launch

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

// An output passes one of the command's streams on, and shows it to a watcher on the way.
type output struct {
	pipe, destination *os.File
	finishing         atomic.Bool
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
	// Closing the pipe passes a broken destination on to the command.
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
	if n > 0 {
		if _, err := o.destination.Write(p[:n]); err != nil {
			_ = o.pipe.Close()
		}
	}
	return n, err
}

func (o *output) finish() {
	o.finishing.Store(true)
	_ = o.pipe.SetReadDeadline(time.Now().Add(silence))
}
