// Package store keeps the recording: one SQLite file with all that the profiler saw.
//
// # Format
//
// This is format 3: the .sql files have the tables, layout.go the packed columns,
// and codec.go their encoding. The file's user_version is its format. An
// older one is migrated, and a newer one is left untouched.
//
// Frequent records (usage, reconciles, process tables, metrics, caches, queues) are
// packed, with their strings and objects replaced by integer keys. Rare ones are JSON.
// A row per minute sums up the rest, so that a query over a day reads 1,440 rows.
//
// # Crash guarantee
//
// A [Writer] commits once a second to a write-ahead log. If the process is
// killed, the file opens whole and lacks at most the last two seconds. Commits
// do not wait for the disk: if the machine loses power, the file is still whole,
// but can lack what came after the last checkpoint, some minutes at most.
package store

import (
	"errors"
	"fmt"
	"math"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// FileName is the recording's name in a data directory.
const FileName = "recording.db"

var (
	// ErrNotFound means that the recording has no record with that ID.
	ErrNotFound = errors.New("not found")
	// ErrBadQuery means that a query's sort or cursor makes no sense.
	ErrBadQuery = errors.New("bad query")

	errDamaged = errors.New("damaged")
	errForeign = errors.New("not a recording")
	errNewer   = errors.New("written by a newer profiler")
)

func badQuery(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadQuery, fmt.Sprintf(format, args...))
}

// hasCode reports whether err is SQLite's, with that primary result code.
func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == code
}

func isDamage(err error) bool {
	return errors.Is(err, errDamaged) || errors.Is(err, errForeign) ||
		hasCode(err, sqlite3.SQLITE_CORRUPT) || hasCode(err, sqlite3.SQLITE_NOTADB)
}

// Times are kept as microseconds since 1970.
const (
	second = int64(time.Second / time.Microsecond)
	minute = 60 * second
	// forever is the end of what still runs. It leaves room for arithmetic.
	forever = int64(math.MaxInt64 / 4)
)

func timeAt(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// floor rounds t down to a multiple of step, also before 1970.
func floor(t, step int64) int64 { return t - (t%step+step)%step }

// A span is a range of time with both ends given.
type span struct{ from, to int64 }

func spanOf(r model.Range) span {
	s := span{-forever, forever}
	if !r.From.IsZero() {
		s.from = r.From.UnixMicro()
	}
	if !r.To.IsZero() {
		s.to = r.To.UnixMicro()
	}
	return s
}
