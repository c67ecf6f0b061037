package diagnose

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// loopInPod plays a loop of 60 runs a minute, raises its finding, and records what a watch on its object showed.
func (s *scenario) loopInPod(groups []string, c model.LoopCause) {
	s.status = model.Status{Pod: model.Pod{Name: "operator-0"}, WatchLoops: groups}
	s.report("manager")
	s.play(50, s.every(1, 1, attribute.Reconcile{}))
	raised := s.findings()
	s.emit(model.Batch{Findings: raised})
	if c.Cause != "" {
		c.Time, c.Finding, c.Object, c.Operator = s.now, raised[0].ID, widget(0), "manager"
		s.emit(model.Batch{LoopCauses: []model.LoopCause{c}})
	}
	s.play(5, s.every(1, 1, attribute.Reconcile{}))
}

func TestHotLoopSaysWhatWakesIt(t *testing.T) {
	settings := attribute.Object{Kind: "ConfigMap", Namespace: "shop", Name: "settings", UID: "owned"}
	for name, tt := range map[string]struct {
		cause    model.LoopCause
		mentions []string
	}{
		"its status": {
			model.LoopCause{Cause: model.LoopOwnWrite, Seconds: 20, Writes: 20, Changed: widget(0), Manager: "manager", Fields: []string{"status.seen"}},
			[]string{"own status write wakes it", "status.seen", "GenerationChangedPredicate"},
		},
		"a status that is no subresource": {
			model.LoopCause{Cause: model.LoopOwnWrite, Seconds: 20, Writes: 20, Generations: 20, Changed: widget(0), Manager: "manager", Fields: []string{"status.seen"}},
			[]string{"own write to Widget shop/w0 wakes it", "only when it differs"},
		},
		"a fight": {
			model.LoopCause{Cause: model.LoopFight, Seconds: 20, Writes: 40, Changed: settings, Manager: "script", Opponent: "manager", Fields: []string{"data.color"}},
			[]string{`Manager "script" fights it over ConfigMap shop/settings`, "which it owns", `Stop manager "script" from writing data.color`},
		},
		"another's write": {
			model.LoopCause{Cause: model.LoopOtherWrite, Seconds: 20, Writes: 20, Changed: widget(0), Manager: "backup"},
			[]string{`Manager "backup" keeps writing Widget shop/w0`},
		},
		"a deletion": {model.LoopCause{Cause: model.LoopRecreated, Seconds: 20, Writes: 20, Changed: settings}, []string{"deleted and created again", "audit log"}},
		"a requeue":  {model.LoopCause{Cause: model.LoopRequeue, Seconds: 30, Owned: 2}, []string{"it requeues itself", "2 could be watched", "could wake it too", "RequeueAfter"}},
		"writes too few to explain it": {
			model.LoopCause{Cause: model.LoopOtherWrite, Seconds: 40, Writes: 3, Changed: widget(0), Manager: "backup"}, []string{"it requeues itself"},
		},
		"not yet watched": {model.LoopCause{}, []string{"under way"}},
		"forbidden":       {model.LoopCause{Cause: model.LoopForbidden}, []string{"may not get and watch it"}},
		"another group":   {model.LoopCause{Cause: model.LoopNotFound}, []string{"may be watched (example.com)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.loopInPod([]string{"example.com"}, tt.cause)
			s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: tt.mentions})
		})
	}
	t.Run("not granted", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.loopInPod(nil, model.LoopCause{})
		s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{"--watch-loops example.com grants the RBAC", "another manager fights it"}})
	})
}

func TestTheGroupToWatchIsNamedWhereKnown(t *testing.T) {
	for kind, group := range map[string]string{"ConfigMap": "core", "Endpoints": "core", "Widget": "GROUP"} {
		t.Run(kind, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.play(50, func(int, *model.Usage) {
				s.reconcile(attribute.Reconcile{Object: attribute.Object{Kind: kind, Namespace: "shop", Name: "a"}}, 0)
			})
			s.want(want{code: codeHotLoop, culprit: kind + " shop/a", mentions: []string{"--watch-loops " + group}})
		})
	}
}

func TestARequeueIsCheckedAgainstTheControllersResults(t *testing.T) {
	for mention, results := range map[string]func(n float64) collect.ControllerMetrics{
		"100% of its controller's runs asked": func(n float64) collect.ControllerMetrics {
			return collect.ControllerMetrics{Reconciles: n, RequeuesAfter: n}
		},
		"something that was not watched wakes it": func(n float64) collect.ControllerMetrics {
			return collect.ControllerMetrics{Reconciles: n, Successes: n}
		},
	} {
		t.Run(mention, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics { return oneController(results(float64(second))) }
			s.loopInPod([]string{"example.com"}, model.LoopCause{Cause: model.LoopRequeue, Seconds: 30})
			s.want(want{code: codeHotLoop, culprit: "Widget shop/w0", mentions: []string{mention}})
		})
	}
}
