package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The size of the recording that TestLargeDay serves.
const (
	providerKinds   = 1000
	providerObjects = 100_000
	providerListed  = 200 // as many controllers and caches as a sample keeps
	// The default size would hold 21 hours of it. This is what inject gives a volume of 512Mi.
	providerMaxSize = 400 << 20
)

// A providerDay makes up the records of a Crossplane provider that runs Terraform once for each of its objects.
type providerDay struct {
	day
	controllers []collect.ControllerMetrics
	caches      []model.Cache
	// queues hold the work since the last sample.
	queues  []model.Queue
	sampled int
	runs    int
}

func providerObject(n int) attribute.Object {
	n = n * 7919 % providerObjects
	kind := n % providerKinds
	return attribute.Object{
		Group: fmt.Sprintf("service%d.aws.upbound.io", kind/10), Kind: fmt.Sprint("Resource", kind), Namespace: fmt.Sprint("team-", n%47),
		Name: fmt.Sprint("production-", n), UID: fmt.Sprintf("%08x-0000-4000-8000-%012x", n, n),
	}
}

func recordProviderDay(t *testing.T, dir string) {
	d := &providerDay{day: newDay(), queues: make([]model.Queue, providerKinds)}
	d.controllers, d.caches = make([]collect.ControllerMetrics, providerKinds), make([]model.Cache, providerKinds)
	for n := range providerKinds {
		o := providerObject(n)
		name := fmt.Sprintf("managed/%s/v1beta1, kind=%s", o.Group, o.Kind)
		d.controllers[n] = collect.ControllerMetrics{Name: name, MaxWorkers: 10}
		d.queues[n] = model.Queue{Controller: name, Group: o.Group, Kind: o.Kind, Workers: 10, Delayed: providerObjects / providerKinds}
		d.caches[n] = model.Cache{Type: "v1beta1." + o.Kind, Group: o.Group, Kind: o.Kind, Count: 100, Bytes: d.memory() / 100}
	}
	d.record(t, dir, providerMaxSize, d.batch)
}

func (d *providerDay) batch(now time.Time, second int) model.Batch {
	b := model.Batch{Usage: d.usage(now)}
	u := b.Usage
	u.Kinds, u.Tools, u.CPUSeconds.Reconciles = nil, nil, 0
	for d.runs < second*providerObjects/daySeconds {
		r := d.plan(now)
		b.Reconciles, u.CPUSeconds.Reconciles = append(b.Reconciles, r), u.CPUSeconds.Reconciles+r.CPUSeconds
		u.Kinds = append(u.Kinds, attribute.KindUsage{Group: r.Group, Kind: r.Kind, CPUSeconds: r.CPUSeconds, MemoryBytes: r.PeakMemoryBytes, InFlight: 1})
	}
	u.Tools = []attribute.ToolUsage{{Tool: "terraform", CPUSeconds: u.CPUSeconds.Reconciles, MemoryBytes: u.MemoryBytes.Reconciles, Processes: 1}}
	if second%15 == 0 {
		listed := append([]collect.ControllerMetrics{}, d.controllers[:providerListed]...)
		b.Metrics = &collect.OperatorMetrics{Time: now, Controllers: listed, Goroutines: 12 * providerKinds, HeapBytes: d.memory(), APIRequests: float64(10 * d.runs)}
	}
	// Samples older than an hour are written as the store would leave them, which saves most of the time.
	if lastHour := second > daySeconds-3600; second%60 == 0 || lastHour && second%5 == 0 {
		b.Queues = &model.QueueSample{Time: now, Seconds: float64(second - d.sampled), Queues: append([]model.Queue{}, d.queues...)}
		for i := range d.queues {
			d.queues[i].Work = nil
		}
		d.sampled = second
	}
	if second%60 == 0 {
		b.Caches, b.Processes = &model.CacheSample{Time: now, Caches: d.caches[:providerListed]}, d.processes(now, d.runs)
	}
	return b
}

// plan is the next reconcile, which has just ended. One in fifty fails.
func (d *providerDay) plan(now time.Time) attribute.Reconcile {
	n := d.runs
	d.runs++
	c, q := &d.controllers[n%providerKinds], &d.queues[n%providerKinds]
	task := attribute.Task{
		Name: "plan", Module: "terraform", Start: now.Add(-time.Duration(5e8 + d.Int64N(4e8))), End: now, CPUSeconds: d.cpu(), PeakMemoryBytes: d.memory(),
	}
	r := attribute.Reconcile{
		ID: fmt.Sprintf("%012x", n), Object: providerObject(n), Start: task.Start, End: now,
		Result: attribute.ResultSuccess, Evidence: attribute.EvidenceExact, CPUSeconds: task.CPUSeconds, PeakMemoryBytes: task.PeakMemoryBytes,
	}
	if n%50 == 0 {
		r.Result, r.ErrorClass, task.Failed, task.ErrorClass = attribute.ResultError, "exit-1", true, "exit-1"
		c.Errors++
	}
	r.Tasks = []attribute.Task{task}
	took := now.Sub(r.Start).Seconds()
	c.Reconciles, c.RequeuesAfter, c.Dequeued, c.ReconcileSeconds = c.Reconciles+1, c.RequeuesAfter+1, c.Dequeued+1, c.ReconcileSeconds+took
	// A queue does not know an object's UID, so each one that is sampled has a second row.
	if n%10 == 0 {
		q.Work = append(q.Work, model.ObjectWork{Namespace: r.Namespace, Name: r.Name, WorkerSeconds: took, Runs: 1})
	}
	return r
}
