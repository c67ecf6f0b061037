package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// all follows a list's cursors to its end.
func all[T any](t testing.TB, list func(context.Context, model.Query) (model.Page[T], error), q model.Query) (items []T) {
	t.Helper()
	for {
		page := must(list(t.Context(), q))(t)
		if items, q.Cursor = append(items, page.Items...), page.Next; q.Cursor == "" {
			return items
		}
	}
}

func each[T, U any](items []T, pick func(T) U) (picked []U) {
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}

func reconcileID(r attribute.Reconcile) string { return r.ID }

// Whatever is rewritten, moved or withdrawn, and whenever minutes are summed up,
// the lists agree with a plain map of the records.
func TestListsAndTotalsMatchTheRecords(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		f := newFixture(t, Options{})
		defer f.Close()
		now, records := 300, map[string]attribute.Reconcile{}
		f.write(model.Batch{Usage: usageAt(now)})
		for range rapid.IntRange(1, 25).Draw(rt, "steps") {
			id := fmt.Sprint(rapid.IntRange(0, 9).Draw(rt, "id"))
			switch rapid.IntRange(0, 5).Draw(rt, "step") {
			case 0:
				delete(records, id)
				f.write(model.Batch{Withdrawn: []string{id}})
			case 1:
				now += 20
				f.write(model.Batch{Usage: usageAt(now)})
			default:
				r := reconcileAt(rapid.IntRange(0, 200).Draw(rt, "start"), object(fmt.Sprint(rapid.IntRange(0, 2).Draw(rt, "name"))))
				r.ID, r.End = id, r.Start.Add(time.Duration(rapid.IntRange(0, 100).Draw(rt, "length"))*time.Second)
				if rapid.Bool().Draw(rt, "running") {
					r.Result, r.End = attribute.ResultRunning, time.Time{}
				}
				r.Tasks[0].End, records[id] = r.End, r
				f.write(reconciles(r))
			}
		}

		from := rapid.IntRange(-60, 300).Draw(rt, "from")
		q := model.Query{Range: model.Range{From: at(from), To: at(rapid.IntRange(from, 400).Draw(rt, "to"))}, Limit: 2}
		var ids []string
		var want [3]float64
		for id, r := range records {
			if r.Start.After(q.To) || !r.End.IsZero() && r.End.Before(q.From) {
				continue
			}
			if r.End.IsZero() {
				r.End = at(now)
			}
			ids, want = append(ids, id), [3]float64{want[0] + 1, want[1] + r.CPUSeconds, want[2] + r.End.Sub(r.Start).Seconds()}
		}
		listed := all(t, f.r.Reconciles, q)
		if got := each(listed, reconcileID); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ids))) ||
			!slices.IsSortedFunc(listed, func(a, b attribute.Reconcile) int { return b.Start.Compare(a.Start) }) {
			rt.Fatalf("listed %v, want %v, newest first", got, ids)
		}
		byNamespace := q
		byNamespace.Namespace = "shop"
		for name, totals := range map[string][]model.Totals{
			"objects":             each(all(t, f.r.Objects, q), func(o model.ObjectTotal) model.Totals { return o.Totals }),
			"kinds":               each(all(t, f.r.Kinds, q), func(k model.KindTotal) model.Totals { return k.Totals }),
			"tasks":               each(all(t, f.r.Tasks, q), func(k model.TaskTotal) model.Totals { return k.Totals }),
			"a namespace's tasks": each(all(t, f.r.Tasks, byNamespace), func(k model.TaskTotal) model.Totals { return k.Totals }),
		} {
			var got [3]float64
			for _, total := range totals {
				got = [3]float64{got[0] + float64(total.Runs), got[1] + total.CPUSeconds, got[2] + total.WallSeconds}
			}
			if got != want {
				rt.Fatalf("%s have runs, CPU and wall time %v, want %v", name, got, want)
			}
		}
	})
}

