package capture

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A load is what a simulated operator does in one second. Memory is in MiB, and without a limit there is no cgroup.
type load struct {
	own, children, limit     int64
	cores, childCores, quota float64
	sockets, childCount      int
	oldest                   float64
}

var idle = load{own: 40, cores: 0.01, sockets: 5}

// A rig runs a Capturer against a simulated operator, on synctest's clock.
type rig struct {
	*Capturer
	t      *testing.T
	config config.Capture
	stop   func()

	mu         sync.Mutex
	load       load
	goroutines int
	hang       bool
	paths      []string
	state      []byte
	captures   []model.Capture
	signals    []model.Signal
	metrics    []collect.OperatorMetrics
	// unobserved is what was emitted since the last second, which the sidecar would hand back.
	unobserved []model.Batch
}

func simulate(t *testing.T, c config.Capture, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, config: c, goroutines: 40, stop: func() {}}
		r.restartSidecar()
		defer func() { r.stop() }()
		r.signal(model.SignalOperatorStarted)
		test(r)
	})
}

func (r *rig) restartSidecar() {
	r.stop()
	r.Capturer = New(Options{
		Config: r.config, Node: model.Node{CPUs: 8, MemoryBytes: 16 << 30},
		Emit: r.record, State: func(string) []byte { return r.state },
	})
	r.SetEndpoint(&collect.Endpoint{URL: "http://operator.invalid", Client: &http.Client{Transport: r}})
	ctx, cancel := context.WithCancel(context.Background())
	go r.Run(ctx)
	r.stop = func() { cancel(); synctest.Wait() }
}

func (r *rig) record(b model.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unobserved = append(r.unobserved, b)
	r.signals = append(r.signals, b.Signals...)
	if b.Metrics != nil {
		r.metrics = append(r.metrics, *b.Metrics)
	}
	for _, c := range b.Captures {
		if c.State != model.CaptureRunning {
			r.captures = append(r.captures, c)
		}
	}
	if state, ok := b.State[stateKey]; ok {
		r.state = state
	}
}

// RoundTrip plays the operator's pprof server.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.paths = append(r.paths, request.URL.RequestURI())
	load, goroutines, hang := r.load, r.goroutines, r.hang
	r.mu.Unlock()

	takes := 20 * time.Millisecond
	if seconds, err := strconv.Atoi(request.FormValue("seconds")); err == nil {
		takes = time.Duration(seconds) * time.Second
	}
	if hang {
		takes = time.Hour
	}
	select {
	case <-time.After(takes):
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	w := httptest.NewRecorder()
	switch path.Base(request.URL.Path) {
	case "heap":
		w.Body.Write(encode(build(model.ProfileHeap, map[string]int64{"main.setUp": 5 * mebibyte, "main.grow": (load.own - 15) * mebibyte})))
	case "profile":
		w.Body.Write(encode(build(model.ProfileCPU, map[string]int64{"main.spin": 1e9})))
	case "goroutine":
		w.Body.Write(encode(build(model.ProfileGoroutine, map[string]int64{"runtime.chanrecv < main.wait": int64(goroutines)})))
	default:
		w.Body.WriteString("<tr><td>" + strconv.Itoa(goroutines) + "</td><td><a href='goroutine?debug=1'>")
	}
	return w.Result(), nil
}

func (r *rig) signal(kind model.SignalType) {
	r.Observe(model.Batch{Signals: []model.Signal{{Time: time.Now(), Type: kind}}})
}

func (r *rig) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) peek(after time.Duration, l load) {
	time.Sleep(after)
	r.change(func() { r.load = l })
	r.Peek(Memory{Time: time.Now(), Used: (l.own + l.children) * mebibyte, Operator: l.own * mebibyte, Limit: l.limit * mebibyte})
	synctest.Wait()
}

func (r *rig) hold(d time.Duration, l load) { r.run(d, func(int64) load { return l }) }

// run passes time, with the load that at gives for each second.
func (r *rig) run(d time.Duration, at func(second int64) load) {
	for second := range int64(d.Seconds()) {
		l := at(second)
		r.peek(time.Second, l)
		var batches []model.Batch
		r.change(func() { batches, r.unobserved = r.unobserved, nil })
		for _, b := range append(batches, l.batch()) {
			r.Observe(b)
		}
		synctest.Wait()
	}
}

func (l load) batch() model.Batch {
	u := &model.Usage{Sockets: l.sockets, Usage: attribute.Usage{
		Time: time.Now(), Seconds: 1, Children: l.childCount, OldestSeconds: l.oldest,
		CPUSeconds:  attribute.Accounts[float64]{Operator: l.cores, Reconciles: l.childCores},
		MemoryBytes: attribute.Accounts[int64]{Operator: l.own * mebibyte, Reconciles: l.children * mebibyte},
	}}
	if l.limit > 0 {
		u.Container = &model.Container{
			CPUSeconds: l.cores + l.childCores, CPULimitCores: l.quota,
			MemoryBytes: u.MemoryBytes.Total(), MemoryLimitBytes: l.limit * mebibyte,
		}
	}
	table := &model.ProcessTable{Processes: []attribute.Process{{Account: attribute.AccountOperator, MemoryBytes: l.own * mebibyte}}}
	for range l.childCount {
		table.Processes = append(table.Processes, attribute.Process{
			Program: attribute.Program{Tool: "helm"}, MemoryBytes: l.children * mebibyte / int64(l.childCount),
		})
		u.Tools = []attribute.ToolUsage{{Tool: "helm", CPUSeconds: l.childCores, Processes: l.childCount}}
	}
	return model.Batch{Usage: u, Processes: table}
}

// climb grows the operator's heap at 100 MiB/s, with a peek every 20 ms.
func (r *rig) climb(from, to int64) {
	for own := from; own <= to; own += 2 {
		r.peek(20*time.Millisecond, load{own: own, limit: 128})
	}
}

func (r *rig) oomKill() {
	r.signal(model.SignalOperatorExited)
	r.Observe(model.Batch{Incidents: []model.Incident{{Reason: model.ReasonOOMKilled}}})
}

// taken lists the captures of a kind with a trigger.
func (r *rig) taken(kind, trigger string) []model.Capture {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.captures), func(c model.Capture) bool { return c.Profile != kind || c.Trigger != trigger })
}

// kinds lists the kinds of profile that a trigger has brought.
func (r *rig) kinds(trigger string) []string {
	return slices.DeleteFunc([]string{"cpu", "goroutine", "heap"}, func(kind string) bool { return len(r.taken(kind, trigger)) == 0 })
}

func (r *rig) fired(rule string) []model.Signal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.signals), func(s model.Signal) bool { return s.Rule != rule })
}

func (r *rig) wantState(rule, want string) model.RuleState {
	r.t.Helper()
	states := r.Rules()
	got := states[slices.IndexFunc(states, func(s model.RuleState) bool { return s.Name == rule })]
	if got.State != want || got.Why == "" {
		r.t.Errorf("%s is %s (%s), want %s", rule, got.State, got.Why, want)
	}
	return got
}

func adjusted(rule string, c config.CaptureRule) config.Capture {
	return config.Capture{Rules: map[string]config.CaptureRule{rule: c}}
}
