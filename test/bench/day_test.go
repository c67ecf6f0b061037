package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The size of the recording that TestViews serves.
const (
	daySeconds    = 24 * 3600
	dayObjects    = 10_000
	dayReconciles = 100_000
	dayKinds      = 5
	dayTasks      = 8 // and as many processes, in each reconcile
	dayStacks     = 10_000
)

// A day makes up the records of a busy Ansible operator, with the noise that real figures have.
type day struct {
	*rand.Rand
	start time.Time
}

func newDay() day { return day{rand.New(rand.NewPCG(1, 2)), time.Now().Add(-daySeconds * time.Second)} }

// record writes a day that ends now. It adds four OOM kills, each with a heap profile.
func (d day) record(t *testing.T, dir string, maxSize int64, batch func(now time.Time, second int) model.Batch) {
	w, err := store.NewWriter(store.Options{Dir: dir, MaxSize: maxSize, Emit: func(b model.Batch) {
		if len(b.Drops) > 0 {
			t.Errorf("the recording dropped %v", b.Drops)
		}
	}})
	must(t, err)
	for second := 1; second <= daySeconds; second++ {
		now := d.start.Add(time.Duration(second) * time.Second)
		b := batch(now, second)
		if second%(daySeconds/4) == 0 {
			id := fmt.Sprint("heap-", second/(daySeconds/4))
			b.Captures = []model.Capture{{ID: id, Time: now, State: model.CaptureDone, Profile: model.ProfileHeap, Trigger: "memory", Data: d.heap(t)}}
			in := model.Incident{ID: id, Time: now, Reason: model.ReasonOOMKilled, Captures: []string{id}, Processes: b.Processes.Processes}
			for range 300 {
				in.Usage = append(in.Usage, *d.usage(now))
			}
			b.Incidents = []model.Incident{in}
		}
		// A sample of 1,000 queues takes a good part of the room in which records wait.
		if w.Observe(b); second%60 == 0 || b.Queues != nil {
			must(t, w.Flush(t.Context()))
		}
	}
	must(t, w.Close())
}

func recordDay(t *testing.T, dir string) {
	d, n := newDay(), 0
	d.record(t, dir, store.DefaultMaxSize, func(now time.Time, second int) model.Batch {
		b := model.Batch{Usage: d.usage(now), Processes: d.processes(now, n)}
		for ; n < second*dayReconciles/daySeconds; n++ {
			b.Reconciles = append(b.Reconciles, d.reconcile(now, n))
		}
		if second%5 == 0 {
			b.Metrics = d.metrics(now, n)
		}
		return b
	})
}

func (d day) cpu() float64  { return float64(d.IntN(80)) / 100 }
func (d day) memory() int64 { return int64(20_000+d.IntN(80_000)) << 10 }

func dayKind(n int) string { return fmt.Sprint("Kind", n%dayKinds) }

func dayObject(n int) attribute.Object {
	n = n * 7919 % dayObjects
	return attribute.Object{
		Group: "demo.example.com", Kind: dayKind(n), Namespace: fmt.Sprint("namespace-", n%47), Name: fmt.Sprint("object-", n),
		UID: fmt.Sprintf("%08x-0000-4000-8000-%012x", n, n),
	}
}

func (d day) usage(now time.Time) *model.Usage {
	u := &model.Usage{PeakCores: d.cpu(), ReceivedBytes: new(d.Int64N(1 << 20)), Usage: attribute.Usage{
		Time: now, Seconds: 1 + float64(d.IntN(1e6))/1e9, Children: 12, InFlight: 4, OldestSeconds: d.Float64() * 4,
		CPUSeconds:  attribute.Accounts[float64]{Operator: d.cpu(), Reconciles: d.cpu(), Unattributed: d.Float64() / 100},
		MemoryBytes: attribute.Accounts[int64]{Operator: d.memory(), Reconciles: d.memory()},
	}}
	u.Container = &model.Container{CPUSeconds: d.Float64(), CPULimitCores: 2, Periods: 10, MemoryBytes: d.memory(), MemoryLimitBytes: 1 << 30}
	for kind := range 4 {
		u.Kinds = append(u.Kinds, attribute.KindUsage{Group: "demo.example.com", Kind: dayKind(kind), CPUSeconds: d.cpu(), MemoryBytes: d.memory(), InFlight: 1})
	}
	for _, tool := range []string{"ansible-runner", "ansible-playbook", "ansible-module"} {
		u.Tools = append(u.Tools, attribute.ToolUsage{Tool: tool, CPUSeconds: d.cpu(), MemoryBytes: d.memory(), Processes: 4})
	}
	return u
}

