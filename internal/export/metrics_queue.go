package export

import (
	"cmp"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// queueMetrics shows the work queues, as read from the operator's memory.
type queueMetrics struct {
	age sampleAge
	// Only a controller that works takes up a place among the counters.
	working, places *quota

	objects, oldest, failures gauges
	seconds, runs, waits      counters
}

func newQueueMetrics(r *registry) *queueMetrics {
	return &queueMetrics{
		working: newQuota(maxQueues),
		places:  newQuota(maxWaits),

		objects:  r.gauges("queue_objects", "Objects in each queue that are ready, delayed or in_work (up to 50).", "controller", "state"),
		oldest:   r.gauges("queue_oldest_work_age_seconds", "How long the oldest object has been in work, or zero.", "controller"),
		failures: r.gauges("queue_max_failures", "Most retries of one object since its last success.", "controller"),
		seconds:  r.counters("queue_worker_seconds_total", "Time that workers were busy: an estimate.", "controller"),
		runs:     r.counters("queue_sampled_runs_total", "Reconciles: an estimate.", "controller"),
		waits:    r.counters("queue_worker_wait_seconds_total", "Busy workers' time by what they waited for: an estimate.", "controller", "waits_for"),
	}
}

func (m *queueMetrics) observe(b model.Batch) {
	switch {
	case b.Queues != nil:
		m.age = 0
		m.show(*b.Queues)
		m.count(b.Queues.Queues)
	case m.age.expires(&b):
		m.show(model.QueueSample{})
	}
}

func (m *queueMetrics) show(s model.QueueSample) {
	load := func(q model.Queue) int { return q.Depth + q.Delayed + len(q.InWork) }
	queues := slices.SortedFunc(slices.Values(s.Queues), func(a, b model.Queue) int {
		return cmp.Or(cmp.Compare(load(b), load(a)), cmp.Compare(a.Controller, b.Controller))
	})
	objects, oldest, failures, fullest := map[key]float64{}, map[key]float64{}, map[key]float64{}, newQuota(maxQueues)
	for _, q := range queues {
		k := fullest.admit(q.Controller)
		objects[k+keyOf("ready")] += float64(q.Depth)
		objects[k+keyOf("delayed")] += float64(q.Delayed)
		objects[k+keyOf("in_work")] += float64(len(q.InWork))
		oldest[k] = max(oldest[k], q.OldestWork(s.Time).Seconds())
		failures[k] = max(failures[k], float64(q.MostFailures()))
	}
	m.objects.replace(objects)
	m.oldest.replace(oldest)
	m.failures.replace(failures)
}

func (m *queueMetrics) count(queues []model.Queue) {
	for i := range queues {
		q := &queues[i]
		for _, w := range q.Work {
			k := m.working.admit(q.Controller)
			m.seconds.add(k, w.WorkerSeconds)
			m.runs.add(k, w.Runs)
		}
		for _, w := range q.Waits {
			m.waits.add(m.places.admit(q.Controller, w.WaitsFor), w.WorkerSeconds)
		}
	}
}
