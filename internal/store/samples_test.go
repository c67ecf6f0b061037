package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// cachesAt has 10 bytes of Secrets for each second, and a larger cache of Pods.
func cachesAt(second int) *model.CacheSample {
	return &model.CacheSample{Time: at(second), Caches: []model.Cache{
		{Type: "v1.Secret", Kind: "Secret", Count: second, Bytes: int64(10 * second), Namespaces: []model.CachedNamespace{{Namespace: "shop"}}},
		{Type: "v1.Pod", Kind: "Pod", Count: 1, Bytes: 1 << 20},
	}}
}

// queuesAt is ten seconds in which one queue's workers spent six on "web" and two on "db", and another queue was idle.
func queuesAt(second int) *model.QueueSample {
	return &model.QueueSample{Time: at(second), Seconds: 10, Queues: []model.Queue{
		{
			Controller: "cache", Group: "example.com", Kind: "Cache", Depth: second,
			InWork: []model.QueuedObject{{Namespace: "shop", Name: "web", Since: at(second - 1)}},
			Work:   []model.ObjectWork{{Namespace: "shop", Name: "web", WorkerSeconds: 6, Runs: 1}, {Namespace: "shop", Name: "db", WorkerSeconds: 2, Runs: 30}},
			Waits:  []model.WorkerWait{{WaitsFor: model.WaitAPIServer, Caller: "main.sync", WorkerSeconds: 8}},
		},
		{Controller: "idle", InWork: []model.QueuedObject{}},
	}}
}

// sample records both every ten seconds.
func (f *fixture) sample(from, to int) {
	for s := from; s < to; s += 10 {
		u := usageAt(s)
		u.Seconds = 10
		f.write(model.Batch{Usage: u, Caches: cachesAt(s), Queues: queuesAt(s)})
	}
}

func TestASampleHoldsUntilTheNextOrForFiveMinutes(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	want := func(what string, asked, found time.Time) {
		t.Helper()
		diff(t, "caches "+what, found, must(f.r.Caches(ctx, asked))(t).Time)
		diff(t, "queues "+what, found, must(f.r.Queues(ctx, asked))(t).Time)
	}
	var none time.Time
	want("in an empty recording", none, none)
	f.sample(10, 40)
	want("before the first", at(9), none)
	want("at one", at(20), at(20))
	want("between two", at(29), at(20))
	want("now", none, at(30))
	want("long after the last", at(331), none)
	diff(t, "the largest cache", "v1.Pod", must(f.r.Caches(ctx, none))(t).Caches[0].Type)
	diff(t, "queues", *queuesAt(20), must(f.r.Queues(ctx, at(20)))(t))

	f.write(model.Batch{Usage: usageAt(400)})
	want("now that they are no longer read", none, none)
	diff(t, "at the end of a saved copy", none, must(opened(t, saved(t, f.r, false)).Caches(ctx, none))(t).Time)

	f.write(model.Batch{Caches: &model.CacheSample{Time: at(401)}, Queues: &model.QueueSample{Time: at(401)}})
	diff(t, "no caches", model.CacheSample{Time: at(401), Caches: []model.Cache{}}, must(f.r.Caches(ctx, none))(t))
	diff(t, "no queues", model.QueueSample{Time: at(401), Queues: []model.Queue{}}, must(f.r.Queues(ctx, none))(t))
}

func TestHistoriesKeepPeaks(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	f.sample(10, 100)
	peak := cachesAt(45)
	for i := range 30 {
		peak.Caches = append(peak.Caches, model.Cache{Type: fmt.Sprint("v1.T", i), Bytes: 1 << 30})
	}
	deep := queuesAt(55)
	deep.Queues[0].Depth = 1000
	f.write(model.Batch{Caches: peak, Queues: deep})

	secrets := each(must(f.r.CacheHistory(ctx, model.Range{From: at(10), To: at(30)}, 0))(t), func(s model.CacheSample) int { return s.Caches[1].Count })
	diff(t, "Secrets", []int{10, 20, 30}, secrets)
	caches := must(f.r.CacheHistory(ctx, model.Range{}, 1))(t)[0]
	diff(t, "the peak", at(45), caches.Time)
	diff(t, "its caches", peak.Caches[2:22], caches.Caches)
	queues := must(f.r.QueueHistory(ctx, model.Range{}, 1))(t)[0]
	diff(t, "queues", deep.Queues[:1], queues.Queues, cmpopts.IgnoreFields(model.Queue{}, "Work", "Waits"))
}

