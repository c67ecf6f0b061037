package yama

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The emulated machine is many times slower than its host.
const patience = 4 * time.Minute

func runCases(t *testing.T) {
	boot(t)
	operator, launched := []string{"/operator", "queues"}, []string{"/profiler", "launch", "--", "/operator", "queues"}
	for _, c := range []struct {
		name         string
		scope        int
		operator     []string
		capabilities []uintptr // the profiler's
		remedy       string    // empty if reading works
	}{
		{"sibling at scope 0", 0, operator, nil, ""},
		{"sibling at scope 1", 1, operator, nil, "profiler run"},
		{"launcher at scope 1", 1, launched, nil, ""},
		{"launcher at scope 2", 2, launched, nil, "CAP_SYS_PTRACE"},
		{"SYS_PTRACE at scope 2", 2, operator, []uintptr{unix.CAP_SYS_PTRACE}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			check(t, os.WriteFile("/proc/sys/kernel/yama/ptrace_scope", []byte(strconv.Itoa(c.scope)), 0))
			pid, addr := start(t, nil, c.operator...), lab.FreeAddr(t)
			start(t, c.capabilities, "/profiler", "watch", "--pid", strconv.Itoa(pid), "--listen", addr, "--metrics-listen=")
			sidecar := &lab.Sidecar{URL: "http://" + addr}
			memory := memoryCheck(t, sidecar, pid)
			t.Logf("%+v", memory)
			if c.remedy == "" {
				wantEverything(t, sidecar, memory)
				return
			}
			if memory.Working || !strings.Contains(memory.Why, fmt.Sprint("ptrace_scope is ", c.scope)) || !strings.Contains(memory.Remedy, c.remedy) {
				t.Errorf("the check does not blame Yama and advise %q", c.remedy)
			}
			// The rest goes on, and what cannot be seen is not shown as empty.
			lab.Eventually(t, patience, func() error {
				return expect(sidecar, "processes", func(s snapshot[struct{ PID int }]) bool { return len(s.Items) == 1 && s.Items[0].PID == pid })
			})
			check(t, expect(sidecar, "queues", func(s snapshot[model.Queue]) bool { return s.Time.IsZero() && len(s.Items) == 0 }))
		})
	}
}

// boot does the little that init must, and gives up what a restricted pod does.
func boot(t *testing.T) {
	for dir, fs := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs", "/tmp": "tmpfs"} {
		check(t, os.MkdirAll(dir, 0o755))
		check(t, unix.Mount(fs, dir, fs, 0, ""))
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	loopback, err := unix.NewIfreq("lo")
	check(t, err)
	loopback.SetUint16(unix.IFF_UP)
	check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	if _, _, errno := syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0); errno != 0 {
		t.Fatal(errno)
	}
}

// start runs a program as a pod's user, until the test ends, and returns its pid.
func start(t *testing.T, capabilities []uintptr, args ...string) int {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65532, Gid: 65532}, AmbientCaps: capabilities}
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe() // the operator ends with its input
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	return cmd.Process.Pid
}

// memoryCheck waits for the check of the operator itself: the launcher is a Go program too.
func memoryCheck(t *testing.T, sidecar *lab.Sidecar, pid int) (memory model.Ability) {
	lab.Eventually(t, patience, func() error {
		if exe, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); exe != "/operator" {
			return fmt.Errorf("the process runs %q", exe)
		}
		return expect(sidecar, "status", func(s model.Status) bool {
			i := slices.IndexFunc(s.Abilities, func(a model.Ability) bool { return a.Name == model.AbilityMemory })
			if i >= 0 {
				memory = s.Abilities[i]
			}
			return i >= 0
		})
	})
	return memory
}

type snapshot[T any] struct {
	Time  time.Time
	Items []T
}

func wantEverything(t *testing.T, sidecar *lab.Sidecar, memory model.Ability) {
	if !memory.Working {
		t.Fatal("the memory is not read")
	}
	lab.Eventually(t, patience, func() error {
		return expect(sidecar, "queues", func(s snapshot[model.Queue]) bool {
			return slices.ContainsFunc(s.Items, func(q model.Queue) bool {
				return q.Controller == "vault-controller" && len(q.InWork) == 2 && q.InWork[0].Namespace == "shop"
			})
		})
	})
	lab.Eventually(t, patience, func() error {
		return expect(sidecar, "caches", func(s snapshot[model.Cache]) bool { return len(s.Items) == 1 && s.Items[0].Kind == "Vault" })
	})
	for _, profile := range []string{model.ProfileHeap, model.ProfileGoroutine} {
		_, err := lab.Post(sidecar.URL+"/api/v1/captures", "application/json", `{"profile": "`+profile+`"}`)
		check(t, err)
		lab.Eventually(t, patience, func() error {
			return expect(sidecar, "captures", func(page model.Page[model.Capture]) bool {
				return slices.ContainsFunc(page.Items, func(c model.Capture) bool { return c.Profile == profile && c.Source == "memory" && c.Total > 0 })
			})
		})
	}
}

func expect[T any](sidecar *lab.Sidecar, route string, holds func(T) bool) error {
	value, err := lab.Get[T](sidecar, route)
	if err == nil && !holds(value) {
		err = fmt.Errorf("%s is %+v", route, value)
	}
	return err
}
