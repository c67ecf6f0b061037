package collect

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func checkMetrics(t *testing.T, page string, want OperatorMetrics) {
	t.Helper()
	checkNamedMetrics(t, MetricNames{}, page, want)
}

func checkNamedMetrics(t *testing.T, names MetricNames, page string, want OperatorMetrics) {
	t.Helper()
	got, err := MetricsReader{Names: names}.Read(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, *got, cmpopts.IgnoreFields(want, "Time"), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestReadMetricsOfControllerRuntime(t *testing.T) {
	page, err := os.ReadFile("testdata/metrics/controller-runtime.txt")
	if err != nil {
		t.Fatal(err)
	}
	checkMetrics(t, string(page), OperatorMetrics{
		Goroutines: 59, HeapBytes: 5183880, APIRequests: 13, Leader: new(true), Lease: "demo.example.com",
		Controllers: []ControllerMetrics{{
			Name: "app", MaxWorkers: 1, Reconciles: 7, Successes: 4, Errors: 1, Requeues: 1, RequeuesAfter: 1, Retries: 3,
			ReconcileSeconds: 0.30132011, Dequeued: 7, QueueSeconds: 1.323029271,
		}},
	})
}

func TestReadMetricsSumsAndSkips(t *testing.T) {
	checkMetrics(t, strings.Join([]string{
		`workqueue_depth{name="a",priority=""} 2`,
		`workqueue_depth{name="a",priority="-100"} 40 1700000000000`,
		`workqueue_depth_of_another_kind{name="a"} 1000`,
		`workqueue_depth{name="` + strings.Repeat("long", 10000) + `"} 1`,
		`workqueue_longest_running_processor_seconds{name="a"} NaN`,
		`workqueue_retries_total{name="a"} +Inf`,
		"workqueue_depth{name=\"b\x1b\"} 1",
		`rest_client_requests_total{code="429"} 4`,
		`rest_client_requests_total{code="403"} 2`,
		`controller_runtime_webhook_requests_total{code="200",webhook="/validate"} 0`,
		`rest_client_rate_limiter_duration_seconds_sum{verb="GET"} 1.5`,
		`leader_election_master_status{name="lease"} 0`,
	}, "\r\n"), OperatorMetrics{
		APIRequests: 6, APIRejections: 4, APIForbidden: 2, Webhook: true, RateLimitSeconds: 1.5, Leader: new(false), Lease: "lease",
		Controllers: []ControllerMetrics{{Name: "a", QueueDepth: 42, NoResults: true}, {Name: "b", QueueDepth: 1, NoResults: true}},
	})
}

func TestReadMetricsOfAQueueAlone(t *testing.T) {
	checkMetrics(t, `
workqueue_depth{name="deployment"} 4
workqueue_depth{name="job"} 0
workqueue_queue_duration_seconds_count{name="deployment"} 12
workqueue_work_duration_seconds_count{name="deployment"} 10
workqueue_work_duration_seconds_sum{name="deployment"} 2.5
workqueue_retries_total{name="deployment"} 3
`, OperatorMetrics{Controllers: []ControllerMetrics{
		{Name: "deployment", QueueDepth: 4, Dequeued: 12, ActiveWorkers: 2, Reconciles: 10, ReconcileSeconds: 2.5, Retries: 3, NoResults: true},
		{Name: "job", NoResults: true},
	}})
}

func TestReadMetricsByAnOperatorsOwnNames(t *testing.T) {
	counters := MetricNames{Reconciles: "syncs_total", Errors: "sync_errors_total", Controller: "only"}
	for name, c := range map[string]struct {
		names MetricNames
		page  string
		want  []ControllerMetrics
	}{
		"idle": {counters, "syncs_total 0", []ControllerMetrics{{Name: "only", NoQueue: true}}},
		"errors by object": {
			counters, "syncs_total 9\nsync_errors_total{name=\"a\"} 2\nsync_errors_total{name=\"b\"} 1",
			[]ControllerMetrics{{Name: "only", Reconciles: 9, Errors: 3, Successes: 6, NoQueue: true}},
		},
		"more errors than reconciles": {
			counters, "syncs_total 1\nsync_errors_total 2", []ControllerMetrics{{Name: "only", Reconciles: 1, Errors: 1, NoQueue: true}},
		},
		"a histogram beside client-go's queue": {
			MetricNames{ReconcileSeconds: "sync", Controller: "apps"},
			"sync_count{server=\"a\"} 5\nsync_sum{server=\"a\"} 2\nworkqueue_depth{name=\"apps\"} 1",
			[]ControllerMetrics{{Name: "apps", Reconciles: 5, ReconcileSeconds: 2, QueueDepth: 1, NoResults: true}},
		},
		"a queue of its own": {
			MetricNames{Reconciles: "syncs_total", Errors: "sync_errors_total", QueueDepth: "depth", QueueSeconds: "wait", Retries: "retries_total"},
			`syncs_total{controller="a"} 4
depth{controller="a",name="a"} 2
wait_count{controller="a",name="a"} 4
wait_sum{controller="a",name="a"} 0.5
retries_total{controller="a",name="a"} 1`,
			[]ControllerMetrics{{Name: "a", Reconciles: 4, Successes: 4, QueueDepth: 2, Dequeued: 4, QueueSeconds: 0.5, Retries: 1}},
		},
		"counted by controller-runtime too": {
			counters, "syncs_total 4\ncontroller_runtime_reconcile_total{controller=\"only\",result=\"requeue\"} 4",
			[]ControllerMetrics{{Name: "only", Reconciles: 4, Requeues: 4}},
		},
	} {
		t.Run(name, func(t *testing.T) { checkNamedMetrics(t, c.names, c.page, OperatorMetrics{Controllers: c.want}) })
	}
}

func TestAMetricsReaderReportsTheNamesThatItCannotRead(t *testing.T) {
	var seen []string
	reader := MetricsReader{Seen: func(name string) { seen = append(seen, name) }}
	_, err := reader.Read(strings.NewReader("# TYPE a counter\na{x=\"1\"} 1\na{x=\"2\"} 0\nb 0\n"))
	if !errors.Is(err, ErrNoMetrics) || !cmp.Equal(seen, []string{"a", "b"}) {
		t.Errorf("saw %q, with the error %v", seen, err)
	}
}

func TestReadMetricsKeepsTheBusiestControllers(t *testing.T) {
	var page strings.Builder
	var want OperatorMetrics
	for i := 1; i <= 3000; i++ {
		fmt.Fprintf(&page, "controller_runtime_reconcile_total{controller=\"c%04d\"} %[1]d\n", i)
		if i > 3000-maxControllers {
			want.Controllers = append(want.Controllers, ControllerMetrics{Name: fmt.Sprint("c", i), Reconciles: float64(i)})
		}
	}
	checkMetrics(t, page.String(), want)
}

func TestReadMetricsRefuses(t *testing.T) {
	if _, err := ReadMetrics(strings.NewReader("<html>ok</html>")); !errors.Is(err, ErrNoMetrics) {
		t.Errorf("a web page gives %v", err)
	}
	for want, page := range map[string]io.Reader{
		"larger than 64 MiB": endless('x'),
		"text format":        strings.NewReader("go_goroutines hunter2\n"),
	} {
		if _, err := ReadMetrics(page); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReadMetrics(f *testing.F) {
	f.Add("workqueue_depth{name=\"a\",priority=\"\"} 2\ngo_goroutines 1e3\nleader_election_master_status 0\n")
	f.Fuzz(func(t *testing.T, page string) {
		if m, err := ReadMetrics(strings.NewReader(page)); err == nil && (m.Goroutines < 0 || len(m.Controllers) > maxControllers) {
			t.Errorf("got %+v", m)
		}
	})
}
