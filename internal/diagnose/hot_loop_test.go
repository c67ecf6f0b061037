package diagnose

import (
	"fmt"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// sampledRuns is 5 s of work in which each of the first objects runs so often in a minute.
func sampledRuns(objects int, perMinute float64) (work []model.ObjectWork) {
	for i := range objects {
		work = append(work, model.ObjectWork{Namespace: "shop", Name: fmt.Sprint("w", i), Runs: perMinute / 12, WorkerSeconds: perMinute / 12 / 1000})
	}
	return work
}

func TestHotLoopInAQueue(t *testing.T) {
	start := func(t *testing.T, cached int, work func(second int) []model.ObjectWork) *scenario {
		t.Helper()
		s := newScenario(t, "manager")
		s.caches = func(int) []model.Cache {
			return []model.Cache{{Group: "example.com", Kind: "Widget", Count: cached}}
		}
		s.queue = func(second int) model.Queue { return model.Queue{Work: work(second)} }
		return s
	}
	t.Run("one object, until it stops", func(t *testing.T) {
		s := start(t, 20, func(second int) []model.ObjectWork {
			if second <= 30 || second > 100 {
				return nil
			}
			return sampledRuns(1, 600)
		})
		s.play(70, nil)
		s.wantNone()
		s.play(30, func(_ int, u *model.Usage) { u.CPUSeconds.Operator = 0.93 })
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"about 560 times a minute", "estimated", "0.93 cores", "managedFields"}})
		if f := s.findings()[0]; f.Object != widget(0) || f.Controller != "widget-v1-controller" {
			t.Errorf("it is about %+v of %q", f.Object, f.Controller)
		}
		s.play(30, nil)
		s.wantNone()
	})
	t.Run("which the log shows too", func(t *testing.T) {
		s := start(t, 20, func(int) []model.ObjectWork { return sampledRuns(1, 60) })
		s.play(80, s.every(1, 1, attribute.Reconcile{}))
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"reconciled 60 times a minute"}})
	})
	t.Run("whose runs are mostly too short to be caught", func(t *testing.T) {
		s := start(t, 3, func(int) []model.ObjectWork { return append(sampledRuns(1, 120), model.ObjectWork{Runs: 15}) })
		s.play(80, nil)
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"2 peers is 0 runs", "Another 225 runs"}})
	})
	t.Run("every object", func(t *testing.T) {
		s := start(t, 100, func(int) []model.ObjectWork { return sampledRuns(100, 120) })
		s.play(80, nil)
		s.want(want{code: codeHotLoop, culprit: "every Widget", mentions: []string{"100 of the 100"}})
	})
	t.Run("an owner whose objects are being created", func(t *testing.T) {
		s := start(t, 0, func(int) []model.ObjectWork { return sampledRuns(1, 120) })
		s.caches = func(second int) []model.Cache { return []model.Cache{cache("Namespace", second, 0)} }
		s.play(100, nil)
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", severity: model.SeverityInfo, mentions: []string{"work that will end"}})
	})
	for name, c := range map[string]struct {
		objects   int
		perMinute float64
	}{"many busy objects": {200, 8}, "a poll every 30 s": {5, 2}} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.objects, func(int) []model.ObjectWork { return sampledRuns(c.objects, c.perMinute) })
			s.play(120, nil)
			s.wantNone()
		})
	}
}

func TestEveryObjectLoops(t *testing.T) {
	queued := func(s *scenario, depth int, timers float64) {
		s.metrics = func(second int) collect.OperatorMetrics {
			runs := 5 * float64(second)
			return oneController(collect.ControllerMetrics{QueueDepth: depth, ActiveWorkers: 1, Reconciles: runs, RequeuesAfter: timers * runs})
		}
	}
	t.Run("fast", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(45, s.every(1, 4, attribute.Reconcile{Estimated: true}))
		s.want(want{code: codeHotLoop, culprit: "every Widget", mentions: []string{"4 of the 4", "about 60 times a minute"}})
	})
	t.Run("as fast as its worker allows", func(t *testing.T) {
		s := newScenario(t, "manager")
		queued(s, 49, 0)
		s.play(80, s.every(10, 50, attribute.Reconcile{}))
		s.want(want{code: codeHotLoop, culprit: "every Widget", mentions: []string{"no timers put them there"}})
	})
	t.Run("on timers that its worker cannot keep up with", func(t *testing.T) {
		s := newScenario(t, "manager")
		queued(s, 49, 1)
		s.play(80, s.every(10, 50, attribute.Reconcile{}))
		s.wantNone()
	})
	t.Run("a poll every 30 s", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(120, s.every(30, 100, attribute.Reconcile{}))
		s.wantNone()
	})
}

