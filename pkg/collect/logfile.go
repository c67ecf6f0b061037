package collect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// filePoll is the pace where the system does not report changes.
	filePoll = 100 * time.Millisecond
	// fileRecheck catches what it cannot report: a new path, or a write over the network.
	fileRecheck = 2 * time.Second
	// fileBatch lets the lines of a busy file gather, rather than wake for each.
	fileBatch = 10 * time.Millisecond
	// rotatedLinger is how long a rotated file is read after its last line, for a writer yet to reopen.
	rotatedLinger = time.Minute
)

// FollowFile calls each for every line that is added to the file at path(), until
// ctx ends. It waits for a file that is not there yet, and follows rotation by
// renaming and by truncation. What a file held before the call is skipped. Lines
// are read as by ReadLines, in UTF-8 only.
//
// state is called with nil when the file has been opened, and with the cause when it cannot be.
func FollowFile(ctx context.Context, path func() string, each func(LogLine), state func(error)) {
	f := fileFollower{each: each, began: time.Now(), changes: watchFiles(), buf: make([]byte, readBytes)}
	defer f.close()
	defer context.AfterFunc(ctx, f.changes.wake)()
	reported := "nothing yet"
	for {
		err := f.look(path())
		// A rotation leaves the path empty for a moment.
		if f.current != nil && errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if text := fmt.Sprint(err); text != reported {
			reported = text
			state(err)
		}
		if ctx.Err() != nil {
			return
		}
		f.followWrites(ctx)
	}
}

type fileFollower struct {
	each    func(LogLine)
	began   time.Time
	changes *fileWatch
	buf     []byte
	// absent is the path at which nothing was found, so that whatever appears there is new.
	absent           string
	current, rotated *logFile
}

// followWrites reads what is appended to the current file, until anything else happens or it is time to look again.
func (f *fileFollower) followWrites(ctx context.Context) {
	pause := filePoll
	if f.changes.working() {
		pause = fileRecheck
	}
	for due := time.Now().Add(pause); ctx.Err() == nil && time.Now().Before(due); {
		if !f.changes.awaitWrite(time.Until(due)) || f.rotated != nil || f.current == nil || !f.current.readAppended(f.buf) {
			return
		}
	}
}

// look reads what has been added, and moves on to the file that is at path now.
func (f *fileFollower) look(path string) error {
	errOpen := f.open(path)
	if old := f.rotated; old != nil && (old.read(f.buf) != nil || time.Since(old.active) > rotatedLinger) {
		old.close()
		f.rotated = nil
	}
	if f.current == nil {
		return errOpen
	}
	if err := f.current.read(f.buf); err != nil {
		return err
	}
	return errOpen
}

func (f *fileFollower) open(path string) error {
	f.changes.watchDirectoryOf(path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		f.absent = path
	}
	if err != nil || f.current != nil && os.SameFile(info, f.current.info) {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	f.changes.watchFile(path)
	next, err := openLogFile(path, f.each)
	if err != nil {
		return err
	}
	if f.current == nil && f.absent != path && !createdSince(next.file, f.began) {
		next.skipToEnd()
	}
	if f.rotated != nil && os.SameFile(next.info, f.rotated.info) {
		// The path has gone back to the file before: carry on where that was left.
		next.close()
		f.rotated, f.current = f.current, f.rotated
		return nil
	}
	f.rotated.close()
	if f.current != nil {
		f.current.active = time.Now()
	}
	f.rotated, f.current = f.current, next
	return nil
}

func (f *fileFollower) close() {
	f.rotated.close()
	f.current.close()
	f.changes.close()
}

// A logFile is an open file, and how far it has been read.
type logFile struct {
	file   *os.File
	info   fs.FileInfo
	lines  lineSplitter
	active time.Time
	offset int64
	// tail is the bytes just before offset. A truncated file lacks them, even once it has grown again.
	tail []byte
	// midLine is set until the end of a line that began before reading did.
	midLine bool
}

const tailBytes = 128

func openLogFile(path string, each func(LogLine)) (*logFile, error) {
	file, err := openWithoutBlocking(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &logFile{file: file, info: info, lines: lineSplitter{each: each}}, nil
}

func (l *logFile) skipToEnd() {
	l.offset = l.info.Size()
	l.tail = l.bytesBeforeOffset(make([]byte, min(l.offset, tailBytes)))
	l.midLine = len(l.tail) > 0 && l.tail[len(l.tail)-1] != '\n'
}

// bytesBeforeOffset fills as much of buf as it can. A failure shows again at the next read.
func (l *logFile) bytesBeforeOffset(buf []byte) []byte {
	n, _ := l.file.ReadAt(buf, l.offset-int64(len(buf)))
	return buf[:n]
}

// read stops at the file's present size, so that a fast writer cannot hide a rotation.
func (l *logFile) read(buf []byte) error {
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < l.offset || !bytes.Equal(l.tail, l.bytesBeforeOffset(buf[:len(l.tail)])) {
		l.lines.flush()
		l.offset, l.tail, l.midLine = 0, nil, false
	}
	for l.offset < info.Size() {
		n, err := l.file.ReadAt(buf, l.offset)
		l.consume(buf[:n])
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAppended is read in one system call, for the usual case. It reports whether that has read all that was added.
func (l *logFile) readAppended(buf []byte) bool {
	n, err := readCached(l.file, buf, l.offset-int64(len(l.tail)))
	added, ok := bytes.CutPrefix(buf[:n], l.tail)
	if err != nil || !ok || len(added) == 0 {
		return false
	}
	l.consume(added)
	return n < len(buf)
}

func (l *logFile) consume(chunk []byte) {
	l.active = time.Now()
	l.offset += int64(len(chunk))
	l.tail = append(l.tail, chunk[max(0, len(chunk)-tailBytes):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailBytes):]
	if l.midLine {
		var ended bool
		_, chunk, ended = bytes.Cut(chunk, []byte{'\n'})
		l.midLine = !ended
	}
	if len(l.lines.partial.text) == 0 {
		// A writer that does not append leaves a hole of zeros in a truncated file.
		chunk = bytes.TrimLeft(chunk, "\x00")
	}
	l.lines.split(chunk)
}

func (l *logFile) close() {
	if l != nil {
		l.lines.flush()
		l.file.Close()
	}
}
