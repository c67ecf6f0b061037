package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// run runs the writer until the returned function is called.
func (f *fixture) run() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.Run(ctx)
	}()
	return func() { cancel(); <-done }
}

// retry has the writer try the disk now.
func (f *fixture) retry() {
	f.retryAt = time.Time{}
	f.write()
}

func (f *fixture) wantAbility(working bool, words string) {
	f.t.Helper()
	if a := f.ability; a.Name != model.AbilityRecording || a.Working != working || !strings.Contains(a.Why, words) || !working && a.Remedy == "" {
		f.t.Errorf("got %+v, want working = %v and %q", a, working, words)
	}
}

// alter runs SQL on a file, as another program would.
func alter(t *testing.T, path, statements string) {
	t.Helper()
	db := must(connect(path, "mode=rwc"))(t)
	must(db.Exec(statements))(t)
	check(t, db.Close())
}

// files returns a directory's contents by name.
func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	for _, entry := range must(os.ReadDir(dir))(t) {
		contents[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name())))(t))
	}
	return contents
}

func TestRunCommitsUnaskedAndAtItsEnd(t *testing.T) {
	f := newFixture(t, Options{})
	stop := f.run()
	f.Observe(reconciles(reconcileAt(0, object("web"))))
	eventually(t, "a record with no usage after it", func() bool { return len(all(t, f.r.Reconciles, model.Query{})) == 1 })
	f.Observe(reconciles(reconcileAt(1, object("web"))))
	stop()
	diff(t, "reconciles", 2, len(all(t, f.r.Reconciles, model.Query{})))
}

func TestTheNextSidecarCarriesOn(t *testing.T) {
	first := newFixture(t, Options{})
	first.write(model.Batch{
		Usage:      usageAt(90),
		Reconciles: []attribute.Reconcile{{ID: "left", Start: at(0), Result: attribute.ResultRunning}},
		Captures:   []model.Capture{{ID: "left", Time: at(80), State: model.CaptureRunning}},
		Findings:   []model.Finding{{ID: "left", Raised: at(10)}},
		State:      map[string][]byte{"budget": []byte("3")},
		Status:     &model.Status{Pod: model.Pod{Name: "first"}},
	})
	check(t, first.Close())

	f, ctx := newFixture(t, Options{Dir: first.options.Dir}), t.Context()
	f.write(model.Batch{Usage: usageAt(200), Status: &model.Status{Pod: model.Pod{Name: "second"}}})
	diff(t, "state", "3", string(f.State("budget")))
	diff(t, "range", model.Range{From: at(89), To: at(200)}, f.recorded())
	diff(t, "pod", "second", must(f.r.Status(ctx))(t).Pod.Name)
	diff(t, "reconcile", attribute.Reconcile{ID: "left", Start: at(0), End: at(90), Result: attribute.ResultUnknown}, must(f.r.Reconcile(ctx, "left"))(t))
	diff(t, "wall time", 90, all(t, f.r.Objects, model.Query{})[0].WallSeconds)
	diff(t, "capture", model.CaptureFailed, must(f.r.Capture(ctx, "left"))(t).State)
	diff(t, "open findings", 1, len(must(f.r.Findings(ctx, model.Query{}, false))(t).Items))
}

func TestAnUnusableDirectoryIsSurvivedAndRetried(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(obstacle, nil, 0o600))
	f, err := start(t, Options{Dir: filepath.Join(obstacle, "data")})
	if err == nil || !strings.Contains(err.Error(), obstacle) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line that names the directory", err)
	}
	f.work(0, 100, 1)
	f.write(model.Batch{Caches: cachesAt(50), Queues: queuesAt(50), LoopCauses: []model.LoopCause{{Time: at(50)}}})
	f.write(model.Batch{State: map[string][]byte{"budget": {3}}, Captures: []model.Capture{heapCapture("c", "memory", 1, 10)}, Incidents: []model.Incident{{ID: "i", Time: epoch}}})
	f.retry()
	f.wantAbility(false, "kept in memory")
	for _, anonymize := range []bool{false, true} {
		diff(t, "in a download", 100, len(all(t, opened(t, saved(t, f.r, anonymize)).Reconciles, model.Query{})))
	}

	check(t, os.Remove(obstacle))
	f.retry()
	f.wantAbility(true, FileName)
	check(t, f.Close())
	f = newFixture(t, Options{Dir: f.options.Dir})
	for table, want := range map[string]int{"usage": 100, "reconciles": 100, "signals": 100, "captures": 1, "profiles": 1, "incidents": 1, "caches": 1, "loop_causes": 1} {
		diff(t, table+" on disk", want, f.rows(table))
	}
	diff(t, "queues on disk", *queuesAt(50), must(f.r.Queues(t.Context(), at(50)))(t))
	diff(t, "state", []byte{3}, f.State("budget"))
}

func TestTheRecordingInMemoryIsBounded(t *testing.T) {
	f, err := start(t, Options{MaxSize: 1000})
	if err == nil || !strings.Contains(err.Error(), "at least 1Mi") {
		t.Errorf("got %v, want the least size", err)
	}
	for s := range 100 {
		r := reconcileAt(10*s, object("web"))
		r.ReconcileID = strings.Repeat("x", 100<<10)
		f.write(model.Batch{Usage: usageAt(10 * s)}, reconciles(r))
	}
	if listed := all(t, f.r.Reconciles, model.Query{}); len(listed) > 30 || !listed[0].Start.Equal(at(990)) {
		t.Errorf("got %d reconciles, want the latest 3 MiB", len(listed))
	}
}

