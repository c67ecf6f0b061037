package store

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestMoreObjectsThanOnePassHoldsGiveTheSameTotals(t *testing.T) {
	f := newFixture(t, Options{})
	for i := range 60 {
		o := object(fmt.Sprint(i / 3)) // three rows each, which a pass can end between
		o.UID = fmt.Sprint("uid-", i)
		f.Observe(reconciles(runOf(o.UID, i, i+2, float64(i%7))))
		f.Observe(reconciles(reconcileAt(i, o)))
	}
	f.write()
	objects, kinds := all(t, f.r.Objects, model.Query{}), all(t, f.r.Kinds, model.Query{})
	defer func(usual int) { maxTallyBytes = usual }(maxTallyBytes)
	maxTallyBytes = 7 * (tallyBytes + indexBytes)
	diff(t, "objects", objects, all(t, f.r.Objects, model.Query{}))
	diff(t, "kinds", kinds, all(t, f.r.Kinds, model.Query{}))
}

func TestTheCatalogGivesTheSameTotalsAsTheNames(t *testing.T) {
	f, usual := newFixture(t, Options{}), maxLookedUp
	defer func() { maxLookedUp = usual }()
	compare := func() {
		for _, q := range []model.Query{{Limit: 1}, {Limit: 7}, {Limit: 500}, {Limit: 5, Sort: "runs"}, {Limit: 5, Sort: "errors"}, {Limit: 9, Ascending: true}} {
			maxLookedUp = usual
			objects, kinds := must(f.r.Objects(t.Context(), q))(t), all(t, f.r.Kinds, q)
			maxLookedUp = 3
			diff(t, fmt.Sprintf("objects of %+v", q), objects, must(f.r.Objects(t.Context(), q))(t))
			diff(t, "kinds", kinds, all(t, f.r.Kinds, q))
		}
	}
	for i := range 120 {
		o := attribute.Object{
			Group: []string{"", "a", "b"}[i%3], Kind: []string{"Cache", "cache", "Service", "Bucket"}[i%4], Name: fmt.Sprint(i * i % 17), UID: []string{"", fmt.Sprint(i)}[i/7%2],
		}
		if i%10 == 0 {
			o = attribute.Object{UID: fmt.Sprint("late-", i)}
		}
		r := reconcileAt(i, o)
		if r.CPUSeconds = float64(i % 5); i%40 == 39 {
			late := object("late")
			late.UID = fmt.Sprint("late-", i-9)
			f.write(model.Batch{Names: []attribute.Object{late}, Queues: queuesAt(i)})
		}
		if f.write(reconciles(r)); i%40 == 35 {
			compare()
		}
	}
	compare()
	if len(f.r.source.Load().catalog.rows) == 0 {
		t.Error("the catalog was not used")
	}
}

func TestLongListsAreSortedOnDiskAndTasksAreBounded(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	const count = maxTasks + 100
	for i := range count {
		r := runOf(fmt.Sprint("o", i), i/100, i/100+1, float64(i*i%101))
		r.Tasks[0].Name = "deploy " + r.Name
		f.Observe(reconciles(r))
	}
	f.write(model.Batch{Usage: usageAt(120)})
	for _, q := range []model.Query{{}, {Sort: "name", Ascending: true}} {
		var exported []model.ObjectTotal
		check(t, f.r.AllObjects(ctx, q, func(o *model.ObjectTotal) error {
			exported = append(exported, *o)
			return nil
		}))
		q.Limit = count
		for i, want := range all(t, f.r.Objects, q) {
			if exported[i] != want {
				t.Fatalf("row %d is %+v, want %+v", i, exported[i], want)
			}
		}
		diff(t, "rows", count, len(exported))
	}
	diff(t, "temporary files", 0, len(f.directory.list(scratchPrefix)))

	tasks := must(f.r.Tasks(ctx, model.Query{Sort: "runs", Limit: 1}))(t)
	diff(t, "the rest of the tasks", []any{otherTasks.name, count - maxTasks, 1}, []any{tasks.Items[0].Name, tasks.Items[0].Runs, len(tasks.Notes)})
	diff(t, "the last task, by search", 1, len(all(t, f.r.Tasks, model.Query{Search: fmt.Sprint("deploy o", count-1)})))
}

func TestManyKindsKeepTheLargestAndTheSum(t *testing.T) {
	f := newFixture(t, Options{})
	const seconds, kinds = 300, 100
	for s := range seconds {
		u := usageAt(s)
		for k := range kinds - 1 {
			u.Kinds = append(u.Kinds, attribute.KindUsage{Kind: fmt.Sprint("Kind", (s*kinds+k)%1000), CPUSeconds: 0.01})
		}
		u.Kinds = append(u.Kinds, attribute.KindUsage{Kind: "Costly", CPUSeconds: 1.01})
		if f.Observe(model.Batch{Usage: u}); s%50 == 0 {
			f.write()
		}
	}
	f.write()
	for _, points := range []int{1, 20, 1000} {
		var shares int
		var sum, costly float64
		for _, u := range must(f.r.Usage(t.Context(), model.Range{}, points))(t) {
			shares += len(u.Kinds)
			for _, k := range u.Kinds {
				if sum += k.CPUSeconds; k.Kind == "Costly" {
					costly += k.CPUSeconds
				}
			}
		}
		if shares > maxSeriesShares || math.Abs(sum-2*seconds) > 1e-6 || math.Abs(costly-1.01*seconds) > 1e-6 {
			t.Errorf("%d points have %d shares with %v CPU-seconds, %v of them the costliest kind's", points, shares, sum, costly)
		}
	}
	diff(t, "kinds of the totals", 0, len(must(f.r.UsageTotals(t.Context(), model.Range{}, 1))(t)[0].Kinds))
}

func TestAPageOfLargeRecordsEndsEarly(t *testing.T) {
	f := newFixture(t, Options{})
	for i := range 30 {
		f.write(model.Batch{Captures: []model.Capture{{ID: fmt.Sprint(i), Time: at(i), Error: strings.Repeat("x", maxPageBytes/10)}}})
	}
	diff(t, "the first page", 10, len(must(f.r.Captures(t.Context(), model.Query{}))(t).Items))
	diff(t, "all pages", 30, len(all(t, f.r.Captures, model.Query{})))
}
