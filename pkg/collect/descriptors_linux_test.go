package collect

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestDescriptorsThreadsAndLimitsOfAChild(t *testing.T) {
	child := exec.Command("sh", "-c", "echo; read line")
	for range 5 {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { r.Close(); w.Close() })
		child.ExtraFiles = append(child.ExtraFiles, r)
	}
	stdin, _ := child.StdinPipe()
	stdout, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stdin.Close(); _ = child.Wait() })
	pid := child.Process.Pid
	if _, err := stdout.Read(make([]byte, 1)); err != nil { // it has loaded its libraries
		t.Fatal(err)
	}
	if err := unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 77, Max: 99}, nil); err != nil {
		t.Fatal(err)
	}

	if got := CountDescriptors(pid); got.Open < 8 || got.Commonest != "pipe" {
		t.Errorf("got %+v, want three streams, five pipes and whatever the test inherited", got)
	}
	if got := ReadLimits(pid); got.Descriptors != 77 {
		t.Errorf("got %+v, want 77 descriptors", got)
	}
	sampler, err := NewSampler(Target{PID: pid})
	if err != nil {
		t.Fatal(err)
	}
	defer sampler.Close()
	if got := sampler.Scan(time.Now()).Processes[0].Threads; got != 1 {
		t.Errorf("got %d threads", got)
	}
}
