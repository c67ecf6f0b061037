package sidecar

import (
	"context"
	"os"
	"os/signal"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A cpuAlarm has the kernel wake the loop once the operator has used some CPU, without which it can neither fork nor grow.
// It is a timer of ours on the operator's CPU clock (timer_create(2)), which needs no permission and shows nowhere in the operator.
//
// The kernel checks such timers only at a scheduler tick that finds the operator running, so a burst
// of a millisecond or two can pass unnoticed. The alarm makes peeks rarer, and does not replace them.
type cpuAlarm struct {
	pid int
	// timer is valid while created is set.
	timer   int32
	created bool
	// used is the operator's CPU at the last call of arm.
	used time.Duration
}

// alarmSignal is a real-time signal that neither Go nor a C library uses.
const alarmSignal = unix.Signal(40)

// relayAlarms calls wake for each alarm until ctx ends.
func relayAlarms(ctx context.Context, wake func()) {
	alarms := make(chan os.Signal, 1)
	signal.Notify(alarms, alarmSignal)
	defer signal.Stop(alarms)
	for {
		select {
		case <-ctx.Done():
			return
		case <-alarms:
			wake()
		}
	}
}

// arm reports whether the process has been idle since the last call, and the alarm is set for when it no longer is.
// Its system calls are raw, since an ordinary one wakes the runtime's monitor thread.
func (a *cpuAlarm) arm(pid int) bool {
	clock := uintptr(^pid<<3 | 2) // as clock_getcpuclockid(3)
	if pid != a.pid {
		a.close()
		// struct sigevent: a value, the signal, and SIGEV_SIGNAL, which is zero.
		event := struct {
			_      uintptr
			signal int32
			_      [64]byte
		}{signal: int32(alarmSignal)}
		_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, clock, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&a.timer)))
		a.pid, a.created = pid, errno == 0
	}
	var now unix.Timespec
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&now)), 0); errno != 0 || !a.created {
		return false
	}
	before := a.used
	if a.used = time.Duration(now.Nano()); a.used-before >= alarmCPU {
		return false
	}
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(alarmCPU.Nanoseconds())}
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(a.timer), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	return errno == 0
}

func (a *cpuAlarm) close() {
	if a.created {
		_, _, _ = unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(a.timer), 0, 0)
	}
	*a = cpuAlarm{}
}
