package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/bucket/buckettest"
	"github.com/operator-profiler/operator-profiler/internal/bucket/upload"
	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A cluster is pods with real uploaders, on a fake clock.
type cluster struct {
	t       *testing.T
	bucket  *buckettest.Store
	running []*testPod
	// evictions are by the pod's name and UID.
	evictions map[string]map[string]model.Eviction
}

// A testPod's operator runs a reconcile of a tenth of a CPU second, and grows by a mebibyte, each second.
type testPod struct {
	*upload.Uploader
	cluster *cluster
	status  model.Status
	stop    context.CancelFunc
	seconds int64
}

func withCluster(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, &cluster{t: t, bucket: &buckettest.Store{}, evictions: map[string]map[string]model.Eviction{}})
	})
}

func (c *cluster) start(name string) *testPod {
	now := time.Now()
	p := &testPod{cluster: c, status: model.Status{
		Started: now, Pod: model.Pod{Namespace: "ops", Name: name, UID: fmt.Sprint("uid-", now.Unix())}, Operator: model.Operator{PID: 7, Started: now},
	}}
	p.Uploader = upload.New(upload.Options{
		Store: c.bucket, URL: bucket.URL{Bucket: "evidence", Prefix: "p"}, Source: upload.PodSource("ops", name), MaxAge: time.Hour, Emit: func(model.Batch) {},
		Status: func() model.Status {
			status := p.status
			status.Time = time.Now()
			return status
		},
		Evictions: func(_ context.Context, pod string) map[string]model.Eviction { return c.evictions[pod] },
	})
	var ctx context.Context
	ctx, p.stop = context.WithCancel(c.t.Context())
	go p.Run(ctx)
	p.Observe(model.Batch{Signals: []model.Signal{{Time: now, Type: model.SignalOperatorStarted}}})
	c.running = append(c.running, p)
	return p
}

func (c *cluster) pass(seconds int) {
	for range seconds {
		time.Sleep(time.Second)
		for _, p := range c.running {
			p.tick(time.Now())
		}
		synctest.Wait()
	}
}

func (p *testPod) tick(now time.Time) {
	p.seconds++
	usage := attribute.Usage{Time: now, Seconds: 1}
	usage.CPUSeconds.Reconciles, usage.MemoryBytes.Operator = 0.1, p.seconds<<20
	p.Observe(model.Batch{
		Usage:     &model.Usage{Usage: usage},
		Processes: &model.ProcessTable{Time: now, Processes: []attribute.Process{{PID: 7, Operator: true, Account: attribute.AccountOperator, MemoryBytes: p.seconds << 20}}},
		Reconciles: []attribute.Reconcile{{
			ID: fmt.Sprint(p.status.Pod.UID, "-", p.seconds), Object: attribute.Object{Kind: "Widget", Name: "w"},
			Start: now.Add(-time.Second / 2), End: now, Result: attribute.ResultSuccess, CPUSeconds: 0.1, Settled: true,
		}},
	})
}

// kill ends the pod without notice.
func (p *testPod) kill() {
	p.stop()
	p.cluster.running = slices.DeleteFunc(p.cluster.running, func(other *testPod) bool { return other == p })
}

func (p *testPod) terminate() {
	p.Observe(model.Batch{Incidents: []model.Incident{{ID: p.status.Pod.UID, Time: time.Now(), Reason: model.ReasonPodTerminated}}})
	if err := p.Flush(p.cluster.t.Context()); err != nil {
		p.cluster.t.Fatal(err)
	}
	p.kill()
}

func (p *testPod) evict() *testPod {
	p.cluster.evictions[p.Pod] = map[string]model.Eviction{p.status.Pod.UID: {Time: time.Now(), Resource: model.ResourceMemory, Scope: model.ScopeNode}}
	return p
}

