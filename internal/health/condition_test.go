package health

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// runs has the sampler see starts and exits in turn.
func runs(seconds ...int) func(*Monitor) {
	return func(m *Monitor) {
		for i, s := range seconds {
			kind := []model.SignalType{model.SignalOperatorStarted, model.SignalOperatorExited}[i%2]
			m.Observe(model.Batch{Signals: []model.Signal{{Time: at(s), Type: kind}}})
		}
	}
}

// kubelet reports a run that has ended, and the start of the next if there is one.
func kubelet(restarts, from, to int, next ...int) func(*Monitor) {
	state := collect.ContainerState{Last: &collect.Termination{Started: at(from), Finished: at(to)}}
	for _, s := range next {
		state.Running, state.Started = true, at(s)
	}
	return func(m *Monitor) { m.SetContainer(restarts, state) }
}

func leader(leads bool) func(*Monitor) { return func(m *Monitor) { m.SetLeader(leads) } }

func scrape(leads *bool) func(*Monitor) {
	return func(m *Monitor) { m.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Leader: leads}}) }
}

func TestCondition(t *testing.T) {
	type steps []func(*Monitor)
	const loop, down, standby = model.ConditionCrashLoop, model.ConditionDown, model.ConditionStandby
	deleted := func(m *Monitor) { m.SetContainer(1, collect.ContainerState{Deleting: true}) }
	for name, test := range map[string]struct {
		steps steps
		now   int
		want  string
	}{
		"not yet started":              {nil, 5, ""},
		"running":                      {steps{runs(0)}, 5, ""},
		"one exit":                     {steps{runs(0, 5)}, 6, down},
		"one exit, kubelet is late":    {steps{kubelet(0, -9000, -9000, 0), runs(0, 5)}, 6, down},
		"one restart":                  {steps{runs(0, 5, 6), kubelet(1, 0, 5, 6)}, 7, ""},
		"backing off":                  {steps{runs(0, 5, 6, 11)}, 20, loop},
		"between two crashes":          {steps{runs(0, 5, 6, 11, 21)}, 23, loop},
		"recovered":                    {steps{runs(0, 5, 6, 11, 21)}, 90, ""},
		"a slow loop":                  {steps{runs(0, 200, 201, 400, 410)}, 590, loop},
		"two exits, a day apart":       {steps{runs(0, 5, 6, 90000, 90001)}, 90002, ""},
		"too brief for the sampler":    {steps{kubelet(3, 50, 50)}, 60, loop},
		"began before the sidecar":     {steps{kubelet(7, -20, -10, 0), runs(0)}, 3, loop},
		"restarts of long ago":         {steps{kubelet(7, -9020, -9010, -9000), runs(-9000)}, 3, ""},
		"a young pod is deleted":       {steps{runs(0, 5, 6, 30), deleted}, 31, down},
		"standby by its metrics":       {steps{runs(0), scrape(new(false))}, 5, standby},
		"standby with no such metric":  {steps{runs(0), leader(false), scrape(nil)}, 5, standby},
		"elected":                      {steps{runs(0), scrape(new(false)), leader(true)}, 5, ""},
		"the standby before a restart": {steps{leader(false), runs(0, 5, 6)}, 7, ""},
	} {
		var m Monitor
		for _, step := range test.steps {
			step(&m)
		}
		var o model.Operator
		if m.Describe(&o, at(test.now)); o.Condition != test.want || (o.ConditionSummary == "") != (test.want == "") {
			t.Errorf("%s: got %q (%s), want %q", name, o.Condition, o.ConditionSummary, test.want)
		}
	}
}

func TestCrashLoopGivesTheLastCause(t *testing.T) {
	var m Monitor
	runs(0, 5, 6, 14)(&m)
	m.Observe(model.Batch{Incidents: []model.Incident{
		{Time: at(14).Add(time.Millisecond), Summary: "OOM-killed at 128 MiB"}, {Time: at(5), Summary: "Amended late"},
	}})
	var o model.Operator
	m.Describe(&o, at(15))
	if want := "The operator is in a crash loop: it has exited 2 times, most recently after running for 8 s. OOM-killed at 128 MiB."; o.ConditionSummary != want {
		t.Errorf("got %q", o.ConditionSummary)
	}
}
