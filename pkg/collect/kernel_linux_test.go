package collect

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

// As an entrypoint written in Go does, this binary can replace itself from a thread other than its first.
func init() {
	left, err := strconv.Atoi(os.Getenv("EXECS_LEFT"))
	if err != nil {
		return
	}
	if left == 0 {
		fmt.Println("done")
		_, _ = os.Stdin.Read(make([]byte, 1))
		os.Exit(0)
	}
	runtime.LockOSThread()
	go func() {
		panic(syscall.Exec(os.Args[0], os.Args, []string{fmt.Sprint("EXECS_LEFT=", left-1), "GORACE=atexit_sleep_ms=0"}))
	}()
	select {}
}

func TestExecFromAnotherThreadIsNoExit(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"EXECS_LEFT=50"}
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	done := make(chan error, 1)
	go func() {
		_, err := stdout.Read(make([]byte, 1))
		done <- err
	}()

	k, e := newKernel(), entry{Process: Process{ProcessID: ProcessID{PID: cmd.Process.Pid}}}
	defer k.close()
	for len(done) == 0 {
		if err := k.read(&e, true); err != nil || e.State == 'Z' {
			t.Fatalf("got the state %c, and %v", e.State, err)
		}
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}
