package diagnose

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// every reconciles each of the first objects once in a period of seconds.
func (s *scenario) every(period, objects int, r attribute.Reconcile) func(int, *model.Usage) {
	return func(second int, u *model.Usage) {
		for i := range objects {
			if (second+i)%period == 0 {
				r.Object = widget(i)
				s.reconcile(r, 100*time.Millisecond)
				u.CPUSeconds.Reconciles += r.CPUSeconds
			}
		}
	}
}

func both(a, b func(int, *model.Usage)) func(int, *model.Usage) {
	return func(second int, u *model.Usage) {
		a(second, u)
		b(second, u)
	}
}

var failure = attribute.Reconcile{Result: attribute.ResultError}

func TestHotLoop(t *testing.T) {
	failures := []string{codeFailingReconcile}
	t.Run("failing on conflicts", func(t *testing.T) {
		s := newScenario(t, "manager")
		conflict := attribute.Reconcile{Result: attribute.ResultError, ErrorClass: attribute.ErrorConflict}
		s.play(60, both(s.every(5, 1, conflict), s.every(60, 20, attribute.Reconcile{})))
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"another controller or a script keeps writing it"}})
	})
	t.Run("failing without back-off, until it is mended", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(60, both(s.every(5, 1, failure), s.every(60, 20, attribute.Reconcile{})))
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"no growing back-off", "19 peers is 1 run a minute", "name=w0"}})
		s.play(20, nil)
		s.wantNone()
	})
	t.Run("changing something each time", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(40, s.every(4, 1, attribute.Reconcile{Effect: attribute.EffectChanged}))
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"15 times a minute", "watchDependentResources"}})
	})
	t.Run("in a short run", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(12, s.every(1, 1, failure))
		s.wantNone()
		s.signal(model.Signal{Type: model.SignalOperatorExited})
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", symptoms: failures})
	})
	t.Run("two that fail are no excuse for each other", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(40, s.every(2, 2, failure))
		if found := s.findings(); len(found) != 2 || found[0].ID == found[1].ID {
			t.Errorf("got %v, want a finding for each", found)
		}
	})
	t.Run("so many in their back-off that the newest runs hide the pauses", func(t *testing.T) {
		s := newScenario(t, "manager")
		start := s.now
		for pause := 5 * time.Millisecond; pause < 30*time.Second; pause *= 2 {
			s.now = s.now.Add(pause)
			for i := range 260 {
				s.reconcile(attribute.Reconcile{Object: widget(i), Result: attribute.ResultError}, 0)
			}
		}
		s.now = start
		s.play(45, nil)
		s.wantNone()
	})
	t.Run("one that fails among thousands that do not", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(55, func(second int, u *model.Usage) {
			s.every(5, 1, failure)(second, u)
			for i := range 50 {
				s.reconcile(attribute.Reconcile{Object: widget(100*second + i)}, 0)
			}
		})
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"pause between two is 4.9 s"}, symptoms: failures})
	})
	t.Run("in Python", func(t *testing.T) {
		s := newScenario(t, "kopf")
		s.play(40, s.every(2, 1, attribute.Reconcile{}))
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"a short timer", "set --verbose"}})
	})
	t.Run("under ten a minute", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(120, s.every(7, 1, failure))
		s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w0"})
	})
	t.Run("no more than its peers", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(90, s.every(4, 6, attribute.Reconcile{}))
		s.wantNone()
	})
	t.Run("the usual back-off", func(t *testing.T) {
		s := newScenario(t, "manager")
		next, pause := s.now.Add(time.Second), 5*time.Millisecond
		for range 18 {
			s.play(5, func(int, *model.Usage) {
				now := s.now
				for ; !next.After(now); next, pause = next.Add(pause), 2*pause {
					s.now = next
					s.reconcile(attribute.Reconcile{Object: widget(0), Result: attribute.ResultError}, 0)
				}
				s.now = now
			})
			if c := s.checked(codeHotLoop); c.State == Found {
				t.Errorf("got %v", s.findings())
			}
		}
	})
}

