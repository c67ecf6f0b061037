package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// relaxTimers lets the kernel end each sleep a little late. Whenever the sidecar works, the Go runtime's monitor thread
// sleeps 20 µs at a time, which would be a seventh of all its CPU. Children inherit the setting, so `run` must not make it.
func relaxTimers() {
	const slack = 2 * time.Millisecond
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // a build with cgo cannot, and costs more
}
