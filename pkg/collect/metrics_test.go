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
	got, err := ReadMetrics(strings.NewReader(page))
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

func TestReadMetricsByAFamilysOwnNames(t *testing.T) {
	for name, c := range map[string]struct {
		page string
		want ControllerMetrics
	}{
		"idle": {"sealed_secrets_controller_unseal_requests_total 0", ControllerMetrics{Name: "sealedsecret", NoQueue: true}},
		"errors by reason": {`
sealed_secrets_controller_unseal_requests_total 9
sealed_secrets_controller_unseal_errors_total{namespace="a",reason="unseal"} 2
sealed_secrets_controller_unseal_errors_total{namespace="a",reason="update"} 1`,
			ControllerMetrics{Name: "sealedsecret", Reconciles: 9, Errors: 3, Successes: 6, NoQueue: true},
		},
		"more errors than reconciles": {`
certmanager_controller_sync_call_count{controller="issuers"} 1
certmanager_controller_sync_error_count{controller="issuers"} 2`,
			ControllerMetrics{Name: "issuers", Reconciles: 1, Errors: 1, NoQueue: true},
		},
		"counted by client-go's queue too": {`
argocd_app_reconcile_count{name="guestbook"} 5
argocd_app_reconcile_sum{name="guestbook"} 2
workqueue_depth{name="app_reconciliation_queue"} 1
workqueue_work_duration_seconds_count{name="app_reconciliation_queue"} 8`,
			ControllerMetrics{Name: "app_reconciliation_queue", Reconciles: 5, ReconcileSeconds: 2, QueueDepth: 1, NoResults: true},
		},
		"by kind, as Micrometer writes them": {`
strimzi_reconciliations_total{kind="Kafka",name="my-cluster",namespace="a",} 7.0
strimzi_reconciliations_failed_total{kind="Kafka",namespace="a",} 2.0`,
			ControllerMetrics{Name: "Kafka", Reconciles: 7, Errors: 2, Successes: 5, NoQueue: true},
		},
		"a queue of its own": {`
prometheus_operator_reconcile_operations_total{controller="thanos"} 4
prometheus_operator_workqueue_depth{controller="thanos",name="thanos"} 2
prometheus_operator_workqueue_latency_seconds_count{controller="thanos",name="thanos"} 4
prometheus_operator_workqueue_latency_seconds_sum{controller="thanos",name="thanos"} 0.5
prometheus_operator_workqueue_retries_total{controller="thanos",name="thanos"} 1`,
			ControllerMetrics{Name: "thanos", Reconciles: 4, Successes: 4, QueueDepth: 2, Dequeued: 4, QueueSeconds: 0.5, Retries: 1},
		},
	} {
		t.Run(name, func(t *testing.T) { checkMetrics(t, c.page, OperatorMetrics{Controllers: []ControllerMetrics{c.want}}) })
	}
}

func TestNamesAreReturnedThoughNoneIsKnown(t *testing.T) {
	_, names, err := ReadMetricsAndNames(strings.NewReader("# TYPE b counter\nb{x=\"1\"} 1\nb{x=\"2\"} 0\na 0\n"))
	if !errors.Is(err, ErrNoMetrics) || !cmp.Equal(names, []string{"a", "b"}) {
		t.Errorf("got %q, %v", names, err)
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
