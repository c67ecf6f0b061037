package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	sqlite3 "modernc.org/sqlite/lib"
)

var errEmpty = fmt.Errorf("%w: the file is empty", errForeign)

// Open opens a saved recording, or that of a running sidecar. It never changes
// the file, and creates none beside it.
func Open(path string) (*Recording, error) {
	r, err := openReadOnly(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		err = pathErr.Err
	}
	if hasCode(err, sqlite3.SQLITE_CORRUPT) {
		err = fmt.Errorf("the recording is damaged or cut short: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func openReadOnly(path string) (*Recording, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("is a directory: name the file, such as %s", filepath.Join(path, FileName))
	case !info.Mode().IsRegular():
		return openCopy(path)
	case info.Size() == 0:
		return nil, errEmpty
	}
	// SQLite looks for the log beside the real file.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	params := "mode=ro&immutable=1"
	if fileSize(path+"-shm") > 0 && exists(path+"-wal") {
		params = "mode=ro&readonly_shm=1"
	} else if fileSize(path+"-wal") > 0 {
		// SQLite would create the log's index beside it.
		return openCopy(path)
	}
	r, format, err := openInPlace(path, params)
	if err == nil && format < len(migrations) {
		if err := r.Close(); err != nil {
			return nil, err
		}
		return openCopy(path)
	}
	return r, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func openInPlace(path, params string) (*Recording, int, error) {
	src, err := newSource(path, params)
	if err != nil {
		return nil, 0, err
	}
	r := newRecording(src)
	r.scratch = []string{os.TempDir(), filepath.Dir(path)}
	r.release = src.pool.Close
	format, err := read(context.Background(), r, (*dictionary).format)
	if err == nil && format == 0 {
		err = errEmpty
	}
	if err != nil {
		_ = r.Close() // the first error is the cause
		return nil, 0, explain(path, err)
	}
	return r, format, nil
}

// explain looks at a file that SQLite refused, for a better message than its own.
func explain(path string, err error) error {
	if !hasCode(err, sqlite3.SQLITE_NOTADB) && !hasCode(err, sqlite3.SQLITE_CANTOPEN) {
		return err
	}
	file, openErr := os.Open(path)
	if openErr != nil {
		return openErr
	}
	defer file.Close()
	var start [2]byte
	if _, readErr := io.ReadFull(file, start[:]); readErr != nil || hasCode(err, sqlite3.SQLITE_NOTADB) {
		switch string(start[:]) {
		case "\xff\xfe":
			return fmt.Errorf("%w: PowerShell's > has turned it into UTF-16 text; save it again from cmd.exe or PowerShell 7.4", errForeign)
		case "\x1f\x8b", "PK":
			return fmt.Errorf("%w: it is compressed; unpack it first", errForeign)
		}
		return fmt.Errorf("%w: it is not a SQLite file", errForeign)
	}
	return err
}

// openCopy opens a private copy, where the file cannot be read as it lies.
func openCopy(path string) (r *Recording, err error) {
	dir, err := os.MkdirTemp("", "recording-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir) // the first error is the cause
		}
	}()
	private := filepath.Join(dir, FileName)
	if err := copyFile(path, private); err != nil {
		return nil, err
	}
	if fileSize(private) == 0 {
		return nil, errEmpty
	}
	if err := copyFile(path+"-wal", private+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	db, err := openDatabase(private, "mode=rw", budget{file: 1 << 40}, "PRAGMA journal_mode = DELETE")
	if err != nil {
		return nil, explain(private, err)
	}
	r = newRecording(db.readers)
	r.scratch = []string{dir}
	r.release = func() error { return errors.Join(db.close(), os.RemoveAll(dir)) }
	return r, nil
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
