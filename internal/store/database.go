package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A source is a database as its readers see it.
type source struct {
	pool *sql.DB
	// path is empty for one in memory.
	path string
	// damaged is set by a reader that finds it so, for the writer to act on.
	damaged  atomic.Bool
	labels   labelCache
	unbroken unbrokenRuns
	catalog  catalog
}

func newSource(path, params string) (*source, error) {
	pool, err := connect(path, params+"&_pragma=busy_timeout(5000)&_pragma=query_only(1)")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(4)
	pool.SetMaxIdleConns(1)
	pool.SetConnMaxIdleTime(30 * time.Second) // which gives its page cache back at rest
	return &source{pool: pool, path: path}, nil
}

// A database is one that is open for writing. One goroutine uses it at a time.
type database struct {
	dictionary
	pool    *sql.DB
	readers *source
	budget  budget
	// now is the time of the last Usage: the store reads no clock of its own.
	now int64
	// stale holds the minutes known to be marked so, with their reach.
	stale map[int64]int64
	chain chain
	// written counts the bytes put since the size was last checked, roughly.
	written int64
	// summed and aged are when those jobs were last done.
	summed, aged int64
	// thinned is the time up to which only whole process tables are left.
	thinned int64
	// samplesThinned is the last minute whose samples of caches and queues have been thinned.
	samplesThinned int64
	// coarsened is the time up to which scrapes and queues have been thinned further.
	coarsened int64
	// kindless holds the controllers whose work was recorded without a kind.
	kindless map[string]bool
	// captured is set when captures or incidents may have outgrown their shares.
	captured  bool
	closeOnce sync.Once
}

// A budget shares out the room that a recording may take.
type budget struct {
	// file bounds the database, and so also a copy of it. wal bounds its log.
	file, wal int64
	// age is in microseconds.
	age int64
}

// memoryBudget bounds the recording that stands in while the disk cannot be used.
const memoryBudget = 3 << 20

func openFile(path string, b budget) (*database, error) {
	checkpoint := min(b.wal/4, 1000*pageSize)
	return openDatabase(path, "mode=rwc", b, fmt.Sprintf(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
		PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d`, checkpoint/pageSize, checkpoint))
}

func openMemory(age int64) (*database, error) {
	name := filepath.Join(string(filepath.Separator), rand.Text())
	db, err := openDatabase(name, "vfs=memdb", budget{file: memoryBudget, age: age}, "PRAGMA busy_timeout = 5000")
	if err == nil {
		db.readers.path = ""
	}
	return db, err
}

func openDatabase(path, params string, b budget, pragmas string) (*database, error) {
	pool, err := connect(path, params)
	if err != nil {
		return nil, err
	}
	s, err := newSession(context.Background(), pool)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	db := &database{dictionary: dictionary{session: s}, pool: pool, budget: b, samplesThinned: -forever, coarsened: -forever}
	err = s.script(fmt.Sprintf("PRAGMA busy_timeout = 250; PRAGMA page_size = %d", pageSize))
	if err == nil {
		// A file that is not ours to write stays as it is.
		_, err = s.format()
	}
	if err == nil {
		err = s.script("PRAGMA auto_vacuum = INCREMENTAL; " + pragmas)
	}
	if err == nil {
		err = s.migrate()
	}
	if err == nil {
		err = db.capSize()
	}
	if err == nil {
		db.readers, err = newSource(path, strings.Replace(params, "mode=rwc", "mode=rw", 1))
	}
	if err != nil {
		_ = db.close() // the first error is the cause
		return nil, err
	}
	return db, nil
}

// capSize makes SQLite refuse to grow the file past its budget, or past its size if that is more.
func (db *database) capSize() error {
	return db.script(fmt.Sprintf("PRAGMA max_page_count = %d", db.budget.file/pageSize))
}

func (db *database) close() (err error) {
	db.closeOnce.Do(func() {
		if db.readers != nil {
			err = db.readers.pool.Close()
		}
		err = errors.Join(err, db.session.close(), db.pool.Close())
	})
	return err
}

// change runs do in a transaction. If it fails, so does all that was cached of it.
func (db *database) change(do func() error) error {
	err := db.transact(do)
	if err != nil {
		db.forget()
		db.stale, db.chain = nil, chain{}
	}
	return err
}

// fileSize returns zero for a file that is not there.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
