package sidecar

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestFirstReadingCountsOnlyForANewContainer(t *testing.T) {
	for name, test := range map[string]struct {
		attached bool
		unread   time.Duration
		want     float64
	}{
		"new":                    {false, 50 * time.Millisecond, 4},
		"older than the sidecar": {true, 0, 1},
		"closed for a while":     {false, time.Minute, 1},
	} {
		var g gauge
		s := collect.Sample{Time: time.Now(), Root: collect.ProcessID{PID: 7}, Attached: test.attached}
		g.read(&s)
		s.Time, s.Attached = s.Time.Add(test.unread), false
		for _, used := range []time.Duration{3 * time.Second, 4 * time.Second} {
			s.Cgroup = &collect.Cgroup{CPU: used}
			g.read(&s)
		}
		if got := g.interval.CPUSeconds; got != test.want {
			t.Errorf("%s: got %v s, want %v", name, got, test.want)
		}
	}
}

func TestIntervalHoldsItsOwnPressure(t *testing.T) {
	var g gauge
	s := collect.Sample{Time: time.Now(), Root: collect.ProcessID{PID: 7}, Attached: true}
	for _, n := range []int64{10, 11, 13} {
		d := time.Duration(n) * time.Second
		s.Cgroup = &collect.Cgroup{
			OOMGroup: true, MemoryPeak: n, HasPressure: true,
			CPUPressure:    collect.Pressure{Some: 4 * d, Full: 3 * d},
			MemoryPressure: collect.Pressure{Some: 2 * d, Full: d},
		}
		g.read(&s)
	}
	want := &model.Container{HighWaterBytes: 13, OOMGroup: true, Pressure: &model.Pressure{
		CPUWaitingSeconds: 12, CPUStalledSeconds: 9, MemoryWaitingSeconds: 6, MemoryStalledSeconds: 3,
	}}
	if diff := cmp.Diff(want, g.interval); diff != "" {
		t.Error(diff)
	}
}
