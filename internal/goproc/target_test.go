//go:build linux

package goproc

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

// test/matrix runs these tests on the target as each release of Go builds it.
var targetCommand = flag.String("target", "", "the `command` that starts testdata/target, instead of building it")

var buildDir string

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(buildDir)
}

var buildTarget = sync.OnceValues(func() (command []string, err error) {
	if *targetCommand != "" {
		return strings.Fields(*targetCommand), nil
	}
	if buildDir, err = os.MkdirTemp("", "goproc"); err != nil {
		return nil, err
	}
	path := filepath.Join(buildDir, "target")
	build := exec.Command("go", "build", "-C", "testdata/target", "-ldflags=-s -w", "-o", path)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the target: %w\n%s", err, out)
	}
	return []string{path}, nil
})

// A target is a running testdata/target.
type target struct {
	*Process
	t       testing.TB
	cmd     *exec.Cmd
	in      io.Writer
	out     *bufio.Scanner
	version string // by its own account
}

const plenty = 1_000_000

// startTarget returns once the target's goroutines have all come to rest.
func startTarget(t testing.TB) *target {
	t.Helper()
	command := must(buildTarget())(t)
	c := &target{t: t, cmd: exec.Command(command[0], command[1:]...)}
	c.cmd.Stderr = os.Stderr
	c.in, c.out = must(c.cmd.StdinPipe())(t), bufio.NewScanner(must(c.cmd.StdoutPipe())(t))
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.kill)
	c.version = c.answer()
	c.Process = must(Open(c.cmd.Process.Pid))(t)
	c.settle()
	return c
}

func (c *target) kill() {
	_ = c.cmd.Process.Kill() // it may have ended
	_ = c.cmd.Wait()
}

func (c *target) answer() string {
	c.t.Helper()
	if !c.out.Scan() {
		c.t.Fatalf("the target has ended: %v", c.cmd.Wait())
	}
	return c.out.Text()
}

func (c *target) do(command string) string {
	c.t.Helper()
	fmt.Fprintln(c.in, command)
	return c.answer()
}

func (c *target) settle() {
	c.t.Helper()
	busy := func(g Goroutine) bool { return g.Status == StatusRunning || g.Status == StatusRunnable }
	// The main goroutine is also in a system call while it writes an answer, but then it has yet to run on.
	awaitsCommand := func(g Goroutine) bool {
		return slices.ContainsFunc(g.Frames, func(f Frame) bool { return f.Func == "bufio.(*Scanner).Scan" })
	}
	eventually(c.t, "every goroutine waits", func() bool {
		all := c.goroutines()
		return !slices.ContainsFunc(all, busy) && slices.ContainsFunc(all, awaitsCommand)
	})
}

// ownProfile is what runtime/pprof says inside the target.
func (c *target) ownProfile(name string) *profile.Profile {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), name)
	c.do(name + " " + path)
	return must(profile.ParseData(must(os.ReadFile(path))(c.t)))(c.t)
}

func (c *target) goroutines() (all []Goroutine) {
	c.t.Helper()
	err := c.Reader(plenty).Goroutines(func(g Goroutine) bool {
		g.Frames = slices.Clone(g.Frames)
		all = append(all, g)
		return true
	})
	if err != nil {
		c.t.Fatal(err)
	}
	return all
}

func (c *target) goroutine(start string) Goroutine {
	c.t.Helper()
	for _, g := range c.goroutines() {
		if g.Start == start {
			return g
		}
	}
	c.t.Fatalf("no goroutine began with %s", start)
	return Goroutine{}
}

// fixture finds the target's fixture as a caller would find a queue: from an interface in a frame.
func (c *target) fixture() Value {
	c.t.Helper()
	r := c.Reader(plenty)
	for _, frame := range c.goroutine("main.hold").Frames {
		for _, v := range must(r.Interfaces(frame))(c.t) {
			if frame.Func == "main.hold" && v.Type().String() == "*main.fixture" {
				return v.Elem()
			}
		}
	}
	c.t.Fatal("the frame of main.hold has no *main.fixture")
	return Value{}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func wantNear(t *testing.T, what string, got, want int64, tolerance float64) {
	t.Helper()
	off := float64(got-want) / float64(want)
	t.Logf("%s: %d against %d (%+.1f%%)", what, got, want, 100*off)
	if want == 0 || off < -tolerance || off > tolerance {
		t.Errorf("%s is off by more than %.0f%%", what, 100*tolerance)
	}
}
