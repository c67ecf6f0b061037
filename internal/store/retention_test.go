package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func directorySize(t testing.TB, dir string) (size int64) {
	t.Helper()
	for _, entry := range must(os.ReadDir(dir))(t) {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func heapCapture(id, trigger string, second, size int) model.Capture {
	return model.Capture{ID: id, Time: at(second), State: model.CaptureDone, Profile: model.ProfileHeap, Trigger: trigger, Data: make([]byte, size)}
}

// work records a busy stretch, with a commit for each step seconds.
func (f *fixture) work(from, to, step int) {
	f.t.Helper()
	for s := from; s < to; s += step {
		u, o := usageAt(s), object(fmt.Sprint("object-", s))
		u.Seconds = float64(step)
		r := reconcileAt(s, o)
		r.Tasks[0].Name = fmt.Sprint("task-", s)
		f.write(model.Batch{Usage: u, Reconciles: []attribute.Reconcile{r}, Signals: []model.Signal{{Time: u.Time}},
			Processes: &model.ProcessTable{Time: u.Time, Processes: []attribute.Process{{PID: 1}, {PID: 2, Object: o}}}})
	}
}

func (f *fixture) recorded() model.Range { return must(f.r.Status(f.t.Context()))(f.t).Recorded }

func (f *fixture) rows(table string) (n int) {
	check(f.t, f.db.get(`SELECT count(*) FROM `+table).into(&n))
	return n
}

func TestRetentionByAge(t *testing.T) {
	f := newFixture(t, Options{MaxAge: 10 * time.Minute})
	pinned := heapCapture("pinned", "memory", 2, 10)
	pinned.Baseline = "old baseline"
	read := heapCapture("baseline from memory", model.TriggerBaseline, -1, 10)
	read.Source = model.SourceMemory
	f.write(model.Batch{
		Captures: []model.Capture{read, heapCapture("unused baseline", model.TriggerBaseline, 0, 10), heapCapture("old baseline", model.TriggerBaseline, 1, 10),
			pinned, heapCapture("baseline", model.TriggerBaseline, 3, 10), heapCapture("ordinary", "memory", 4, 10)},
		Incidents: []model.Incident{{ID: "oom", Time: at(5), Captures: []string{"pinned"}}},
		Findings:  []model.Finding{{ID: "open", Raised: at(1)}, {ID: "cleared", Raised: at(1), Cleared: at(2)}},
	})
	f.work(0, 3600, 10)

	if r := f.recorded(); r.To.Sub(r.From) < 10*time.Minute || r.To.Sub(r.From) > 12*time.Minute {
		t.Errorf("the recording covers %v, want about 10 minutes", r.To.Sub(r.From))
	}
	for _, table := range []string{"reconciles", "signals", "processes", "objects"} {
		if n := f.rows(table); n < 60 || n > 85 {
			t.Errorf("%s has %d rows, want about 60", table, n)
		}
	}
	if n := f.rows("labels"); n < 60 || n > 85+int(labelLease/(10*second)) {
		t.Errorf("labels has %d rows, want about 60 and those of one lease", n)
	}
	diff(t, "captures", []string{"baseline", "pinned", "old baseline", "baseline from memory"}, each(all(t, f.r.Captures, model.Query{}), captureID))
	diff(t, "profiles", 4, f.rows("profiles"))
	diff(t, "incidents", 1, f.rows("incidents"))
	diff(t, "findings", 1, f.rows("findings"))
	listed := all(t, f.r.Reconciles, model.Query{})
	oldest := must(f.r.Reconcile(t.Context(), listed[len(listed)-1].ID))(t)
	if oldest.Name == "" || oldest.Tasks[0].Name == "" {
		t.Errorf("the oldest reconcile has lost its names: %+v", oldest)
	}
	diff(t, "the oldest process table", oldest.Object, must(f.r.Processes(t.Context(), oldest.Start))(t).Processes[1].Object)
	diff(t, "runs", len(listed), all(t, f.r.Kinds, model.Query{})[0].Runs)
}

func TestAStuckReconcileOutlastsItsAge(t *testing.T) {
	f := newFixture(t, Options{MaxAge: time.Minute})
	f.write(reconciles(attribute.Reconcile{ID: "stuck", Object: object("web"), Start: at(0), Result: attribute.ResultRunning}))
	f.work(0, 600, 10)
	diff(t, "listed", []string{"stuck"}, each(all(t, f.r.Reconciles, model.Query{Name: "web", Range: model.Range{From: at(590)}}), reconcileID))
}

func TestAClockThatJumpsTakesNothingWithIt(t *testing.T) {
	const year = 365 * 24 * 3600
	for name, c := range map[string]struct {
		// offsets is how wrong the clock is, for ten minutes each.
		offsets []int
		restart bool
	}{
		"ahead":                  {offsets: []int{0, year}},
		"back":                   {offsets: []int{0, -year}},
		"back a little":          {offsets: []int{0, -295}},
		"ahead, and set right":   {offsets: []int{0, year, 0}},
		"to 1970, and set right": {offsets: []int{0, -int(epoch.Unix()), 0}},
		"ahead, while stopped":   {offsets: []int{0, year}, restart: true},
		"back, while stopped":    {offsets: []int{0, -year}, restart: true},
	} {
		t.Run(name, func(t *testing.T) {
			f, ctx := newFixture(t, Options{MaxAge: time.Hour}), t.Context()
			f.write(model.Batch{
				Captures: []model.Capture{heapCapture("ordinary", "memory", 4, 10)},
				Findings: []model.Finding{{ID: "cleared", Raised: at(1), Cleared: at(2)}},
			})
			var last int
			for i, offset := range c.offsets {
				if c.restart {
					check(t, f.Close())
					f = newFixture(t, f.options)
				}
				f.work(600*i+offset, 600*(i+1)+offset, 20)
				last = 600*(i+1) + offset - 20
			}

			listed := all(t, f.r.Reconciles, model.Query{Kind: "Cache"})
			diff(t, "reconciles with their objects", 30*len(c.offsets), len(listed))
			diff(t, "tasks with their names", len(listed), len(all(t, f.r.Tasks, model.Query{Search: "task-"})))
			diff(t, "seconds of usage", float64(600*len(c.offsets)), must(f.r.Usage(ctx, model.Range{}, 1))(t)[0].Seconds)
			diff(t, "captures and findings", []int{1, 1}, []int{f.rows("captures"), f.rows("findings")})
			diff(t, "the first table", object("object-0"), must(opened(t, saved(t, f.r, false)).Processes(ctx, at(0)))(t).Processes[1].Object)
			diff(t, "the latest table", at(last), must(f.r.Processes(ctx, time.Time{}))(t).Time)
			diff(t, "the present", at(last), f.recorded().To)
		})
	}
}

func TestRetentionGoesOnAfterAJump(t *testing.T) {
	const later = 30 * 24 * 3600
	f := newFixture(t, Options{MaxAge: 5 * time.Minute})
	f.work(0, 300, 20)
	f.work(later, later+420, 20)
	if from := f.recorded().From; from.Before(at(later)) {
		t.Errorf("the recording still starts at %v, before the jump", from)
	}
}

// fill writes far more than a small recording holds, and checks the bound on the way.
func (f *fixture) fill(from, to int) {
	f.t.Helper()
	for s := from; s < to; s += 10 {
		b := model.Batch{Usage: usageAt(s)}
		for i := range 20 {
			r := reconcileAt(s, object(fmt.Sprint("object-", s, "-", i)))
			r.ID, r.ReconcileID = r.Name, strings.Repeat("x", 300)
			b.Reconciles = append(b.Reconciles, r)
		}
		if s%100 == 0 {
			b.Captures = []model.Capture{heapCapture(fmt.Sprint(s), "memory", s, int(f.options.MaxSize/20))}
		}
		f.write(b)
		// A copy can be as large as the file.
		if size := directorySize(f.t, f.options.Dir) + fileSize(f.directory.path()); size > f.options.MaxSize {
			f.t.Fatalf("at %d s, the directory and a copy take %d bytes of %d", s, size, f.options.MaxSize)
		}
	}
}

func TestRetentionBySize(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 2 << 20})
	f.fill(0, 1200)
	if r := f.recorded(); r.From.Before(at(200)) || r.From.After(at(900)) || !r.To.Equal(at(1190)) {
		t.Errorf("the recording covers %v, want the latest minutes", r)
	}
	diff(t, "the newest capture", "1100", all(t, f.r.Captures, model.Query{})[0].ID)
	diff(t, "drops", map[string]int64{}, f.drops)

	// What was written before the clock went back is the oldest.
	f.fill(-89_500, -88_000)
	if r := f.recorded(); r.From.After(at(-88_300)) || !r.To.Equal(at(-88_010)) {
		t.Errorf("after the clock went back, the recording covers %v", r)
	}
}