func tryMerge(t *testing.T, from bucket.Store, prefix string) (_ *store.Recording, notes string, _ error) {
	t.Helper()
	path, err := Merge(t.Context(), Options{
		Store: from, URL: bucket.URL{Bucket: "evidence", Prefix: prefix}, Dir: t.TempDir(), Now: time.Now(), Note: func(note string) { notes += note + "\n" },
	})
	if err != nil {
		return nil, "", err
	}
	recording := must(store.Open(path))
	t.Cleanup(func() { recording.Close() })
	return recording, notes, nil
}

func merge(t *testing.T, from bucket.Store, prefix string) (*store.Recording, string) {
	t.Helper()
	recording, notes, err := tryMerge(t, from, prefix)
	if err != nil {
		t.Fatal(err)
	}
	return recording, notes
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var all = model.Query{Limit: 1000}

// summary gives the seconds and reconciles of a recording, and the seconds for which it shows each pod.
func summary(t *testing.T, r *store.Recording) string {
	t.Helper()
	text := fmt.Sprintf("%d s, %d reconciles:", len(must(r.Usage(t.Context(), model.Range{}, 1000))), len(must(r.Reconciles(t.Context(), all)).Items))
	for _, pod := range must(r.Status(t.Context())).Pods {
		text += fmt.Sprintf(" %s %.0f", pod.Name, pod.To.Sub(pod.From).Seconds())
	}
	return text
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEachEndIsAnIncident(t *testing.T) {
	withCluster(t, func(t *testing.T, c *cluster) {
		// A StatefulSet gives each the same name.
		for _, end := range []func(*testPod){
			func(p *testPod) { p.evict().terminate() },
			func(p *testPod) { p.evict().kill() },
			func(p *testPod) {
				p.evict().Observe(model.Batch{Incidents: []model.Incident{{ID: "sigkill", Time: time.Now(), Reason: model.ReasonExited}}})
				c.pass(1)
				p.kill()
			},
			(*testPod).kill,
			(*testPod).terminate,
		} {
			p := c.start("widgets-0")
			c.pass(100)
			end(p)
		}
		c.start("widgets-0")
		c.pass(40)

		r, notes := merge(t, c.bucket, "")
		expect(t, notes, "the history of 6 pods")
		incidents := must(r.Incidents(t.Context(), all)).Items
		slices.Reverse(incidents)
		var reasons []string
		for _, in := range incidents {
			reasons = append(reasons, in.Pod+" "+in.Reason)
		}
		if want := []string{"widgets-0 evicted", "widgets-0 evicted", "widgets-0 evicted", "widgets-0 pod-terminated", "widgets-0 pod-terminated"}; !slices.Equal(reasons, want) {
			t.Fatalf("got %q, want %q", reasons, want)
		}
		if findings := must(diagnose.Findings(t.Context(), r, diagnose.View{}, all, false)).Items; !slices.ContainsFunc(findings, func(f model.Finding) bool {
			return strings.Contains(f.Summary, "evicted 3 times")
		}) {
			t.Errorf("the findings are %+v", findings)
		}
		// These two left nothing after their 91st second.
		killed, vanished := incidents[1], incidents[3]
		expect(t, killed.Summary, "memory grew")
		expect(t, strings.Join(killed.Evidence, " "), "last upload, 9 s earlier")
		expect(t, vanished.Summary, "uploads stopped")
		if killed.Memory.TotalBytes != 91<<20 || !vanished.Probable || incidents[4].Probable {
			t.Errorf("got %+v", incidents)
		}
	})
}

func TestReplicasAreNotAddedUp(t *testing.T) {
	withCluster(t, func(t *testing.T, c *cluster) {
		standby := c.start("widgets-1")
		standby.status.Operator.Leader = new(false)
		c.pass(10)
		leader := c.start("widgets-2")
		leader.status.Operator.Leader = new(true)
		c.pass(100)
		leader.terminate()
		c.pass(5) // until the takeover is noticed
		standby.status.Operator.Leader = new(true)
		c.start("widgets-3").status.Operator.Leader = new(false)
		c.pass(85)
		standby.terminate()

		r, notes := merge(t, c.bucket, "p/ops")
		expect(t, summary(t, r), "200 s, 200 reconciles: widgets-1 10 widgets-2 100 widgets-1 90")
		expect(t, notes, "replicas ran side by side")
		starts := must(r.Signals(t.Context(), model.Query{Type: string(model.SignalOperatorStarted)})).Items
		if status := must(r.Status(t.Context())); status.Pod.Name != "widgets-1" || !starts[0].Time.Equal(status.Pods[2].From) {
			t.Errorf("the status is that of %s, and the starts are %+v", status.Pod.Name, starts)
		}

		r, _ = merge(t, c.bucket, "p/ops/widgets/widgets-1")
		expect(t, summary(t, r), "200 s, 200 reconciles: widgets-1 200")
	})
}

func TestARollingUpdateWithoutALeader(t *testing.T) {
	withCluster(t, func(t *testing.T, c *cluster) {
		old := c.start("widgets-1")
		c.pass(20)
		old.Observe(model.Batch{
			Findings:   []model.Finding{{ID: "open", Raised: time.Now()}},
			Reconciles: []attribute.Reconcile{{ID: "stuck", Start: time.Now(), Result: attribute.ResultRunning}},
			Captures:   []model.Capture{{ID: "heap-1", Time: time.Now(), State: model.CaptureDone, Data: []byte("profile")}},
		})
		c.pass(20)
		next := c.start("widgets-2")
		c.pass(15)
		next.Observe(model.Batch{Captures: []model.Capture{{ID: "hidden", Time: time.Now(), State: model.CaptureFailed}}})
		old.terminate()
		ended := time.Now()
		c.pass(45)
		next.terminate()

		r, _ := merge(t, c.bucket, "p")
		expect(t, summary(t, r), "100 s, 101 reconciles: widgets-1 55 widgets-2 45")
		stuck, findings := must(r.Reconcile(t.Context(), "stuck")), must(r.Findings(t.Context(), all, true)).Items
		if stuck.Result != attribute.ResultUnknown || !stuck.End.Equal(ended) || len(findings) != 1 || !findings[0].Cleared.Equal(ended) {
			t.Errorf("the old pod leaves %+v and %+v", stuck, findings)
		}
		if captures := must(r.Captures(t.Context(), all)).Items; len(captures) != 1 || string(must(r.Profile(t.Context(), "heap-1"))) != "profile" {
			t.Errorf("the captures are %+v", captures)
		}
	})
}

func TestWhatCannotBeMerged(t *testing.T) {
	withCluster(t, func(t *testing.T, c *cluster) {
		c.start("widgets-1")
		c.start("gadgets-1")
		c.pass(61)
		for key, data := range map[string]string{
			"p/notes/readme.txt": "", "p/ops/newer/pod/history-1.profiler-v2.cbor": "", "p/ops/junk/pod/history-1.profiler-v1.jsonl.gz": "<html>",
		} {
			if err := c.bucket.Put(t.Context(), key, []byte(data)); err != nil {
				t.Fatal(err)
			}
		}
		for prefix, want := range map[string]string{
			"p":            "several workloads; give the URL of one: s3://evidence/p/ops/gadgets, ",
			"p/notes":      "no profiler has uploaded anything there",
			"p/ops/widget": "no profiler has uploaded anything there",
			"p/ops/newer":  "it has format 2",
			"p/ops/junk":   "1 object could not be read",
		} {
			_, _, err := tryMerge(t, c.bucket, prefix)
			expect(t, fmt.Sprint(err), want)
		}
	})
}

func TestADamagedObjectCostsOnlyItself(t *testing.T) {
	withCluster(t, func(t *testing.T, c *cluster) {
		c.start("widgets-1")
		c.pass(61)
		if err := c.bucket.Put(t.Context(), c.bucket.Keys()[1], []byte("\x1f\x8b")); err != nil {
			t.Fatal(err)
		}
		r, notes := merge(t, c.bucket, "p")
		expect(t, summary(t, r), "31 s, 31 reconciles")
		expect(t, notes, "1 object could not be read")
	})
}
