package cluster

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"os"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A rig is a Cluster with a fake API server, and all that it has put out.
type rig struct {
	*Cluster
	t       *testing.T
	api     *fakeAPI
	account serviceaccount.Mount
	stop    func()
	// written holds the stamp of each numbered line.
	written    []time.Time
	watchLoops []string

	mu  sync.Mutex
	out output
}

type output struct {
	lines    []string
	gaps     []model.Signal
	statuses []PodStatus
	causes   []model.LoopCause
	checks   map[string]model.Ability
	drops    map[string]int64
	state    map[string][]byte
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, api: &fakeAPI{changed: make(chan struct{})}, account: serviceaccount.Mount(t.TempDir())}
	r.out = output{checks: map[string]model.Ability{}, drops: map[string]int64{}, state: map[string][]byte{}}
	r.writeToken("first")
	return r
}

// withRig runs a test on a fake clock.
func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

func (r *rig) writeToken(signature string) {
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"system:serviceaccount:ops:manager"}`))
	if err := os.WriteFile(r.account.TokenFile(), []byte("e30."+claims+"."+signature), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// run starts a sidecar that talks to the fake.
func (r *rig) run() {
	r.runWith(collect.Endpoint{URL: "https://api", Client: &http.Client{Transport: r.api}})
}

// runWith starts a sidecar. Given the zero endpoint, it connects as in a pod.
func (r *rig) runWith(api collect.Endpoint) {
	r.Cluster = New(Options{
		Namespace: "ops", Pod: "operator-0", Account: r.account, Emit: r.emit, WatchLoops: r.watchLoops,
		Container: func() string { return "manager" },
		State:     func(key string) []byte { return r.seen().state[key] },
		Line:      func(line collect.LogLine) { r.record(func(o *output) { o.lines = append(o.lines, line.Text) }) },
		Status:    func(s PodStatus) { r.record(func(o *output) { o.statuses = append(o.statuses, s) }) },
	})
	r.session.api = api
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	c := r.Cluster
	running.Go(func() { c.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
}

func (r *rig) record(change func(*output)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.out)
}

func (r *rig) emit(b model.Batch) {
	r.record(func(o *output) {
		o.gaps = append(o.gaps, b.Signals...)
		o.causes = append(o.causes, b.LoopCauses...)
		maps.Copy(o.state, b.State)
		for _, a := range b.Abilities {
			o.checks[a.Name] = a
		}
		for cause, n := range b.Drops {
			o.drops[cause] += n
		}
	})
}

func (r *rig) seen() (o output) {
	r.record(func(out *output) {
		o = *out
		o.checks, o.drops, o.state = maps.Clone(o.checks), maps.Clone(o.drops), maps.Clone(o.state)
	})
	return o
}

// pass lets time go by, and everything that is due in it happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) writeAt(stamp time.Time) {
	r.api.logAt(stamp, strconv.Itoa(len(r.written)))
	r.written = append(r.written, stamp)
}

// write logs numbered lines, at 100 a second.
func (r *rig) write(n int) {
	for range n {
		r.writeAt(time.Now())
		pass(10 * time.Millisecond)
	}
}

func (r *rig) wantAbility(name string, working bool, remedy string) {
	r.t.Helper()
	if got := r.seen().checks[name]; got.Name != name || got.Working != working || got.Remedy != remedy || got.Why == "" {
		r.t.Errorf("check %s is %+v, want working: %v, remedy: %s", name, got, working, remedy)
	}
}
