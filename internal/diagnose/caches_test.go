package diagnose

import (
	"math"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func cache(kind string, count int, bytes int64) model.Cache {
	return model.Cache{Type: "v1." + kind, Kind: kind, Count: count, Bytes: bytes}
}

func filling(c model.Cache) model.Cache {
	c.Filling = true
	return c
}

func (s *scenario) holds(caches ...model.Cache) { s.caches = func(int) []model.Cache { return caches } }

// memoryAt gives the operator that many MiB in each second.
func memoryAt(level func(second int) float64) func(int, *model.Usage) {
	return func(second int, u *model.Usage) { u.MemoryBytes.Operator = int64(level(second) * mib) }
}

func TestInformerCacheRead(t *testing.T) {
	t.Run("with what each remedy saves", func(t *testing.T) {
		s := newScenario(t, "manager")
		c := cache("ConfigMap", 2000, 100*mib)
		c.Unhandled, c.Estimated, c.ManagedFieldsBytes, c.LastAppliedBytes = true, true, 5*mib, 40*mib
		c.Namespaces = []model.CachedNamespace{{Namespace: "builds", Count: 1500, Bytes: 75 * mib}, {Namespace: "shop", Count: 500, Bytes: 25 * mib}}
		s.holds(cache("FailoverQuorum", 0, 0), c, cache("Secret", 10, mib))
		s.play(30, holding(110*mib))
		s.want(want{code: codeInformerCache, culprit: "ConfigMap", mentions: []string{
			"about 100 MiB of ConfigMap objects, 2000 of them", "builds has 1500", "saves up to about 75 MiB", "at least about 25 MiB", "DisableFor",
			"managedFields about 5 MiB", "annotations about 40 MiB", "metadata only about 53 MiB", "no cache about 100 MiB",
		}})
	})
	t.Run("one that is watched, and does no harm", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.holds(cache("Node", 2000, 40*mib))
		s.play(30, holding(60*mib))
		s.want(want{code: codeInformerCache, culprit: "Node", severity: model.SeverityInfo, mentions: []string{"metadata.name"}})
	})
	t.Run("small ones, whatever the log suggests", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Secret")
		s.signal(model.Signal{Type: model.SignalInformerStarted, Kind: "FailoverQuorum"})
		s.holds(cache("FailoverQuorum", 0, 0), cache("Secret", 10, mib))
		s.play(40, holding(110*mib))
		s.wantNone()
	})
}

func TestKilledWithCachesRead(t *testing.T) {
	die := func(s *scenario, limit int64, after int, caches ...model.Cache) {
		s.memory = limit
		s.holds(caches...)
		s.play(after, memoryAt(func(int) float64 { return 12 }))
		s.terminate(model.Incident{Reason: model.ReasonOOMKilled, Memory: model.MemorySplit{TotalBytes: limit, OperatorBytes: limit + 21*mib}})
		s.caches = nil
		s.startOperator()
		s.play(1, memoryAt(func(int) float64 { return 8 }))
	}
	t.Run("while one filled", func(t *testing.T) {
		s := newScenario(t, "manager")
		die(s, 200*mib, 2, cache("Pod", 900, 14*mib), filling(cache("FailoverQuorum", 0, 60*mib)), filling(cache("Secret", 0, 60*mib)))
		s.want(want{code: codeInformerCache, culprit: "Secret", severity: model.SeverityCritical, mentions: []string{
			"while it filled its cache of Secret", "\nSet resources.limits.memory: 352Mi. With GOMEMLIMIT=317MiB",
		}})
	})
	t.Run("while one filled that was whole before", func(t *testing.T) {
		s := newScenario(t, "manager")
		die(s, 96*mib, 20, cache("Secret", 2000, 60*mib))
		die(s, 96*mib, 10, filling(cache("Secret", 0, 70*mib)))
		s.want(want{code: codeInformerCache, culprit: "Secret", severity: model.SeverityCritical, mentions: []string{
			"held 60 MiB before", "\nSet resources.limits.memory: 352Mi",
		}})
	})
	t.Run("while two filled", func(t *testing.T) {
		s := newScenario(t, "manager")
		die(s, 200*mib, 2, filling(cache("ConfigMap", 0, 115*mib)), filling(cache("Secret", 0, 115*mib)))
		s.want(want{code: codeInformerCache, culprit: "one of ConfigMap and Secret", severity: model.SeverityCritical, suspected: true, mentions: []string{
			"its caches of ConfigMap and Secret.", "gained up to 200 MiB",
		}})
	})
	t.Run("under a limit that nothing fits", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.declare("Secret", "ConfigMap")
		die(s, 14*mib, 2, filling(cache("Secret", 0, mib/4)), filling(cache("ConfigMap", 0, mib/4)))
		s.want(want{code: codeMemoryLimit, culprit: "the memory limit of 14 MiB", severity: model.SeverityCritical, mentions: []string{"too small", "memory: 128Mi"}})
	})
	t.Run("by something else", func(t *testing.T) {
		s := newScenario(t, "manager")
		die(s, 512*mib, 100, cache("Pod", 900, 14*mib))
		s.want(want{code: codeMemoryGrowth, culprit: theOperator, suspected: true, severity: model.SeverityCritical, mentions: []string{"to 512 MiB"}})
	})
}

