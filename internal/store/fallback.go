package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// When the disk fails, a Writer moves to a small recording in memory, so that the
// dashboard and findings go on. When the disk is back, it carries that over.

const retryInterval = 3 * time.Second

var (
	errClosed  = errors.New("the recording is closed")
	errLogHeld = errors.New("another program keeps reading the recording, so its log cannot be emptied")
	errTooSlow = errors.New("the download was too slow: the recording's log had no more room to wait for it")
)

// commit writes one part, elsewhere if need be, and then does the maintenance.
func (w *Writer) commit(p *pending, tidy bool) error {
	unfit, err := w.db.write(p)
	if err != nil && w.recover(err) {
		unfit, err = w.db.write(p)
	}
	w.count("recording_unfit_record", unfit)
	if err != nil {
		w.count("recording_failed_commit", 1)
		return err
	}
	if !tidy {
		return nil
	}
	dropped, err := w.db.tidy()
	w.count("incident_thinned", dropped)
	if err == nil {
		err = w.boundLog()
	}
	if err != nil {
		w.recover(err)
	}
	return nil
}

// boundLog keeps the write-ahead log within its budget. It only grows past that
// while a reader holds on to an old snapshot.
func (w *Writer) boundLog() error {
	if w.directory == nil {
		return nil
	}
	log, b := w.directory.path()+"-wal", w.db.budget
	info, err := os.Stat(log)
	if err != nil || info.Size() <= b.wal/2 {
		return err // a log that is gone means that the directory was emptied
	}
	// A reader that needs no file of its own lends the room of a copy to the log.
	lent := b.wal/2 + b.file
	if c := w.recording.copying.Load(); c != nil {
		if c.spools && info.Size() <= b.wal*3/4 || !c.spools && info.Size() <= lent {
			return nil
		}
		c.abort(errTooSlow)
	}
	if err := w.db.exec(`PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		return err
	}
	if fileSize(log) > lent+b.wal/4 {
		return errLogHeld
	}
	return nil
}

// recover moves to another database if the cause lies with this one, and reports whether it did.
func (w *Writer) recover(cause error) bool {
	if w.directory == nil || errors.Is(cause, errBudget) {
		return false
	}
	if isDamage(cause) {
		w.recording.abortCopy(cause)
		_ = w.db.close() // it is past saving
		cause = w.directory.setAside(cause, w.options.MaxSize)
		w.notes = w.directory.notes
		w.count("recording_damaged", 1)
		_ = w.release()
		w.db = nil
		if cause == nil {
			cause = w.moveToDisk()
		}
		if cause != nil {
			w.moveToMemory(cause)
		}
		return true
	}
	// The system's error is plainer than SQLite's.
	if err := w.directory.probe(w.db.budget.wal / 64); err != nil {
		cause = err
	}
	w.moveToMemory(cause)
	return true
}

// reconsider acts on damage that a reader found, and goes back to the disk when it can.
func (w *Writer) reconsider() {
	if w.db.readers.damaged.Swap(false) {
		w.recover(fmt.Errorf("%w pages", errDamaged))
	}
	if w.directory == nil && time.Now().After(w.retryAt) {
		began := time.Now()
		if err := w.moveToDisk(); err != nil {
			w.retryAt = time.Now().Add(max(retryInterval, 100*time.Since(began)))
			w.reportMissing(err)
		}
	}
}

func (w *Writer) moveToDisk() (err error) {
	defer func() {
		if err != nil {
			// The paths of our own files in it would only distract.
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			err = fmt.Errorf("cannot record in %s: %w", w.options.Dir, err)
		}
	}()
	if w.options.MaxSize < MinSize {
		return fmt.Errorf("the size limit is %d bytes, and must be at least 1Mi", w.options.MaxSize)
	}
	f, err := lockDirectory(w.options.Dir)
	if err != nil {
		return err
	}
	db, err := f.open(w.options.MaxSize, w.options.MaxAge.Microseconds())
	if len(f.notes) > 0 {
		w.notes = f.notes
		w.count("recording_damaged", 1)
	}
	if err != nil {
		return cmp.Or(err, f.unlock())
	}
	if w.db != nil {
		err = carry(w.db, db, -forever)
	}
	if err == nil {
		err = w.shareState(db)
	}
	if err != nil {
		return cmp.Or(err, db.close(), f.unlock())
	}
	w.switchTo(db, f)
	how := append([]string{"writing to " + f.path()}, w.notes...)
	w.options.Emit(model.Working(model.AbilityRecording, strings.Join(how, "; ")))
	return nil
}

func (w *Writer) moveToMemory(cause error) {
	db, err := openMemory(w.options.MaxAge.Microseconds())
	if err != nil {
		panic(fmt.Sprintf("store: a database in memory needs nothing but memory: %v", err))
	}
	if w.db != nil {
		// Whatever can still be read is a gain.
		_ = carry(w.db, db, w.db.now-5*minute)
	}
	w.switchTo(db, nil)
	w.retryAt = time.Now().Add(retryInterval)
	w.reportMissing(cause)
}

func (w *Writer) reportMissing(cause error) {
	remedy := "Make room on the volume or lower --max-size, or give --data-dir a directory that this user can write. Recording resumes by itself."
	switch {
	case errors.Is(cause, errInUse):
		remedy = "Give each profiler its own --data-dir. This one takes over when the other stops."
	case errors.Is(cause, errNewer):
		remedy = "Run the newer profiler again, or move " + FileName + " away."
	}
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = fmt.Errorf("cannot record in %s: %w", w.options.Dir, pathErr.Err)
	}
	w.options.Emit(model.Missing(model.AbilityRecording, cause.Error()+"; the latest records are kept in memory", remedy))
}

func (w *Writer) switchTo(db *database, f *directory) {
	w.recording.source.Store(db.readers)
	if w.db != nil {
		_ = w.release() // all that could be saved has been carried over
	}
	w.db, w.directory = db, f
}

// release closes the database and unlocks its directory.
func (w *Writer) release() error {
	err := w.db.close()
	if w.directory != nil {
		err = errors.Join(err, w.directory.unlock())
		w.directory = nil
	}
	return err
}

// shareState reads the saved state, and saves what has been observed since, which is newer.
func (w *Writer) shareState(db *database) error {
	saved := map[string][]byte{}
	var key string
	var value []byte
	err := db.get(`SELECT key, value FROM state WHERE key != ?`, saltKey).each(func() error {
		saved[key] = value
		return nil
	}, &key, &value)
	if err != nil {
		return err
	}
	w.mu.Lock()
	observed := maps.Clone(w.state)
	maps.Copy(saved, observed)
	w.state = saved
	w.mu.Unlock()
	_, err = db.write(&pending{state: observed})
	return err
}
