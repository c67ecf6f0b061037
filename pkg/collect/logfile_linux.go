package collect

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A fileWatch reports, through inotify(7), when a log file or its directory may have changed.
//
// A busy log wakes it a hundred times a second, so the way from one write to the next has
// only raw system calls and no Go timer, neither of which wakes the runtime's monitor thread.
type fileWatch struct {
	*waker
	fd int // negative where the node has run out of inotify instances
	// directory and files hold watch descriptors: the files are the rotated one and the current one.
	directory int
	files     []int
	woke      time.Time
	events    [4 << 10]byte
}

func watchFiles() *fileWatch {
	w := &fileWatch{waker: newWaker(), fd: -1, directory: -1}
	if fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		if w.fallback == nil && w.add(fd, unix.EPOLLIN|unix.EPOLLET) == nil {
			w.fd = fd
		} else {
			_ = unix.Close(fd)
		}
	}
	return w
}

// awaitWrite waits up to d for a change, and reports whether there were only writes.
func (w *fileWatch) awaitWrite(d time.Duration) (written bool) {
	if !w.wait(d) {
		return false
	}
	// Meanwhile the kernel merges further writes into the event that is still unread.
	if rest := fileBatch - time.Since(w.woke); rest > 0 {
		w.wait(rest)
	}
	w.woke = time.Now()
	written = true
	for {
		n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(w.fd), uintptr(unsafe.Pointer(&w.events[0])), uintptr(len(w.events)))
		if errno != 0 {
			return written
		}
		// An event is a watch descriptor, a mask, a cookie and the length of a name, which a write lacks.
		written = written && n == unix.SizeofInotifyEvent && binary.NativeEndian.Uint32(w.events[4:]) == unix.IN_MODIFY
	}
}

// readCached reads what is in the page cache, and fails rather than wait for a disk or a network.
func readCached(f *os.File, buf []byte, offset int64) (int, error) {
	into := unix.Iovec{Base: &buf[0]}
	into.SetLen(len(buf))
	n, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, f.Fd(), uintptr(unsafe.Pointer(&into)), 1, uintptr(offset), uintptr(offset>>32), unix.RWF_NOWAIT)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// working is false where a change could go unreported for a file that is being read.
func (w *fileWatch) working() bool {
	return len(w.files) == 0 || w.files[len(w.files)-1] >= 0
}

func (w *fileWatch) watchDirectoryOf(path string) {
	if watch := w.addWatch(filepath.Dir(path), unix.IN_CREATE|unix.IN_MOVED_TO); watch != w.directory {
		w.removeWatch(w.directory)
		w.directory = watch
	}
}

func (w *fileWatch) watchFile(path string) {
	watch := w.addWatch(path, unix.IN_MODIFY)
	w.files = append(slices.DeleteFunc(w.files, func(other int) bool { return other == watch }), watch)
	if len(w.files) > 2 {
		w.removeWatch(w.files[0])
		w.files = w.files[1:]
	}
}

func (w *fileWatch) addWatch(path string, mask uint32) int {
	watch, err := unix.InotifyAddWatch(w.fd, path, mask)
	if err != nil {
		return -1
	}
	return watch
}

func (w *fileWatch) removeWatch(watch int) {
	if watch >= 0 {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) // the kernel has already removed that of a deleted file
	}
}

func (w *fileWatch) close() {
	w.waker.close()
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
}

// createdSince is false where the file system keeps no creation time.
func createdSince(f *os.File, t time.Time) bool {
	var stat unix.Statx_t
	err := unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	return err == nil && stat.Mask&unix.STATX_BTIME != 0 && time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).After(t)
}
