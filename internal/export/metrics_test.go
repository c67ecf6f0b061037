package export

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func scrapeText(t *testing.T, m *Metrics) string {
	t.Helper()
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		t.Errorf("the scrape got %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

// scrape gives the series that start with name, as printed but without the common prefix.
func scrape(t *testing.T, m *Metrics, name string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(scrapeText(t, m)) {
		if strings.HasPrefix(line, prefix+name) {
			space := strings.LastIndex(line, " ")
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if err != nil {
				t.Fatal(err)
			}
			series[line[len(prefix):space]] = value
		}
	}
	return series
}

func wantSeries(t *testing.T, m *Metrics, want map[string]float64) {
	t.Helper()
	all := scrape(t, m, "")
	for name, value := range want {
		if got, ok := all[name]; !ok || got != value {
			t.Errorf("%s = %v (present: %t), want %v", name, got, ok, value)
		}
	}
}

func second(edit func(*model.Usage)) model.Batch {
	u := &model.Usage{Usage: attribute.Usage{Seconds: 1}}
	if edit != nil {
		edit(u)
	}
	return model.Batch{Usage: u}
}

func idle(m *Metrics, seconds int) {
	for range seconds {
		m.Observe(second(nil))
	}
}

func settled(kind, name string, cpuSeconds float64) attribute.Reconcile {
	return attribute.Reconcile{
		ID: "id-" + name, Object: attribute.Object{Group: "g", Kind: kind, Namespace: "ns", Name: name},
		Start: noon, End: noon.Add(3 * time.Second), Result: attribute.ResultSuccess, Evidence: attribute.EvidenceExact,
		CPUSeconds: cpuSeconds, PeakMemoryBytes: 100, WaitSeconds: 7, Settled: true,
		Tasks: []attribute.Task{{
			Name: "Wait", Role: "r", Module: "m", Path: "main.yml:3",
			Start: noon, End: noon.Add(2 * time.Second), CPUSeconds: cpuSeconds, PeakMemoryBytes: 80,
		}},
	}
}

func reconciles(list ...attribute.Reconcile) model.Batch { return model.Batch{Reconciles: list} }

// busyMetrics has a series in every family.
func busyMetrics() *Metrics {
	m := NewMetrics(MetricsOptions{TopObjects: 1, Version: "v1"})
	sample := samples("K")
	sample.Queues.Queues[0].Group = "g"
	m.Observe(sample)
	m.Observe(model.Batch{
		Reconciles: []attribute.Reconcile{settled("K", "secret-name", 1.5)},
		Signals:    []model.Signal{{Type: model.SignalOperatorStarted}},
		Captures: []model.Capture{
			{Profile: "cpu", Trigger: "cpu", State: model.CaptureRunning}, {Profile: "cpu", Trigger: "cpu", State: model.CaptureDone},
		},
		Incidents: []model.Incident{{Time: noon, Reason: model.ReasonOOMKilled, Culprit: "helm", Settled: true}},
		Findings:  []model.Finding{{ID: "1", Code: "zombies", Severity: model.SeverityWarning, Culprit: "git"}},
		Status: &model.Status{
			Operator:  model.Operator{Identity: family.Identity{Family: "trust-manager", Version: "v0.25.0"}},
			Abilities: []model.Ability{{Name: "logs", Working: true}, {Name: "pprof"}},
			Cost:      model.Cost{CPUSeconds: 2, RSSBytes: 30, RecordingBytes: 40},
			Drops:     map[string]int64{"too_long": 3},
		},
		Usage: &model.Usage{
			Usage: attribute.Usage{
				Seconds:     objectRankSeconds,
				CPUSeconds:  attribute.Accounts[float64]{Operator: 1, Reconciles: 2, Shared: 3, Unattributed: 4},
				MemoryBytes: attribute.Accounts[int64]{Operator: 10, Reconciles: 20, Shared: 30, Unattributed: 40},
				Kinds:       []attribute.KindUsage{{Group: "g", Kind: "K", MemoryBytes: 20, InFlight: 2}},
				Tools:       []attribute.ToolUsage{{Tool: "helm", CPUSeconds: 2, MemoryBytes: 20, Processes: 4}},
				Zombies:     5, Helpers: 3, LeakedHelpers: 2, InFlight: 2, OldestSeconds: 9,
			},
			PeakCores: 2.5,
			Container: &model.Container{
				CPUSeconds: 10, CPULimitCores: 3, Periods: 50, ThrottledPeriods: 5, MemoryBytes: 110, MemoryLimitBytes: 200, HighWaterBytes: 150, OOMGroup: true,
				Pressure: &model.Pressure{CPUWaitingSeconds: 4, CPUStalledSeconds: 3, MemoryWaitingSeconds: 2, MemoryStalledSeconds: 1},
			},
		},
	})
	return m
}

func TestMetricsShowTheRecords(t *testing.T) {
	const task = `{group="g",kind="K",module="m",path="main.yml:3",role="r",task="Wait"}`
	wantSeries(t, busyMetrics(), map[string]float64{
		`operator_info{family="trust-manager",version="v0.25.0"}`:     1,
		`build_info{version="v1"}`:                                    1,
		`cpu_seconds_total{account="shared"}`:                         3,
		`memory_bytes{account="unattributed"}`:                        40,
		`peak_cpu_cores`:                                              2.5,
		`kind_memory_bytes{group="g",kind="K"}`:                       20,
		`tool_cpu_seconds_total{tool="helm"}`:                         2,
		`tool_processes{tool="helm"}`:                                 4,
		`helpers{state="live"}`:                                       1,
		`helpers{state="leaked"}`:                                     2,
		`zombies`:                                                     5,
		`oldest_reconcile_age_seconds`:                                9,
		`container_cpu_throttled_periods_total`:                       5,
		`container_memory_limit_bytes`:                                200,
		`container_memory_high_water_bytes`:                           150,
		`container_oom_group`:                                         1,
		`container_pressure_waiting_seconds_total{resource="cpu"}`:    4,
		`container_pressure_stalled_seconds_total{resource="memory"}`: 1,
		`reconciles_total{group="g",kind="K",result="success"}`:       1,
		`reconcile_cpu_seconds_total{group="g",kind="K"}`:             1.5,
		`reconcile_duration_seconds_sum{group="g",kind="K"}`:          3,
		`reconcile_peak_memory_bytes_sum{group="g",kind="K"}`:         100,
		`first_reconcile_wait_seconds_sum{group="g",kind="K"}`:        7,
		`task_duration_seconds_total` + task:                          2,
		`task_peak_memory_bytes` + task:                               80,
		`operator_starts_total`:                                       1,
		`incidents_total{reason="oom-killed"}`:                        1,
		`ability_working{ability="logs"}`:                             1,
		`ability_working{ability="pprof"}`:                            0,
		`drops_total{cause="too_long"}`:                               3,

		`captures_total{profile="cpu",state="done",trigger="cpu"}`:                                    1,
		`last_incident_timestamp_seconds{culprit="helm",reason="oom-killed"}`:                         float64(noon.Unix()),
		`findings{code="zombies",culprit="git",severity="warning",suspected="false",symptom="false"}`: 1,
	})
}

func TestLimitsComeFromThePodWithoutACgroup(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	m.Observe(model.Batch{Status: &model.Status{Pod: model.Pod{CPULimitCores: 0.5, MemoryLimitBytes: 200}}, Usage: &model.Usage{}})
	wantSeries(t, m, map[string]float64{`container_cpu_limit_cores`: 0.5, `container_memory_limit_bytes`: 200})
}

func TestMetricsFollowTheConventions(t *testing.T) {
	problems, err := testutil.GatherAndLint(busyMetrics().registry)
	if err != nil || len(problems) > 0 {
		t.Errorf("problems: %v, error: %v", problems, err)
	}
}

func TestCountersStartAtZero(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	running := settled("K", "a", 1)
	running.Settled, running.Result = false, attribute.ResultRunning
	m.Observe(model.Batch{Reconciles: []attribute.Reconcile{running}, Incidents: []model.Incident{{Reason: model.ReasonExited}}})
	wantSeries(t, m, map[string]float64{
		`incidents_total{reason="exited"}`:                               0,
		`incidents_total{reason="child-oom-killed"}`:                     0,
		`captures_total{profile="heap",state="failed",trigger="memory"}`: 0,
		`first_reconcile_wait_seconds_count{group="g",kind="K"}`:         0,
		`drops_total{cause="other"}`:                                     0,
		`reconciles_total{group="g",kind="K",result="error"}`:            0,
		`reconcile_cpu_seconds_total{group="g",kind="K"}`:                0,
	})
}

func TestCountersNeverFall(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	for _, total := range []int64{2, 5, 5} {
		m.Observe(model.Batch{Status: &model.Status{Cost: model.Cost{CPUSeconds: float64(total)}, Drops: map[string]int64{"x": total}}})
	}
	for _, cpu := range []float64{1, -1, math.NaN()} {
		m.Observe(second(func(u *model.Usage) { u.CPUSeconds.Operator = cpu }))
	}
	backwards := settled("K", "a", 1)
	backwards.End = noon.Add(-time.Hour)
	m.Observe(reconciles(backwards))
	wantSeries(t, m, map[string]float64{
		`sidecar_cpu_seconds_total`:                            5,
		`drops_total{cause="x"}`:                               5,
		`cpu_seconds_total{account="operator"}`:                1,
		`reconcile_duration_seconds_sum{group="g",kind="K"}`:   0,
		`reconcile_duration_seconds_count{group="g",kind="K"}`: 1,
	})
}

func TestASpikeShowsForEveryScraper(t *testing.T) {
	for _, before := range []int{0, 30, peakPeriodSeconds - 1} {
		m := NewMetrics(MetricsOptions{})
		idle(m, before)
		m.Observe(second(func(u *model.Usage) {
			u.PeakCores, u.MemoryBytes.Reconciles = 4, 500
			u.Tools = []attribute.ToolUsage{{Tool: "helm", MemoryBytes: 500}}
		}))
		want := func(cores, bytes float64) {
			t.Helper()
			wantSeries(t, m, map[string]float64{
				`peak_cpu_cores`: cores, `peak_memory_bytes{account="reconciles"}`: bytes, `tool_peak_memory_bytes{tool="helm"}`: bytes,
				`memory_bytes{account="reconciles"}`: 0, `tool_memory_bytes{tool="helm"}`: 0,
			})
		}
		for range 4 {
			idle(m, 15)
			want(4, 500)
		}
		idle(m, 2*peakPeriodSeconds-60)
		want(0, 0)
	}
}

func TestTimeToMemoryLimit(t *testing.T) {
	const start = 1 << 30
	for name, test := range map[string]struct {
		limit, growth int64
		restart       bool
		want          float64
	}{
		"growing":         {limit: start + 1000<<20, growth: 1 << 20, want: 900},
		"to the node's":   {growth: 1 << 20, want: 1948},
		"flat":            {limit: 2 * start, want: math.Inf(1)},
		"shrinking":       {limit: 2 * start, growth: -1 << 20, want: math.Inf(1)},
		"after a restart": {limit: 2 * start, growth: 1 << 20, restart: true, want: math.Inf(1)},
	} {
		t.Run(name, func(t *testing.T) {
			m := NewMetrics(MetricsOptions{})
			m.Observe(model.Batch{Status: &model.Status{Node: model.Node{MemoryBytes: 3 * start}}})
			for i := range int64(101) {
				batch := second(func(u *model.Usage) {
					u.Container = &model.Container{MemoryBytes: start + i*test.growth, MemoryLimitBytes: test.limit}
				})
				if test.restart && i == 98 {
					batch.Signals = []model.Signal{{Type: model.SignalOperatorStarted}}
				}
				m.Observe(batch)
			}
			wantSeries(t, m, map[string]float64{"time_to_memory_limit_seconds": test.want})
		})
	}
}

func TestFindingsAreCappedAndClear(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	var findings []model.Finding
	for i := range maxCulprits + 3 {
		findings = append(findings, model.Finding{ID: strconv.Itoa(i), Code: "hot-loop", Severity: "warning", Culprit: strconv.Itoa(i)})
	}
	m.Observe(model.Batch{Findings: findings})
	m.Observe(model.Batch{Findings: findings})
	wantSeries(t, m, map[string]float64{
		`findings{code="hot-loop",culprit="0",severity="warning",suspected="false",symptom="false"}`:     1,
		`findings{code="hot-loop",culprit="other",severity="warning",suspected="false",symptom="false"}`: 3,
	})
	for i := range findings {
		findings[i].Cleared = noon
	}
	m.Observe(model.Batch{Findings: findings})
	if left := scrape(t, m, "findings"); len(left) > 0 {
		t.Errorf("cleared findings still show: %v", left)
	}
}

func TestOnlyTheLatestIncidentOfAReasonIsNamed(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	for i, culprit := range []string{"a", "b", "b"} {
		m.Observe(model.Batch{Incidents: []model.Incident{{Time: time.Unix(int64(i), 0), Reason: "exited", Culprit: culprit, Settled: true}}})
	}
	want := map[string]float64{`last_incident_timestamp_seconds{culprit="b",reason="exited"}`: 2}
	if diff := cmp.Diff(want, scrape(t, m, "last_incident")); diff != "" {
		t.Error(diff)
	}
}

func TestObjectsAreAnOptIn(t *testing.T) {
	plain, top := NewMetrics(MetricsOptions{}), NewMetrics(MetricsOptions{TopObjects: 2})
	for _, m := range []*Metrics{plain, top} {
		m.Observe(reconciles(settled("K", "costliest", 9), settled("K", "frequent", 2), settled("K", "frequent", 2)))
		for i := range 5 * trackedObjects {
			m.Observe(reconciles(settled("K", fmt.Sprint("cheap-", i), 3)))
		}
		idle(m, objectRankSeconds)
	}
	if strings.Contains(scrapeText(t, plain), "costliest") {
		t.Error("an object's name shows by default")
	}
	want := []string{
		`object_cpu_cores{group="g",kind="K",object_name="costliest",object_namespace="ns"}`,
		`object_cpu_cores{group="g",kind="K",object_name="frequent",object_namespace="ns"}`,
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(scrape(t, top, "object_cpu_cores")))); diff != "" {
		t.Error(diff)
	}
	idle(top, 3600)
	if left := scrape(t, top, "object_"); len(left) > 0 {
		t.Errorf("objects that were idle for an hour still show: %v", left)
	}
}

func TestAnyTextIsALabel(t *testing.T) {
	m := NewMetrics(MetricsOptions{})
	m.Observe(reconciles(settled("a\xff\"b\n\\", "a", 1), settled("x"+strings.Repeat("é", 1<<20), "a", 1)))
	wantSeries(t, m, map[string]float64{
		`reconcile_cpu_seconds_total{group="g",kind="a\"b\n\\"}`:                                        1,
		`reconcile_cpu_seconds_total{group="g",kind="x` + strings.Repeat("é", maxLabelBytes/2-1) + `"}`: 1,
	})
}

func TestSeriesAreCapped(t *testing.T) {
	const distinct = 100_000
	m := NewMetrics(MetricsOptions{TopObjects: distinct})
	drops := map[string]int64{}
	for i := range distinct {
		name := strconv.Itoa(i)
		r := settled(name, name, 1)
		r.Tasks[0].Name = name
		batch := reconciles(r)
		if i%100 == 0 {
			batch.Usage = &model.Usage{Usage: attribute.Usage{
				Seconds: 0.1, Kinds: []attribute.KindUsage{{Group: "g", Kind: name}}, Tools: []attribute.ToolUsage{{Tool: name}},
			}}
			batch.Findings = []model.Finding{{ID: name, Code: strconv.Itoa(i % 1500), Culprit: name}}
			batch.Incidents = []model.Incident{{Reason: model.ReasonExited, Culprit: name, Settled: true}}
			drops[name] = 1
		}
		m.Observe(batch)
	}
	m.Observe(model.Batch{Status: &model.Status{Drops: drops}})
	all := model.Batch{Caches: &model.CacheSample{}, Queues: &model.QueueSample{}, Usage: &model.Usage{Usage: attribute.Usage{Seconds: objectRankSeconds}}}
	for i := range 1000 {
		name := "sampled-" + strconv.Itoa(i)
		one := samples(name)
		one.Queues.Queues[0].Group = "g"
		all.Caches.Caches, all.Queues.Queues = append(all.Caches.Caches, one.Caches.Caches...), append(all.Queues.Queues, one.Queues.Queues...)
		// The costliest objects then have all their series.
		m.observers[len(m.observers)-1].observe(reconciles(settled(name, "secret-name", 100)))
	}
	m.Observe(all)
	wantSeries(t, m, map[string]float64{
		`cache_objects{group="other",kind="other",type="other"}`: 3 * (1000 - maxCaches),
		`queue_objects{controller="other",state="ready"}`:        7 * (1000 - maxQueues),
	})

	lines := strings.Count(scrapeText(t, m), "\n")
	t.Logf("%d lines", lines)
	if lines >= 10_000 {
		t.Errorf("the scrape has %d lines, want fewer than 10,000", lines)
	}
	for _, name := range []string{"reconcile_cpu_seconds_total", "task_cpu_seconds_total"} {
		total := 0.0
		for _, value := range scrape(t, m, name) {
			total += value
		}
		if total != distinct {
			t.Errorf("%s adds up to %v, want %v", name, total, distinct)
		}
	}
	wantSeries(t, m, map[string]float64{`reconcile_cpu_seconds_total{group="other",kind="other"}`: distinct - maxKinds})
}

// Under the race detector, this shows that scrapes need no lock of ours.
func TestScrapesOverlapObserve(t *testing.T) {
	m := busyMetrics()
	done := make(chan struct{})
	go func() {
		defer close(done)
		idle(m, 5000)
	}()
	for range 20 {
		wantSeries(t, m, map[string]float64{`cpu_seconds_total{account="operator"}`: 1})
	}
	<-done
}
