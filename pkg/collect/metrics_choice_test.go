package collect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// keptOf has a reader take the nth page of 1,000 controllers, each with a queue and a long past, and some further lines.
func keptOf(t *testing.T, r *MetricsReader, n int, further string) (kept []string) {
	t.Helper()
	var page strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&page, "controller_runtime_reconcile_total{controller=\"c%d\"} %d\nworkqueue_depth{name=\"c%[1]d\"} 2\n", i, 50_000+i+n)
	}
	m, _, err := r.Read(strings.NewReader(page.String() + further))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range m.Controllers {
		kept = append(kept, c.Name)
	}
	if len(kept) != maxControllers || !slices.IsSorted(kept) {
		t.Fatalf("kept %d controllers: %v", len(kept), kept)
	}
	return kept
}

func TestASickControllerIsKeptAmongAThousand(t *testing.T) {
	for name, c := range map[string]struct {
		lines string
		value int
	}{
		"fails": {"controller_runtime_reconcile_total{controller=\"sick\"} %d\ncontroller_runtime_reconcile_errors_total{controller=\"sick\"} %[1]d\n", 1},
		"loops": {"controller_runtime_reconcile_total{controller=\"sick\"} %d\n", 500},
		"slow":  {"controller_runtime_reconcile_time_seconds_sum{controller=\"sick\"} %d\n", 12},
		"hangs": {"workqueue_longest_running_processor_seconds{name=\"sick\"} %d\n", 300},
	} {
		t.Run(name, func(t *testing.T) {
			const idle = "workqueue_depth{name=\"sick\"} 0\n"
			var r MetricsReader
			healthy := keptOf(t, &r, 0, idle)
			if again := keptOf(t, &r, 1, idle); slices.Contains(healthy, "sick") || !slices.Equal(healthy, again) {
				t.Fatalf("under an even load, kept %v and then %v", healthy, again)
			}
			for n := 2; n < 6; n++ {
				if !slices.Contains(keptOf(t, &r, n, idle+fmt.Sprintf(c.lines, c.value)), "sick") {
					t.Fatalf("page %d lacks it", n)
				}
			}
		})
	}
}
