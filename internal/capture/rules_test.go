package capture

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestConfigKnowsEveryRule(t *testing.T) {
	var names []string
	for _, r := range defaultRules() {
		names = append(names, r.name)
		if !slices.Contains(config.CaptureRules[r.name], r.threshold.Unit) {
			t.Errorf("the config file cannot express %s's default of %s", r.name, r.threshold)
		}
	}
	slices.Sort(names)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(config.CaptureRules)), names); diff != "" {
		t.Error(diff)
	}
}

func TestSoundOperatorGetsOnlyItsBaseline(t *testing.T) {
	for name, at := range map[string]func(int64) load{
		"idle": func(int64) load { return idle },
		"a busy start, then bursts": func(s int64) load {
			l := load{own: min(20+30*s, 90) + s%7, limit: 256, quota: 0.5, cores: 0.1, sockets: 5 + int(s%13)}
			if s < 3 || s%60 < 3 {
				l.cores = 0.5
			}
			return l
		},
		"waves of children": func(s int64) load {
			wave := []int64{60, 180, 300, 420, 420, 200, 0, 0, 0, 0, 0, 0}[s%12]
			return load{own: 55, children: wave, childCount: int(wave / 30), childCores: float64(wave) / 400, limit: 700, quota: 2, oldest: 5}
		},
		"steady at 70% of its limit": func(s int64) load { return load{own: 88 + s%3, limit: 128} },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, config.Capture{}, func(r *rig) {
				r.run(time.Hour, at)
				if len(r.signals) > 0 {
					t.Errorf("fired: %+v", r.signals)
				}
				if kinds := r.kinds(model.TriggerBaseline); len(r.captures) != 2 || !slices.Equal(kinds, []string{"goroutine", "heap"}) {
					t.Errorf("took %d profiles, with baselines of %q", len(r.captures), kinds)
				}
			})
		})
	}
}

func TestRulesFireAtTheirDefaults(t *testing.T) {
	all, goroutine := []string{"cpu", "goroutine", "heap"}, []string{"goroutine"}
	for name, test := range map[string]struct {
		rule    string
		at      func(second int64) load
		within  time.Duration
		summary string
		kinds   []string
		urgent  bool
	}{
		"one core on a workstation": {
			ruleCPU, func(int64) load { return load{own: 40, cores: 0.7} }, 15 * time.Second,
			"CPU is at 0.70 cores: the operator's own process used 0.70", all, false,
		},
		"children at the quota": {
			ruleCPU, func(int64) load { return load{own: 40, childCount: 4, childCores: 1.9, quota: 2, limit: 512} }, 15 * time.Second,
			"CPU is at 1.90 cores of a quota of 2.00: 4 helm processes used 1.90", nil, false,
		},
		"children near the limit": {
			ruleMemory, func(int64) load { return load{own: 40, children: 400, childCount: 4, limit: 512} }, 2 * time.Second,
			"Memory is at 440 MiB of 512 MiB: 4 helm processes held 400 MiB", nil, true,
		},
		"children and the operator near the limit": {
			ruleMemory, func(int64) load { return load{own: 40, children: 64, childCount: 4, limit: 128} }, 7 * time.Second,
			"Memory is at 104 MiB of 128 MiB: 4 helm processes held 64 MiB", all, true,
		},
		"a heap that grows with no limit": {
			ruleMemoryGrowth, func(s int64) load { return load{own: 50 + 10*s} }, 12 * time.Second,
			"Memory grows by 10 MiB/s and is at 90 MiB with no limit: the operator's own process held 90 MiB", all, true,
		},
		"a heap that leaps": {
			ruleMemoryGrowth, func(int64) load { return load{own: 340} }, 10 * time.Second,
			"Memory grows by 60 MiB/s and is at 340 MiB with no limit: the operator's own process held 340 MiB", all, true,
		},
		"children that grow with no limit": {
			ruleMemoryGrowth, func(s int64) load { return load{own: 40, children: 30 + 30*s, childCount: 3} }, 12 * time.Second,
			"Memory grows by 30 MiB/s and is at 310 MiB with no limit: 3 helm processes held 270 MiB", nil, true,
		},
		"children that near the limit": {
			ruleTimeToLimit, func(s int64) load { return load{own: 40, children: 4 * s, childCount: 1, limit: 300} }, 20 * time.Second,
			"Memory is at 88 MiB of 300 MiB and runs out in about 53s: 1 helm process held 48 MiB", nil, true,
		},
		"a step": {
			ruleMemoryStep, func(int64) load { return load{own: 60} }, 2 * time.Second,
			"Memory has risen: the operator's own process went from 40 MiB to 60 MiB", []string{"goroutine", "heap"}, false,
		},
		"many sockets": {
			ruleSockets, func(int64) load { return load{own: 40, sockets: 1200} }, 12 * time.Second,
			"The operator has 1200 sockets open", goroutine, false,
		},
		"leaking sockets": {
			ruleLeak, func(s int64) load { return load{own: 40, sockets: 6 + int(s)} }, time.Minute,
			"The operator gains 24 sockets a minute, and has 53", goroutine, false,
		},
		"many children": {
			ruleChildren, func(int64) load { return load{own: 40, childCount: 250} }, 12 * time.Second,
			"The operator has 250 child processes, among them 250 helm processes", nil, false,
		},
		"a stuck reconcile": {
			ruleStuck, func(s int64) load { return load{own: 40, oldest: float64(s)} }, time.Minute,
			"A reconcile has been running for 45s", goroutine, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, config.Capture{}, func(r *rig) {
				r.hold(2*time.Minute, idle)
				r.run(test.within, test.at)
				fired := r.fired(test.rule)
				if len(fired) != 1 || fired[0].Summary != test.summary || fired[0].Urgent != test.urgent {
					t.Errorf("fired %+v,\nwant %q", fired, test.summary)
				}
				if got := r.kinds(test.rule); !slices.Equal(got, test.kinds) {
					t.Errorf("took %q, want %q", got, test.kinds)
				}
			})
		})
	}
}

