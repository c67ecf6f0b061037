package diagnose

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// fail records a failed reconcile, with the signal that its line gives.
func (s *scenario) fail(o attribute.Object, class attribute.ErrorClass) {
	s.reconcile(attribute.Reconcile{Object: o, Controller: "widget", Result: attribute.ResultError, ErrorClass: class}, time.Millisecond)
	s.signal(model.Signal{Type: model.SignalError, Controller: "widget", ErrorClass: class, Count: 1})
}

func (s *scenario) abandon(o attribute.Object, class attribute.ErrorClass) {
	for range 6 {
		s.fail(o, class)
	}
	s.signal(model.Signal{Type: model.SignalAbandoned, Object: o, ErrorClass: class, Count: 1})
}

// backingOff acts at each second that is a power of two, up to the last.
func backingOff(last int, act func()) func(int, *model.Usage) {
	return func(second int, _ *model.Usage) {
		if second&(second-1) == 0 && second <= last {
			act()
		}
	}
}

func TestFailingObject(t *testing.T) {
	s := newScenario(t, "manager")
	failing := backingOff(256, func() { s.fail(widget(1), attribute.ErrorNotFound) })
	s.play(30, failing)
	s.wantNone()
	s.play(470, failing)
	s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", mentions: []string{"(not-found)", "9 failures in a row since 12:00:00", "correct the reference", "T11%3A59%3A59"}})
	s.play(100, nil) // its next try was due at 512 s, and logged nothing
	s.wantNone()
}

func TestFailuresThatAreNoFinding(t *testing.T) {
	for name, act := range map[string]func(*scenario, int){
		"conflicts now and then": func(s *scenario, second int) {
			if second%20 == 0 {
				s.fail(widget(1), attribute.ErrorConflict)
			}
		},
		"each object fails once": func(s *scenario, second int) { s.fail(widget(second), attribute.ErrorTimeout) },
		"a success since": func(s *scenario, second int) {
			if second%20 == 0 {
				s.fail(widget(1), attribute.ErrorTimeout)
			} else if second == 125 {
				s.reconcile(attribute.Reconcile{Object: widget(1), Controller: "widget"}, time.Millisecond)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.play(130, func(second int, _ *model.Usage) { act(s, second) })
			s.wantNone()
		})
	}
}

func TestAbandonedObject(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(5, nil)
	s.abandon(widget(1), attribute.ErrorDecryption)
	s.play(600, nil)
	s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", mentions: []string{"(decryption)", "6 failures", "abandoned"}})
	s.reconcile(attribute.Reconcile{Object: widget(1), Controller: "widget"}, time.Millisecond)
	s.play(1, nil)
	s.wantNone()
}

func TestAbandonedObjectMayRecoverInSilence(t *testing.T) {
	s := newScenario(t, "manager")
	s.metrics = func(second int) collect.OperatorMetrics {
		runs := float64(6 + second/100)
		return collect.OperatorMetrics{Controllers: []collect.ControllerMetrics{{Name: "widget", Reconciles: runs, Successes: runs}}}
	}
	s.play(5, nil)
	s.abandon(widget(1), attribute.ErrorNotFound)
	s.play(60, nil)
	s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1"})
	s.play(60, nil)
	s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", severity: model.SeverityInfo, suspected: true})
}

func TestErrorThatIsLoggedAndNotReturned(t *testing.T) {
	for _, returned := range []float64{0, 2} {
		t.Run("", func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics {
				c := collect.ControllerMetrics{Name: "widget", Reconciles: 1, Successes: 1}
				if second > 5 {
					c.Reconciles, c.Successes, c.Errors = 4, 4-returned, returned
				}
				return collect.OperatorMetrics{Controllers: []collect.ControllerMetrics{c}}
			}
			s.play(5, nil)
			s.fail(widget(1), attribute.ErrorInvalid)
			s.fail(widget(1), attribute.ErrorInvalid)
			if s.play(60, nil); returned > 0 { // so it was retried, and that logged nothing
				s.wantNone()
				return
			}
			s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", severity: model.SeverityInfo, suspected: true})
		})
	}
}

func (s *scenario) sampleQueue(q model.Queue) {
	q.Controller, q.Kind = "widget-v1-controller", "Widget"
	s.emit(model.Batch{Queues: &model.QueueSample{Time: s.now, Seconds: 5, Queues: []model.Queue{q}}})
}

