package main

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"
)

// stats is one controller's load.
type stats struct {
	// started is zero between reconciles.
	started             time.Time
	successes, failures int
	waited, worked      time.Duration
}

func (m *manager) begin(r *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.stats.started = time.Now()
	r.stats.waited += time.Since(r.due)
}

func (m *manager) finish(r *request, succeeded bool, again time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if succeeded {
		r.stats.successes++
	} else {
		r.stats.failures++
	}
	r.stats.worked += time.Since(r.stats.started)
	r.stats.started, r.due = time.Time{}, time.Now().Add(again)
}

// serveMetrics answers with controller-runtime's names.
func (m *manager) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var page strings.Builder
	family := func(name, kind string, samples func(c *controller, sample func(suffix, labels string, value any))) {
		fmt.Fprintf(&page, "# TYPE %s %s\n", name, kind)
		for _, c := range m.controllers {
			samples(c, func(suffix, labels string, value any) {
				if strings.HasPrefix(name, "workqueue") {
					labels = fmt.Sprintf(",name=%q%s", c.name(), labels)
				}
				fmt.Fprintf(&page, "%s%s{controller=%q%s} %v\n", name, suffix, c.name(), labels, value)
			})
		}
	}
	single := func(name, kind string, value func(*controller) any) {
		family(name, kind, func(c *controller, sample func(string, string, any)) { sample("", "", value(c)) })
	}
	histogram := func(name string, sum func(*controller) time.Duration) {
		family(name, "histogram", func(c *controller, sample func(string, string, any)) {
			count := c.stats.successes + c.stats.failures
			sample("_bucket", `,le="+Inf"`, count)
			sample("_sum", "", sum(c).Seconds())
			sample("_count", "", count)
		})
	}

	m.mu.Lock()
	family("controller_runtime_reconcile_total", "counter", func(c *controller, sample func(string, string, any)) {
		sample("", `,result="requeue_after"`, c.stats.successes)
		sample("", `,result="error"`, c.stats.failures)
	})
	single("controller_runtime_reconcile_errors_total", "counter", func(c *controller) any { return c.stats.failures })
	single("controller_runtime_max_concurrent_reconciles", "gauge", func(*controller) any { return 1 })
	single("controller_runtime_active_workers", "gauge", func(c *controller) any { return c.stats.active() })
	histogram("controller_runtime_reconcile_time_seconds", func(c *controller) time.Duration { return c.stats.worked })
	single("workqueue_depth", "gauge", func(c *controller) any { return m.overdue(c) - c.stats.active() })
	single("workqueue_retries_total", "counter", func(c *controller) any { return c.stats.failures })
	single("workqueue_longest_running_processor_seconds", "gauge", func(c *controller) any { return c.stats.running().Seconds() })
	histogram("workqueue_queue_duration_seconds", func(c *controller) time.Duration { return c.stats.waited })
	m.mu.Unlock()

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Fprintf(&page, "# TYPE go_goroutines gauge\ngo_goroutines %d\n", runtime.NumGoroutine())
	fmt.Fprintf(&page, "# TYPE go_memstats_heap_alloc_bytes gauge\ngo_memstats_heap_alloc_bytes %d\n", memory.HeapAlloc)
	fmt.Fprintf(&page, "# TYPE go_memstats_heap_inuse_bytes gauge\ngo_memstats_heap_inuse_bytes %d\n", memory.HeapInuse)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	fmt.Fprint(w, page.String())
}

// overdue counts a controller's requests that are due, the one being served included.
func (m *manager) overdue(c *controller) (n int) {
	for _, r := range m.queue {
		if r.controller == c && r.due.Before(time.Now()) {
			n++
		}
	}
	return n
}

func (s stats) active() int {
	if s.started.IsZero() {
		return 0
	}
	return 1
}

func (s stats) running() time.Duration {
	if s.started.IsZero() {
		return 0
	}
	return time.Since(s.started)
}