func TestALowerSizeShrinksTheFile(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 8 << 20})
	f.fill(0, 900)
	check(t, f.Close())
	f = newFixture(t, Options{Dir: f.options.Dir, MaxSize: 2 << 20})
	f.work(900, 950, 1)
	check(t, f.Close())
	if size := directorySize(t, f.options.Dir); size > 1<<20 {
		t.Errorf("the directory has %d bytes", size)
	}
	diff(t, "drops", map[string]int64{}, f.drops)
}

func TestUnderPressureOldProcessTablesThinOutFirst(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 2 << 20})
	const end = 4 * 3600
	for s := 0; s < end; s += 5 {
		table := &model.ProcessTable{Time: at(s)}
		for pid := range 20 {
			table.Processes = append(table.Processes, attribute.Process{PID: pid, CPUSeconds: float64(s)})
		}
		if f.Observe(model.Batch{Processes: table}); s%60 == 0 {
			u := usageAt(s + 55)
			u.Seconds = 60
			f.write(model.Batch{Usage: u})
		}
	}
	f.write()
	diff(t, "the start", at(-5), f.recorded().From)
	diff(t, "an old table", 120, must(f.r.Processes(t.Context(), at(150)))(t).Processes[0].CPUSeconds)
	diff(t, "a recent table", end-30, must(f.r.Processes(t.Context(), at(end-30)))(t).Processes[0].CPUSeconds)
}