func TestSteadyChurn(t *testing.T) {
	const culprit = "periodic reconciles of Widget"
	idle := attribute.Reconcile{Effect: attribute.EffectUnchanged, CPUSeconds: 1}
	t.Run("a short period", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, s.every(30, 30, idle))
		s.want(want{code: codeSteadyChurn, culprit: culprit, mentions: []string{"30 objects of Widget × 1 s of CPU ÷ 30 s", "--reconcile-period=5m", "watchDependentResources"}})
	})
	t.Run("a long poll, with a silent log", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.play(1300, func(second int, u *model.Usage) {
			u.CPUSeconds.Reconciles, u.Tools = 0.8, []attribute.ToolUsage{{Tool: "terraform"}}
			s.reconcile(attribute.Reconcile{Object: widget(second % 600), Tasks: []attribute.Task{
				{Name: "refresh", Module: "terraform", CPUSeconds: 0.4}, {Name: "plan", Module: "terraform", CPUSeconds: 0.4},
			}}, time.Second/2)
		})
		s.want(want{code: codeSteadyChurn, culprit: culprit, mentions: []string{"600 objects", "÷ 10 min", "poll interval to 80m"}})
	})
	t.Run("runs that change something", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, s.every(30, 30, attribute.Reconcile{Effect: attribute.EffectChanged, CPUSeconds: 1}))
		s.wantNone()
	})
	t.Run("little CPU", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, s.every(30, 10, idle))
		s.wantNone()
	})
	t.Run("each object once, after a start", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, s.every(200, 200, idle))
		s.wantNone()
	})
}

func TestStartupBacklog(t *testing.T) {
	// A queue of n is worked off at one in 2 s. Each object was created at the start, or long before.
	drain := func(s *scenario, n, seconds int, fresh bool) {
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{MaxWorkers: 2, ActiveWorkers: 2, QueueDepth: max(0, n-second/2), Reconciles: float64(second / 2)})
		}
		s.play(seconds, func(second int, _ *model.Usage) {
			if r := (attribute.Reconcile{Object: widget(second)}); second%2 == 0 {
				if fresh {
					r.WaitSeconds = float64(second)
				}
				s.reconcile(r, time.Second)
			}
		})
	}
	t.Run("foreseen, and then measured", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		drain(s, 200, 50, false)
		s.want(want{code: codeStartupBacklog, culprit: "re-reconciles of Widget", suspected: true, mentions: []string{"177 are queued", "about 5.8 min"}})
		s.reconcile(attribute.Reconcile{Object: widget(1000), WaitSeconds: 40}, 0)
		s.want(want{code: codeStartupBacklog, culprit: "re-reconciles of Widget", mentions: []string{
			"Widget shop/w1000 waited 40 s", "behind 20 re-reconciles", "--max-concurrent-reconciles=8",
		}})
	})
	t.Run("a wait longer than the window", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		drain(s, 300, 600, false)
		s.reconcile(attribute.Reconcile{Object: widget(1000), WaitSeconds: 590}, 0)
		s.want(want{code: codeStartupBacklog, culprit: "re-reconciles of Widget", mentions: []string{"waited 9.8 min", "behind at least 151 re-reconciles"}})
	})
	t.Run("a wait for CPU that is over", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(50, func(second int, u *model.Usage) {
			u.CPUSeconds.Reconciles = 1.5
			s.reconcile(attribute.Reconcile{Object: widget(second)}, time.Second)
		})
		s.reconcile(attribute.Reconcile{Object: widget(1000), WaitSeconds: 40}, 0)
		s.play(90, nil)
		s.want(want{code: codeStartupBacklog, culprit: "re-reconciles of Widget", mentions: []string{"1.5 cores", "more workers alone will not help"}})
	})
	t.Run("a short queue", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		drain(s, 40, 50, false)
		s.reconcile(attribute.Reconcile{Object: widget(1000), WaitSeconds: 10}, 0)
		s.wantNone()
	})
	t.Run("new objects behind each other", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		drain(s, 200, 50, true)
		s.wantNone()
	})
	t.Run("an object created while no operator ran", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		drain(s, 4, 8, false)
		s.reconcile(attribute.Reconcile{Object: widget(1000), WaitSeconds: 600}, 0)
		s.wantNone()
	})
}