func TestALateNameReachesEveryRecord(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	unnamed, named := attribute.Object{UID: "u-1"}, object("web")
	named.UID = "u-1"
	f.write(reconciles(reconcileAt(0, unnamed), reconcileAt(1, attribute.Object{UID: "u-2"})), model.Batch{
		Usage:     usageAt(120),
		Processes: &model.ProcessTable{Time: at(0), Processes: []attribute.Process{{PID: 7, Object: unnamed}}},
	})
	f.write(reconciles(reconcileAt(121, named)), model.Batch{Names: []attribute.Object{named}, Processes: &model.ProcessTable{Time: at(121)}})

	diff(t, "reconciles", 2, len(all(t, f.r.Reconciles, model.Query{Name: "web"})))
	diff(t, "process", named, must(f.r.Processes(ctx, at(5)))(t).Processes[0].Object)
	diff(t, "objects", []string{"web u-1 2", " u-2 1"}, each(all(t, f.r.Objects, model.Query{}), func(o model.ObjectTotal) string {
		return fmt.Sprint(o.Name, " ", o.UID, " ", o.Runs)
	}))
	diff(t, "tasks", []string{"Cache 2", " 1"}, each(all(t, f.r.Tasks, model.Query{}), func(k model.TaskTotal) string { return fmt.Sprint(k.Kind, " ", k.Runs) }))
}

func TestOneObjectSeenInSeveralWays(t *testing.T) {
	f := newFixture(t, Options{})
	plain, lower, first, recreated := object("web"), object("web"), object("web"), object("web")
	lower.Kind, first.UID, recreated.UID = "cache", "z-old", "a-new"
	failed := reconcileAt(30, lower)
	failed.Result, failed.Effect = attribute.ResultError, attribute.EffectChanged
	f.write(reconciles(reconcileAt(0, plain), reconcileAt(10, first), reconcileAt(20, recreated), failed),
		model.Batch{Usage: usageAt(1)}, model.Batch{Usage: usageAt(120)})

	totals := model.Totals{Runs: 4, Errors: 1, RunsPerMinute: 2, WallSeconds: 8, CPUSeconds: 4, PeakMemoryBytes: 1 << 20}
	diff(t, "objects", []model.ObjectTotal{{Object: recreated, Totals: totals, Changed: 1, First: at(0), Last: at(30)}},
		all(t, f.r.Objects, model.Query{Kind: "CACHE"}))
	diff(t, "kinds", []model.KindTotal{{Group: "example.com", Kind: "Cache", Objects: 1, Totals: totals, Changed: 1}}, all(t, f.r.Kinds, model.Query{}))
	diff(t, "tasks", []string{"Cache"}, each(all(t, f.r.Tasks, model.Query{Kind: "CACHE"}), func(k model.TaskTotal) string { return k.Kind }))
	diff(t, "reconciles", 4, len(all(t, f.r.Reconciles, model.Query{Kind: "CACHE"})))
}

func TestAnObjectIsOneRowHoweverLittleARunKnows(t *testing.T) {
	bucket := attribute.Object{Group: "s3.example.com", Kind: "Bucket", Name: "logs", UID: "u-1"}
	without := func(change func(*attribute.Object)) attribute.Object {
		o := bucket
		change(&o)
		return o
	}
	for name, partial := range map[string]attribute.Object{
		"no UID":             without(func(o *attribute.Object) { o.UID = "" }),
		"no UID or group":    without(func(o *attribute.Object) { o.UID, o.Group = "", "" }),
		"a lower-case kind":  without(func(o *attribute.Object) { o.Kind = "bucket" }),
		"only its UID":       {UID: "u-1"},
		"a workspace's type": {Kind: "aws_s3_bucket", Name: "logs", UID: "u-1"},
	} {
		for order, runs := range map[string][]attribute.Object{"first": {partial, bucket, partial}, "later": {bucket, partial, partial}} {
			t.Run(name+" "+order, func(t *testing.T) {
				f := newFixture(t, Options{})
				for i, o := range runs { // each in a minute that is then summed up
					f.write(reconciles(reconcileAt(120*i, o)), model.Batch{Usage: usageAt(120*i + 60)})
				}
				objects := all(t, f.r.Objects, model.Query{})
				diff(t, "objects", []attribute.Object{bucket}, each(objects, func(o model.ObjectTotal) attribute.Object { return o.Object }))
				diff(t, "runs", 3, objects[0].Runs)
				diff(t, "reconciles of the kind", 3, len(all(t, f.r.Reconciles, model.Query{Kind: "Bucket", Name: "logs"})))
				var taskRuns int
				for _, task := range all(t, f.r.Tasks, model.Query{Kind: "Bucket"}) {
					taskRuns += task.Runs
				}
				diff(t, "runs of the kind's tasks", 3, taskRuns)
			})
		}
	}
}