func TestMemoryNearTheLimitTakesAllProfiles(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(7*time.Second, load{own: 110, limit: 128})
		if got := r.kinds(ruleMemory); len(got) != 3 {
			t.Errorf("took %q", got)
		}
	})
}

func TestNoProfileWhereItCouldKill(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(time.Minute, load{own: 127, limit: 128})
		if len(r.fired(ruleMemory)) != 1 || len(r.captures) > 0 {
			t.Errorf("fired %v and took %d profiles", r.signals, len(r.captures))
		}
	})
}

func TestRulesFireWithoutPprof(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.SetEndpoint(nil)
		r.hold(time.Minute, load{own: 110, limit: 128})
		if len(r.fired(ruleMemory)) != 1 || len(r.paths) > 0 {
			t.Errorf("fired %v and fetched %q", r.signals, r.paths)
		}
		r.wantState(ruleRace, "blind")
		r.wantState(ruleGoroutines, "blind")
	})
}

func TestOnlyMemoryRulesForceACollection(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(12*time.Second, idle)
		r.hold(15*time.Second, load{own: 40, cores: 1})
		got := slices.DeleteFunc(r.paths, func(p string) bool { return p == "/debug/pprof/" || p == "/debug/pprof/goroutine" })
		slices.Sort(got)
		if want := []string{"/debug/pprof/heap", "/debug/pprof/heap?gc=1", "/debug/pprof/profile?seconds=5"}; !slices.Equal(got, want) {
			t.Errorf("fetched %q, want %q", got, want)
		}
	})
}

func TestLastProfileOfAStepIsTakenWhenCalm(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(time.Minute, idle)
		r.run(10*time.Minute, func(s int64) load { return load{own: min(40+3*s, 115)} })
		steps := r.taken(model.ProfileHeap, ruleMemoryStep)
		last, base := steps[len(steps)-1], r.taken(model.ProfileHeap, model.TriggerBaseline)[0]
		if len(steps) != 3 || last.Time.Sub(steps[0].Time) > time.Minute || last.Baseline != base.ID {
			t.Errorf("took %+v", steps)
		}
		if diff := cmp.Diff([]model.Share{{Name: "main.grow", Value: 75 * mebibyte}}, last.Growth); diff != "" {
			t.Error(diff)
		}
	})
}

