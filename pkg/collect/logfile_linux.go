package collect

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A fileWatch tells, through inotify(7), when a log file or its folder may have changed.
type fileWatch struct {
	changed chan struct{}
	fd      int
	events  *os.File // nil where the node has run out of inotify instances
	// folder and files hold watch descriptors: the files are the rotated one and the current one.
	folder int
	files  []int
}

func watchFiles() *fileWatch {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	w := &fileWatch{changed: make(chan struct{}), fd: fd, folder: -1}
	if err == nil {
		w.events = os.NewFile(uintptr(fd), "inotify")
		go w.relay()
	}
	return w
}

// relay waits for each change to be taken, so that the kernel merges those that follow it.
func (w *fileWatch) relay() {
	defer close(w.changed)
	buf := make([]byte, 4<<10)
	for {
		if _, err := w.events.Read(buf); err != nil {
			return
		}
		w.changed <- struct{}{}
	}
}

// working is false where a change could go untold for a file that is being read.
func (w *fileWatch) working() bool {
	return len(w.files) == 0 || w.files[len(w.files)-1] >= 0
}

func (w *fileWatch) watchFolderOf(path string) {
	if watch := w.add(filepath.Dir(path), unix.IN_CREATE|unix.IN_MOVED_TO); watch != w.folder {
		w.remove(w.folder)
		w.folder = watch
	}
}

func (w *fileWatch) watchFile(path string) {
	watch := w.add(path, unix.IN_MODIFY)
	w.files = append(slices.DeleteFunc(w.files, func(other int) bool { return other == watch }), watch)
	if len(w.files) > 2 {
		w.remove(w.files[0])
		w.files = w.files[1:]
	}
}

func (w *fileWatch) add(path string, mask uint32) int {
	watch, err := unix.InotifyAddWatch(w.fd, path, mask)
	if err != nil {
		return -1
	}
	return watch
}

func (w *fileWatch) remove(watch int) {
	if watch >= 0 {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) // the kernel has already removed that of a deleted file
	}
}

func (w *fileWatch) close() {
	if w.events != nil {
		w.events.Close()
		for range w.changed { //nolint:revive // Draining lets relay end.
		}
	}
}

// createdSince is false where the file system keeps no time of birth.
func createdSince(f *os.File, t time.Time) bool {
	var stat unix.Statx_t
	err := unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	return err == nil && stat.Mask&unix.STATX_BTIME != 0 && time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).After(t)
}
