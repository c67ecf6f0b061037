package sidecar

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A recorder is a sink that notes what is asked of it.
type recorder struct {
	statuses chan model.Status

	mu    sync.Mutex
	calls []string
}

func (r *recorder) note(call string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
}

func (r *recorder) Observe(b model.Batch) {
	if b.Status != nil {
		r.statuses <- *b.Status
	}
	if slices.ContainsFunc(b.Incidents, func(i model.Incident) bool { return i.Settled }) {
		r.note("incident")
	}
}

func (r *recorder) Run(ctx context.Context) {
	<-ctx.Done()
	r.note("stop")
}

func (r *recorder) Flush(context.Context) error {
	r.note("flush")
	return errors.New("which stops no other sink")
}

func (r *recorder) await(t *testing.T, what string, met func(model.Status) bool) {
	t.Helper()
	var status model.Status
	for timeout := time.After(time.Minute); !met(status); {
		select {
		case status = <-r.statuses:
		case <-timeout:
			t.Fatalf("the status never showed %s: %+v", what, status)
		}
	}
}

func TestLoopFollowsAProcessToItsEnd(t *testing.T) {
	s, sleeper := watchSleeper(t)
	r := &recorder{statuses: make(chan model.Status, 1000)}
	s.sinks, s.bus.observers = append(s.sinks, r), append(s.bus.observers, r.Observe)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })

	r.await(t, "the process", func(s model.Status) bool {
		return s.Operator.PID == sleeper.Process.Pid && s.Operator.Family == family.Unknown && health.Works(s.Abilities, model.AbilityProcesses)
	})
	_ = sleeper.Process.Kill()
	_ = sleeper.Wait()
	s.Exited(collect.Termination{ExitCode: 3})
	r.await(t, "its exit", func(s model.Status) bool { return s.Operator.Condition == model.ConditionDown })
	stop()
	running.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	if want := []string{"incident", "flush", "stop"}; !slices.Equal(r.calls, want) {
		t.Errorf("the sink saw %q, want %q", r.calls, want)
	}
	if page, err := s.Recording().Incidents(t.Context(), model.Query{}); err != nil || len(page.Items) != 1 || *page.Items[0].ExitCode != 3 {
		t.Errorf("the recording has %+v, %v", page.Items, err)
	}
}

// An operator can list all that it caches within the sidecar's first second.
func TestTheFirstIntervalCountsNetworkInput(t *testing.T) {
	s, sleeper := watchSleeper(t)
	s.opts.Mode = ModePod
	if err := s.Attach(collect.Target{PID: sleeper.Process.Pid}); err != nil {
		t.Fatal(err)
	}
	if u := s.loop.gauge.flush(attribute.Usage{}, 0, true); u.ReceivedBytes == nil {
		t.Error("the input since the sidecar attached is lost")
	}
}

func TestTheLogShowsAStandbyReplica(t *testing.T) {
	s, _ := watchSleeper(t)
	for _, step := range []struct{ line, want string }{
		{"attempting to acquire leader lease ops/one...", model.ConditionStandby},
		{"successfully acquired lease ops/one", ""},
		{"attempting to acquire leader lease ops/two...", ""},
	} {
		s.lines.add(collect.LogLine{Time: time.Now(), Text: "I0304 05:06:07.250000       1 leaderelection.go:257] " + step.line})
		s.loop.drain()
		s.status.observe(model.Batch{Usage: &model.Usage{}})
		if got := s.status.operator().Condition; got != step.want {
			t.Errorf("after %q the condition is %q", step.line, got)
		}
	}
}

func TestPaceScansForCause(t *testing.T) {
	began := time.Now()
	for name, test := range map[string]struct {
		after          time.Duration
		exited, forked bool
		memory         int64
		want           bool
	}{
		"at rest":              {after: restingPeek},
		"a little more memory": {after: restingPeek, memory: memoryStep / 2},
		"a step in memory":     {after: restingPeek, memory: 2 * memoryStep, want: true},
		"a fork":               {after: restingPeek, forked: true, want: true},
		"an exit":              {after: restingPeek, exited: true, want: true},
		"in a fork storm":      {after: scanRest, forked: true},
		"a flush":              {after: flushInterval, want: true},
	} {
		p := pace{flushed: began, lastScan: began, processes: 100}
		if got := p.wantsScan(began.Add(test.after), test.exited, test.forked, test.memory); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPaceIsDormantOnlyBesideAnIdleOperator(t *testing.T) {
	now := time.Now()
	wrapper, operator, helper := collect.ProcessID{PID: 1}, collect.ProcessID{PID: 2}, collect.ProcessID{PID: 3}
	for name, test := range map[string]struct {
		processes []collect.Process
		noAlarm   bool
		want      time.Duration
	}{
		"idle":                    {[]collect.Process{{ProcessID: operator}, {ProcessID: helper}}, false, dormantPeek},
		"below a script":          {[]collect.Process{{ProcessID: wrapper, ChildCPU: time.Second}, {ProcessID: operator}}, false, dormantPeek},
		"at work":                 {[]collect.Process{{ProcessID: operator}}, true, restingPeek},
		"young":                   {[]collect.Process{{ProcessID: operator, Start: now}}, false, startupPeek},
		"has run a command":       {[]collect.Process{{ProcessID: operator, ChildCPU: time.Second}}, false, restingPeek},
		"a helper has run one":    {[]collect.Process{{ProcessID: operator}, {ProcessID: helper, ChildCPU: time.Second}}, false, restingPeek},
		"beside a helper at work": {[]collect.Process{{ProcessID: operator}, {ProcessID: helper, CPU: time.Second}}, false, restingPeek},
	} {
		p := pace{flushed: now, lastScan: now.Add(-time.Second)}
		p.scanned(&collect.Sample{Time: now, Operator: operator, Processes: test.processes})
		if got := p.sleep(now, func() bool { return !test.noAlarm }); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