func TestACacheThatFillsIsNoLeak(t *testing.T) {
	// From its second minute, 15 Secrets of 20 KiB are created each second, until there are 3,000.
	secrets := func(second int) int { return min(3000, 15*max(0, second-60)) }
	grow := func(second int, u *model.Usage) {
		u.MemoryBytes.Operator = 50*mib + int64(secrets(second))*40<<10
		u.ReceivedBytes = new(int64(secrets(second)-secrets(second-1)) * 20 << 10)
	}
	neverLeaks := func(s *scenario) {
		s.memory = 200 * mib
		s.declare("Secret")
		for range 30 {
			s.play(20, grow)
			for _, f := range filter(s.findings(), func(f model.Finding) bool { return f.Code == codeMemoryGrowth }) {
				s.Fatal(text(f))
			}
		}
	}
	t.Run("and the alarm lasts, since the next start would not fit", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.caches = func(second int) []model.Cache {
			return []model.Cache{cache("Secret", secrets(second), int64(secrets(second))*20<<10)}
		}
		neverLeaks(s)
		lasting := want{code: codeInformerCache, culprit: "Secret", severity: model.SeverityCritical, symptoms: []string{codeMemoryLimit}, mentions: []string{
			"next start", "about 226 MiB", "\nSet resources.limits.memory: 384Mi",
		}}
		s.want(lasting)
		s.play(1200, grow)
		s.want(lasting)
	})
	t.Run("even where it cannot be read", func(t *testing.T) {
		s := newScenario(t, "manager")
		neverLeaks(s)
		s.want(want{code: codeMemoryLimit, culprit: "the memory limit of 200 MiB", mentions: []string{"167 MiB, which is 84%", "may not fit"}})
	})
	t.Run("one that was listed under this limit fits again", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.holds(cache("Secret", 3000, 180*mib))
		s.play(100, memoryAt(func(int) float64 { return 380 }))
		s.want(want{code: codeInformerCache, culprit: "Secret"})
	})
}