func TestNamesakesStayApart(t *testing.T) {
	f := newFixture(t, Options{})
	aws, gcp := attribute.Object{Group: "aws", Kind: "Bucket", Name: "logs"}, attribute.Object{Group: "gcp", Kind: "Bucket", Name: "logs"}
	f.write(reconciles(reconcileAt(0, aws), reconcileAt(1, gcp), reconcileAt(2, attribute.Object{UID: "u-1"}), reconcileAt(3, attribute.Object{UID: "u-2"})))
	diff(t, "objects", 4, len(all(t, f.r.Objects, model.Query{})))
}

func TestKindsAreToldApartByGroup(t *testing.T) {
	f := newFixture(t, Options{})
	for i, o := range []attribute.Object{
		{Group: "a.example.com", Kind: "Cluster"}, {Kind: "cluster"}, {Group: "b.example.com", Kind: "Cluster"},
		{Kind: "Service"}, {Group: "serving.knative.dev", Kind: "Service"},
	} {
		o.Namespace, o.Name = "shop", "main"
		f.write(reconciles(reconcileAt(i, o)))
	}
	diff(t, "objects", 4, len(all(t, f.r.Objects, model.Query{})))
	for q, want := range map[model.Query]int32{
		{Kind: "Cluster"}: 3, {Kind: "Cluster", Group: "a.example.com"}: 2, {Group: "b.example.com"}: 1, {Group: "c.example.com"}: 0,
		{Kind: "Service", Group: model.CoreGroup}: 1, {Kind: "Service", Group: "serving.knative.dev"}: 1,
	} {
		q.Name = "main"
		var got [4]int32
		got[0] = int32(len(all(t, f.r.Reconciles, q)))
		for i, totals := range allTotals(t, f.r, q) {
			got[i+1] = totals.runs
		}
		diff(t, fmt.Sprintf("runs of %q in %q", q.Kind, q.Group), [4]int32{want, want, want, want}, got)
	}
	diff(t, "a group's tasks", 1, len(all(t, f.r.Tasks, model.Query{Group: "b.example.com"})))
}

// allTotals adds up the objects, the kinds and the tasks.
func allTotals(t testing.TB, r *Recording, q model.Query) (sums [3]tally) {
	for i, list := range [][]model.Totals{
		each(all(t, r.Objects, q), func(o model.ObjectTotal) model.Totals { return o.Totals }),
		each(all(t, r.Kinds, q), func(k model.KindTotal) model.Totals { return k.Totals }),
		each(all(t, r.Tasks, q), func(k model.TaskTotal) model.Totals { return k.Totals }),
	} {
		for _, row := range list {
			sums[i].add(tally{
				runs: int32(row.Runs), continued: int32(row.ContinuedRuns), errors: int32(row.Errors), wall: int64(math.Round(row.WallSeconds)), cpu: row.CPUSeconds,
			})
		}
	}
	return sums
}