func TestHotLoopInMetrics(t *testing.T) {
	const one, few = "an object of controller widget-v1-controller", "a few objects of controller widget-v1-controller"
	for name, c := range map[string]struct {
		perSecond, busy, timers float64
		depth, active           func(second int) int
		want                    want
	}{
		"back to back":                          {perSecond: 50, busy: 0.9, want: want{culprit: one, mentions: []string{"raise its log level, if"}}},
		"with pauses":                           {perSecond: 5, busy: 0.3, want: want{culprit: one, severity: model.SeverityInfo}},
		"a stream that keeps a worker 60% busy": {perSecond: 5, busy: 0.6, want: want{culprit: one, severity: model.SeverityInfo}},
		"a stream that keeps it 80% busy":       {perSecond: 10, busy: 0.8, want: want{culprit: one, severity: model.SeverityInfo}},
		"pauses as short as a watch's":          {perSecond: 100, busy: 0.65, want: want{culprit: one}},
		"thirty in turn":                        {perSecond: 30, busy: 1, depth: func(int) int { return 29 }, want: want{culprit: "the objects of controller widget-v1-controller"}},
		"four side by side":                     {perSecond: 40, busy: 4, active: func(int) int { return 4 }, want: want{culprit: few, severity: model.SeverityInfo}},
		"two workers now and then":              {perSecond: 20, busy: 0.8, active: func(second int) int { return second % 4 }, want: want{culprit: few, severity: model.SeverityInfo}},
		"workers that come and go":              {perSecond: 40, busy: 4, active: func(second int) int { return 2 + second%4 }},
		"many objects on timers":                {perSecond: 50, busy: 0.9, timers: 1},
		"work that piles up":                    {perSecond: 50, busy: 0.9, depth: func(second int) int { return second % 7 }},
		"a slow pace":                           {perSecond: 1, busy: 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics {
				runs := c.perSecond * float64(second)
				m := collect.ControllerMetrics{Reconciles: runs, Retries: c.timers * runs, ReconcileSeconds: c.busy * float64(second)}
				if c.depth != nil {
					m.QueueDepth = c.depth(second)
				}
				if c.active != nil {
					m.ActiveWorkers = c.active(second)
				}
				return oneController(m)
			}
			s.play(80, nil)
			if c.want.code, c.want.suspected = codeHotLoop, true; c.want.culprit == "" {
				s.wantNone()
			} else {
				s.want(c.want)
			}
		})
	}
}

func TestALoopIsNeverStuck(t *testing.T) {
	t.Run("rounds of its own lines", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.reconcile(attribute.Reconcile{Object: widget(0), Result: attribute.ResultRunning, Estimated: true}, 0)
		s.play(120, nil)
		s.wantNone()
	})
	t.Run("a timer whose end was missed", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.reconcile(attribute.Reconcile{Object: widget(0), Result: attribute.ResultRunning}, 0)
		s.play(120, s.every(30, 1, attribute.Reconcile{}))
		s.wantNone()
	})
	t.Run("always in work, and never for long", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.reconcile(attribute.Reconcile{Object: widget(0), Result: attribute.ResultRunning}, 0)
		s.queue = func(int) model.Queue {
			return model.Queue{InWork: []model.QueuedObject{{Namespace: "shop", Name: "w0", Since: s.now.Add(-time.Second)}}}
		}
		s.play(120, nil)
		s.wantNone()
	})
}
