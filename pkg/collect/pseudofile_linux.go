package collect

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// readStart makes a raw call: these files never block, and an ordinary call
// wakes the runtime's monitor thread, which costs more than the rest of a peek.
func (f *pseudoFile) readStart() (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, f.fd, uintptr(unsafe.Pointer(&f.buf[0])), uintptr(len(f.buf)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
