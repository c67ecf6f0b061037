package sidecar

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/capture"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/inspect"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// memoryReader passes the operator's memory to the parts that read it. Unless it is run, nothing is opened or read.
type memoryReader struct {
	*inspect.Sampler
	// process is nil while none is open. opened has a value once that has changed.
	process atomic.Pointer[goproc.Process]
	opened  chan struct{}
}

func (s *Sidecar) newMemoryReader() *memoryReader {
	m := &memoryReader{opened: make(chan struct{}, 1)}
	m.Sampler = inspect.New(inspect.Options{Emit: s.bus.emit, InPod: s.inPod(), Opened: func(p *goproc.Process) {
		var source capture.Source
		if p != nil {
			source = capture.Process(p)
		}
		s.capturer.SetSource(model.SourceMemory, source)
		m.process.Store(p)
		notify(m.opened)
	}})
	if !s.opts.ReadMemory {
		s.bus.emit(model.Batch{Abilities: []model.Ability{{
			Name: model.AbilityMemory, Optional: true,
			Why:    "it is turned off, so caches and queues are not seen, and profiles need a pprof port",
			Remedy: "remove --read-memory=false, or PROFILER_READ_MEMORY",
		}}})
	}
	return m
}

// emitScrape adds the count of goroutines to a scrape of metrics that lack it.
func (s *Sidecar) emitScrape(b model.Batch) {
	if p := s.memory.process.Load(); p != nil && b.Metrics != nil && b.Metrics.Goroutines == 0 {
		if stats, err := p.Stats(); err == nil {
			b.Metrics = new(*b.Metrics)
			b.Metrics.Goroutines = stats.Goroutines
		}
	}
	s.bus.emit(b)
}

func (m *memoryReader) inWork() (work []attribute.Work) {
	for _, w := range m.InWork() {
		object := attribute.Object{Group: w.Group, Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
		work = append(work, attribute.Work{Object: object, Controller: w.Controller, Since: w.Since})
	}
	return work
}

const (
	electionInterval = 5 * time.Second
	// electionLooks is how often an operator is looked at before it is taken to hold no election.
	electionLooks = 12
	// electionBudget pays for the stacks of a few thousand goroutines.
	electionBudget = 30_000
)

// followElection recognises a standby replica by its stacks, which needs neither a metric nor a log line.
// It stops looking once the operator leads, since one that loses its lease exits.
func (s *Sidecar) followElection(ctx context.Context) {
	var next <-chan time.Time
	looks, waiter := 0, uint64(0)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.memory.opened:
			looks, waiter = 0, 0
		case <-next:
		}
		next = nil
		p := s.memory.process.Load()
		if p == nil {
			continue
		}
		e, r := election{lastWaiter: waiter}, p.Reader(electionBudget)
		err := errors.Join(r.Goroutines(e.see), r.Close())
		leads := e.leads()
		if err == nil && (leads || e.waiter != 0) {
			s.status.monitor(func(m *health.Monitor) { m.SetLeader(leads) })
			looks, waiter = 0, e.waiter
		}
		if looks++; (err != nil || !leads) && looks < electionLooks {
			next = time.After(electionInterval)
		}
	}
}

// An election is what one look at the operator's goroutines shows of its leader lease.
type election struct {
	// waiter is the goroutine that waits for the lease, and lastWaiter the one that did before. Zero is none.
	waiter, lastWaiter uint64
	renews             bool
}

// see takes in a goroutine, and reports whether others could show more.
func (e *election) see(g goproc.Goroutine) bool {
	// On a CPU it has no frames, which does not mean that its wait is over.
	if g.ID == e.lastWaiter && len(g.Frames) == 0 {
		e.waiter = g.ID
	}
	for _, f := range g.Frames {
		if strings.HasSuffix(f.Func, "/leaderelection.(*LeaderElector).acquire") || strings.HasSuffix(f.Func, "/leader.Become") {
			e.waiter = g.ID
		}
		e.renews = e.renews || strings.HasSuffix(f.Func, "/leaderelection.(*LeaderElector).renew")
	}
	return !e.renews
}

// leads also counts a wait that has ended, since operator-lib's leader for life has nothing to renew.
func (e *election) leads() bool { return e.renews || e.lastWaiter != 0 && e.waiter == 0 }
