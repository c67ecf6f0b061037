package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestQueues(t *testing.T) {
	t.Parallel()
	began := time.Now()
	b := newBench(t, "queues")
	stuck := func(namespace, name, waitsFor, caller string) model.QueuedObject {
		return model.QueuedObject{Namespace: namespace, Name: name, Worker: &model.GoroutineGroup{WaitsFor: waitsFor, Caller: caller, Count: 1}}
	}
	vaults := model.Queue{
		Kind: "Vault", Workers: 2, Depth: 30, Delayed: 15,
		InWork: []model.QueuedObject{stuck("shop", "forever", "channel", "main.waitForever"), stuck("shop", "locked", "lock", "main.waitForLock")},
	}
	for i := range maxListed {
		vaults.Waiting = append(vaults.Waiting, model.QueuedObject{Namespace: "shop", Name: fmt.Sprint("waiting-", i)})
		vaults.Failing = append(vaults.Failing, model.QueuedObject{Namespace: "shop", Name: fmt.Sprint("failing-", 14-i), Failures: 15 - i})
	}
	want := map[string]model.Queue{
		"vault-controller": vaults,
		"tokens":           {Workers: 3, InWork: []model.QueuedObject{stuck("", "", "channel", "main.waitForever")}},
		"main.controller":  {Workers: 1, InWork: []model.QueuedObject{stuck("shop", "untimed", "channel", "main.waitForever")}},
		"issuers":          {Workers: 1, Delayed: 1, InWork: []model.QueuedObject{}, Failing: []model.QueuedObject{{Name: "cluster-wide", Failures: 1}}},
	}
	eventually(t, func() error {
		b.discover()
		b.sampleCaches(false)
		if err := b.pollQueues(); err != nil {
			t.Fatal(err)
		}
		for _, q := range b.queues {
			q.active = true
		}
		b.sampleQueues(true)
		slices.SortFunc(b.queue["vault-controller"].InWork, func(a, b model.QueuedObject) int { return cmp.Compare(a.Name, b.Name) })
		if diff := gocmp.Diff(want, b.queue, cmpopts.IgnoreFields(model.Queue{}, "Controller", "Work", "Waits"),
			cmpopts.IgnoreFields(model.QueuedObject{}, "Since"), cmpopts.IgnoreFields(model.GoroutineGroup{}, "Stack")); diff != "" {
			return fmt.Errorf("(-want +got)\n%s", diff)
		}
		return nil
	})

	q := b.queue["vault-controller"]
	for _, o := range slices.Concat(q.InWork, q.Waiting, b.queue["main.controller"].InWork) {
		if o.Since.Before(began) || time.Since(o.Since) < longRun {
			t.Errorf("%s has been there since %v; the operator began at %v", o.Name, o.Since, began)
		}
	}
	if work := b.inWork(); len(work) != 4 || !slices.ContainsFunc(work, func(w Work) bool { return w.Kind == "Vault" && w.Name == "locked" }) {
		t.Errorf("in work: %+v", work)
	}

	seconds := map[string]float64{}
	eventually(t, func() error {
		_ = b.pollQueues()
		b.sampleQueues(true)
		for _, w := range b.queue["vault-controller"].Waits {
			seconds[w.WaitsFor+" in "+w.Caller] += w.WorkerSeconds
		}
		if len(seconds) != 2 || seconds["lock in main.waitForLock"] == 0 || seconds["channel in main.waitForever"] == 0 {
			return fmt.Errorf("the workers' time went to %v", seconds)
		}
		return nil
	})
}

func TestShortRunsAreNamed(t *testing.T) {
	t.Parallel()
	b := newBench(t, "loops")
	var before map[string]float64
	eventually(t, func() error {
		before = b.ask(t, "")
		b.incomplete = true
		b.discover()
		_ = b.pollQueues()
		b.sampleQueues(true)
		if len(b.queue) < 3 || slices.ContainsFunc(b.queues, func(q *queue) bool { return q.timed && !q.counted || len(q.workers) == 0 }) {
			return fmt.Errorf("the queues are %+v", b.queue)
		}
		return nil
	})
	runs := map[string]float64{}
	eventually(t, func() error {
		for range 50 {
			for _, q := range b.queues {
				q.poll(b.operator, b.process.Reader(queueUnits), time.Now())
			}
			time.Sleep(2 * time.Millisecond)
		}
		b.sampleQueues(true)
		for name, q := range b.queue {
			for _, w := range q.Work {
				if w.Name != "" && (w.Namespace != "shop" || w.Name != "hot") {
					t.Fatalf("%s names an object that it never had: %+v", name, w)
				}
				if w.Name != "" {
					runs[name] += w.Runs
				}
			}
		}
		after := b.ask(t, "")
		for name, queue := range map[string]string{"at-once": "at-once", "timer": "timer", "": "main.controller"} {
			// Where the queue counts its runs, most must go to the object.
			if want := after[name] - before[name]; runs[queue] < 300 || name != "" && !near(runs[queue], want, 0.5) {
				return fmt.Errorf("the one object of %s has %.0f runs of %.0f", queue, runs[queue], want)
			}
		}
		return nil
	})
}

func TestKeys(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]key{
		"shop/web-1": {"shop", "web-1"}, "node.example.com": {"", "node.example.com"}, "/cluster": {"", "cluster"},
		"system:controller:job": {"", "system:controller:job"},
		"":                      {}, "shop/": {}, "a/b/c": {}, "a.b/c": {}, "user:password": {}, "https://example.com": {}, "Bearer x": {},
		"shop/Web": {}, "shop/-web": {}, "shop/a..b": {}, "shop/web\n": {}, "shop/wé": {},
	} {
		if got := parseKey(text); got != want {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestTornNamesAreNotKept(t *testing.T) {
	t.Parallel()
	whole, torn := item{key: key{"shop", "web"}}, item{key: key{"", "web"}}
	names := confirmed{}
	for _, c := range []struct {
		reads [][]item
		want  key
	}{
		{[][]item{{torn}, {whole}}, key{}},
		{[][]item{{torn}, {torn}, {}}, key{}},
		{[][]item{{whole}, {whole}, {whole}}, whole.key},
		{[][]item{{whole}}, whole.key},
	} {
		got, _ := names.read(func() (next []item, _ error) {
			next, c.reads = c.reads[0], c.reads[1:]
			return next, nil
		})
		if got[0].key != c.want {
			t.Errorf("got %v, want %v", got[0].key, c.want)
		}
	}
}

func TestKindsThatANameSuggests(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]string{
		"deployment": "deployment", "replica_set": "replicaset", "certificate-requests-controller": "certificaterequest",
		"ingresses": "ingress", "ingress": "ingress", "managed/bucket.s3.aws.upbound.io": "bucket",
		"managed/s3.aws.upbound.io/v1beta1, kind=bucket": "bucket", "workflow_queue": "workflow",
		"certificates-trigger": "certificate", "knative.dev.serving.pkg.reconciler.route.Reconciler": "route", "endpoint_slice": "service",
		"light-v1alpha1-controller": "light",
	} {
		if got := subjectsOf(name); !slices.Contains(got, kind) {
			t.Errorf("%q suggests %q", name, got)
		}
	}
}
