package store

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
)

// copying describes the copy that is under way.
type copying struct {
	// spools is set if it takes room on the disk.
	spools bool
	// abort makes it fail, and let go of its snapshot.
	abort context.CancelCauseFunc
}

func (r *Recording) abortCopy(cause error) {
	if c := r.copying.Load(); c != nil {
		c.abort(cause)
	}
}

// Copy writes the recording as of one moment, as a SQLite file. Copies take turns,
// since the data directory has room for one.
func (r *Recording) Copy(ctx context.Context, w io.Writer, anonymize bool) error {
	if err := r.awaitCopyTurn(ctx); err != nil {
		return err
	}
	defer r.endCopyTurn()
	if anonymize {
		return r.copyAnonymized(ctx, w)
	}
	if r.source.Load().path != "" {
		return r.stream(ctx, w)
	}
	// In memory, a reader holds up the writer.
	var file bytes.Buffer
	if err := r.stream(ctx, &file); err != nil {
		return err
	}
	_, err := file.WriteTo(w)
	return err
}

func (r *Recording) awaitCopyTurn(ctx context.Context) error {
	select {
	case r.copyTurn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Recording) endCopyTurn() { <-r.copyTurn }

// createScratch creates a temporary file in the first directory that takes one.
func (r *Recording) createScratch() (file *os.File, err error) {
	for _, dir := range r.scratch {
		if file, err = os.CreateTemp(dir, scratchPrefix); err == nil {
			break
		}
	}
	return file, err
}

// snapshot is like read, for a copy: the writer can abort it if it takes too long.
func (r *Recording) snapshot(ctx context.Context, spools bool, use func(*dictionary) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.copying.Store(&copying{spools, abort})
	defer r.copying.Store(nil)
	_, err := read(ctx, r, func(d *dictionary) (struct{}, error) { return struct{}{}, use(d) })
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// stream sends the database's pages, which takes no room and so works on a full
// disk. The pipe lets an abort end the snapshot while w is stuck.
func (r *Recording) stream(ctx context.Context, w io.Writer) error {
	pages, sink := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		sink.CloseWithError(r.snapshot(ctx, false, func(d *dictionary) error {
			defer context.AfterFunc(d.ctx, func() { sink.CloseWithError(context.Cause(d.ctx)) })()
			return writePages(d.session, sink)
		}))
	}()
	_, err := io.Copy(w, pages)
	pages.CloseWithError(err)
	<-done
	return err
}

func writePages(s *session, w io.Writer) error {
	out := bufio.NewWriterSize(w, 8*pageSize)
	var number int
	var page []byte
	err := s.get(`SELECT pgno, data FROM sqlite_dbpage`).each(func() error {
		if number == 1 {
			// The header's two version bytes: a file with no write-ahead log opens anywhere.
			page[18], page[19] = 1, 1
		}
		_, err := out.Write(page)
		return err
	}, &number, &page)
	if err != nil {
		return err
	}
	return out.Flush()
}
