package upload

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/bucket/buckettest"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const workloadDir = "p/ops/widgets"

// A rig is a running Uploader on a fake clock, and all that it has put out.
type rig struct {
	*Uploader
	t     *testing.T
	store *buckettest.Store

	mu        sync.Mutex
	checks    map[string]model.Ability
	drops     map[string]int64
	incidents []model.Incident
	evictions map[string]map[string]model.Eviction
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, store: &buckettest.Store{}, checks: map[string]model.Ability{}, drops: map[string]int64{}}
		started := time.Now()
		r.Uploader = New(Options{
			Store: r.store, URL: bucket.URL{Bucket: "evidence", Prefix: "p"}, Source: PodSource("ops", "widgets-1"), MaxAge: 48 * time.Hour, Emit: r.emit,
			Status:    func() model.Status { return model.Status{Started: started, Time: time.Now()} },
			Evictions: func(_ context.Context, pod string) map[string]model.Eviction { return r.evictions[pod] },
		})
		go r.Run(t.Context())
		test(t, r)
	})
}

func (r *rig) emit(b model.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, check := range b.Abilities {
		r.checks[check.Name] = check
	}
	r.incidents = append(r.incidents, b.Incidents...)
	for cause, n := range b.Drops {
		r.drops[cause] += n
	}
}

// pass lets that many seconds go by, each with its usage.
func (r *rig) pass(seconds int) {
	for range seconds {
		time.Sleep(time.Second)
		r.Observe(model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: time.Now(), Seconds: 1}}})
	}
	synctest.Wait()
}

func (r *rig) keys(kind bucket.Kind) []string {
	return slices.DeleteFunc(r.store.Keys(), func(text string) bool {
		key, _ := bucket.ParseKey(text)
		return key.Kind != kind
	})
}

func (r *rig) records(kind bucket.Kind) (all []bucket.Record) {
	r.t.Helper()
	for _, key := range r.keys(kind) {
		var data bytes.Buffer
		if err := r.store.Get(r.t.Context(), key, &data); err != nil {
			r.t.Fatal(err)
		}
		_, records, err := bucket.Decode(&data)
		if err != nil {
			r.t.Fatal(err)
		}
		for record, err := range records {
			if err != nil {
				r.t.Fatal(err)
			}
			all = append(all, record)
		}
	}
	return all
}

func (r *rig) uploadedSeconds() int {
	r.t.Helper()
	return len(slices.DeleteFunc(r.records(bucket.KindHistory), func(r bucket.Record) bool { return r.Usage == nil }))
}

// failOn makes one method of the store fail.
func (r *rig) failOn(failing string, err error) {
	r.store.SetFault(func(_ context.Context, method, _ string) error {
		if method == failing {
			return err
		}
		return nil
	})
}

var errDown = &bucket.Error{Why: "it is down", Remedy: "start it"}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func TestASIGKILLLosesAtMostHalfAMinute(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for second := 1; second <= 100; second++ {
			if r.pass(1); second-r.uploadedSeconds() >= 30 {
				t.Fatalf("after %d s, the bucket has %d", second, r.uploadedSeconds())
			}
		}
		if n, check := len(r.store.Keys()), r.checks[model.AbilityUpload]; n != 4 || !check.Working || !strings.HasSuffix(check.Why, "s3://evidence/"+workloadDir) {
			t.Errorf("%d objects, and the check %+v", n, check)
		}
	})
}

func TestAnIncidentGoesUpAtOnceWithItsCapture(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.pass(10)
		r.Observe(model.Batch{Captures: []model.Capture{{ID: "cpu-1", State: model.CaptureRunning}, {ID: "heap-1", State: model.CaptureDone, Data: []byte("profile")}}})
		for _, summary := range []string{"first", "amended"} {
			r.Observe(model.Batch{Incidents: []model.Incident{{ID: "i", Summary: summary}}})
			synctest.Wait()
			if got := r.records(bucket.KindIncident); len(got) != 1 || got[0].Incidents[0].Summary != summary {
				t.Errorf("the bucket has %+v, want %s", got, summary)
			}
		}
		if len(r.keys(bucket.KindCapture)) != 1 || len(r.keys(bucket.KindProfile)) != 1 || r.uploadedSeconds() != 10 {
			t.Errorf("the bucket has %d s, in %q", r.uploadedSeconds(), r.store.Keys())
		}
	})
}

func TestAnOutageIsShownAndCaughtUp(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var attempts int
		r.store.SetFault(func(context.Context, string, string) error { attempts++; return errDown })
		r.pass(3600)
		if check := r.checks[model.AbilityUpload]; check.Working || check.Why != errDown.Why || check.Remedy != errDown.Remedy || attempts > 250 {
			t.Errorf("after %d attempts, the check is %+v", attempts, check)
		}
		r.store.SetFault(nil)
		r.pass(31)
		if !r.checks[model.AbilityUpload].Working || r.uploadedSeconds() < 3601 || len(r.drops) > 0 {
			t.Errorf("%d s were uploaded, with the drops %v and the checks %+v", r.uploadedSeconds(), r.drops, r.checks)
		}
	})
}

func TestProfilesDoNotCrowdOutAnIncidentOrHistory(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failOn("Put", errDown)
		r.Observe(model.Batch{Incidents: []model.Incident{{ID: "i"}}})
		for n := range 20 {
			r.pass(30)
			r.Observe(model.Batch{Captures: []model.Capture{{ID: fmt.Sprintf("heap-%02d", n), State: model.CaptureDone, Data: noise(1 << 20)}}})
		}
		r.store.SetFault(nil)
		r.pass(40)
		profiles := r.keys(bucket.KindProfile)
		if len(profiles) != 3 || !strings.Contains(profiles[0], "heap-17") || r.drops[dropBacklog] != 17 {
			t.Errorf("kept %q and dropped %v, want the last three", profiles, r.drops)
		}
		if len(r.keys(bucket.KindIncident)) != 1 || r.uploadedSeconds() < 600 {
			t.Errorf("kept %d s, and the incidents %q", r.uploadedSeconds(), r.keys(bucket.KindIncident))
		}
	})
}

