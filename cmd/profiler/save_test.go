package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/server"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// payrollSidecar serves a live recording with one reconcile, of the object "payroll".
func payrollSidecar(t *testing.T) (s *httptest.Server, dir string) {
	t.Helper()
	dir = t.TempDir()
	w, err := store.NewWriter(store.Options{Dir: dir})
	w.Observe(model.Batch{Reconciles: []attribute.Reconcile{{ID: "1", Object: attribute.Object{Name: "payroll"}, Start: time.Now()}}})
	if err = errors.Join(err, w.Flush(t.Context())); err != nil {
		t.Fatal(err)
	}
	s = httptest.NewServer(server.New(server.Options{Recording: w.Recording(), Token: "secret"}))
	t.Cleanup(func() { s.Close(); _ = w.Close() })
	t.Setenv("PROFILER_LISTEN", s.Listener.Addr().String())
	t.Setenv("PROFILER_TOKEN", "secret")
	return s, dir
}

// runSave returns the file that took the output, and what went to standard error.
func runSave(t *testing.T, args ...string) (path, notes string, err error) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "saved.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var stderr strings.Builder
	cmd := saveCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetOut(file)
	cmd.SetErr(&stderr)
	err = cmd.ExecuteContext(t.Context())
	return file.Name(), stderr.String(), err
}

// viewedName returns the name of the only object that profiler view shows of a file.
func viewedName(t *testing.T, path string) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, sink := io.Pipe()
	cmd := viewCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs([]string{path, "--listen", "127.0.0.1:0"})
	cmd.SetOut(sink)
	go func() { sink.CloseWithError(cmd.ExecuteContext(ctx)) }()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	var page model.Page[model.ObjectTotal]
	words := strings.Fields(line)
	if err := client.New(words[len(words)-1], "secret").Get(ctx, "objects", &page); err != nil || len(page.Items) != 1 {
		t.Fatalf("got %+v, %v", page, err)
	}
	stop()
	if _, err := io.ReadAll(out); err != nil {
		t.Errorf("view ended with %v", err)
	}
	return page.Items[0].Name
}

func TestSaveThenView(t *testing.T) {
	s, dir := payrollSidecar(t)
	t.Setenv("PROFILER_DATA_DIR", dir)
	saves := func(want, wantNote string, args ...string) (path, name string) {
		t.Helper()
		path, notes, err := runSave(t, args...)
		if err != nil {
			t.Fatal(err)
		}
		if name = viewedName(t, path); !strings.HasPrefix(name, want) || !strings.Contains(notes, wantNote) {
			t.Errorf("save %v gave the object %q and the note %q", args, name, notes)
		}
		return path, name
	}
	plain, _ := saves("payroll", "")
	_, pseudonym := saves("anon-", "", "--anonymize")
	saves(pseudonym, "", "--anonymize", plain)
	if _, _, err := runSave(t, "--token", "guess"); err == nil || !strings.Contains(err.Error(), "--token") {
		t.Errorf("with a wrong token: %v", err)
	}

	s.Close()
	saves("payroll", "no profiler answers")
	saves(pseudonym, dir, "--anonymize")
	if _, _, err := runSave(t, "--url", s.URL); !errors.Is(err, client.ErrUnreachable) {
		t.Errorf("with --url, which rules out the environment's directory: %v", err)
	}
}

func TestViewRefuses(t *testing.T) {
	_, dir := payrollSidecar(t)
	path := filepath.Join(dir, store.FileName)
	t.Setenv("PROFILER_TOKEN", "")
	for want, args := range map[string][]string{
		"takes one recording": {}, "not a recording": {"save_test.go"}, "open to the network": {path, "--listen", ":0"},
		"in use": {path}, // the sidecar holds the port in PROFILER_LISTEN
	} {
		cmd := viewCommand()
		cmd.SilenceUsage, cmd.SilenceErrors = true, true
		cmd.SetArgs(args)
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("view %v: got %v, want %q", args, err, want)
		}
	}
}

func TestDialAddress(t *testing.T) {
	for listen, want := range map[string]string{":1": "127.0.0.1:1", "0.0.0.0:1": "127.0.0.1:1", "[::]:1": "127.0.0.1:1", "[::1]:1": "[::1]:1"} {
		if got := dialAddress(listen); got != want {
			t.Errorf("%s: got %s, want %s", listen, got, want)
		}
	}
}
