package export

import (
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// samples has one cache and one busy queue of that name.
func samples(name string) model.Batch {
	return model.Batch{
		Caches: &model.CacheSample{Caches: []model.Cache{{Type: "v1." + name, Kind: name, Count: 3, Bytes: 900, ManagedFieldsBytes: 200, LastAppliedBytes: 100}}},
		Queues: &model.QueueSample{Time: noon, Seconds: 5, Queues: []model.Queue{{
			Controller: name, Depth: 7, Delayed: 2,
			InWork:  []model.QueuedObject{{Name: "secret-name", Since: noon.Add(-time.Minute)}},
			Failing: []model.QueuedObject{{Name: "secret-name", Failures: 9}},
			Work:    []model.ObjectWork{{Namespace: "ns", Name: "secret-name", WorkerSeconds: 3, Runs: 6}, {WorkerSeconds: 1, Runs: 1}},
			Waits:   []model.WorkerWait{{WaitsFor: "lock", Caller: "main.a", WorkerSeconds: 1}, {WaitsFor: "lock", Caller: "main.b", WorkerSeconds: 2}},
		}}},
	}
}

func TestCachesAndQueuesShowWhileTheyHold(t *testing.T) {
	for name, end := range map[string]func(*Metrics){
		"the operator exits": func(m *Metrics) { m.Observe(model.Batch{Signals: []model.Signal{{Type: model.SignalOperatorExited}}}) },
		"no sample follows":  func(m *Metrics) { idle(m, 1) },
	} {
		m := NewMetrics(MetricsOptions{})
		m.Observe(samples("K"))
		m.Observe(samples("K"))
		idle(m, maxSampleAge-1)
		wantSeries(t, m, map[string]float64{
			`cache_objects{group="",kind="K",type="v1.K"}`:                     3,
			`cache_bytes{group="",kind="K",type="v1.K"}`:                       900,
			`cache_metadata_bytes{group="",kind="K",type="v1.K"}`:              300,
			`queue_objects{controller="K",state="ready"}`:                      7,
			`queue_objects{controller="K",state="delayed"}`:                    2,
			`queue_objects{controller="K",state="in_work"}`:                    1,
			`queue_oldest_work_age_seconds{controller="K"}`:                    60,
			`queue_max_failures{controller="K"}`:                               9,
			`queue_sampled_runs_total{controller="K"}`:                         14,
			`queue_worker_wait_seconds_total{controller="K",waits_for="lock"}`: 6,
		})
		if strings.Contains(scrapeText(t, m), "secret-name") {
			t.Error("an object's name shows by default")
		}
		end(m)
		if left := len(scrape(t, m, "cache_")) + len(scrape(t, m, "queue_objects")); left > 0 {
			t.Errorf("%d gauges are left after %s", left, name)
		}
		wantSeries(t, m, map[string]float64{`queue_worker_seconds_total{controller="K"}`: 8})
	}
}

func TestAnObjectKnownOnlyFromItsQueueHasOnlyEstimates(t *testing.T) {
	m := NewMetrics(MetricsOptions{TopObjects: 5})
	m.Observe(samples("K"))
	idle(m, objectRankSeconds)
	const labels = `{group="",kind="K",object_name="secret-name",object_namespace="ns"}`
	if got := scrape(t, m, "object_"); len(got) != 1 || got["object_busy_workers"+labels] < 0.009 || got["object_busy_workers"+labels] > 0.01 {
		t.Errorf("got %v, want only about 3 s in 300", got)
	}
}