func TestAnObjectThatIsTooLargeHoldsUpNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.store.SetFault(func(_ context.Context, _, key string) error {
			if strings.HasSuffix(key, ".pb.gz") {
				return &bucket.Error{Status: 413}
			}
			return nil
		})
		r.Observe(model.Batch{Captures: []model.Capture{{ID: "heap-1", State: model.CaptureDone, Data: []byte("profile")}}})
		if r.pass(31); r.uploadedSeconds() != 31 || r.drops[dropTooLarge] != 1 {
			t.Errorf("%d s were uploaded, with the drops %v", r.uploadedSeconds(), r.drops)
		}
	})
}

func TestAnObjectThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		// A slow link does this to large objects.
		r.store.SetFault(func(ctx context.Context, _, key string) error {
			if !strings.HasSuffix(key, ".pb.gz") {
				return nil
			}
			select {
			case <-ctx.Done():
			case <-time.After(20 * time.Second):
			}
			return errDown
		})
		for _, id := range []string{"heap-1", "heap-2", "heap-3"} {
			r.Observe(model.Batch{Captures: []model.Capture{{ID: id, State: model.CaptureDone, Data: []byte("profile")}}})
		}
		if r.pass(600); r.uploadedSeconds() < 540 || len(r.keys(bucket.KindCapture)) != 3 {
			t.Errorf("%d s of 600 were uploaded, and the captures %q", r.uploadedSeconds(), r.keys(bucket.KindCapture))
		}
		r.store.SetFault(nil)
		if r.pass(40); len(r.keys(bucket.KindProfile)) != 3 {
			t.Errorf("once the bucket takes profiles, it has %q", r.keys(bucket.KindProfile))
		}
	})
}

func TestAnIncidentGoesUpEarlyAfterAnOutage(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failOn("Put", errDown)
		r.Observe(model.Batch{Incidents: []model.Incident{{ID: "i"}}})
		r.pass(600)
		sent := make(chan string, 100)
		r.store.SetFault(func(_ context.Context, method, key string) error {
			if method == "Put" {
				sent <- key
			}
			return nil
		})
		if first := []string{<-sent, <-sent}; !strings.Contains(first[0]+first[1], "/incident-") {
			t.Errorf("the first uploads are %q", first)
		}
	})
}

func TestAFloodOfReconcilesIsBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		const seconds, perSecond = 20, 5000
		flood := slices.Repeat([]attribute.Reconcile{{ID: "r", Settled: true}}, perSecond)
		for range seconds {
			r.Observe(model.Batch{Reconciles: flood})
			r.Observe(model.Batch{Caches: &model.CacheSample{}})
			r.pass(1)
		}
		if err := r.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		var reconciles, caches int
		for _, record := range r.records(bucket.KindHistory) {
			if reconciles += len(record.Reconciles); record.Caches != nil {
				caches++
			}
		}
		// None of these takes less than 100 bytes.
		if most := (detailBurst + seconds*detailRate) / 100; reconciles == 0 || reconciles > most || reconciles+int(r.drops[dropRate]) != seconds*perSecond {
			t.Errorf("%d reconciles were uploaded, of at most %d, and the drops are %v", reconciles, most, r.drops)
		}
		if r.uploadedSeconds() != seconds || caches != seconds {
			t.Errorf("the flood left %d s of usage and %d samples", r.uploadedSeconds(), caches)
		}
	})
}

func TestFlush(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failOn("Put", errDown)
		r.pass(50)
		r.store.SetFault(nil)
		r.evictions = map[string]map[string]model.Eviction{"widgets-1": {"uid": {Volume: "tmp"}}}
		if err := r.Flush(t.Context()); err != nil || r.uploadedSeconds() != 50 || len(r.keys(bucket.KindEviction)) != 1 {
			t.Errorf("in a pause between attempts: %v, with %d s in %q", err, r.uploadedSeconds(), r.store.Keys())
		}
	})
	withRig(t, func(t *testing.T, r *rig) {
		r.store.SetFault(func(ctx context.Context, _, _ string) error { <-ctx.Done(); return errDown })
		r.pass(100)
		began := time.Now()
		if err := r.Flush(t.Context()); err == nil || time.Since(began) > 1500*time.Millisecond {
			t.Errorf("with a server that hangs: %v, after %v", err, time.Since(began))
		}
	})
}

func TestWorkloadOfAPod(t *testing.T) {
	long := strings.Repeat("a", 50)
	for pod, want := range map[string]string{
		"trust-manager-7d9f8c6b5-x2k4q":                  "trust-manager",
		"aws-node-x2k4q":                                 "aws-node",
		"argocd-application-controller-12":               "argocd-application-controller",
		"provider-aws-ec2-0a1b2c3d4e5f-7d9f8c6b54-x2k4q": "provider-aws-ec2",
		"my-https-x2k4q":                                 "my-https",
		"standalone":                                     "standalone",
		"helm-agent":                                     "helm-agent",
		long + "-7d9f8c6x2k4q":                           long,
		long + "-0a1b2c3x2k4q":                           long + "-0a1b2c3",
	} {
		if got := PodSource("ops", pod).Workload; got != want {
			t.Errorf("%s: got %s, want %s", pod, got, want)
		}
	}
	if got := LocalSource("../my op", "").directory(bucket.URL{Bucket: "b"}).Prefix; got != "local/__my_op" {
		t.Errorf("a program's directory is %s", got)
	}
}
