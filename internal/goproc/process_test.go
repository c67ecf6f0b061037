//go:build linux

package goproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	if version := c.GoVersion(); len(version) < len("go1.21.0") || !strings.HasPrefix(c.version, version) {
		t.Errorf("got %q, want %q", version, c.version)
	}
	info := must(BuildInfo(c.file))(t)
	if info.GoVersion != c.version || info.Main.Path != "target" {
		t.Errorf("the build information is %+v", info)
	}
}

func TestOtherProgramsAreRefused(t *testing.T) {
	t.Parallel()
	cat := exec.Command("cat")
	in := must(cat.StdinPipe())(t)
	out := must(cat.StdoutPipe())(t)
	if err := cat.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(in)
	must(out.Read(make([]byte, 1)))(t)
	pid := cat.Process.Pid
	if _, err := Open(pid); !errors.Is(err, ErrNotGo) {
		t.Errorf("cat: %v", err)
	}
	for _, path := range []string{cat.Path, "process_test.go"} {
		if _, err := BuildInfo(path); !errors.Is(err, ErrNotGo) {
			t.Errorf("the build information of %s: %v", path, err)
		}
	}
	if _, err := BuildInfo("missing"); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotGo) {
		t.Errorf("the build information of a missing file: %v", err)
	}

	in.Close()
	if err := unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(pid); !errors.Is(err, ErrExited) {
		t.Errorf("a zombie: %v", err)
	}
	if err := cat.Wait(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(pid); !errors.Is(err, ErrExited) {
		t.Errorf("no process: %v", err)
	}
}

// Without capabilities, no process may read one that is not dumpable.
func TestPermission(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.do("undumpable")
	result := make(chan error)
	go func() {
		lockThreadWithoutCapabilities(t)
		_, err := Open(c.cmd.Process.Pid)
		result <- err
	}()
	if err := <-result; !errors.Is(err, ErrPermission) {
		t.Error(err)
	}
}

// The thread ends with its goroutine.
func lockThreadWithoutCapabilities(t *testing.T) {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		t.Error(err)
	}
}

func TestExitAndExecEndTheReading(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*target){
		"exit": (*target).kill,
		"exec": func(c *target) { c.do("exec") }, // of the same program, with the same addresses
	} {
		c := startTarget(t)
		r := c.Reader(plenty)
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
		end(c)
		_, _, heapErr := c.HeapProfile()
		_, goroutineErr := c.GoroutineProfile()
		_, statsErr := c.Stats()
		for _, err := range []error{r.Close(), heapErr, goroutineErr, statsErr} {
			if !errors.Is(err, ErrExited) {
				t.Errorf("after %s: %v", name, err)
			}
		}
	}
}

// Whenever it is opened, a starting program is readable, or says to try again.
func TestOpenWhileStarting(t *testing.T) {
	t.Parallel()
	command := must(buildTarget())(t)
	for range 10 {
		cmd := exec.Command(command[0], command[1:]...)
		must(cmd.StdinPipe())(t)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, err := Open(cmd.Process.Pid)
		for errors.Is(err, ErrTorn) {
			_, err = Open(cmd.Process.Pid)
		}
		if err != nil {
			t.Error(err)
		}
		(&target{cmd: cmd}).kill()
	}
}

// This program is much larger than the target.
func TestOpenSelf(t *testing.T) {
	t.Parallel()
	p := must(Open(os.Getpid()))(t)
	if found := must(p.Types("testing", "T"))(t); len(found) != 1 {
		t.Errorf("testing.T is %v", found)
	}
}