func TestGoroutinesAreCountedThroughPprof(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(2*time.Minute, idle)
		r.run(2*time.Minute, func(int64) load {
			r.change(func() { r.goroutines += 200 })
			return idle
		})
		leaks := r.taken(model.ProfileGoroutine, ruleLeak)
		if len(leaks) != 2 || leaks[1].Growth[0].Name != "main.wait" || len(r.fired(ruleGoroutines)) != 1 {
			t.Errorf("took %+v; fired %+v", leaks, r.signals)
		}
	})
}

func TestMetricsSpareTheCountAndShowWaits(t *testing.T) {
	for summary, controller := range map[string]func(s float64) collect.ControllerMetrics{
		"A reconcile of controller app has been running for 45s": func(s float64) collect.ControllerMetrics {
			return collect.ControllerMetrics{Name: "app", LongestRunningSeconds: s}
		},
		"Items wait 1m30s in a work queue": func(s float64) collect.ControllerMetrics {
			return collect.ControllerMetrics{Name: "app", Dequeued: s, QueueSeconds: 90 * s}
		},
	} {
		simulate(t, config.Capture{}, func(r *rig) {
			r.run(time.Minute, func(s int64) load {
				r.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Goroutines: 40, Controllers: []collect.ControllerMetrics{controller(float64(s))}}})
				return idle
			})
			if fired := r.fired(ruleStuck); len(fired) != 1 || fired[0].Summary != summary || slices.Contains(r.paths, "/debug/pprof/") {
				t.Errorf("fired %+v and fetched %q, want %q", fired, r.paths, summary)
			}
		})
	}
}

func TestOperatorKnownOnlyByItsMetrics(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.run(2*time.Minute, func(s int64) load {
			r.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Goroutines: 40, HeapBytes: (20 + s/60*50) * mebibyte}})
			return load{}
		})
		if len(r.kinds(model.TriggerBaseline)) != 2 || len(r.kinds(ruleMemoryStep)) != 2 {
			t.Errorf("took %+v", r.captures)
		}
		r.wantState(ruleCPU, "blind")
	})
}

func TestLimitKnownOnlyFromPodStatus(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.peek(time.Second, load{own: 110, limit: 128})
		if r.Observe(load{own: 110}.batch()); len(r.fired(ruleMemory)) != 1 {
			t.Errorf("fired %+v", r.signals)
		}
	})
}

func TestSlowStart(t *testing.T) {
	for name, test := range map[string]struct {
		cores            float64
		serving, standby bool
		want             int
	}{
		"idle and not serving": {want: 2},
		"busy":                 {cores: 0.3},
		"serving":              {serving: true},
		"a standby":            {standby: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, config.Capture{}, func(r *rig) {
				r.SetServing(test.serving)
				r.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Leader: new(!test.standby)}})
				r.hold(10*time.Second, load{own: 30, cores: test.cores})
				if got := r.taken(model.ProfileGoroutine, ruleSlowStart); len(got) != test.want {
					t.Errorf("took %d profiles, want %d", len(got), test.want)
				}
			})
		})
	}
}

func TestLoggedThrottling(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.Observe(model.Batch{Signals: []model.Signal{{Type: model.SignalThrottled, Seconds: 2.5}}})
		r.hold(5*time.Minute, idle)
		if got := r.taken(model.ProfileGoroutine, ruleThrottled); len(got) != 1 {
			t.Errorf("took %d profiles, want 1", len(got))
		}
	})
}

func TestFlappingStaysWithinTheBudget(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.run(70*time.Minute, func(s int64) load {
			if s%20 < 10 {
				return load{own: 30, limit: 128}
			}
			return load{own: 110, limit: 128, cores: 1}
		})
		wantWithinBudget(r, ruleCPU, ruleMemory, ruleMemoryStep, ruleRace)
	})
}

func TestCrashLoopStaysWithinTheBudget(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		for range 70 {
			r.hold(12*time.Second, load{own: 20, limit: 128})
			r.climb(20, 110)
			r.hold(time.Second, load{own: 110, limit: 128})
			r.oomKill()
			time.Sleep(40 * time.Second)
			r.restartSidecar()
			r.signal(model.SignalOperatorStarted)
		}
		wantWithinBudget(r, ruleMemory, ruleRace, model.TriggerBaseline)
	})
}