func (d day) processes(now time.Time, n int) *model.ProcessTable {
	table := &model.ProcessTable{Time: now}
	for i := range 12 {
		owner := n + i/3
		table.Processes = append(table.Processes, attribute.Process{
			PID: 3*n + i, PPID: 1, Program: attribute.Program{Tool: "ansible-playbook"}, Account: attribute.AccountReconciles,
			Reconcile: fmt.Sprintf("%012x", owner), Object: dayObject(owner), Start: now.Add(-time.Second), LastActive: now,
			CPUSeconds: d.cpu(), CPUCores: d.Float64(), RSSBytes: d.memory(), PSSBytes: d.memory(), MemoryBytes: d.memory(),
		})
	}
	return table
}

func (d day) reconcile(now time.Time, n int) attribute.Reconcile {
	r := attribute.Reconcile{
		ID: fmt.Sprintf("%012x", n), ReconcileID: fmt.Sprint(d.Int64()), Object: dayObject(n), Start: now.Add(-4 * time.Second),
		Result: attribute.ResultSuccess, Effect: attribute.EffectUnchanged, Evidence: attribute.EvidenceExact, PeakMemoryBytes: d.memory(),
	}
	r.End = r.Start
	for i := range dayTasks {
		task := attribute.Task{
			Name: fmt.Sprint("Ensure that part ", i, " is present"), Role: r.Kind, Module: "kubernetes.core.k8s",
			Path:  fmt.Sprintf("/opt/ansible/roles/%s/tasks/main.yml:%d", r.Kind, 10*i),
			Start: r.End, End: r.End.Add(time.Duration(d.Int64N(5e8))), CPUSeconds: d.cpu(), PeakMemoryBytes: d.memory(),
		}
		r.Tasks, r.End, r.CPUSeconds = append(r.Tasks, task), task.End, r.CPUSeconds+task.CPUSeconds
		r.Processes = append(r.Processes, attribute.ProcessRun{
			PID: n*dayTasks + i, PPID: n * dayTasks, Program: attribute.Program{Tool: "ansible-module", Detail: "k8s"},
			Start: task.Start, End: task.End, CPUSeconds: task.CPUSeconds, PeakRSSBytes: task.PeakMemoryBytes,
		})
	}
	return r
}

func (d day) metrics(now time.Time, n int) *collect.OperatorMetrics {
	m := &collect.OperatorMetrics{Time: now, Goroutines: 100, HeapBytes: d.memory(), APIRequests: float64(10 * n)}
	for kind := range dayKinds {
		m.Controllers = append(m.Controllers, collect.ControllerMetrics{
			Name: dayKind(kind), MaxWorkers: 2, QueueDepth: d.IntN(50), Reconciles: float64(n), ReconcileSeconds: float64(n) * d.Float64(),
		})
	}
	return m
}

// heap has stacks 30 deep over 5,000 functions, which share next to nothing: a hard case for a flame graph.
func (d day) heap(t *testing.T) []byte {
	p := &profile.Profile{}
	for _, name := range []string{"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"} {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: "bytes"})
	}
	for id := uint64(1); id <= 5000; id++ {
		name := fmt.Sprintf("example.com/operator/internal/package%d.(*Type).Method%d", id%200, id)
		function := &profile.Function{ID: id, Name: name, Filename: fmt.Sprintf("/src/operator/internal/package%d/file.go", id%200)}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: int64(id)}}})
	}
	for range dayStacks {
		sample := &profile.Sample{Value: []int64{1, d.memory(), 1, d.memory()}}
		for range 30 {
			sample.Location = append(sample.Location, p.Location[d.IntN(len(p.Location))])
		}
		p.Sample = append(p.Sample, sample)
	}
	var data bytes.Buffer
	must(t, p.Write(&data))
	return data.Bytes()
}
