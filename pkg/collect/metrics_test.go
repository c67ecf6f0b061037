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
			Name: "app", MaxWorkers: 1, Reconciles: 7, Errors: 1, Retries: 3,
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
		`rest_client_rate_limiter_duration_seconds_sum{verb="GET"} 1.5`,
		`leader_election_master_status{name="lease"} 0`,
	}, "\r\n"), OperatorMetrics{
		APIRequests: 4, APIRejections: 4, RateLimitSeconds: 1.5, Leader: new(false), Lease: "lease",
		Controllers: []ControllerMetrics{{Name: "a", QueueDepth: 42}, {Name: "b", QueueDepth: 1}},
	})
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