func TestWorkAddsUpOverARange(t *testing.T) {
	f := newFixture(t, Options{})
	f.sample(10, 100)
	diff(t, "work", model.Work{Seconds: 30, Controllers: []model.ControllerWork{{
		Controller: "cache", Group: "example.com", Kind: "Cache", Sampled: model.Sampled{WorkerSeconds: 24, SampledRuns: 93}, Objects: 2,
		Work:  []model.ObjectWork{{Namespace: "shop", Name: "web", WorkerSeconds: 18, Runs: 3}, {Namespace: "shop", Name: "db", WorkerSeconds: 6, Runs: 90}},
		Waits: []model.WorkerWait{{WaitsFor: model.WaitAPIServer, Caller: "main.sync", WorkerSeconds: 24}},
	}}}, must(f.r.Work(t.Context(), model.Range{From: at(20), To: at(50)}))(t))
	diff(t, "where nothing was sampled", model.Work{Controllers: []model.ControllerWork{}}, must(f.r.Work(t.Context(), model.Range{From: at(100)}))(t))
}

func TestSampledWorkStaysApartFromExactTotals(t *testing.T) {
	f := newFixture(t, Options{})
	web := object("web")
	web.UID = "u-1"
	f.write(reconciles(reconcileAt(15, web)))
	f.sample(10, 40)
	// Two controllers that do not tell their kinds have a key in common.
	work := []model.ObjectWork{{Namespace: "shop", Name: "web", WorkerSeconds: 1, Runs: 1}}
	f.write(model.Batch{Queues: &model.QueueSample{Time: at(35), Queues: []model.Queue{{Controller: "deployment", Work: work}, {Controller: "service", Work: work}}}})

	objects := func(sort string) []string {
		return each(all(t, f.r.Objects, model.Query{Sort: sort, Limit: 1}), func(o model.ObjectTotal) string {
			return fmt.Sprintf("%s %s: %d runs, %v s; about %v runs, %v s; %s", o.Kind, o.Name, o.Runs, o.WallSeconds, o.SampledRuns, o.WorkerSeconds, o.First.Format("05"))
		})
	}
	diff(t, "objects", []string{
		"Cache web: 1 runs, 2 s; about 3 runs, 18 s; 15",
		"Cache db: 0 runs, 0 s; about 90 runs, 6 s; 10",
		"deployment web: 0 runs, 0 s; about 1 runs, 1 s; 35",
		"service web: 0 runs, 0 s; about 1 runs, 1 s; 35",
	}, objects("worker_seconds"))
	diff(t, "the most runs", objects("worker_seconds")[1], objects("sampled_runs")[0])
	kind := all(t, f.r.Kinds, model.Query{Sort: "worker_seconds"})[0]
	diff(t, "kind", "Cache 2 1 {24 93}", fmt.Sprintf("%s %d %d %v", kind.Kind, kind.Objects, kind.Runs, kind.Sampled))
}

func TestAKindThatIsLearnedLateGoesToEarlierWork(t *testing.T) {
	f := newFixture(t, Options{})
	for s := 10; s < 50; s += 10 {
		sample := queuesAt(s)
		if q := &sample.Queues[0]; s < 30 {
			q.Group, q.Kind = "", ""
		}
		sample.Queues[0].Controller = "cache-v1-controller"
		f.write(model.Batch{Queues: sample})
	}
	objects := each(all(t, f.r.Objects, model.Query{Sort: "worker_seconds"}), func(o model.ObjectTotal) string {
		return fmt.Sprintf("%s %s %v", o.Kind, o.Name, o.WorkerSeconds)
	})
	diff(t, "objects", []string{"Cache web 24", "Cache db 8"}, objects)
	diff(t, "controllers", 1, len(must(f.r.Work(t.Context(), model.Range{}))(t).Controllers))
}