func TestACrashLoopKeepsItsFirstIncidentAndItsLatest(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 4 << 20})
	f.write(model.Batch{Incidents: []model.Incident{{ID: "last week", Time: at(-7 * 24 * 3600), Reason: model.ReasonOOMKilled}}})
	for i := range 120 {
		id := fmt.Sprint(i)
		f.write(model.Batch{
			Usage: usageAt(60 * i), Captures: []model.Capture{heapCapture(id, "memory", 60*i, 50<<10)},
			Incidents: []model.Incident{{ID: id, Time: at(60 * i), Reason: model.ReasonOOMKilled, Captures: []string{id}, Usage: make([]model.Usage, 30)}},
		})
	}
	kept := each(all(t, f.r.Incidents, model.Query{}), func(in model.Incident) string { return in.ID })
	for _, id := range []string{"119", "118", "0"} {
		if _, err := f.r.Profile(t.Context(), id); err != nil || !slices.Contains(kept, id) {
			t.Errorf("incident %s is not among %v, or has no profile: %v", id, kept, err)
		}
	}
	diff(t, "the oldest", "last week", kept[len(kept)-1])
	diff(t, "drops", map[string]int64{"incident_thinned": int64(121 - len(kept))}, f.drops)
	if size := directorySize(t, f.options.Dir); size > f.options.MaxSize/2 {
		t.Errorf("the directory has %d bytes", size)
	}
}

func TestRecordsTooLargeForTheRecording(t *testing.T) {
	f := newFixture(t, Options{MaxSize: MinSize})
	f.write(model.Batch{
		Captures:  []model.Capture{heapCapture("huge", "memory", 0, MinSize)},
		Incidents: []model.Incident{{ID: "oom", Time: epoch, Processes: make([]attribute.Process, 5000)}},
	})
	if c := must(f.r.Capture(t.Context(), "huge"))(t); c.State != model.CaptureFailed || !strings.Contains(c.Error, "1024 KiB") {
		t.Errorf("got %+v, want a failure that gives the size", c)
	}
	if n := len(must(f.r.Incident(t.Context(), "oom"))(t).Processes); n == 0 || n == 5000 {
		t.Errorf("the incident has %d processes, want a part of them", n)
	}
}

func TestAStalledDownloadCannotFillTheDirectory(t *testing.T) {
	f := newFixture(t, Options{MaxSize: 2 << 20})
	f.work(0, 10, 1)
	download, sink := io.Pipe()
	go func() { sink.CloseWithError(f.r.Copy(t.Context(), sink, false)) }()
	must(download.Read(make([]byte, 1)))(t)
	for s := 10; s < 200; s++ {
		if f.work(s, s+1, 1); directorySize(t, f.options.Dir) > f.options.MaxSize {
			t.Fatalf("the directory has %d bytes", directorySize(t, f.options.Dir))
		}
	}
	if _, err := io.ReadAll(download); !errors.Is(err, errTooSlow) {
		t.Errorf("the download ended with %v, want errTooSlow", err)
	}
	diff(t, "still on disk", true, f.ability.Working)
}
