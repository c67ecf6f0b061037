package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestLaunchLeavesTheCommandUnchanged(t *testing.T) {
	t.Parallel()
	// The shell lowers a limit that Go raises and ignores a signal, and then shows what the command inherits.
	const (
		prepare = `ulimit -Sn 200; trap "" HUP; umask 027; echo $$ >&2; exec "$@"`
		show    = `echo $$ >&2; grep -E "^(Sig(Blk|Ign)|Umask)" /proc/self/status; ls /proc/$$/fd; cat /proc/$$/limits /proc/$$/cmdline /proc/$$/environ; exit 7`
	)
	inherited := func(launcher ...string) string {
		cmd := exec.Command("sh", append(append([]string{"-c", prepare, "sh"}, launcher...), "sh", "-c", show, "--help", "", "a b", "--")...)
		var pids strings.Builder
		cmd.Env, cmd.Stderr = []string{"BE_THE_PROFILER=1", "PATH=" + os.Getenv("PATH"), "EMPTY="}, &pids
		out, err := cmd.Output()
		if cmd.ProcessState.ExitCode() != 7 || pids.String() != fmt.Sprintf("%d\n%[1]d\n", cmd.Process.Pid) {
			t.Fatalf("%v: got %v, and on stderr %q", launcher, err, &pids)
		}
		return string(out)
	}
	if direct, launched := inherited(), inherited(os.Args[0], "launch", "--"); launched != direct {
		t.Errorf("launched:\n%s\nstarted directly:\n%s", launched, direct)
	}
}

func TestLaunchStartsTheCommandWithoutConsent(t *testing.T) {
	t.Parallel()
	// The filter is this thread's and its children's. The thread stays locked, and so ends with the test.
	runtime.LockOSThread()
	const firstArgument = 16 // in struct seccomp_data
	refuse := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.PR_SET_PTRACER, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	program := unix.SockFprog{Len: uint16(len(refuse)), Filter: &refuse[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
	out, err := profiler(t, "launch", "--", "echo", "started").CombinedOutput()
	if err != nil || !strings.HasSuffix(string(out), "without consent to read its memory: operation not permitted\nstarted\n") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestLaunchFailsAsAShellDoes(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int{"no-such-operator": 127, "/no/such/operator": 127, "/proc/version": 126} {
		cmd := profiler(t, "launch", "--", command)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want || !strings.Contains(string(out), command) {
			t.Errorf("%s: got %v, want %d: %s", command, cmd.ProcessState, want, out)
		}
	}
}

func TestLaunchInstallsItself(t *testing.T) {
	t.Parallel()
	copied := filepath.Join(t.TempDir(), "profiler")
	for range 2 { // as when a pod's sandbox is made anew
		if out, err := profiler(t, "launch", "--install", copied).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	if info, err := os.Stat(copied); err != nil || info.Mode() != 0o755 {
		t.Fatalf("got %v, %v", info, err)
	}
	cmd := profiler(t, "launch", "echo", "-n", "started")
	cmd.Path = copied
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "started" {
		t.Errorf("got %v: %s", err, out)
	}
}
