package diagnose

import (
	"fmt"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// holding gives the operator that much more memory than a bare one, fetched in its third second.
func holding(bytes int64) func(int, *model.Usage) {
	return func(second int, u *model.Usage) {
		if second == 3 {
			u.ReceivedBytes = &bytes
		}
		if second >= 3 {
			u.MemoryBytes.Operator += bytes
		}
	}
}

func TestInformerCacheInProfiles(t *testing.T) {
	for name, c := range map[string]struct {
		declared string
		profiles []string
		want     want
	}{
		"started by a read": {"ServiceAccount", []string{"goroutine-implicit-informer", "heap-cm-list"}, want{
			culprit: "ConfigMap", mentions: []string{"No controller declared", "DisableFor: {&ConfigMap{}}", "Reconcile was seen waiting", "received 110 MiB"},
		}},
		"declared": {"ConfigMap", []string{"heap-cm-watchlist"}, want{
			culprit: "ConfigMap", severity: model.SeverityInfo, mentions: []string{"configmap declared a watch", "ByObject", "OnlyMetadata"},
		}},
		"the largest of several": {"Secret", []string{"heap-mixed-list"}, want{culprit: "ConfigMap", mentions: []string{"Secret", "(unnamed)"}}},
		"unstructured": {"Widget", []string{"heap-unstructured-list"}, want{
			culprit: "unnamed custom kinds or unstructured objects", severity: model.SeverityInfo, mentions: []string{"cannot distinguish custom kinds"},
		}},
		"metadata only":     {"ConfigMap", []string{"heap-metadata-only"}, want{}},
		"nothing cached":    {"ServiceAccount", []string{"heap-none"}, want{}},
		"the cache is gone": {"ServiceAccount", []string{"heap-cm-list", "heap-none"}, want{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.memory = 1024 * mib
			s.declare(c.declared)
			for _, profile := range c.profiles {
				s.play(20, holding(110*mib))
				s.realProfile(profile)
			}
			if c.want.code = codeInformerCache; c.want.culprit == "" {
				s.wantNone()
			} else {
				s.want(c.want)
			}
		})
	}
}

func TestAWatchAmongHundredsIsNotCalledUndeclared(t *testing.T) {
	s := newScenario(t, "provider")
	s.declare("ConfigMap")
	s.play(1, nil)
	for i := range maxSignals {
		s.declare(fmt.Sprint("Kind", i))
	}
	s.play(20, holding(110*mib))
	s.realProfile("heap-cm-list")
	s.want(want{code: codeInformerCache, culprit: "ConfigMap", severity: model.SeverityInfo, mentions: []string{"too many watches"}})
}

func TestInformerCacheSizeIsCalibrated(t *testing.T) {
	for name, c := range map[string]struct {
		garbage int64
		size    string
	}{"a quiet heap corrects the profile": {0, "holds 54 MiB"}, "a busy one cannot": {mib, "holds 45 MiB"}} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.declare("Widget")
			s.metrics = func(second int) collect.OperatorMetrics {
				return collect.OperatorMetrics{HeapBytes: 60*mib + c.garbage*int64(second-1)}
			}
			s.capture(model.Capture{Profile: model.ProfileHeap, Total: 50 * mib, CachedTypes: []model.CachedType{{Type: "Secret", Bytes: 45 * mib}}})
			s.play(40, nil)
			s.want(want{code: codeInformerCache, culprit: "Secret", mentions: []string{c.size}})
		})
	}
}

func TestInformerCacheInACrashLoop(t *testing.T) {
	kill := model.Incident{Reason: model.ReasonOOMKilled, Memory: model.MemorySplit{TotalBytes: 30 * mib, OperatorBytes: 30 * mib}}
	start := func(s *scenario) {
		s.memory = 30 * mib
		s.declare("ServiceAccount")
		s.play(2, func(_ int, u *model.Usage) { u.MemoryBytes.Operator = 20 * mib })
	}
	t.Run("a small cache under a small limit", func(t *testing.T) {
		s, kill := newScenario(t, "manager"), kill
		start(s)
		kill.Captures = []string{s.capture(model.Capture{
			Profile: model.ProfileHeap, Total: 14 * mib, CachedTypes: []model.CachedType{{Type: "ConfigMap", Bytes: 5 * mib}},
		})}
		s.terminate(kill)
		s.play(280, nothingRuns)
		s.startOperator()
		s.realProfile("heap-none")
		s.want(want{code: codeInformerCache, culprit: "ConfigMap", severity: model.SeverityCritical})
	})
	const unnamed = "an informer that a cached read started, such as a Get of a ConfigMap or Secret"
	t.Run("killed in the LIST", func(t *testing.T) {
		s, kill := newScenario(t, "manager"), kill
		start(s)
		kill.Captures = []string{s.realProfile("heap-cm-list-midsync")}
		s.terminate(kill)
		s.want(want{code: codeInformerCache, culprit: unnamed, severity: model.SeverityCritical, suspected: true, mentions: []string{"reading a LIST"}})
	})
	t.Run("without pprof", func(t *testing.T) {
		s := newScenario(t, "manager")
		start(s)
		s.play(1, func(_ int, u *model.Usage) { u.ReceivedBytes = new(int64(5 * mib)) })
		s.terminate(kill)
		s.play(600, nothingRuns)
		s.want(want{code: codeInformerCache, culprit: unnamed, severity: model.SeverityCritical, suspected: true, mentions: []string{"PprofBindAddress"}})
	})
}