func TestMemorySpike(t *testing.T) {
	swell := func(by float64) func(second int) float64 {
		return func(second int) float64 {
			if second > 88 {
				return 34
			}
			return 32 + by*min(1, float64(max(0, second-20))/8)
		}
	}
	t.Run("with what allocated it", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(40, memoryAt(swell(192)))
		s.capture(model.Capture{Profile: model.ProfileHeap, Total: 195 * mib, Growth: []model.Share{{Name: "main.preloadImages", Value: 144 * mib}}})
		s.play(60, memoryAt(swell(192)))
		s.want(want{code: codeMemorySpike, culprit: "main.preloadImages", severity: model.SeverityInfo, mentions: []string{"to 224 MiB, which is 44% of the limit of 512 MiB"}})
	})
	t.Run("near the limit", func(t *testing.T) {
		s := newScenario(t, "python")
		s.memory = 256 * mib
		s.play(300, memoryAt(swell(192)))
		s.want(want{code: codeMemorySpike, culprit: theOperator, mentions: []string{"resources.limits.memory: 384Mi"}})
	})
	t.Run("in the heap, while the process keeps the memory", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.metrics = func(second int) collect.OperatorMetrics {
			return collect.OperatorMetrics{HeapBytes: int64(swell(192)(second) * mib)}
		}
		s.play(110, memoryAt(func(second int) float64 { return swell(192)(min(second, 80)) }))
		s.want(want{code: codeMemorySpike, culprit: theOperator, severity: model.SeverityInfo, mentions: []string{"heap swelled"}})
	})
	for name, level := range map[string]func(int) float64{
		"a small one":          swell(60),
		"the garbage's rounds": func(second int) float64 { return 150 + 5*float64(second%30) },
		"the peak of a start":  func(second int) float64 { return 40 + 200*math.Exp(-math.Pow(float64(second-4), 2)/4) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "python")
			s.play(150, memoryAt(level))
			s.wantNone()
		})
	}
}

func TestASlowStartUnderSmallLimits(t *testing.T) {
	s := newScenario(t, "manager")
	s.cores, s.memory = 0.1, 200*mib
	// It needs 40 s to serve and 70 s to fill its caches, and then has a minute of work. Garbage builds up behind both.
	s.metrics = func(second int) collect.OperatorMetrics {
		m := oneController(collect.ControllerMetrics{MaxWorkers: 10})
		if m.Goroutines = 20 + 4*min(second, 70); second > 70 && second < 130 {
			m.Controllers[0].ActiveWorkers, m.Controllers[0].QueueDepth = 4, 130-second
		}
		m.Controllers[0].Reconciles = float64(min(max(second-70, 0), 60))
		return m
	}
	s.caches = func(second int) []model.Cache {
		c := cache("Secret", 5*min(second, 70), int64(min(second, 70))*mib/5)
		c.Filling = second < 70
		return []model.Cache{c}
	}
	for range 60 {
		s.play(10, func(second int, u *model.Usage) {
			if second == 40 {
				s.signal(model.Signal{Type: model.SignalServing, Seconds: 40})
			}
			if second < 130 {
				u.CPUSeconds.Operator, u.Container.ThrottledPeriods = 0.1, 10
			}
			u.MemoryBytes.Operator = 8*mib + int64(min(second, 170))*mib/2
		})
		s.wantNoWarning()
		for _, f := range filter(s.findings(), func(f model.Finding) bool { return f.Code == codeMemoryGrowth }) {
			t.Fatal(text(f))
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	const culprit = "the memory limit of 200 MiB"
	for name, c := range map[string]struct {
		used     float64
		noCgroup bool
		want     want
	}{
		"with room":         {used: 150},
		"nearly full":       {used: 195, want: want{culprit: culprit, severity: model.SeverityCritical}},
		"without a cgroup":  {used: 221, noCgroup: true, want: want{culprit: culprit, suspected: true, mentions: []string{"holds 200 MiB"}}},
		"or perhaps not so": {used: 170, noCgroup: true, want: want{culprit: culprit, suspected: true, severity: model.SeverityInfo}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "python")
			s.memory, s.status.Pod.MemoryLimitBytes = 200*mib, 200*mib
			if s.report("python"); c.noCgroup {
				s.cores, s.memory = 0, 0
			}
			s.play(40, memoryAt(func(int) float64 { return c.used }))
			if c.want.code = codeMemoryLimit; c.want.culprit == "" {
				s.wantNone()
			} else {
				s.want(c.want)
			}
		})
	}
}
