package diagnose

import (
	"fmt"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// BenchmarkDiagnose looks at half an hour of an operator as large as kube-controller-manager.
func BenchmarkDiagnose(b *testing.B) {
	writer, err := store.NewWriter(store.Options{Dir: b.TempDir(), Emit: func(model.Batch) {}})
	if err != nil {
		b.Fatal(err)
	}
	defer writer.Close()
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	writer.Observe(model.Batch{Status: &model.Status{Time: now, Started: now, Operator: model.Operator{Started: now, Identity: identities["manager"]}}})
	for second := range 1800 {
		now = now.Add(time.Second)
		writer.Observe(model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: now, Seconds: 1}}})
		if second%5 != 0 {
			continue
		}
		batch := model.Batch{Caches: &model.CacheSample{Time: now}, Queues: &model.QueueSample{Time: now, Seconds: 5}}
		metrics := collect.OperatorMetrics{Time: now}
		for i := range 55 {
			name := fmt.Sprint("Kind", i)
			batch.Caches.Caches = append(batch.Caches.Caches, cache(name, 100, mib/4))
			batch.Queues.Queues = append(batch.Queues.Queues, model.Queue{Controller: name, Work: sampledRuns(max(0, 5-i), 2)})
			metrics.Controllers = append(metrics.Controllers, collect.ControllerMetrics{Name: name})
		}
		if second%15 == 0 {
			batch.Metrics = &metrics
		}
		writer.Observe(batch)
		if err := writer.Flush(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if found, err := Run(b.Context(), writer.Recording(), now); err != nil || len(found) > 0 {
			b.Fatal(found, err)
		}
	}
}