func TestTotalsNameTheLatestFailure(t *testing.T) {
	f := newFixture(t, Options{})
	for i, class := range []attribute.ErrorClass{attribute.ErrorTimeout, attribute.ErrorForbidden} {
		r := reconcileAt(10*i, object("web"))
		r.Result, r.ErrorClass, r.Tasks[0].Failed, r.Tasks[0].ErrorClass = attribute.ResultError, class, true, class
		f.write(reconciles(r))
	}
	f.write(reconciles(reconcileAt(20, object("web"))))
	for to, want := range map[int]attribute.ErrorClass{1: "", 11: attribute.ErrorTimeout, 30: attribute.ErrorForbidden} {
		q := model.Query{Range: model.Range{To: at(to)}, Clip: true}
		o := all(t, f.r.Objects, q)[0]
		diff(t, fmt.Sprint("the object's error up to ", to), []any{want, want != ""}, []any{o.ErrorClass, o.FailedTask == "deploy"})
		diff(t, fmt.Sprint("the task's error up to ", to), want, all(t, f.r.Tasks, q)[0].ErrorClass)
	}
	diff(t, "failed tasks", []string{"", "deploy", "deploy"},
		each(all(t, f.r.ListedReconciles, model.Query{}), func(r model.ListedReconcile) string { return r.FailedTask }))
}

func TestFiltersAreText(t *testing.T) {
	f := newFixture(t, Options{})
	for i, name := range []string{"100%", "a_b", "aXb", "' OR 1=1 --"} {
		f.write(reconciles(reconcileAt(i, object(name))))
	}
	for search, want := range map[string][]string{"%": {"100%"}, "A_B": {"a_b"}, "shop/ax": {"aXb"}, "' or": {"' OR 1=1 --"}, "none": nil} {
		diff(t, search, want, each(all(t, f.r.Objects, model.Query{Search: search}), func(o model.ObjectTotal) string { return o.Name }))
	}
	diff(t, "tasks", 1, len(all(t, f.r.Tasks, model.Query{Search: "DEPL"})))
	f.write(reconciles(reconcileAt(9, attribute.Object{Kind: "Tenant", Name: "acme"})))
	diff(t, "without a namespace", 1, len(all(t, f.r.Objects, model.Query{Search: "Tenant acme"})))
	diff(t, "tasks", 0, len(all(t, f.r.Tasks, model.Query{Search: "shop"})))
}

func TestTotalsSortAndPage(t *testing.T) {
	f := newFixture(t, Options{})
	var names []string
	for i := range 1200 {
		r := reconcileAt(i, object(fmt.Sprintf("o%04d", i)))
		r.CPUSeconds = float64(i / 7)
		f.Observe(reconciles(r))
		names = append(names, r.Name)
	}
	f.write()
	name := func(o model.ObjectTotal) string { return o.Name }
	diff(t, "by name", names, each(all(t, f.r.Objects, model.Query{Sort: "name", Ascending: true, Limit: 500}), name))
	byCPU := all(t, f.r.Objects, model.Query{Limit: 250})
	diff(t, "the costliest", "o1197", byCPU[0].Name)
	diff(t, "each once", names, slices.Sorted(slices.Values(each(byCPU, name))))

	next := must(f.r.Objects(t.Context(), model.Query{}))(t).Next
	for _, q := range []model.Query{{Sort: "colour"}, {Cursor: "!"}, {Cursor: next, Sort: "runs"}, {Cursor: next, Ascending: true}} {
		if _, err := f.r.Objects(t.Context(), q); !errors.Is(err, ErrBadQuery) {
			t.Errorf("%+v: got %v, want ErrBadQuery", q, err)
		}
	}
}

func TestACursorOutlastsNewRecords(t *testing.T) {
	f := newFixture(t, Options{})
	put := func(id string, second int) {
		r := reconcileAt(second, object("web"))
		r.ID = id
		f.write(reconciles(r), model.Batch{Captures: []model.Capture{{ID: id, Time: at(second)}}})
	}
	for _, id := range []string{"a", "b", "c", "d"} {
		put(id, 5)
	}
	runs, captures := must(f.r.Reconciles(t.Context(), model.Query{Limit: 2}))(t), must(f.r.Captures(t.Context(), model.Query{Limit: 2}))(t)
	put("e", 6)
	put("a", 5)
	diff(t, "reconciles", []string{"b", "a"}, each(all(t, f.r.Reconciles, model.Query{Cursor: runs.Next}), reconcileID))
	diff(t, "captures", []string{"b", "a"}, each(all(t, f.r.Captures, model.Query{Cursor: captures.Next}), captureID))
}

func captureID(c model.Capture) string { return c.ID }
