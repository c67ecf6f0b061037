package incident

import (
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestOOMKillNamesTheCache(t *testing.T) {
	cache := func(kind string, mebibytes int, filling bool) model.Cache {
		return model.Cache{Type: "v1." + kind, Kind: kind, Count: mebibytes, Bytes: int64(mebibytes) * mebibyte, Filling: filling}
	}
	const held = "OOM-killed at 512 MiB: the operator's own process held 500 MiB"
	for name, test := range map[string]struct {
		caches []model.Cache
		// unchanged is for how long the caches have been so.
		unchanged time.Duration
		want      string
	}{
		"listing":      {[]model.Cache{cache("Pod", 2, false), cache("Secret", 0, true)}, 0, ", while its cache of Secret objects was filling"},
		"two at once":  {[]model.Cache{cache("Pod", 2, true), cache("Secret", 260, true)}, 0, ", while its caches of Secret and Pod objects were filling"},
		"grown large":  {[]model.Cache{cache("Pod", 2, false), cache("Secret", 260, false)}, 0, ", mostly in cached Secret objects"},
		"all small":    {[]model.Cache{cache("Pod", 20, false)}, 0, ""},
		"never synced": {[]model.Cache{cache("Secret", 0, true)}, 2 * time.Minute, ""},
	} {
		p := newPod(operator(500)...)
		sample := func() model.Batch { return model.Batch{Caches: &model.CacheSample{Time: p.now, Caches: test.caches}} }
		p.Observe(sample())
		p.wait(test.unchanged)
		p.Observe(sample())
		p.play("kill exit 1s 137:OOMKilled start 5s")
		if got := p.incidents[0]; got.Summary != held+test.want || test.want != "" && !strings.Contains(strings.Join(got.Evidence, " "), "(v1.Secret)") {
			t.Errorf("%s: got %q with %q", name, got.Summary, got.Evidence)
		}
	}
}

func TestOnlyCachesOfItsOwnLifeExplainAKill(t *testing.T) {
	p := newPod(operator(500)...)
	late := model.Batch{Caches: &model.CacheSample{Time: p.now, Caches: []model.Cache{{Kind: "Secret", Filling: true}}}}
	p.play("100ms kill exit")
	p.Observe(late)
	p.play("1s 137:OOMKilled start 5s kill exit 1s 137:OOMKilled 5s")
	if first, second := p.incidents[0].Summary, p.incidents[1].Summary; !strings.Contains(first, "Secret") || strings.Contains(second, "Secret") {
		t.Errorf("got %q, then %q", first, second)
	}
}

func TestTheHeapProfileThatShowsTheLatestStateIsBelieved(t *testing.T) {
	p := newPod(operator(500)...)
	heap := func(age float64, function string) model.Batch {
		p.wait(time.Second)
		return model.Batch{Captures: []model.Capture{{
			Time: p.now, State: model.CaptureDone, Profile: model.ProfileHeap, AgeSeconds: age,
			Total: 400 * mebibyte, Top: []model.Share{{Name: function, Value: 400 * mebibyte}},
		}}}
	}
	p.Observe(heap(0, "main.fresh"))
	p.Observe(heap(90, "main.stale"))
	p.play("kill exit 1s 137:OOMKilled 5s")
	if got := p.incidents[0].Summary; !strings.HasSuffix(got, "main.fresh") {
		t.Errorf("got %q", got)
	}
}

func TestThePodsLimitServesWithoutACgroup(t *testing.T) {
	p := newPod()
	p.Observe(model.Batch{Status: &model.Status{Pod: model.Pod{MemoryLimitBytes: 128 * mebibyte}}})
	for range 2 { // it holds for every life
		p.start()
		p.wait(time.Minute)
		usage := attribute.Usage{Time: p.now, Seconds: 1, MemoryBytes: attribute.Accounts[int64]{Operator: 125 * mebibyte}}
		p.Observe(model.Batch{Usage: &model.Usage{Usage: usage}, Processes: &model.ProcessTable{Time: p.now, Processes: operator(125)}})
		p.Exited(p.now, nil)
		if got := p.incidents[len(p.incidents)-1]; !strings.HasPrefix(got.Summary, "Probably OOM-killed at 128 MiB") || got.Memory.LimitBytes != 128*mebibyte {
			t.Errorf("got %q with the limit %d", got.Summary, got.Memory.LimitBytes)
		}
	}
}