// wantWithinBudget checks every hour of every rule, and that the named ones reached into a second hour.
func wantWithinBudget(r *rig, busy ...string) {
	r.t.Helper()
	for name, g := range r.gates() {
		var signals, heaps []time.Time
		for _, s := range r.fired(name) {
			signals = append(signals, s.Time)
		}
		for _, c := range r.taken(model.ProfileHeap, name) {
			heaps = append(heaps, c.Time)
		}
		for _, times := range [][]time.Time{signals, heaps} {
			for i := g.budget; i < len(times); i++ {
				if span := times[i].Sub(times[i-g.budget]); span < time.Hour-time.Second {
					r.t.Errorf("%s fired %d times in %s", name, g.budget+1, span)
					break
				}
			}
		}
		if most := max(len(signals), len(heaps)); slices.Contains(busy, name) && most <= g.budget/2 {
			r.t.Errorf("%s fired only %d times, which does not try its budget of %d", name, most, g.budget)
		}
	}
}

func TestStatesSurviveARestart(t *testing.T) {
	rule := config.CaptureRule{
		Threshold: &config.Quantity{Value: 2, Unit: config.Number},
		Hold:      new(10 * time.Second), Cooldown: new(time.Minute), Budget: new(2),
	}
	simulate(t, adjusted(ruleCPU, rule), func(r *rig) {
		busy := load{own: 40, cores: 2.5}
		r.wantState(ruleCPU, "blind")
		r.hold(time.Minute, load{own: 40, cores: 1.5})
		if got := r.wantState(ruleCPU, "armed"); got.Threshold != "2 cores" {
			t.Errorf("the threshold is %q", got.Threshold)
		}
		for _, step := range []struct {
			after time.Duration
			state string
			fired int
		}{
			{7 * time.Second, "holding", 0},
			{7 * time.Second, "cooling", 1},
			{50 * time.Second, "cooling", 1},
			{30 * time.Minute, "spent", 2},
			{30 * time.Minute, "spent", 3},
		} {
			r.restartSidecar()
			r.hold(step.after, busy)
			if r.wantState(ruleCPU, step.state); len(r.fired(ruleCPU)) != step.fired {
				t.Errorf("fired %d times, want %d", len(r.fired(ruleCPU)), step.fired)
			}
		}
	})
}

func TestSavedStateFromTheFutureOrDamaged(t *testing.T) {
	for _, state := range []string{`{"gates":{"memory":{"fired":["2999-01-01T00:00:00Z"]}}}`, `{"gates":[`} {
		simulate(t, config.Capture{}, func(r *rig) {
			r.state = []byte(state)
			r.restartSidecar()
			if r.hold(6*time.Minute, load{own: 110, limit: 128}); len(r.fired(ruleMemory)) == 0 {
				t.Errorf("after %s, the rule stayed silent beyond one cooldown", state)
			}
		})
	}
}

func TestRuleTurnedOffOrGivenInBytes(t *testing.T) {
	simulate(t, config.Capture{Rules: map[string]config.CaptureRule{
		ruleCPU:    {Enabled: new(false)},
		ruleMemory: {Threshold: &config.Quantity{Value: 512 * mebibyte, Unit: config.Bytes}},
	}}, func(r *rig) {
		r.hold(time.Minute, load{own: 513, cores: 4})
		if r.wantState(ruleCPU, "off"); len(r.signals) != 1 || r.signals[0].Rule != ruleMemory {
			t.Errorf("fired %+v", r.signals)
		}
	})
}

func TestACountOfGoroutinesIsNoScrape(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(time.Minute, idle)
		r.change(func() {
			if len(r.metrics) == 0 || !r.metrics[0].CountOnly {
				t.Errorf("without a metrics page, it recorded %+v", r.metrics)
			}
			r.metrics, r.goroutines = nil, 20000
		})
		// One scrape, and then an outage.
		r.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Goroutines: 40, Controllers: []collect.ControllerMetrics{{Name: "app", Reconciles: 5000}}}})
		r.hold(2*time.Minute, idle)
		if len(r.fired(ruleGoroutines)) != 1 || len(r.metrics) > 0 {
			t.Errorf("fired %+v and recorded %+v", r.signals, r.metrics)
		}
	})
}
