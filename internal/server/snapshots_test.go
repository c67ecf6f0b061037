package server

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func sampled(second int) model.Batch {
	return model.Batch{
		Caches: &model.CacheSample{Time: at(second), Caches: []model.Cache{
			{Type: "v1.Pod", Kind: "Pod", Count: 1, Bytes: 5},
			{Type: "v1.Secret", Kind: "=Secret", Count: second, Bytes: 900, Namespaces: []model.CachedNamespace{{Namespace: "shop", Count: 2, Bytes: 800}}},
		}},
		Queues: &model.QueueSample{Time: at(second), Seconds: 5, Queues: []model.Queue{
			{
				Controller: "widget", Depth: second, InWork: []model.QueuedObject{{Namespace: "shop", Name: "web", Since: at(1)}},
				Work: []model.ObjectWork{{Namespace: "shop", Name: "web", WorkerSeconds: 4, Runs: 2}},
			},
			{Controller: "idle"},
		}},
	}
}

func TestCachesAndQueuesNowAndAtATime(t *testing.T) {
	h := serving(t, sampled(10), sampled(20))
	stamp := func(second int) string { return at(second).Format(time.RFC3339) }
	caches := pages[model.Cache](t, h, "caches?limit=1&at="+stamp(15))
	queues := pages[model.Queue](t, h, "queues?limit=1")
	history := pages[model.CacheSample](t, h, "cache-history?limit=1")
	work := get[model.Work](t, h, "work?from="+stamp(10))
	objects := pages[model.ObjectTotal](t, h, "objects?sort=worker_seconds")
	want := []any{10, "v1.Pod", "idle", 20, "web", at(20), at(10), 5.0, 4.0, 8.0}
	if diff := cmp.Diff(want, []any{
		caches[0].Count, caches[1].Type, queues[0].Controller, queues[1].Depth, queues[1].InWork[0].Name,
		history[0].Time, history[1].Time, work.Seconds, work.Controllers[0].WorkerSeconds, objects[0].WorkerSeconds,
	}); diff != "" {
		t.Error(diff)
	}

	for request, words := range map[string]string{
		"caches?at=" + stamp(9): `{"items":[],"next":""}`,
		"queues?at=" + stamp(9): `{"items":[],"next":""}`,
		"queues?limit=1":        `{"time":"2026-03-01T12:00:20Z","interval_seconds":5,"items":[{"controller":"idle","workers":0,"depth":0,"delayed":0,"in_work":[]}]`,
		"caches?format=csv":     `v1.Secret,,'=Secret,20,900,false,false,false,0,0,"[{""namespace"":""shop"",""count"":2,""bytes"":800}]"` + "\r\nv1.Pod,,Pod,1,5,false,false,false,0,0,\r\n",
		"queues?format=csv":     "controller,group,kind,workers,depth,delayed,in_work,",
		"objects?format=csv":    ",worker_seconds,sampled_runs,",
	} {
		wantAnswer(t, request, ask(h, "GET /api/v1/"+request, ""), http.StatusOK, words)
	}
	wantAnswer(t, "CSV of nothing", ask(h, "GET /api/v1/caches?format=csv&at="+stamp(9), ""), http.StatusNotFound, "no caches were recorded")
	wantAnswer(t, "a bad time", ask(h, "GET /api/v1/queues?at=noon", ""), http.StatusBadRequest, "at must be")
}
