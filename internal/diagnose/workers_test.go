package diagnose

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestStuckInAQueue(t *testing.T) {
	s := newScenario(t, "manager")
	s.queue = func(int) model.Queue {
		worker := &model.GoroutineGroup{WaitsFor: "channel", Caller: "main.fetch", Stack: []string{"main.fetch", "main.(*R).Reconcile"}}
		return model.Queue{Workers: 2, InWork: []model.QueuedObject{{Namespace: "shop", Name: "w3", Since: s.start, Worker: worker}}}
	}
	s.play(75, nil)
	s.wantNone()
	// Another worker's stack is no evidence.
	s.realProfile("goroutine-throttled")
	s.play(15, nil)
	s.want(want{code: codeStuckReconcile, culprit: "Widget shop/w3", mentions: []string{"90 s", "waits in main.fetch for: channel", "1 of 2 workers"}})
	s.configure("{stuck-reconcile: {silence: [kind: Widget]}}")
	s.play(5, nil)
	s.wantNone()
}

// oneWorker finishes a run a second, and waits for one thing all along.
func oneWorker(waitsFor string, depth func(second int) int) func(int) model.Queue {
	return func(second int) model.Queue {
		return model.Queue{
			Workers: 1, Depth: depth(second), Work: []model.ObjectWork{{WorkerSeconds: 5, Runs: 5}},
			Waits: []model.WorkerWait{{WaitsFor: waitsFor, Caller: "main.apply", WorkerSeconds: 4.5}, {WaitsFor: "running", Caller: "main.apply", WorkerSeconds: 0.5}},
		}
	}
}

func TestWhatWorkersWaitFor(t *testing.T) {
	draining := func(second int) int { return 300 - second }
	for waitsFor, w := range map[string]want{
		model.WaitRateLimiter: {
			code: codeAPIThrottling, culprit: "client-go's rate limiter, called from main.apply", mentions: []string{"about 90%", "QPS: 50"}, symptoms: []string{codeQueueBacklog},
		},
		model.WaitDiscovery: {code: codeSlowDiscovery, culprit: "API discovery in main.apply", symptoms: []string{codeQueueBacklog}},
		model.WaitAPIServer: {
			code: codeQueueBacklog, culprit: "the queue of controller widget-v1-controller", mentions: []string{"estimated 60 reconciles", "main.apply (API server)", "With 4 workers"},
		},
		waitLock: {code: codeQueueBacklog, culprit: "the queue of controller widget-v1-controller", mentions: []string{"the same lock"}},
	} {
		t.Run(waitsFor, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.queue = oneWorker(waitsFor, draining)
			s.play(40, nil)
			s.wantNone()
			s.play(60, nil)
			s.want(w)
		})
	}
}

func TestQueueBacklog(t *testing.T) {
	// From its 40th second, that much arrives each second, and its workers finish two.
	start := func(t *testing.T, arriving, workers int) *scenario {
		t.Helper()
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			since := max(0, second-40)
			return oneController(collect.ControllerMetrics{
				MaxWorkers: workers, ActiveWorkers: min(since, 1), QueueDepth: (arriving - 2) * since, Reconciles: 2 * float64(since), ReconcileSeconds: float64(since),
			})
		}
		return s
	}
	t.Run("behind its one worker", func(t *testing.T) {
		s := start(t, 5, 1)
		s.play(110, nil)
		s.want(want{code: codeQueueBacklog, culprit: "the queue of controller widget-v1-controller", mentions: []string{
			"waits about 99 s", "198 are queued behind 1 of 1 worker", "MaxConcurrentReconciles: 5",
		}})
	})
	t.Run("that has grown since the start", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{MaxWorkers: 1, ActiveWorkers: 1, QueueDepth: 3 * second, Reconciles: 2 * float64(second)})
		}
		s.play(80, nil)
		s.want(want{code: codeQueueBacklog, culprit: "the queue of controller widget-v1-controller", mentions: []string{"228 are queued"}})
	})
	t.Run("that the start brought and that refills", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{MaxWorkers: 1, ActiveWorkers: 1, QueueDepth: max(90, 120-second/2), Reconciles: float64(second / 2)})
		}
		s.play(60, nil)
		s.want(want{code: codeStartupBacklog, culprit: "the queue of controller widget-v1-controller", severity: model.SeverityInfo, suspected: true})
		s.play(60, nil)
		s.want(want{code: codeQueueBacklog, culprit: "the queue of controller widget-v1-controller", mentions: []string{"90 are queued"}})
	})
	t.Run("a worker that keeps up", func(t *testing.T) {
		s := start(t, 2, 1)
		s.play(110, nil)
		s.wantNoWarning()
	})
	t.Run("workers to spare", func(t *testing.T) {
		s := start(t, 5, 10)
		s.play(110, nil)
		s.wantNone()
	})
	t.Run("a batch that is soon done", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.queue = oneWorker(model.WaitAPIServer, func(second int) int { return max(0, 200-second) * min(1, second/100) })
		for range 22 {
			s.play(10, nil)
			s.wantNoWarning()
		}
	})
}