func TestAnEmptiedDirectoryIsNoticed(t *testing.T) {
	f := newFixture(t, Options{})
	f.work(0, 5, 1)
	check(t, os.RemoveAll(f.options.Dir))
	f.work(5, 10, 1)
	f.wantAbility(false, "no such file")
	f.retry()
	diff(t, "reconciles", 10, len(all(t, opened(t, f.directory.path()).Reconciles, model.Query{})))
}

func TestTwoSidecarsOnOneVolume(t *testing.T) {
	first := newFixture(t, Options{})
	second, err := start(t, Options{Dir: first.options.Dir})
	if !errors.Is(err, errInUse) {
		t.Fatalf("got %v, want errInUse", err)
	}
	first.work(0, 10, 1)
	second.work(10, 15, 1)
	second.retry()
	second.wantAbility(false, "another profiler")
	diff(t, "the first's", 10, first.rows("reconciles"))

	check(t, first.Close())
	second.retry()
	second.wantAbility(true, FileName)
	diff(t, "both", 15, second.rows("reconciles"))
}

func TestANewerFormatIsLeftUntouched(t *testing.T) {
	f := newFixture(t, Options{})
	check(t, f.Close())
	path := filepath.Join(f.options.Dir, FileName)
	alter(t, path, `PRAGMA user_version = 99`)
	before := files(t, f.options.Dir)

	f, writeErr := start(t, Options{Dir: f.options.Dir})
	f.work(0, 5, 1)
	f.retry()
	f.wantAbility(false, "format 99")
	if _, readErr := Open(path); !errors.Is(writeErr, errNewer) || !errors.Is(readErr, errNewer) {
		t.Errorf("got %v and %v, want errNewer", writeErr, readErr)
	}
	diff(t, "the directory", before, files(t, f.options.Dir))
}

func TestADamagedRecordingIsSetAside(t *testing.T) {
	sound := newFixture(t, Options{})
	sound.work(0, 300, 1)
	data := must(os.ReadFile(saved(t, sound.r, false)))(t)
	noise := bytes.Repeat([]byte("noise..."), pageSize/8)
	for name, damaged := range map[string][]byte{
		"noise":         noise,
		"cut short":     data[:len(data)/2],
		"the last page": append(bytes.Clone(data[:len(data)-pageSize]), noise...),
		"the middle":    append(append(bytes.Clone(data[:8*pageSize]), bytes.Repeat(noise, 20)...), data[28*pageSize:]...),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, FileName), damaged, 0o600))
			f := newFixture(t, Options{Dir: dir})
			f.r.check(t.Context())
			f.work(1000, 1005, 1)
			f.wantAbility(true, "set aside as "+damagedPrefix)
			diff(t, "reconciles", 5, len(all(t, f.r.Reconciles, model.Query{})))
			diff(t, "drops", map[string]int64{"recording_damaged": 1}, f.drops)
			if aside := f.directory.list(damagedPrefix); len(aside) == 0 || fileSize(aside[0]) < int64(len(damaged)) {
				t.Errorf("set aside: %v", aside)
			}
		})
	}
}

func TestAnEarlierDamagedRecordingGoesOnlyWithANotice(t *testing.T) {
	dir, earlier := t.TempDir(), damagedPrefix+"20200101T000000.000.db"
	for _, name := range []string{earlier, FileName} {
		check(t, os.WriteFile(filepath.Join(dir, name), bytes.Repeat([]byte("x"), 1500<<10), 0o600))
	}
	f := newFixture(t, Options{Dir: dir, MaxSize: 4 << 20})
	f.wantAbility(true, earlier+" was deleted")
	f.fill(0, 1000)
}

func TestReconcilesThatNeverEndAreBoundedAndCounted(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 2 << 20})
	ordinary := reconcileAt(0, object("ordinary"))
	running := ordinary
	running.Result, running.End = attribute.ResultRunning, time.Time{}
	f.write(reconciles(running), model.Batch{Usage: usageAt(0)})

	flood := make([]attribute.Reconcile, 100_000)
	for i := range flood {
		flood[i] = attribute.Reconcile{ID: fmt.Sprint(i), Object: object("flood"), Start: at(-float64(i) / 1000), Result: attribute.ResultRunning}
	}
	f.Observe(reconciles(flood...))
	queued := len(f.pending.records)
	f.write(reconciles(ordinary), model.Batch{Usage: usageAt(3)})

	diff(t, "drops", map[string]int64{"recording_backlog": int64(len(flood) - queued)}, f.drops)
	diff(t, "the ordinary one", ordinary, must(f.r.Reconcile(t.Context(), ordinary.ID))(t))
	if size := directorySize(t, f.options.Dir); queued > len(flood)/4 || size > f.options.MaxSize/2+f.options.MaxSize/10 {
		t.Errorf("%d were queued, and the directory has %d bytes", queued, size)
	}
}
