package store

import (
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// These are the packed columns. Any change here needs a new format, and must still read the older ones.
const packedFormat = 3

// The sorts of label.
const (
	labelKind    = "kind"
	labelName    = "name"
	labelProgram = "program"
	labelState   = "state"
	labelTask    = "task"
	labelText    = "text"
)

func usageLayout(c *codec, u *model.Usage) {
	cpu, memory := &u.CPUSeconds, &u.MemoryBytes
	format := c.format()
	c.times(&u.Time)
	c.decimals(&u.Seconds, &cpu.Operator, &cpu.Reconciles, &cpu.Shared, &cpu.Unattributed, &u.PeakCores, &u.OldestSeconds)
	c.bytes(&memory.Operator, &memory.Reconciles, &memory.Shared, &memory.Unattributed)
	integers(c, &u.Children, &u.Zombies, &u.Helpers, &u.LeakedHelpers, &u.InFlight, &u.Sockets)
	details(c, &u.Kinds, nil, func(c *codec, k *attribute.KindUsage) {
		c.label(labelKind, &k.Group, &k.Kind)
		c.decimals(&k.CPUSeconds)
		c.bytes(&k.MemoryBytes)
		integers(c, &k.InFlight)
	})
	details(c, &u.Tools, nil, func(c *codec, t *attribute.ToolUsage) {
		c.label(labelProgram, &t.Tool)
		c.decimals(&t.CPUSeconds)
		c.bytes(&t.MemoryBytes)
		integers(c, &t.Processes)
	})
	if present(c, &u.Container) {
		k := u.Container
		c.decimals(&k.CPUSeconds, &k.CPULimitCores, &k.ThrottledSeconds)
		integers(c, &k.Periods, &k.ThrottledPeriods)
		c.bytes(&k.MemoryBytes, &k.PageCacheBytes, &k.MemoryLimitBytes)
		if format >= 3 {
			c.bytes(&k.HighWaterBytes)
			c.flag(&k.OOMGroup)
		}
		if format >= 3 && present(c, &k.Pressure) {
			p := k.Pressure
			c.decimals(&p.CPUWaitingSeconds, &p.CPUStalledSeconds, &p.MemoryWaitingSeconds, &p.MemoryStalledSeconds)
		}
	}
	if present(c, &u.ReceivedBytes) {
		integers(c, u.ReceivedBytes)
	}
	if format >= 2 {
		integers(c, &u.Threads, &u.Descriptors, &u.DescriptorLimit, &u.PIDLimit)
		c.label(labelText, &u.DescriptorType)
	}
}

func metricsLayout(c *codec, m *collect.OperatorMetrics) {
	format := c.format()
	c.times(&m.Time)
	integers(c, &m.Goroutines)
	c.bytes(&m.HeapBytes)
	c.decimals(&m.APIRequests, &m.APIRejections, &m.RateLimitSeconds)
	c.label(labelName, &m.Lease)
	if present(c, &m.Leader) {
		c.flag(m.Leader)
	}
	first := func(*collect.ControllerMetrics) bool { return len(m.Controllers) == 0 } // which shows that it is a scrape
	details(c, &m.Controllers, first, func(c *codec, k *collect.ControllerMetrics) {
		c.label(labelKind, &k.Name)
		integers(c, &k.ActiveWorkers, &k.MaxWorkers, &k.QueueDepth)
		c.decimals(&k.LongestRunningSeconds, &k.Reconciles, &k.Errors, &k.Retries, &k.ReconcileSeconds, &k.Dequeued, &k.QueueSeconds)
		if format >= 2 {
			c.decimals(&k.Successes, &k.Requeues, &k.RequeuesAfter)
			c.flag(&k.NoResults)
			c.flag(&k.NoQueue)
		}
	})
	if format >= 2 {
		c.decimals(&m.APIForbidden)
		c.flag(&m.Webhook)
	}
	set(c, &m.CountOnly, m.Goroutines > 0 && m.HeapBytes == 0 && m.APIRequests == 0 && m.Leader == nil && !m.Webhook && len(m.Controllers) == 0)
}

func cachesLayout(c *codec, s *model.CacheSample) {
	c.format()
	c.times(&s.Time)
	list(c, &s.Caches, func(c *codec, k *model.Cache) {
		c.label(labelKind, &k.Group, &k.Kind, &k.Type)
		integers(c, &k.Count)
		c.bytes(&k.Bytes, &k.ManagedFieldsBytes, &k.LastAppliedBytes)
		c.flag(&k.Estimated)
		c.flag(&k.Filling)
		c.flag(&k.Unhandled)
		details(c, &k.Namespaces, nil, func(c *codec, n *model.CachedNamespace) {
			c.label(labelName, &n.Namespace)
			integers(c, &n.Count)
			c.bytes(&n.Bytes)
		})
	})
}

// queuesLayout is a sample's state. Its interval and its work have their own columns.
func queuesLayout(c *codec, s *model.QueueSample) {
	c.format()
	c.times(&s.Time)
	holdsAny := func(q *model.Queue) bool { return q.Depth+q.Delayed+listed(q) > 0 }
	details(c, &s.Queues, holdsAny, func(c *codec, q *model.Queue) {
		c.label(labelKind, &q.Group, &q.Kind, &q.Controller)
		integers(c, &q.Workers, &q.Depth, &q.Delayed)
		for _, objects := range []*[]model.QueuedObject{&q.InWork, &q.Waiting, &q.Failing} {
			list(c, objects, func(c *codec, o *model.QueuedObject) { queuedObjectLayout(c, keyOfQueue(q), o) })
		}
	})
}

func queuedObjectLayout(c *codec, queue queueKey, q *model.QueuedObject) {
	o := queue.object(q.Namespace, q.Name)
	c.object(&o)
	set(c, &q.Namespace, o.Namespace)
	set(c, &q.Name, o.Name)
	c.times(&q.Since)
	integers(c, &q.Failures)
	if present(c, &q.Worker) {
		g := q.Worker
		c.label(labelProgram, &g.WaitsFor, &g.Caller, &g.Reconciler)
		integers(c, &g.Count)
		list(c, &g.Stack, func(c *codec, function *string) { c.label(labelProgram, function) })
	}
}

func queueWorkLayout(c *codec, w *queueWork) {
	c.label(labelKind, &w.group, &w.kind, &w.controller)
	list(c, &w.objects, func(c *codec, o *objectWork) {
		integers(c, &o.object)
		c.decimals(&o.seconds, &o.runs)
	})
	list(c, &w.waits, func(c *codec, wait *model.WorkerWait) {
		c.label(labelProgram, &wait.WaitsFor, &wait.Caller)
		c.decimals(&wait.WorkerSeconds)
	})
}

func taskLayout(c *codec, t *attribute.Task) {
	c.label(labelTask, &t.Name, &t.Role, &t.Module, &t.Path)
	c.times(&t.Start, &t.End)
	c.decimals(&t.CPUSeconds)
	c.bytes(&t.PeakMemoryBytes)
	// Format 1 has only 0 and 1 here.
	const failed, failedWithClass = 1, 2
	var outcome int64
	if t.ErrorClass != "" {
		outcome = failedWithClass
	} else if t.Failed {
		outcome = failed
	}
	outcome = c.varint(outcome)
	if set(c, &t.Failed, outcome != 0); outcome == failedWithClass {
		c.label(labelState, (*string)(&t.ErrorClass))
	}
}

func processRunLayout(c *codec, p *attribute.ProcessRun) {
	integers(c, &p.PID, &p.PPID)
	c.label(labelProgram, &p.Tool, &p.Detail, &p.Version)
	c.times(&p.Start, &p.End)
	c.decimals(&p.CPUSeconds)
	c.bytes(&p.PeakRSSBytes)
}

func frameLayout(c *codec, f *frame) {
	list(c, &f.gone, func(c *codec, pid *int) { integers(c, pid) })
	list(c, &f.changed, func(c *codec, p *attribute.Process) {
		integers(c, &p.PID, &p.PPID)
		c.label(labelProgram, &p.Tool, &p.Detail, &p.Version)
		c.label(labelState, (*string)(&p.Account), (*string)(&p.Helper))
		c.label(labelText, &p.Task, &p.WaitingFor)
		c.text(&p.Reconcile)
		c.object(&p.Object)
		c.flag(&p.Operator)
		c.flag(&p.Zombie)
		c.times(&p.Start, &p.LastActive)
		c.decimals(&p.CPUSeconds, &p.CPUCores)
		c.bytes(&p.RSSBytes, &p.PSSBytes, &p.MemoryBytes)
	})
}

func tallyLayout(c *codec, t *tally) {
	integers(c, &t.runs, &t.errors, &t.running)
	integers(c, &t.wall)
	c.decimals(&t.cpu)
	c.bytes(&t.memory)
}

func objectTallyLayout(c *codec, t *objectTally) {
	integers(c, &t.object)
	integers(c, &t.changed, &t.unchanged)
	tallyLayout(c, &t.tally)
	set(c, &t.first, c.at+c.varint(t.first-c.at))
	set(c, &t.last, t.first+c.varint(t.last-t.first))
}

func taskTallyLayout(c *codec, t *taskTally) {
	c.label(labelKind, &t.group, &t.kind)
	integers(c, &t.object)
	c.label(labelTask, &t.name, &t.role, &t.module, &t.path)
	tallyLayout(c, &t.tally)
}