func TestInformerCacheSuspected(t *testing.T) {
	t.Run("a declared watch on Nodes", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.memory = 128 * mib
		s.declare("Widget", "Node")
		s.play(30, holding(40*mib))
		s.want(want{code: codeInformerCache, culprit: "the cache of Node", suspected: true, mentions: []string{"metadata.name", "pprof is off"}})
	})
	t.Run("among many watches", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Secret", "Pod", "Node")
		s.signal(model.Signal{Type: model.SignalInformerStarted, Kind: "FailoverQuorum"})
		s.play(30, holding(40*mib))
		s.want(want{code: codeInformerCache, culprit: "an informer cache of an unknown type", suspected: true, severity: model.SeverityInfo})
	})
	t.Run("a small cache", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Node")
		s.play(30, holding(6*mib))
		s.wantNone()
	})
	t.Run("garbage that the heap's floor leaves out", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(int) collect.OperatorMetrics { return collect.OperatorMetrics{HeapBytes: 8 * mib} }
		s.declare("Node")
		s.play(30, holding(40*mib))
		s.wantNone()
	})
	t.Run("a large program with no sign of informers", func(t *testing.T) {
		s := newScenario(t, "python")
		s.play(30, func(_ int, u *model.Usage) { u.MemoryBytes.Operator = 200 * mib })
		s.wantNone()
	})
}

func TestSlowDiscovery(t *testing.T) {
	start := func(s *scenario, seconds int, profile string, act func(int, *model.Usage)) {
		s.play(3, act)
		if profile != "" {
			s.realProfile(profile)
		}
		s.play(seconds-3, act)
		s.signal(model.Signal{Type: model.SignalServing, Seconds: float64(seconds)})
		s.play(5, nil)
	}
	t.Run("seen in a profile, until the next start is quick", func(t *testing.T) {
		s := newScenario(t, "manager")
		start(s, 10, "goroutine-slow-discovery", nil)
		s.want(want{code: codeSlowDiscovery, culprit: "API discovery in main.main", mentions: []string{"took 10 s", "NewDynamicRESTMapper"}})
		s.startOperator()
		start(s, 3, "", nil)
		s.wantNone()
	})
	t.Run("suspected", func(t *testing.T) {
		s := newScenario(t, "manager")
		start(s, 10, "", nil)
		s.want(want{code: codeSlowDiscovery, culprit: "API discovery at start-up", suspected: true, severity: model.SeverityInfo, mentions: []string{"top of main"}})
	})
	for name, c := range map[string]struct {
		seconds int
		profile string
		act     func(int, *model.Usage)
	}{
		"quick":              {4, "goroutine-slow-discovery", nil},
		"another wait":       {10, "goroutine-idle", nil},
		"working":            {10, "", func(_ int, u *model.Usage) { u.CPUSeconds.Operator = 0.9 }},
		"starved":            {10, "", func(_ int, u *model.Usage) { u.CPUSeconds.Operator = 0.04 }},
		"with no connection": {10, "", func(_ int, u *model.Usage) { u.Sockets = 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			start(s, c.seconds, c.profile, c.act)
			s.wantNone()
		})
	}
	t.Run("in every reconcile", func(t *testing.T) {
		s := newScenario(t, "manager")
		caught := model.Capture{Profile: model.ProfileGoroutine, Goroutines: []model.GoroutineGroup{
			{WaitsFor: model.WaitDiscovery, Caller: "main.newClient", Reconciler: "main.(*R).Reconcile", Count: 1},
		}}
		s.play(60, nil)
		s.capture(caught)
		s.wantNone()
		s.play(60, nil)
		s.capture(caught)
		s.want(want{code: codeSlowDiscovery, culprit: "API discovery in main.newClient"})
	})
}

func TestAPIThrottling(t *testing.T) {
	const limiter = "client-go's rate limiter"
	waits := func(s *scenario, n int) {
		for range n {
			s.play(10, nil)
			s.signal(model.Signal{Type: model.SignalThrottled, Seconds: 2})
		}
	}
	t.Run("in the log, until it stops", func(t *testing.T) {
		s := newScenario(t, "manager")
		waits(s, 4)
		s.want(want{code: codeAPIThrottling, culprit: limiter, mentions: []string{"4 waits: 8 s in all", "QPS: 50"}})
		s.play(60, nil)
		s.wantNone()
	})
	t.Run("one wait at the start", func(t *testing.T) {
		s := newScenario(t, "manager")
		waits(s, 1)
		s.wantNone()
	})
	requests := func(s *scenario, perSecond, rejected float64) {
		s.metrics = func(second int) collect.OperatorMetrics {
			m := oneController(collect.ControllerMetrics{ActiveWorkers: 1, QueueDepth: 2})
			m.APIRequests, m.APIRejections = perSecond*float64(second), rejected*float64(second)
			return m
		}
		s.play(50, nil)
	}
	t.Run("at a default limit, and then in a profile", func(t *testing.T) {
		s := newScenario(t, "manager")
		requests(s, 20, 0)
		s.want(want{code: codeAPIThrottling, culprit: limiter, suspected: true, mentions: []string{"20 requests a second", "QPS: 80"}})
		s.realProfile("goroutine-throttled")
		s.want(want{code: codeAPIThrottling, culprit: limiter + ", called from main.(*AppReconciler).Reconcile"})
	})
	t.Run("at another rate", func(t *testing.T) {
		s := newScenario(t, "manager")
		requests(s, 14, 0)
		s.wantNone()
	})
	t.Run("by the server", func(t *testing.T) {
		s := newScenario(t, "manager")
		requests(s, 14, 1)
		s.want(want{code: codeAPIThrottling, culprit: "the API server's flow control", mentions: []string{"429", "FlowSchema"}})
	})
}
