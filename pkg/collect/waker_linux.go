package collect

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A waker sleeps until a timerfd or a pidfd is ready. Both sit in an epoll set
// that Go's poller waits on. Go's own timers would also wake the runtime's
// monitor thread, and waking up is most of what an idle sidecar does.
type waker struct {
	fallback sleeper // where the descriptors cannot be had
	file     *os.File
	conn     syscall.RawConn
	epoll    int
	timer    int
	woken    atomic.Bool
	watched  int
	poll     func(fd uintptr) bool // made once, since a closure allocates
	events   [16]unix.EpollEvent
	exited   bool
}

// An exitWatch is a process's pidfd.
type exitWatch struct {
	fd    int
	tried bool
}

// maxWatched bounds the pidfds. With more children than that, endings share scans anyway.
const maxWatched = 256

func newWaker() *waker {
	w := &waker{}
	if w.open() != nil {
		w.close()
		return &waker{fallback: make(sleeper, 1)}
	}
	w.poll = w.ready
	return w
}

func (w *waker) open() (err error) {
	if w.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	_ = unix.SetNonblock(w.epoll, true) // which makes NewFile hand it to the poller, as checked below
	w.file = os.NewFile(uintptr(w.epoll), "epoll")
	if err = w.file.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	if w.conn, err = w.file.SyscallConn(); err != nil {
		return err
	}
	if w.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err != nil {
		return err
	}
	return w.add(w.timer, unix.EPOLLIN)
}

func (w *waker) add(fd int, events uint32) error {
	return unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (w *waker) wait(d time.Duration) (exited bool) {
	if w.fallback != nil {
		w.fallback.wait(d)
		return false
	}
	w.arm(d)
	if w.woken.Swap(false) {
		return false
	}
	w.exited = false
	_ = w.conn.Read(w.poll) // fails only once closed
	w.woken.Store(false)
	return w.exited
}

func (w *waker) ready(epoll uintptr) bool {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&w.events[0])), uintptr(len(w.events)), 0, 0, 0)
	if errno != 0 {
		return true
	}
	for _, event := range w.events[:n] {
		w.exited = w.exited || int(event.Fd) != w.timer
	}
	return n > 0
}

// arm sets the timer, which also clears its last expiry.
func (w *waker) arm(d time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(max(d.Nanoseconds(), 1))}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(w.timer), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (w *waker) wake() {
	if w.fallback != nil {
		w.fallback.wake()
		return
	}
	// Control keeps the descriptors open meanwhile, and does nothing once they are closed.
	_ = w.conn.Control(func(uintptr) {
		w.woken.Store(true)
		w.arm(0)
	})
}

// watch is best effort: without a pidfd, an exit is seen by the next scan.
func (w *waker) watch(exit *exitWatch, pid int) {
	if exit.tried || w.fallback != nil || w.watched >= maxWatched {
		return
	}
	exit.tried = true
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	exit.fd = fd
	w.watched++
	_ = w.add(fd, unix.EPOLLIN|unix.EPOLLONESHOT)
}

func (w *waker) unwatch(exit *exitWatch) {
	if exit.fd > 0 {
		_ = unix.Close(exit.fd)
		exit.fd = 0
		w.watched--
	}
}

func (w *waker) close() {
	if w.file != nil {
		_ = w.file.Close()
	}
	if w.timer > 0 {
		_ = unix.Close(w.timer)
	}
}