func TestFailingObjectInASilentOperatorsQueue(t *testing.T) {
	for _, retried := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			s, failures := newScenario(t, "manager"), 8
			s.play(70, func(second int, _ *model.Usage) {
				if retried && second%20 == 0 {
					failures++
				}
				if second%5 == 0 {
					s.sampleQueue(model.Queue{Delayed: 1, Failing: []model.QueuedObject{{Namespace: "shop", Name: "w1", Failures: failures}}})
				}
			})
			if retried {
				s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", mentions: []string{"11 failures"}})
			} else {
				s.wantNone()
			}
		})
	}
}

func TestFailingControllerByItsCounters(t *testing.T) {
	s := newScenario(t, "manager")
	s.metrics = func(second int) collect.OperatorMetrics {
		failed, sound := float64(min(second, 100)/4), float64(max(second-100, 0))
		return oneController(collect.ControllerMetrics{Reconciles: failed + sound, Errors: failed, Successes: sound})
	}
	s.play(95, nil)
	s.want(want{code: codeFailingReconcile, culprit: "controller widget-v1-controller", mentions: []string{"22 such results"}})
	s.play(30, nil)
	s.wantNone()
}

func TestRequeuesAreAWarningOnlyWhereLittleSucceeds(t *testing.T) {
	for severity, successes := range map[string]float64{model.SeverityInfo: 1, model.SeverityWarning: 0} {
		t.Run(severity, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics {
				n := float64(second)
				return oneController(collect.ControllerMetrics{Reconciles: n + successes*n, Requeues: n, Successes: successes * n})
			}
			s.play(95, nil)
			s.want(want{code: codeFailingReconcile, culprit: "controller widget-v1-controller", severity: severity, suspected: successes > 0})
		})
	}
}

func TestTwoControllersThatFailOnOneObjectHaveAFindingEach(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(130, backingOff(128, func() {
		for _, controller := range []string{"dns", "tls"} {
			s.reconcile(attribute.Reconcile{Object: widget(1), Controller: controller, Result: attribute.ResultError}, time.Millisecond)
		}
	}))
	if found := s.findings(); len(found) != 2 || found[0].ID == found[1].ID {
		t.Errorf("got %+v", found)
	}
}

func TestControllerThatWaitsAndOneThatPolls(t *testing.T) {
	for _, objects := range []int{1, 6} { // every 5 s, and every 30 s
		t.Run("", func(t *testing.T) {
			s := newScenario(t, "manager")
			s.metrics = func(second int) collect.OperatorMetrics {
				runs := float64(second / 5)
				return oneController(collect.ControllerMetrics{Reconciles: runs, RequeuesAfter: runs, Retries: runs})
			}
			s.play(220, func(second int, _ *model.Usage) {
				if second%5 == 0 {
					s.sampleQueue(model.Queue{Delayed: objects, Work: []model.ObjectWork{{Namespace: "shop", Name: "w1", WorkerSeconds: 0.02, Runs: 0.1}}})
				}
			})
			if objects == 1 {
				s.want(want{code: codeFailingReconcile, culprit: "controller widget-v1-controller", suspected: true, mentions: []string{"42 requeues", "every 5 s", "Widget shop/w1"}})
			} else {
				s.wantNone()
			}
		})
	}
}

func TestErrorLinesWithoutObjects(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(70, func(second int, _ *model.Usage) {
		if second%15 == 0 {
			s.signal(model.Signal{Type: model.SignalError, Controller: "dns", ErrorClass: attribute.ErrorTLS, Count: 7})
		}
	})
	s.want(want{code: codeFailingReconcile, culprit: "controller dns", suspected: true, mentions: []string{"class tls", "28 lines"}})
}

var refusedWatch = model.Signal{
	Type: model.SignalForbidden, Verb: "list", Group: "networking.k8s.io", Resource: "networkpolicies", Kind: "NetworkPolicy", Count: 2,
	Object: attribute.Object{Kind: "ServiceAccount", Namespace: "ops", Name: "manager"},
}

func TestForbiddenWatch(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(8, backingOff(8, func() { s.signal(refusedWatch) }))
	s.wantNone() // as while a new binding takes effect
	s.play(60, backingOff(64, func() { s.signal(refusedWatch) }))
	s.want(want{code: codeRBACForbidden, culprit: "networkpolicies.networking.k8s.io", mentions: []string{
		"list networkpolicies.networking.k8s.io (NetworkPolicy) cluster-wide", "ClusterRoleBinding gives to the ServiceAccount ops/manager",
		`{apiGroups: ["networking.k8s.io"], resources: ["networkpolicies"], verbs: ["list", "watch"]}`,
	}})
	s.play(100, nil)
	s.wantNone()
}

