package pprofserver

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// A program allocates a kilobyte a second. test/e2e reads a real one with `go tool pprof`.
type program struct {
	started time.Time
	takes   time.Duration
	depth   int
	reads   int
	err     error
}

func (p *program) profile(sampleType string, value int64) (*profile.Profile, error) {
	p.reads++
	time.Sleep(p.takes)
	function := &profile.Function{ID: 1, Name: "main.work", Filename: "main.go"}
	location := &profile.Location{ID: 1, Address: 0x10, Line: []profile.Line{{Function: function, Line: 7}}}
	return &profile.Profile{
		SampleType: []*profile.ValueType{{Type: sampleType}}, PeriodType: &profile.ValueType{}, TimeNanos: time.Now().UnixNano(),
		Function: []*profile.Function{function}, Location: []*profile.Location{location},
		Sample: []*profile.Sample{{Value: []int64{value}, Location: slices.Repeat([]*profile.Location{location}, 1+p.depth)}},
	}, p.err
}

func (p *program) HeapProfile() (*profile.Profile, time.Time, error) {
	heap, err := p.profile("alloc_space", time.Since(p.started).Milliseconds())
	return heap, time.Time{}, err
}

func (p *program) GoroutineProfile() (*profile.Profile, error) { return p.profile("goroutine", 3) }

func serving(p Process) func(path string) *httptest.ResponseRecorder {
	began := time.Now() // a program only computes, so all its time is CPU time
	handler := New(func() Process { return p }, func() time.Duration { return time.Since(began) })
	return func(path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, Prefix+path, nil))
		return w
	}
}

func TestProfiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		get := serving(&program{started: time.Now()})
		time.Sleep(time.Minute)
		for _, want := range []struct {
			path, opensOn string
			value         int64
			duration      time.Duration
		}{
			{"heap?gc=1&debug=0", "", 60_000, 0},
			{"allocs", "alloc_space", 60_000, 0},
			{"allocs?seconds=14", "alloc_space", 14_000, 14 * time.Second},
			{"heap?seconds=1", "", 2000, minRest},
			{"goroutine", "", 3, 0},
		} {
			p, err := profile.Parse(get(want.path).Body)
			if err != nil || p.DefaultSampleType != want.opensOn || p.Sample[0].Value[0] != want.value || p.DurationNanos != int64(want.duration) {
				t.Errorf("got %v (%v), want %+v", p, err, want)
			}
		}
		if got, want := get("goroutine?debug=1").Body.String(), "goroutine profile: total 3\n3 @ 0x10\n#\t0x10\tmain.work\tmain.go:7\n\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestRefusals(t *testing.T) {
	for _, want := range []struct {
		process Process
		path    string
		status  int
		text    string
	}{
		{&program{}, "profile?seconds=14", 404, "its own pprof port"},
		{&program{}, "cmdline", 404, "only heap"},
		{&program{}, "heap?seconds=0", 400, "from 1 to 120"},
		{&program{}, "heap?seconds=99999999999999999999", 400, "from 1 to 120"},
		{&program{}, "heap?debug=1", 400, "only for goroutine"},
		{&program{depth: maxParsedFrames}, "heap?seconds=5", 400, "too large"},
		{&program{err: goproc.ErrNoHeapProfile}, "heap", 404, goproc.ErrNoHeapProfile.Error()},
		{&program{err: goproc.ErrTorn}, "goroutine", 503, goproc.ErrTorn.Error()},
		{nil, "heap", 503, "profiler doctor"},
	} {
		if got := serving(want.process)(want.path); got.Code != want.status || !strings.Contains(got.Body.String(), want.text) {
			t.Errorf("%s: got %d %s, want %d %s", want.path, got.Code, got.Body, want.status, want.text)
		}
	}
}

func TestAStormOfScrapesIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &program{started: time.Now(), takes: 200 * time.Millisecond}
		get, statuses := serving(p), map[int]int{}
		for time.Since(p.started) < time.Minute {
			statuses[get("heap").Code]++
			time.Sleep(20 * time.Millisecond)
		}
		if share := float64(p.reads) * p.takes.Seconds() / 60; p.reads < 2 || share > 0.021 {
			t.Errorf("%d readings took %.3f of the time", p.reads, share)
		}
		if statuses[200] > 60*requestRate+requestBurst || statuses[200] < 60 || statuses[429] == 0 {
			t.Errorf("the answers were %v", statuses)
		}
	})
}

func TestWaitingScrapesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		get := serving(&program{started: time.Now()})
		var waiting sync.WaitGroup
		defer waiting.Wait()
		for range maxDeltas {
			waiting.Go(func() { get("heap?seconds=60") })
		}
		synctest.Wait()
		if delta, plain := get("heap?seconds=60").Code, get("heap").Code; delta != 429 || plain != 200 {
			t.Errorf("a further delta gets %d, and a plain scrape %d", delta, plain)
		}
	})
}
