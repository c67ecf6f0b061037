package lab

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// CPU is the time that a process has used, to the nanosecond, without its children's.
func CPU(t testing.TB, pid int) time.Duration {
	t.Helper()
	var used unix.Timespec
	must(t, unix.ClockGettime(int32(^pid<<3|2), &used)) // as clock_getcpuclockid(3)
	return time.Duration(used.Nano())
}

// MiB reads a size from /proc/PID/status: "VmRSS", "RssAnon", or the peak, "VmHWM".
func MiB(t testing.TB, pid int, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(t, err)
	return kibibytes / 1024
}
