//go:build linux

package collect

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A script is a real shell, in a process group of its own, that takes a step each time it reads a line.
type script struct {
	cmd   *exec.Cmd
	input io.Writer
}

func startScript(t *testing.T, text string) *script {
	t.Helper()
	cmd := exec.Command("sh", "-c", text)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "MARK=here")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return &script{cmd, input}
}

func (s *script) step() { fmt.Fprintln(s.input) }

func (s *script) sampler(t *testing.T, k kernel) *Sampler {
	t.Helper()
	sampler, err := newSampler(Target{PID: s.cmd.Process.Pid}, k)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sampler.Close)
	return sampler
}

func scanUntil(t *testing.T, s *Sampler, what string, done func(*Sample) bool) *Sample {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; s.Wait(10 * time.Millisecond) {
		sample := s.Scan(time.Now())
		if done(sample) {
			return sample
		}
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s: %+v", what, sample)
		}
	}
}

func named(s *Sample, comm string) *Process {
	if i := slices.IndexFunc(s.Processes, func(p Process) bool { return p.Comm == comm }); i >= 0 {
		return &s.Processes[i]
	}
	return nil
}

const spin = `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done`

func TestSamplersFollowATree(t *testing.T) {
	for name, k := range map[string]func() kernel{"procfs": newKernel, "gopsutil": func() kernel { return &portable{} }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := startScript(t, "read x; "+spin+"; sleep 600; read x")
			s := script.sampler(t, k())
			if first := s.Scan(time.Now()); !first.Attached || first.Operator.PID != script.cmd.Process.Pid || len(first.Processes) != 1 {
				t.Fatalf("the first sample is %+v", first)
			}
			script.step()
			var started *Invocation
			sample := scanUntil(t, s, "the child", func(s *Sample) bool {
				if p := named(s, "sleep"); p != nil && p.Invocation != nil && len(p.Invocation.Argv) > 0 {
					started = p.Invocation
				}
				return started != nil && s.Processes[0].CPU >= 20*time.Millisecond && named(s, "sleep").PSS > 0
			})
			child := *named(sample, "sleep")
			if !slices.Equal(started.Argv, []string{"sleep", "600"}) || started.Cwd != script.cmd.Dir || !slices.Contains(started.Env, "MARK=here") {
				t.Errorf("it was started as %q in %s", started.Argv, started.Cwd)
			}
			if sample.Attached || child.PPID != script.cmd.Process.Pid || child.PSS > child.RSS || time.Since(child.Start).Abs() > 2*time.Minute {
				t.Errorf("the child is %+v", child)
			}
			_ = syscall.Kill(child.PID, syscall.SIGKILL)
			scanUntil(t, s, "it go", func(s *Sample) bool { return len(s.Processes) == 1 })
		})
	}
}

func TestUnseenChildShowsInItsParent(t *testing.T) {
	script := startScript(t, "read x; ("+spin+"); read x")
	s := script.sampler(t, newKernel())
	script.step()
	scanUntil(t, s, "the child's CPU", func(s *Sample) bool { return s.Processes[0].ChildCPU >= 20*time.Millisecond })
}

func TestOrphanStaysInSight(t *testing.T) {
	script := startScript(t, "read x; (sleep 600 & read x); read x")
	s := script.sampler(t, newKernel())
	script.step()
	parent := named(scanUntil(t, s, "the grandchild", func(s *Sample) bool { return named(s, "sleep") != nil }), "sleep").PPID
	script.step()
	scanUntil(t, s, "it orphaned", func(s *Sample) bool { return len(s.Processes) == 2 && named(s, "sleep").PPID != parent })
}

func TestDaemonThatForkedTwiceUnseenIsKnown(t *testing.T) {
	script := startScript(t, "exec 3<&0; read x; ( (read x <&3) & ); : >forked; read x <&3")
	s := script.sampler(t, newKernel())
	scanUntil(t, s, "the shell", func(s *Sample) bool { return s.Processes[0].State == 'S' })
	script.step()
	for _, err := os.Stat(script.cmd.Dir + "/forked"); err != nil; _, err = os.Stat(script.cmd.Dir + "/forked") {
		s.Wait(time.Millisecond)
	}
	scanUntil(t, s, "the daemon", func(s *Sample) bool { return len(s.Processes) == 2 })
}

func TestOperatorBelowWrappersAndAfterARestart(t *testing.T) {
	t.Parallel()
	cat, err := exec.LookPath("cat")
	if err != nil {
		t.Fatal(err)
	}
	script := startScript(t, "ln -s "+cat+" manager; sleep 600 & while :; do ./manager; done")
	s := script.sampler(t, newKernel())
	var last ProcessID
	for range 2 {
		last = scanUntil(t, s, "the operator", func(s *Sample) bool {
			p := named(s, "manager")
			return p != nil && p.ProcessID == s.Operator && s.Operator != last
		}).Operator
		_ = syscall.Kill(last.PID, syscall.SIGKILL)
	}
}

func TestRootIsFoundAgainAfterARestart(t *testing.T) {
	text := "read x # " + t.TempDir()
	first := startScript(t, text)
	s := first.sampler(t, newKernel())
	first.step()
	_ = first.cmd.Wait()
	scanUntil(t, s, "it go", func(s *Sample) bool { return s.Root.PID == 0 })
	second := startScript(t, text)
	scanUntil(t, s, "it again", func(s *Sample) bool { return s.Operator.PID == second.cmd.Process.Pid })
}

func TestWaitEndsAtAChildsExit(t *testing.T) {
	script := startScript(t, "sleep 600; read x")
	s := script.sampler(t, newKernel())
	child := named(scanUntil(t, s, "the child", func(s *Sample) bool { return named(s, "sleep") != nil }), "sleep")
	s.Wake()
	if s.Wait(time.Hour) {
		t.Error("a wake was taken for an exit")
	}
	_ = syscall.Kill(child.PID, syscall.SIGKILL)
	if !s.Wait(time.Minute) {
		t.Error("the exit went unnoticed")
	}
}

func TestMissingProcess(t *testing.T) {
	if _, err := NewSampler(Target{PID: 1 << 23}); err == nil || !strings.Contains(err.Error(), "8388608") {
		t.Errorf("got %v", err)
	}
}

// A still kernel hides the forks of the rest of the machine.
type still struct{ kernel }

func (k still) newPIDs(now time.Time) ([]int, bool) {
	k.kernel.newPIDs(now)
	return nil, false
}

func TestHotPathAllocatesNothing(t *testing.T) {
	script := startScript(t, "sleep 600 & sleep 600 & sleep 600 & read x")
	s := script.sampler(t, newKernel())
	now := scanUntil(t, s, "all measured", func(s *Sample) bool {
		return len(s.Processes) == 4 && !slices.ContainsFunc(s.Processes, func(p Process) bool { return p.PSS == 0 || p.Invocation != nil || p.Forked })
	}).Time
	s.kernel = still{s.kernel}
	if n := testing.AllocsPerRun(50, func() {
		s.Wait(0)
		s.Peek(now)
		s.Scan(now)
		_ = s.kernel.read(s.root, true)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
