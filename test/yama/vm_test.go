// Package yama runs the profiler under a kernel that restricts reading another process's memory, in QEMU.
package yama

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

var guest = flag.Bool("guest", false, "be the virtual machine's init; only the test itself sets this")

// TestYama boots Debian's kernel with this test's own binary as init, which then runs the cases.
func TestYama(t *testing.T) {
	if *guest {
		runCases(t)
		return
	}
	kernels, _ := filepath.Glob(lab.Cache("kernel/boot/vmlinuz-*")) // the pattern is sound
	if len(kernels) == 0 {
		t.Fatal("no kernel is installed; run test/lab/install yama")
	}
	self, err := os.Executable()
	check(t, err)
	initramfs := pack(t, map[string]string{
		"init": self, "profiler": lab.Profiler(t), "operator": lab.Build(t, "internal/inspect/testdata/operator"),
	})
	// When init ends the kernel panics and reboots, at which QEMU exits. Its check of the timer fails on a busy host.
	out, err := exec.CommandContext(t.Context(), "qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nic", "none",
		"-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernels[0], "-initrd", initramfs,
		"-append", "console=ttyS0 quiet no_timer_check panic=-1 -- -guest -test.v -test.timeout=20m").CombinedOutput()
	console, _, _ := strings.Cut(strings.ReplaceAll(string(out), "\r", ""), "Kernel panic - not syncing: Attempted to kill init")
	t.Logf("%s:\n%s", filepath.Base(kernels[0]), console)
	if err != nil || !strings.Contains(console, "--- PASS: TestYama (") {
		t.Errorf("the cases did not pass (QEMU: %v)", err)
	}
}

// pack makes an initramfs of programs, by their names in it.
func pack(t *testing.T, programs map[string]string) string {
	dir, names := t.TempDir(), ""
	for name, path := range programs {
		check(t, os.Symlink(path, filepath.Join(dir, name)))
		names += name + "\n"
	}
	cpio := exec.Command("cpio", "--create", "--format=newc", "--dereference", "--quiet", "--file=initramfs")
	cpio.Dir, cpio.Stdin, cpio.Stderr = dir, strings.NewReader(names), os.Stderr
	check(t, cpio.Run())
	return filepath.Join(dir, "initramfs")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
