package store

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// The bounds of a recording.
const (
	DefaultMaxAge  = 48 * time.Hour
	DefaultMaxSize = 200 << 20
	MinSize        = 1 << 20
)

// commitDelay is how long a record waits if no Usage comes to be committed with.
const commitDelay = 1100 * time.Millisecond

// Options says where and how much to record.
type Options struct {
	Dir string
	// MaxAge and MaxSize have defaults. MaxSize bounds all that Dir holds.
	MaxAge  time.Duration
	MaxSize int64
	Emit    model.Emit
}

// A Writer writes batches to the recording.
type Writer struct {
	options   Options
	recording *Recording
	wake      chan struct{}
	// overdue wakes Run unless a commit comes first, which at rest it always does.
	overdue *time.Timer

	mu      sync.Mutex
	pending pending
	state   map[string][]byte

	// turn is held to use what follows. It is a channel so that Flush can give up.
	turn chan struct{}
	// db is nil once closed. directory is nil while db is in memory.
	db        *database
	directory *directory
	retryAt   time.Time
	// notes outlive the directory that they are about.
	notes []string
}

// NewWriter opens the recording in the directory, or starts one. It always returns a
// usable Writer: if the directory cannot be used, the error says why, and the Writer
// records in memory until it can.
func NewWriter(o Options) (*Writer, error) {
	o.MaxAge = max(cmp.Or(o.MaxAge, DefaultMaxAge), time.Second)
	o.MaxSize = cmp.Or(o.MaxSize, DefaultMaxSize)
	if o.Emit == nil {
		o.Emit = func(model.Batch) {}
	}
	w := &Writer{
		options:   o,
		recording: newRecording(nil),
		wake:      make(chan struct{}, 1),
		state:     map[string][]byte{},
		pending:   pending{running: map[string]bool{}},
		turn:      make(chan struct{}, 1),
	}
	w.recording.scratch = []string{o.Dir, os.TempDir()}
	w.overdue = time.AfterFunc(commitDelay, w.commitSoon)
	w.overdue.Stop()
	err := w.moveToDisk()
	if err != nil {
		w.moveToMemory(err)
	}
	return w, err
}

// Recording returns the view for queries, which is valid until the Writer is closed.
func (w *Writer) Recording() *Recording { return w.recording }

// Observe queues a batch for the next commit. It never waits for the disk.
func (w *Writer) Observe(b model.Batch) {
	if b.Processes != nil {
		w.recording.processes.Store(b.Processes)
	}
	if b.Usage != nil {
		w.recording.clock.Store(b.Usage.Time.UnixMicro())
	}
	w.mu.Lock()
	before := w.pending.size
	w.pending.add(&b)
	after := w.pending.size
	maps.Copy(w.state, b.State)
	w.mu.Unlock()

	switch {
	case b.Usage != nil, len(b.Captures) > 0, len(b.Incidents) > 0, after > maxPending/8:
		w.commitSoon()
	case before == 0 && after > 0:
		w.overdue.Reset(commitDelay)
	}
}

func (w *Writer) commitSoon() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// State returns the value that a batch saved under the key, also before a restart, or nil.
func (w *Writer) State(key string) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	return bytes.Clone(w.state[key])
}

// Size returns the bytes of the recording and its log, or zero while it is in memory.
func (w *Writer) Size() int64 {
	path := w.recording.source.Load().path
	if path == "" {
		return 0
	}
	return fileSize(path) + fileSize(path+"-wal")
}

// Run commits what is observed until ctx ends, and then once more.
func (w *Writer) Run(ctx context.Context) {
	var checking sync.WaitGroup
	defer checking.Wait()
	checking.Go(func() { w.recording.check(ctx) })
	for {
		// Failures are reported as AbilityRecording.
		select {
		case <-w.wake:
			_ = w.Flush(ctx)
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			_ = w.flush(last, false)
			return
		}
	}
}

// Flush commits all that has been observed.
func (w *Writer) Flush(ctx context.Context) error { return w.flush(ctx, true) }

func (w *Writer) flush(ctx context.Context, tidy bool) error {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.db == nil {
		return errClosed
	}
	w.overdue.Stop()
	w.mu.Lock()
	p := w.pending
	w.pending = pending{running: p.running}
	w.mu.Unlock()

	w.count("recording_backlog", p.refused)
	if tidy {
		w.reconsider()
	}
	if p.size == 0 {
		return nil
	}
	var failure error
	for _, part := range p.split(int(min(w.db.budget.file/16, 1<<20))) {
		failure = cmp.Or(w.commit(&part, tidy), failure)
	}
	return failure
}

func (w *Writer) count(cause string, n int64) {
	if n > 0 {
		w.options.Emit(model.Dropped(cause, n))
	}
}

// Close commits what is left and closes the recording.
func (w *Writer) Close() error {
	err := w.flush(context.Background(), false)
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	if w.db == nil {
		return nil
	}
	w.recording.abortCopy(errClosed)
	err = cmp.Or(err, w.release())
	w.db = nil
	return err
}