func TestASampleOfManyObjectsKeepsItsTotalAndItsLoop(t *testing.T) {
	f := newFixture(t, Options{})
	q := model.Queue{Controller: "cache", Work: []model.ObjectWork{{Name: "loop", WorkerSeconds: 0.5, Runs: 500}, {WorkerSeconds: 2.5}}}
	for i := range 1000 {
		q.Work = append(q.Work, model.ObjectWork{Name: fmt.Sprint(i), WorkerSeconds: 1, Runs: 1})
		q.Waits = append(q.Waits, model.WorkerWait{WaitsFor: "lock", Caller: fmt.Sprint("main.f", i), WorkerSeconds: 1})
	}
	f.write(model.Batch{Queues: &model.QueueSample{Time: at(1), Seconds: 10, Queues: []model.Queue{q}}})

	c := must(f.r.Work(t.Context(), model.Range{}))(t).Controllers[0]
	diff(t, "total", model.Sampled{WorkerSeconds: 1003, SampledRuns: 1500}, c.Sampled)
	diff(t, "the loop", q.Work[0], c.Work[len(c.Work)-1])
	diff(t, "other waits", model.WorkerWait{WaitsFor: "other", WorkerSeconds: 1000 - maxWaits}, c.Waits[maxWaits])
	diff(t, "the kind's total", c.Sampled, all(t, f.r.Kinds, model.Query{})[0].Sampled)
	if c.Objects > 2*rowObjects || len(c.Work) > 2*topObjects {
		t.Errorf("%d objects are kept, and %d named", c.Objects, len(c.Work))
	}
}

func TestOldSamplesThinOutButBeforeAnIncident(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	f.write(model.Batch{Incidents: []model.Incident{{ID: "oom", Time: at(590)}}})
	f.sample(0, 900)
	work := must(f.r.Work(ctx, model.Range{}))(t)
	f.write(model.Batch{Usage: usageAt(5000)})

	// Of 15 minutes, the six that reach into the five before the incident keep their six samples.
	diff(t, "rows", []int{9 + 36, 9 + 36}, []int{f.rows("caches"), f.rows("queues")})
	diff(t, "work", work, must(f.r.Work(ctx, model.Range{}))(t))
	diff(t, "before the incident", at(570), must(f.r.Caches(ctx, at(575)))(t).Time)
	diff(t, "a merged sample's interval", 60, must(f.r.Queues(ctx, at(70)))(t).Seconds)
}

func TestSamplesExpireWithTheirNames(t *testing.T) {
	f := newFixture(t, Options{MaxAge: 2 * time.Minute})
	old := queuesAt(0)
	old.Queues[0].Work[0].Name = "gone"
	f.write(model.Batch{Usage: usageAt(0), Queues: old, LoopCauses: []model.LoopCause{{Time: at(0), Object: attribute.Object{Name: "gone"}}}})
	f.sample(10, 600)
	for _, table := range []string{"caches", "queues"} {
		if n := f.rows(table); n < 12 || n > 20 {
			t.Errorf("%s has %d rows, want about 12", table, n)
		}
	}
	diff(t, "loop causes and objects", []int{0, 2}, []int{f.rows("loop_causes"), f.rows("objects")})
	diff(t, "the oldest sample's work", "web", must(f.r.Queues(t.Context(), f.recorded().From.Add(10*time.Second)))(t).Queues[0].Work[0].Name)
}

// BenchmarkQueueSample is one of 50 queues, five of them busy with other objects each time.
func BenchmarkQueueSample(b *testing.B) {
	f := newFixture(b, Options{})
	samples := 0
	for ; b.Loop(); samples++ {
		s := &model.QueueSample{Time: at(5 * samples), Seconds: 5, Queues: make([]model.Queue, 50)}
		for i := range s.Queues {
			q := &s.Queues[i]
			q.Controller = fmt.Sprint("controller-", i)
			for j := 0; i < 5 && j < 10; j++ {
				name := fmt.Sprint("object-", (samples*10+j)%1000)
				q.Work = append(q.Work, model.ObjectWork{Namespace: "shop", Name: name, WorkerSeconds: 0.46, Runs: 2})
				q.Waiting = append(q.Waiting, model.QueuedObject{Namespace: "shop", Name: name, Since: s.Time})
			}
		}
		f.write(model.Batch{Usage: usageAt(5 * samples), Queues: s})
	}
	var size float64
	check(b, f.db.get(`SELECT length(work) + length(data) FROM queues ORDER BY time DESC LIMIT 1`).into(&size))
	b.ReportMetric(size, "bytes/sample")
}