func TestBackgroundCPU(t *testing.T) {
	using := func(cores float64) func(int, *model.Usage) {
		return func(_ int, u *model.Usage) { u.CPUSeconds.Operator = cores }
	}
	start := func(t *testing.T, busy float64) *scenario {
		t.Helper()
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{Reconciles: busy * float64(second), ReconcileSeconds: busy * float64(second)})
		}
		s.play(100, nil)
		return s
	}
	t.Run("a goroutine that spins", func(t *testing.T) {
		s := start(t, 0)
		s.play(50, using(1))
		s.want(want{code: codeBackgroundCPU, culprit: theOperator, mentions: []string{"For 50 s", "1 core busy outside any reconcile", "12:01:40"}})
		s.capture(model.Capture{Profile: model.ProfileCPU, Total: 100, Top: []model.Share{{Name: "main.poll", Value: 97}}})
		s.want(want{code: codeBackgroundCPU, culprit: "main.poll", mentions: []string{"97%"}})
		s.play(30, nil)
		s.wantNone()
	})
	t.Run("a child that spins", func(t *testing.T) {
		s := start(t, 0)
		s.play(50, func(_ int, u *model.Usage) {
			u.CPUSeconds.Unattributed, u.Tools = 1, []attribute.ToolUsage{{Tool: "git", CPUSeconds: 1}}
		})
		s.want(want{code: codeBackgroundCPU, culprit: "git processes"})
	})
	t.Run("an operator that shows nothing", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(140, using(1))
		s.want(want{code: codeBackgroundCPU, culprit: theOperator, suspected: true})
	})
	t.Run("beside runs whose ends are not logged", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{MaxWorkers: 1, Reconciles: float64(second / 5), ReconcileSeconds: float64(second) / 500})
		}
		s.play(60, both(using(1), func(_ int, u *model.Usage) { u.InFlight = 1 }))
		s.want(want{code: codeBackgroundCPU, culprit: theOperator})
	})
	for name, period := range map[string]int{"beside a few runs of unknown length": 30, "beside many": 2} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.play(60, both(using(1), func(second int, _ *model.Usage) {
				if second%period == 0 {
					s.reconcile(attribute.Reconcile{Object: widget(second)}, 0)
				}
			}))
			if period == 2 {
				s.wantNone()
				return
			}
			s.want(want{code: codeBackgroundCPU, culprit: theOperator, severity: model.SeverityInfo, suspected: true})
		})
	}
	t.Run("workers that use it", func(t *testing.T) {
		s := start(t, 0.9)
		s.play(50, using(1))
		s.wantNone()
	})
	t.Run("a burst", func(t *testing.T) {
		s := start(t, 0)
		s.play(15, using(1.5))
		s.wantNone()
	})
}

func TestAWorkerWhoseChildWorksIsNotStuck(t *testing.T) {
	s := newScenario(t, "manager")
	began := s.now
	s.queue = func(int) model.Queue {
		return model.Queue{Workers: 1, InWork: []model.QueuedObject{{Namespace: "shop", Name: "w0", Since: began}}}
	}
	s.play(100, nil)
	owner := widget(0)
	owner.UID = "which a queue does not know"
	s.processes(copies(1, attribute.Process{Account: attribute.AccountReconciles, Reconcile: "run", Object: owner, Start: began, LastActive: s.now})...)
	s.wantNone()
}