func TestRuleHasTheVerbsThatWouldBeRefusedNext(t *testing.T) {
	for mention, refusal := range map[string]model.Signal{
		`verbs: ["list", "watch"]`:           {Verb: "list", Group: "example.com", Resource: "widgets"},
		`verbs: ["get", "create", "update"]`: {Verb: "get", Group: "coordination.k8s.io", Resource: "leases"},
		"it sees changes late":               {Verb: "watch", Group: "apps", Resource: "deployments", Kind: "Deployment"},
	} {
		t.Run(refusal.Verb, func(t *testing.T) {
			s := newScenario(t, "manager")
			refusal.Type, refusal.Count = model.SignalForbidden, 1
			s.play(40, backingOff(32, func() { s.signal(refusal) }))
			s.want(want{code: codeRBACForbidden, culprit: refusal.Resource + "." + refusal.Group, mentions: []string{mention}})
		})
	}
}

func TestForbiddenWriteLeadsTheWorkThatWasAbandoned(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(5, nil)
	s.abandon(widget(1), attribute.ErrorForbidden)
	s.signal(model.Signal{Type: model.SignalForbidden, Verb: "create", Resource: "secrets", Namespace: "shop", Count: 6})
	s.play(300, nil)
	s.want(want{code: codeRBACForbidden, culprit: "secrets", symptoms: []string{codeFailingReconcile}, mentions: []string{
		`{apiGroups: [""], resources: ["secrets"], verbs: ["create"]} to a Role in shop`,
	}})
}

func TestRefusalsThatOurOwnScrapesCauseAreNoFinding(t *testing.T) {
	s := newScenario(t, "manager")
	for range 8 {
		s.play(30, nil)
		s.signal(model.Signal{Type: model.SignalForbidden, Verb: "create", Group: "authentication.k8s.io", Resource: "tokenreviews", Count: 2})
		s.signal(model.Signal{Type: model.SignalError, ErrorClass: attribute.ErrorForbidden, Count: 2})
	}
	s.wantNone()
}

func TestForbiddenByTheCounterAlone(t *testing.T) {
	s := newScenario(t, "manager")
	s.metrics = func(second int) collect.OperatorMetrics {
		return collect.OperatorMetrics{APIRequests: float64(second), APIForbidden: float64(second / 20)}
	}
	s.play(150, nil)
	s.want(want{code: codeRBACForbidden, culprit: theOperator, suspected: true})
}

// crash has the operator run for 20 s, exit, and start again 10 s later.
func (s *scenario) crash(i model.Incident, act func(int, *model.Usage)) {
	s.play(20, act)
	i.Reason = model.ReasonExited
	s.terminate(i)
	s.play(10, nothingRuns)
	s.startOperator()
}

func TestCrashLoop(t *testing.T) {
	for _, c := range []struct {
		exit model.Incident
		want want
	}{
		{model.Incident{Cause: "unknown-flag", Detail: "--zap"}, want{culprit: "--zap", mentions: []string{"unknown flag --zap", "Remove that flag"}}},
		{model.Incident{Cause: "panic", Detail: "main.run", Webhook: true}, want{culprit: "main.run", mentions: []string{"panic in main.run", "webhook is down"}}},
		{model.Incident{Cause: "liveness-probe", Probable: true}, want{culprit: "the liveness probe", suspected: true}},
		{model.Incident{}, want{culprit: theOperator, mentions: []string{"exited 2 times"}}},
	} {
		t.Run(c.exit.Cause, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.crash(c.exit, nil)
			s.play(1, nil)
			s.wantNone()
			s.crash(c.exit, nil)
			s.play(5, nil)
			c.want.code, c.want.severity = codeCrashLoop, model.SeverityCritical
			s.want(c.want)
			s.play(90, nil)
			s.wantNone()
		})
	}
}

func TestForbiddenWatchLeadsOnlyTheCrashThatItCauses(t *testing.T) {
	for cause, findings := range map[string]int{"cache-sync": 1, "panic": 2} {
		t.Run(cause, func(t *testing.T) {
			s := newScenario(t, "manager")
			for range 2 {
				s.crash(model.Incident{Cause: cause}, backingOff(16, func() { s.signal(refusedWatch) }))
			}
			s.play(1, nil)
			found := s.findings()
			if leads := filter(found, func(f model.Finding) bool { return f.SymptomOf == "" }); len(found) != 2 || len(leads) != findings {
				t.Errorf("got %v", each(found, text))
			}
		})
	}
}
