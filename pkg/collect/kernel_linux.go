package collect

import (
	"errors"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linuxKernel reads Linux's process table. A process that has not run costs one read
// of its CPU clock, which is cheaper than a stat file and counts nanoseconds.
// No descriptor is kept for it: each would pin a page of the sidecar's memory.
type linuxKernel struct {
	lastPID   *pseudoFile
	trail     pidTrail
	listed    map[int]bool // the last listing, where PIDs cannot be probed
	hasClocks bool
	path      []byte
	buf       [1024]byte
}

func newKernel() kernel {
	k := &linuxKernel{}
	k.lastPID, _ = openPseudoFile("/proc/sys/kernel/ns_last_pid") // without it, newPIDs compares listings
	_, k.hasClocks = cpuClock(os.Getpid())
	return k
}

func (k *linuxKernel) close() { k.lastPID.close() }

func (k *linuxKernel) all() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // a partial listing is still of use
	var pids []int
	for _, name := range names {
		if pid := number([]byte(name)); pid > 0 {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

func (k *linuxKernel) newPIDs(now time.Time) ([]int, bool) {
	text, err := k.lastPID.read()
	if err != nil {
		return newSince(&k.listed, k.all())
	}
	return k.trail.advance(int(number(text)), now, k.all)
}

func (k *linuxKernel) read(e *entry, force bool) error {
	// The clock comes first: whatever happens after it shows as a change next time.
	cpu, alive := cpuClock(e.PID)
	if k.hasClocks && !alive {
		return errGone
	}
	if k.hasClocks && cpu == e.CPU && !force && e.State == 'S' {
		return nil
	}
	s, err := k.readStat(e.PID)
	known := e.State != 0
	// A stat file is that of the first thread. When another one calls exec, as in a Go entrypoint,
	// the first exits and the file is briefly wrong or missing, while the process's clock runs on.
	if known && (errors.Is(err, errGone) || err == nil && s.noProcess()) {
		if _, alive := cpuClock(e.PID); alive {
			return nil
		}
	}
	if s.state == 'Z' && s.threads > 1 {
		s.state = 'D'
	}
	switch {
	case err != nil:
		return err
	case s.state == 'X', s.noProcess(), known && s.start != e.StartTicks:
		return errGone
	case !known:
		e.StartTicks, e.Start = s.start, bootTime().Add(time.Duration(s.start)*tick)
	}
	if !k.hasClocks {
		cpu = s.own
	}
	if e.Comm != string(s.comm) {
		e.Comm = string(s.comm)
	}
	if s.stack != 0 { // a process on its way out shows none
		e.stack = s.stack
	}
	e.PPID, e.State, e.Forked, e.Threads = s.ppid, s.state, s.forked, s.threads
	e.CPU, e.ChildCPU, e.RSS = max(cpu, e.CPU), s.children, s.rssPages*int64(os.Getpagesize())
	return nil
}

func (k *linuxKernel) readStat(pid int) (stat, error) {
	k.path = append(strconv.AppendInt(append(k.path[:0], "/proc/"...), int64(pid), 10), "/stat\x00"...)
	cwd := unix.AT_FDCWD
	// Unlike unix.Open, this allocates nothing.
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&k.path[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return stat{}, goneOr(errno)
	}
	// A stat file can wait on a process that is in exec, so the scheduler is notified.
	n, err := unix.Read(int(fd), k.buf[:])
	_ = unix.Close(int(fd))
	if err != nil {
		return stat{}, goneOr(err)
	}
	return parseStat(k.buf[:n])
}

func goneOr(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return errGone
	}
	return err
}

// cpuClock reads the clock of clock_getcpuclockid(3), which needs no permission.
// It fails for a thread's ID, and for a process that has been reaped.
func cpuClock(pid int) (time.Duration, bool) {
	const scheduler = 2 // CPUCLOCK_SCHED
	return readClock(^pid<<3 | scheduler)
}

func readClock(id int) (time.Duration, bool) {
	var ts unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&ts)), 0)
	return time.Duration(ts.Nano()), errno == 0
}

// bootTime is worked out anew each time, so that it follows a clock that is set.
func bootTime() time.Time {
	uptime, _ := readClock(unix.CLOCK_BOOTTIME)
	return time.Now().Add(-uptime)
}
