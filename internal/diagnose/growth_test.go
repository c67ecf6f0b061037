package diagnose

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// notLeaks are rises by the second that are none.
var notLeaks = map[string]func(second int) int{
	"a step":     func(second int) int { return 100 * min(1, second/70) },
	"a sawtooth": func(second int) int { return 4 * (second % 25) },
	"a warm-up":  func(second int) int { return 4 * min(second, 25) },
	"a drift":    func(second int) int { return second / 30 },
}

func TestNoLeakInOtherRises(t *testing.T) {
	for name, level := range notLeaks {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics {
				return collect.OperatorMetrics{Goroutines: 40 + level(second)}
			}
			for range 18 {
				s.play(10, func(second int, u *model.Usage) {
					u.Sockets += level(second)
					u.MemoryBytes.Operator += int64(level(second)) * mib
				})
				s.wantNone()
			}
		})
	}
}

func goroutinesIn(caller, waitsFor string, count int64) model.Capture {
	return model.Capture{Profile: model.ProfileGoroutine, Goroutines: []model.GoroutineGroup{
		{Caller: "main.pool", WaitsFor: "work", Count: 500}, {Caller: caller, WaitsFor: waitsFor, Count: count},
	}}
}

func TestGoroutineLeak(t *testing.T) {
	s := newScenario(t, "manager")
	s.metrics = func(second int) collect.OperatorMetrics { return collect.OperatorMetrics{Goroutines: 540 + 3*second} }
	stacks := func(second int, u *model.Usage) { u.MemoryBytes.Operator += int64(second) * 24 << 10 }
	s.play(65, stacks)
	s.want(want{code: codeGoroutineLeak, culprit: theOperator, suspected: true, severity: model.SeverityInfo, mentions: []string{"warming up", "180 a minute", "512 MiB in 5.7 h"}})
	s.capture(goroutinesIn("main.watch", "channel", 195))
	s.play(30, stacks)
	s.capture(goroutinesIn("main.watch", "channel", 285))
	s.want(want{code: codeGoroutineLeak, culprit: "main.watch", mentions: []string{"90 more wait there for: channel"}})
}

func TestConnectionLeakExplainsItsGoroutines(t *testing.T) {
	s := newScenario(t, "manager")
	s.metrics = func(second int) collect.OperatorMetrics { return collect.OperatorMetrics{Goroutines: 40 + 2*second} }
	s.play(620, func(second int, u *model.Usage) { u.Sockets += second })
	s.want(want{code: codeConnectionLeak, culprit: theOperator, suspected: true, mentions: []string{"60 a minute", "run out in 7.7 h"}})
}

func TestMemoryGrowth(t *testing.T) {
	leak := func(perSecond int64) func(int, *model.Usage) {
		return func(second int, u *model.Usage) { u.MemoryBytes.Operator += int64(second) * perSecond }
	}
	t.Run("fast, and until it stops", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Pod")
		s.play(60, leak(mib))
		s.want(want{code: codeMemoryGrowth, culprit: theOperator, severity: model.SeverityInfo, suspected: true, mentions: []string{"60 MiB a minute", "in 7 min"}})
		s.capture(model.Capture{Profile: model.ProfileHeap, Total: 64 * mib, Growth: []model.Share{{Name: "main.remember", Value: 58 * mib}}})
		s.want(want{code: codeMemoryGrowth, culprit: "main.remember", severity: model.SeverityCritical})
		s.play(30, func(_ int, u *model.Usage) { u.MemoryBytes.Operator += 60 * mib })
		s.wantNone()
	})
	t.Run("by a profile from memory, however little", func(t *testing.T) {
		s := newScenario(t, "manager")
		big := both(leak(mib), func(_ int, u *model.Usage) { u.MemoryBytes.Operator += 200 * mib })
		s.play(120, big)
		s.wantNone()
		s.capture(model.Capture{
			Profile: model.ProfileHeap, Source: model.SourceMemory, AgeSeconds: 20, Total: 150 * mib, Growth: []model.Share{{Name: "main.remember", Value: 40 * mib}},
		})
		s.want(want{code: codeMemoryGrowth, culprit: "main.remember", severity: model.SeverityCritical, mentions: []string{"as it was 20 s earlier"}})
	})
	t.Run("beside a cache that stays as it is", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.caches = func(int) []model.Cache { return []model.Cache{cache("Secret", 100, 2*mib)} }
		s.play(120, leak(2*mib))
		s.want(want{code: codeMemoryGrowth, culprit: theOperator, severity: model.SeverityCritical, suspected: true})
	})
	t.Run("over hours", func(t *testing.T) {
		s := newScenario(t, "python")
		s.play(2*3600, leak(10*mib/3600))
		s.want(want{code: codeMemoryGrowth, culprit: theOperator, suspected: true, mentions: []string{"10 MiB an hour", "in 46 h"}})
	})
	t.Run("a burst that kills", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Widget")
		s.play(60, nil)
		s.play(4, func(second int, u *model.Usage) { u.MemoryBytes.Operator += int64(second-60) * 100 * mib })
		s.terminate(model.Incident{Reason: model.ReasonOOMKilled, Memory: model.MemorySplit{TotalBytes: 512 * mib, OperatorBytes: 512 * mib}})
		s.startOperator()
		s.play(2, nil)
		s.want(want{code: codeMemoryGrowth, culprit: theOperator, severity: model.SeverityCritical, suspected: true, mentions: []string{"32 MiB to 512 MiB in 4 s"}})
	})
}
