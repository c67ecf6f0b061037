//go:build unix

// Package launch starts a command transparently:
// its output, its signals and its exit status pass through unchanged.
package launch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A Command is a running command.
type Command struct {
	process *os.Process
	started time.Time
	signals chan os.Signal
	outputs []*output
	copying sync.WaitGroup
}

var forwarded = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

// Start starts argv. Watch is called, on a goroutine of its own, with each stream of its output.
func Start(argv []string, watch func(io.Reader)) (*Command, error) {
	c := &Command{signals: make(chan os.Signal, 16), started: time.Now()}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = os.Stdin
	stdout, err := c.pipeTo(os.Stdout)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = stdout, stdout
	// Two streams to one place share a pipe, which keeps their order.
	if !sameFile(os.Stdout, os.Stderr) {
		stderr, err := c.pipeTo(os.Stderr)
		if err != nil {
			return nil, err
		}
		defer stderr.Close()
		cmd.Stderr = stderr
	}
	adoptOrphans()
	// A signal that we were started ignoring is caught only later, so that the command ignores it too.
	for _, sig := range forwarded {
		if !signal.Ignored(sig) {
			signal.Notify(c.signals, sig)
		}
	}
	if err := cmd.Start(); err != nil {
		signal.Stop(c.signals)
		return nil, err
	}
	c.process = cmd.Process
	signal.Notify(c.signals, forwarded...)
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a closed output must end the command, not the profiler
	go c.forward()
	for _, o := range c.outputs {
		c.copying.Go(func() { o.copy(watch) })
	}
	return c, nil
}

func (c *Command) pipeTo(destination *os.File) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c.outputs = append(c.outputs, &output{pipe: r, destination: destination})
	return w, nil
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// PID is the command's.
func (c *Command) PID() int { return c.process.Pid }

func (c *Command) forward() {
	for sig := range c.signals {
		// The terminal has sent these to the command too, and a second one would cut its shutdown short.
		if (sig == unix.SIGINT || sig == unix.SIGQUIT) && sharesForeground(c.PID()) {
			continue
		}
		_ = c.process.Signal(sig) // fails once it has exited
	}
}

// sharesForeground reports whether the terminal signals both us and the command.
// A wrapper such as timeout or setsid takes the command out of its reach.
func sharesForeground(pid int) bool {
	if group, err := unix.Getpgid(pid); err != nil || group != syscall.Getpgrp() {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// Wait returns once the command has exited and its output has been passed on.
// Termination by a signal gives 128 plus its number, as in a shell.
func (c *Command) Wait() (collect.Termination, error) {
	defer close(c.signals)
	defer signal.Stop(c.signals)
	var status unix.WaitStatus
	for {
		pid, err := unix.Wait4(reapable(c.PID()), &status, 0, nil)
		if pid == c.PID() {
			break
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return collect.Termination{}, err
		}
	}
	t := collect.Termination{ExitCode: status.ExitStatus(), Started: c.started, Finished: time.Now()}
	if status.Signaled() {
		t.ExitCode = 128 + int(status.Signal())
	}
	for _, o := range c.outputs {
		o.finish()
	}
	c.copying.Wait()
	return t, nil
}
