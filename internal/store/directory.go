package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// The other files of a data directory.
const (
	lockName      = "recording.lock"
	scratchPrefix = "recording.tmp-"
	damagedPrefix = "recording.damaged-"
)

var errInUse = errors.New("another profiler is recording there")

// A directory is a data directory that this process has locked.
type directory struct {
	dir    string
	unlock func() error
	// notes tells of the files that were set aside or deleted.
	notes []string
}

// lockDirectory uses SQLite's own lock, which works on every system and ends with the process.
func lockDirectory(dir string) (*directory, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, lockName)
	// SQLite would not say why it cannot create a file.
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			return nil, err
		}
	}
	pool, err := connect(path, "mode=rw")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	if _, err = pool.ExecContext(context.Background(), `PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE`); err != nil {
		_ = pool.Close() // it holds nothing
		if hasCode(err, sqlite3.SQLITE_BUSY) {
			err = errInUse
		}
		return nil, err
	}
	return &directory{dir: dir, unlock: pool.Close}, nil
}

func (f *directory) path() string { return filepath.Join(f.dir, FileName) }

// list returns the paths of the files whose names start so, in order.
func (f *directory) list(prefix string) (paths []string) {
	entries, _ := os.ReadDir(f.dir) // an unreadable directory fails with a better error elsewhere
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(f.dir, entry.Name()))
		}
	}
	return paths
}

func totalSize(paths []string) (size int64) {
	for _, path := range paths {
		size += fileSize(path)
	}
	return size
}

// probe checks that the disk takes that many bytes more.
func (f *directory) probe(size int64) error {
	file, err := os.CreateTemp(f.dir, scratchPrefix)
	if err != nil {
		return err
	}
	page := make([]byte, pageSize)
	for ; size > 0 && err == nil; size -= pageSize {
		_, err = file.Write(page)
	}
	if closeErr := errors.Join(file.Close(), os.Remove(file.Name())); err == nil {
		err = closeErr
	}
	return err
}

// open opens the recording or starts one, setting a damaged one aside.
func (f *directory) open(maxSize, age int64) (*database, error) {
	for _, path := range f.list(scratchPrefix) {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	// Without room to go on, the writer would swing between disk and memory.
	if err := f.probe(min(maxSize/16, 512<<10)); err != nil {
		return nil, err
	}
	db, err := f.openRecording(maxSize, age)
	if isDamage(err) {
		if err = f.setAside(err, maxSize); err == nil {
			db, err = f.openRecording(maxSize, age)
		}
	}
	return db, err
}

func (f *directory) openRecording(maxSize, age int64) (*database, error) {
	if err := refuseNewer(f.path()); err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	room := max(maxSize-totalSize(f.list(damagedPrefix)), MinSize)
	db, err := openFile(f.path(), budget{file: room * 45 / 100, wal: room * 9 / 100, age: age})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	// The checkpoint puts the format in the file's header, and fails to empty a log that is held.
	err = db.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	if err == nil && fileSize(f.path()+"-wal") > db.budget.wal {
		err = errLogHeld
	}
	if err == nil {
		err = db.closeLeftovers()
	}
	if err != nil {
		_ = db.close() // the first error is the cause
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	return db, nil
}

// setAside renames the recording. Earlier damaged ones are deleted once they take half the room.
func (f *directory) setAside(cause error, maxSize int64) error {
	earlier := f.list(damagedPrefix)
	name := damagedPrefix + time.Now().UTC().Format("20060102T150405.000") + ".db"
	for _, suffix := range []string{"-wal", ""} {
		if err := os.Rename(f.path()+suffix, filepath.Join(f.dir, name+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Remove(f.path() + "-shm"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.notes = append(f.notes, fmt.Sprintf("the earlier recording was damaged (%v) and is set aside as %s", cause, name))
	for _, path := range earlier {
		if totalSize(f.list(damagedPrefix)) <= maxSize/2 {
			break
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		f.notes = append(f.notes, filepath.Base(path)+" was deleted to make room")
	}
	f.notes = slices.Clone(f.notes[max(len(f.notes)-4, 0):])
	return nil
}
