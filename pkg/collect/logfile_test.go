package collect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type followed struct {
	t      *testing.T
	path   atomic.Pointer[string]
	lines  chan string
	states chan error
}

func followPath(t *testing.T, path string) *followed {
	t.Helper()
	f := &followed{t: t, lines: make(chan string, 100), states: make(chan error, 100)}
	f.path.Store(&path)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		FollowFile(ctx, func() string { return *f.path.Load() }, func(line LogLine) { f.lines <- line.Text }, func(err error) { f.states <- err })
	})
	t.Cleanup(func() {
		cancel()
		if running.Wait(); len(f.lines) > 0 {
			t.Errorf("unexpected line %q", <-f.lines)
		}
	})
	return f
}

func (f *followed) wantLines(texts ...string) {
	f.t.Helper()
	for _, want := range texts {
		select {
		case got := <-f.lines:
			if got != want {
				f.t.Fatalf("got line %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			f.t.Fatalf("line %q did not come", want)
		}
	}
}

func (f *followed) wantState(want error) {
	f.t.Helper()
	if got := <-f.states; !errors.Is(got, want) {
		f.t.Fatalf("state is %v, want %v", got, want)
	}
}

func (f *followed) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func appendToLog(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func TestFollowFileSkipsOldContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "operator.log")
	appendToLog(t, path, "old\nhalf of an ")
	f := followPath(t, path)
	f.wantState(nil)
	appendToLog(t, path, "old line\nnew\nin two ")
	f.wantLines("new")
	appendToLog(t, path, "writes\r\n")
	f.wantLines("in two writes")
}

func TestFollowFileThroughRotations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "operator.log")
	f := followPath(t, path)
	f.wantState(fs.ErrNotExist)
	appendToLog(t, path, "first\n")
	f.wantState(nil)
	f.wantLines("first")

	for range 4 {
		appendToLog(t, path, "before the rename\n")
		f.must(os.Rename(path, path+".1"))
		appendToLog(t, path, "in the new file\n")
		f.wantLines("before the rename", "in the new file")
		appendToLog(t, path+".1", "from a writer that has not reopened\n")
		f.wantLines("from a writer that has not reopened")
	}

	f.must(os.WriteFile(path, []byte("short\n"), 0o600))
	f.wantLines("short")
	f.must(os.WriteFile(path, []byte("truncated, and longer at once\n"), 0o600))
	f.wantLines("truncated, and longer at once")
	f.must(os.WriteFile(path, []byte(strings.Repeat("\x00", 3*maxLineBytes)+"after a hole\n"), 0o600))
	f.wantLines("after a hole")
	f.must(os.Remove(path))
	appendToLog(t, path, "made anew\n")
	f.wantLines("made anew")
	if len(f.states) > 0 {
		t.Errorf("state became %v", <-f.states)
	}
}

// In a pod the path leads through /proc/PID/root, so it changes when the operator restarts.
func TestFollowFileKeepsItsPlaceUnderANewPath(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	appendToLog(t, path, "old\n")
	f := followPath(t, path)
	f.wantState(nil)
	f.must(os.Link(path, other))
	f.path.Store(&other)
	appendToLog(t, other, "new\n")
	f.wantLines("new")
}

func TestFollowFileRefusesADirectory(t *testing.T) {
	if err := <-followPath(t, t.TempDir()).states; err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("state is %v", err)
	}
}
