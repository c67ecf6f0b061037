package lab

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Process is a program that a test runs on this machine. It is stopped when
// the test ends; if that failed, the end of its output is printed.
type Process struct {
	Cmd *exec.Cmd
	// Done is closed once it has exited, and Cmd.ProcessState is set.
	Done <-chan struct{}
	// Log is the file that takes its stdout and stderr, unless Cmd sends them elsewhere.
	Log string
}

// Start starts cmd in a process group of its own.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	// A test that times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.WaitDelay = time.Second
	must(t, cmd.Start())

	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // ProcessState has the result
	}()
	p := &Process{Cmd: cmd, Done: done, Log: log.Name()}
	t.Cleanup(func() {
		p.Stop()
		if out := p.Output(); t.Failed() {
			t.Logf("%s: %v\n%s", strings.Join(cmd.Args, " "), cmd.ProcessState, out[max(0, len(out)-6000):])
		}
	})
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.Cmd.Process.Pid }

// Output is what it has written so far.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	return string(out)
}

// Stop sends SIGTERM, waits for the exit, and kills what is left of the process group.
func (p *Process) Stop() {
	if p.Cmd.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.Done:
		case <-time.After(20 * time.Second):
		}
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL) // fails if nothing is left
	}
	<-p.Done
}

var givenAddrs sync.Map

// FreeAddr gives a loopback address that nothing listens on. Its port is below
// the kernel's ephemeral range, so no connection takes it in the meantime.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000))
		if _, given := givenAddrs.LoadOrStore(addr, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", addr); err == nil {
			must(t, listener.Close())
			return addr
		}
	}
	t.Fatal("found no free port")
	return ""
}
