package store

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func clipped(from, to float64) model.Query {
	return model.Query{Range: model.Range{From: at(from), To: at(to)}, Clip: true}
}

func runOf(name string, start, end int, cpu float64) attribute.Reconcile {
	r := reconcileAt(start, object(name))
	r.ID, r.End, r.CPUSeconds = name, at(end), cpu
	r.Tasks[0].End, r.Tasks[0].CPUSeconds = r.End, cpu
	return r
}

func TestAClippedRunHasTheCPUThatItUsedThen(t *testing.T) {
	f := newFixture(t, Options{})
	// One burns four seconds and then waits ten minutes. Beside it, short ones use a tenth of a core.
	f.Observe(reconciles(runOf("waits", 0, 600, 4)))
	for s := 1; s <= 700; s++ {
		u := usageAt(s)
		if u.CPUSeconds.Reconciles = 0.1; s <= 4 {
			u.CPUSeconds.Reconciles++
		}
		if f.Observe(model.Batch{Usage: u}); s%2 == 0 {
			f.Observe(reconciles(runOf(fmt.Sprint("short-", s), s-2, s, 0.2)))
		}
	}
	f.write()
	for q, want := range map[model.Query]float64{clipped(0, 2): 2, clipped(2, 10): 2, clipped(10, 500): 0, clipped(500, 700): 0} {
		q.Name = "waits"
		if got := all(t, f.r.Objects, q)[0].CPUSeconds; math.Abs(got-want) > 0.15 {
			t.Errorf("%v to %v has %v CPU-seconds, want %v", q.From, q.To, got, want)
		}
	}
	q := clipped(100, 160)
	q.Name = "waits"
	got := all(t, f.r.Objects, q)[0]
	diff(t, "runs, continued runs and wall time", []any{0, 1, 60.0}, []any{got.Runs, got.ContinuedRuns, got.WallSeconds})
}

// The real recordings are too short to have long runs, or minutes that are summed up between the edges.
func TestClippedRangesAddUp(t *testing.T) {
	f := newFixture(t, Options{})
	const end = 900
	var runs, failures int32
	for s := range end {
		u := usageAt(s)
		u.CPUSeconds.Reconciles = float64(s*s%7) / 10
		f.Observe(model.Batch{Usage: u})
		if s%13 != 0 && s%60 != 0 {
			continue
		}
		r := runOf(fmt.Sprint(s), s, min(s+s*s%97, end-1), float64(s%5))
		switch runs++; s % 11 {
		case 0:
			r.Result, r.Tasks[0].Failed = attribute.ResultError, true
			failures++
		case 1:
			if s > 600 {
				r.Result, r.End, r.Tasks[0].End = attribute.ResultRunning, time.Time{}, time.Time{}
			}
		}
		f.write(reconciles(r))
	}
	f.write()
	whole := allTotals(t, f.r, model.Query{})
	diff(t, "runs and failures", []int32{runs, failures}, []int32{whole[0].runs, whole[0].errors})
	rapid.Check(t, func(rt *rapid.T) {
		cut := at(rapid.IntRange(-10, end+10).Draw(rt, "cut"))
		before := allTotals(t, f.r, model.Query{Range: model.Range{To: cut}, Clip: true})
		after := allTotals(t, f.r, model.Query{Range: model.Range{From: cut}, Clip: true})
		for i, sum := range before {
			if sum.add(after[i]); sum.runs != runs || sum.errors != failures || sum.wall != whole[i].wall || math.Abs(sum.cpu-whole[i].cpu) > 1e-4 {
				rt.Fatalf("list %d adds up to %+v, want %+v", i, sum, whole[i])
			}
		}
	})
}

func TestAGapIsNotFilled(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	for s := 1; s <= 400; s++ {
		b := model.Batch{Usage: usageAt(s)}
		switch {
		case s > 100 && s <= 200, s > 300 && s < 360: // the sidecar is down, and then frozen
			continue
		case s == 360:
			b.Usage.Seconds, b.Signals = 60, []model.Signal{{Type: model.SignalStall, Time: at(s), Seconds: 59}}
		case s%20 == 10:
			b.Processes, b.Caches = &model.ProcessTable{Time: at(s), Processes: []attribute.Process{{PID: 1}}}, &model.CacheSample{Time: at(s)}
			b.Queues, b.Reconciles = &model.QueueSample{Time: at(s)}, []attribute.Reconcile{reconcileAt(s, object("web"))}
		}
		f.Observe(b)
	}
	f.write()
	coverage := must(f.r.Recorded(ctx, model.Range{From: at(50), To: at(1000)}))(t)
	diff(t, "recorded parts", []model.Range{{From: at(50), To: at(100)}, {From: at(200), To: at(300)}, {From: at(359), To: at(400)}}, coverage.Items)
	diff(t, "recorded seconds", 191.0, coverage.Seconds)
	diff(t, "runs a minute", 3.0, rounded(all(t, f.r.Objects, clipped(0, 300))[0].RunsPerMinute))
	for s, want := range map[int]bool{99: true, 110: false, 199: false, 229: true, 330: false, 400: true, 410: false} {
		times := []time.Time{must(f.r.Processes(ctx, at(s)))(t).Time, must(f.r.Caches(ctx, at(s)))(t).Time, must(f.r.Queues(ctx, at(s)))(t).Time}
		diff(t, fmt.Sprint("processes, caches and queues at ", s), []bool{want, want, want}, each(times, func(t time.Time) bool { return !t.IsZero() }))
	}
}
