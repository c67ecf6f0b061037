package store

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// testdata/format2.db.gz is what the sidecar recorded in a real pod, beside an ansible-operator
// without pprof, in 192 s. Users keep such files: neither it nor the values here may change.

func format2Time(clock string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, "2026-12-29T"+clock+"Z")
	if err != nil {
		panic(err)
	}
	return t
}

func TestFormat2StillOpens(t *testing.T) {
	ctx, r := t.Context(), opened(t, filepath.Join(unpacked(t, "format2"), FileName))
	const namespace = "testwithoutpprof-t7u4h"
	operator := must(r.Status(ctx))(t).Operator
	diff(t, "operator", "ansible-operator v1.42.3", operator.Family+" "+operator.Version)

	u := must(r.Usage(ctx, model.Range{}, 1))(t)[0]
	diff(t, "usage", []any{10, 22, "file", 20000, 96345, int64(100855808), int64(786978)},
		[]any{u.Threads, u.Descriptors, u.DescriptorType, u.DescriptorLimit, u.PIDLimit, u.Container.MemoryBytes, *u.ReceivedBytes})
	diff(t, "scrapes", 10, len(must(r.OperatorMetrics(ctx, model.Range{}, 0))(t)))

	caches := must(r.Caches(ctx, time.Time{}))(t)
	diff(t, "the caches' time", format2Time("06:00:20.654042"), caches.Time)
	diff(t, "the largest cache", model.Cache{
		Type: "unstructured.Unstructured", Group: "demo.example.com", Kind: "Light", Count: 2, Bytes: 19840, ManagedFieldsBytes: 12288, LastAppliedBytes: 448,
		Namespaces: []model.CachedNamespace{{Namespace: namespace, Count: 2, Bytes: 19336}},
	}, caches.Caches[0])

	q := must(r.Queues(ctx, time.Time{}))(t).Queues[1]
	busy := q.InWork[0]
	diff(t, "a queue", []any{"light-v1alpha1-controller", 2, 2, "bystander", format2Time("05:57:54.314877"), "channel", 5},
		[]any{q.Controller, q.Workers, len(q.InWork), busy.Name, busy.Since, busy.Worker.WaitsFor, len(busy.Worker.Stack)})
	work := must(r.Work(ctx, model.Range{}))(t).Controllers[0]
	diff(t, "work", []model.ObjectWork{
		{Namespace: namespace, Name: "bystander", WorkerSeconds: 141.996422}, {Namespace: namespace, Name: "contested", WorkerSeconds: 141.996422},
	}, work.Work)
	diff(t, "waits", "channel 283.993", fmt.Sprintf("%s %.3f", work.Waits[0].WaitsFor, work.Waits[0].WorkerSeconds))

	heap := all(t, r.Captures, model.Query{Type: model.ProfileHeap})[0]
	diff(t, "a heap profile", []any{model.SourceMemory, int64(3450992), 46.067}, []any{heap.Source, heap.Total, heap.AgeSeconds})
	diff(t, "reconciles and findings", []int{2, 3}, []int{len(all(t, r.Reconciles, model.Query{})), len(must(r.Findings(ctx, model.Query{}, true))(t).Items)})
}

// That operator's /metrics was closed to the sidecar, so the file lacks controllers. This row
// is spelled out as codec.go describes it.
func TestFormat2Controllers(t *testing.T) {
	var row []byte
	for _, n := range []int64{
		2 * 2, 1, // the format; the row's own time
		9, 2*64 + 1, 4 * 7, 4, 0, // goroutines; heap; requests, rejections and time in the rate limiter
		0, 0, // no lease, no leader
		1, 0, 1, 2, 3, // one controller, without a name: its workers and depth
		0, 4 * 10, 4, 0, 0, 0, 0, // the longest reconcile, and the counters of format 1
		4 * 4, 4 * 3, 4 * 2, 0, 1, // successes, requeues and timers; it has results, and no queue
		4 * 5, 1, // forbidden requests; a webhook
	} {
		row = binary.AppendVarint(row, n)
	}
	path := filepath.Join(unpacked(t, "format2"), FileName)
	alter(t, path, fmt.Sprintf(`INSERT INTO metrics VALUES (%d, 3, x'%x')`, epoch.UnixMicro(), row))
	diff(t, "metrics", []collect.OperatorMetrics{{
		Time: epoch, Goroutines: 9, HeapBytes: 64 << 10, APIRequests: 7, APIRejections: 1, APIForbidden: 5, Webhook: true,
		Controllers: []collect.ControllerMetrics{{
			ActiveWorkers: 1, MaxWorkers: 2, QueueDepth: 3, Reconciles: 10, Errors: 1, Successes: 4, Requeues: 3, RequeuesAfter: 2, NoQueue: true,
		}},
	}}, must(opened(t, path).OperatorMetrics(t.Context(), model.Range{To: epoch}, 0))(t))
}
