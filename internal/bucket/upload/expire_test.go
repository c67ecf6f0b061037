package upload

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func (r *rig) plant(data []byte, keys ...string) {
	r.t.Helper()
	for _, key := range keys {
		if err := r.store.Put(r.t.Context(), key, data); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) wantKept(kept bool, keys ...string) {
	r.t.Helper()
	for _, key := range keys {
		if slices.Contains(r.store.Keys(), key) != kept {
			r.t.Errorf("%s: want kept to be %t", key, kept)
		}
	}
}

func earlierPods(kind bucket.Kind, id string) string {
	return bucket.Key{Workload: workloadDir, Pod: "widgets-0", Kind: kind, ID: id, Format: 1}.String()
}

func TestOnlyOurOwnExpire(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		history, incident := earlierPods(bucket.KindHistory, "1"), earlierPods(bucket.KindIncident, "1")
		others := []string{
			workloadDir + "/notes.txt", workloadDir + "/widgets-0/history-1.jsonl.gz", history + ".bak",
			workloadDir + "/widgets-0/history-1.profiler-v2.jsonl.gz", earlierPods("trace", "1"),
			workloadDir + "/nested/widgets/widgets-0/history-1.profiler-v1.jsonl.gz",
			workloadDir + "-2/widgets-0/history-1.profiler-v1.jsonl.gz",
		}
		r.plant(nil, append(others, history, incident)...)
		for _, step := range []struct {
			wait              time.Duration
			history, incident bool
		}{{47 * time.Hour, true, true}, {2 * time.Hour, false, true}, {12 * 24 * time.Hour, false, false}} {
			time.Sleep(step.wait)
			r.pass(2)
			r.wantKept(step.history, history)
			r.wantKept(step.incident, incident)
			r.wantKept(true, others...)
		}
	})
}

func TestTheOldestGoForWantOfRoom(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		large := make([]byte, evidenceBytes/32) // the objects share it
		var keys []string
		for n := range 34 {
			keys = append(keys, earlierPods(bucket.KindProfile, strconv.Itoa(n)))
			r.plant(large, keys[n])
			time.Sleep(time.Minute)
		}
		r.pass(2)
		r.wantKept(false, keys[:2]...)
		r.wantKept(true, keys[2:]...)
	})
}

func TestUploadsGoOnWithoutPermissionToDelete(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failOn("List", errDown)
		r.pass(31)
		if expiry := r.checks[model.AbilityUploadExpiry]; expiry.Working || !expiry.Optional || expiry.Why != errDown.Why || !r.checks[model.AbilityUpload].Working {
			t.Errorf("the checks are %+v", r.checks)
		}
	})
}

func TestTheNextPodUploadsAnEviction(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.plant(nil, earlierPods(bucket.KindProfile, "1"))
		r.evictions = map[string]map[string]model.Eviction{"widgets-0": {"uid": {Resource: model.ResourceMemory}}}
		r.pass(1)
		r.wantKept(true, earlierPods(bucket.KindEviction, "uid"))

		// A pod after that one, which can no longer ask, still knows.
		next := New(r.Options)
		r.evictions = nil
		if err := next.sweep(t.Context()); err != nil || len(r.incidents) != 2 {
			t.Fatalf("recorded %+v (%v), want the eviction in each pod", r.incidents, err)
		}
		for _, in := range r.incidents {
			r.Observe(model.Batch{Incidents: []model.Incident{in}, Findings: []model.Finding{{Links: []model.Link{{Path: "incidents/" + in.ID}}}}})
			if in.Pod != "widgets-0" || in.Eviction.Resource != model.ResourceMemory {
				t.Errorf("recorded %+v", in)
			}
		}
		r.pass(30)
		hasFinding := func(r bucket.Record) bool { return len(r.Findings) > 0 }
		if len(r.keys(bucket.KindIncident)) > 0 || slices.ContainsFunc(r.records(bucket.KindHistory), hasFinding) {
			t.Error("another pod's eviction was uploaded as this one's incident or finding")
		}
	})
}
