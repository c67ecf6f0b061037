package sidecar

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/capture"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The loop owns the sampler and the engine. Other goroutines reach it only through
// atomic values and queues, which it empties whenever it wakes.
type loop struct {
	*Sidecar
	parser *attribute.Parser
	target collect.Target
	// sampler is replaced after a panic, while others may be waking it.
	sampler atomic.Pointer[collect.Sampler]
	engine  *attribute.Engine
	inbox   chan func()
	files   *files
	// termination is known before the exit is seen only under `run`.
	termination atomic.Pointer[collect.Termination]
	// podLimit is the memory limit in the pod's spec, for want of the cgroup's.
	podLimit    atomic.Int64
	hostNetwork atomic.Bool

	pace     pace
	alarm    cpuAlarm
	instance instance
	gauge    gauge
	checks   checks
	shown    time.Time // when the process table was last emitted
	failures failures
	signals  []model.Signal
	broken   bool
}

func newLoop(s *Sidecar, parser *attribute.Parser) *loop {
	l := &loop{Sidecar: s, parser: parser, inbox: make(chan func(), 1024)}
	l.hostNetwork.Store(s.opts.HostNetwork)
	l.files = newFiles(func(a attribute.Answer) { l.post(func() { l.engine.Answer(a) }) })
	s.lines.wake = l.wake
	return l
}

func (l *loop) attach(target collect.Target) error {
	now := time.Now()
	sampler, err := collect.NewSampler(target)
	if err != nil {
		return err
	}
	l.detach()
	l.sampler.Store(sampler)
	l.target, l.engine = target, attribute.NewEngine(l.parser, now)
	l.pace, l.checks.since = pace{flushed: now}, now
	if l.ownNetwork() {
		l.gauge.takeReceived() // the first interval can hold an operator's whole initial LIST
	}
	survive.Call(l.bus.emit, func() { l.scan(time.Now()) })
	return nil
}

// ownNetwork reports whether the network's counters are the pod's, and not a whole machine's.
func (l *loop) ownNetwork() bool { return l.inPod() && !l.hostNetwork.Load() }

func (l *loop) detach() {
	if sampler := l.sampler.Swap(nil); sampler != nil {
		sampler.Close()
	}
}

func (l *loop) wake() {
	if sampler := l.sampler.Load(); sampler != nil {
		sampler.Wake()
	}
}

// post has the loop run f when it next wakes.
func (l *loop) post(f func()) {
	select {
	case l.inbox <- f:
	default:
		l.bus.emit(model.Dropped("answer_queue_full", 1))
	}
}

func (l *loop) observe(b model.Batch) {
	if b.Metrics != nil {
		l.post(func() { l.engine.Metrics(*b.Metrics) })
	}
}

func (l *loop) run(ctx context.Context) {
	if l.broken { // by a panic, which leaves no state to trust
		l.target.Child = false
		_ = l.attach(l.target) // where the process has gone, the old sampler says so too
	}
	l.broken = true
	defer context.AfterFunc(ctx, l.wake)()
	defer l.alarm.close()
	for ctx.Err() == nil {
		exited := l.sampler.Load().Wait(l.pace.sleep(time.Now(), l.setAlarm))
		l.step(time.Now(), exited)
	}
	l.drain()
	now := time.Now()
	l.scan(now)
	l.finishReading()
	l.publish(l.engine.Close(now), now)
	l.broken = false
}

func (l *loop) setAlarm() bool {
	return l.instance.operator.PID != 0 && l.alarm.arm(l.instance.operator.PID)
}

func (l *loop) relayAlarms(ctx context.Context) { relayAlarms(ctx, l.wake) }

func (l *loop) step(now time.Time, exited bool) {
	l.drain()
	peek := l.sampler.Load().Peek(now)
	memory := l.charged(peek, now)
	if l.instance.operator.PID != 0 {
		l.memory.Peek(memory.Operator)
		l.capturer.Peek(memory)
	}
	l.gauge.peek(peek.ContainerMemory)
	if l.pace.wantsScan(now, exited, peek.Forked, memory.Used) {
		l.scan(now)
	}
	if l.pace.wantsFlush(now) {
		l.publish(l.engine.Flush(now), now)
	}
}

func (l *loop) drain() {
	for range len(l.lines.events) {
		l.hear(<-l.lines.events)
	}
	for range len(l.inbox) {
		(<-l.inbox)()
	}
}

// charged is the memory that counts against the limit. Without a cgroup, the children's is as of the last scan.
func (l *loop) charged(peek collect.Peek, now time.Time) capture.Memory {
	m := capture.Memory{Time: now, Used: peek.ContainerMemory, Operator: peek.OperatorMemory, Limit: l.gauge.latest.MemoryLimit}
	if m.Used == 0 {
		held := l.engine.Memory()
		m.Used, m.Limit = peek.OperatorMemory+held.Total()-held.Operator, l.podLimit.Load()
	}
	return m
}

func (l *loop) scan(now time.Time) {
	sample := l.sampler.Load().Scan(now)
	l.engine.Sample(sample)
	if l.engine.WantsWork() {
		l.engine.InWork(l.memory.inWork())
	}
	l.pace.scanned(sample)
	l.noteKills(now, l.gauge.read(sample))
	l.follow(sample)
	if l.instance.operator.PID != 0 && l.gauge.atNewHigh(l.engine.Memory().Total()) {
		table, container := l.table(now), l.gauge.container()
		l.bus.try(func() { l.incidents.Peak(*table, container) })
	}
}

// finishReading answers the last requests on the spot, since the files' goroutine has stopped.
func (l *loop) finishReading() {
	if l.opts.Mode != ModeRun { // a pod's files went with its container
		return
	}
	now := time.Now()
	report := l.engine.Flush(now)
	for _, r := range report.Requests {
		if answer, ok := read(r, 0); ok {
			l.engine.Answer(answer)
		}
	}
	report.Requests = nil
	l.publish(report, now)
}

// tableRefresh is how often a process table is emitted that has changed only by noise.
const tableRefresh = 20 * time.Second

func (l *loop) publish(report attribute.Report, now time.Time) {
	batch := model.Batch{
		Usage:      l.gauge.flush(report.Usage, l.instance.operator.PID, l.ownNetwork()),
		Reconciles: report.Reconciles, Withdrawn: report.Withdrawn, Names: report.Names,
		Signals: append(l.signals, l.failures.due(now)...), Drops: l.lines.takeDrops(),
	}
	l.signals = nil
	if report.ProcessesChanged || now.Sub(l.shown) > tableRefresh {
		batch.Processes, l.shown = l.table(now), now
	}
	for _, stall := range report.Stalls {
		l.bus.emit(model.Dropped("sampling_stalled", 1))
		batch.Signals = append(batch.Signals, model.Signal{Time: stall.Time, Type: model.SignalStall, Seconds: stall.Duration.Seconds(), Cause: string(stall.Cause)})
	}
	if report.Abandoned > 0 {
		l.bus.emit(model.Dropped("too_many_reconciles", int64(report.Abandoned)))
	}
	l.bus.emit(batch)
	l.forward(report.Requests)
	l.runChecks(now)
}

func (l *loop) forward(requests []attribute.Request) {
	var uids []string
	for _, r := range requests {
		if r.Need == attribute.NeedName {
			uids = append(uids, r.Key)
		} else if pid := l.instance.operator.PID; pid != 0 {
			l.files.ask(r, pid)
		}
	}
	if len(uids) > 0 && l.cluster != nil {
		l.cluster.Lookup(uids, func(o attribute.Object) { l.post(func() { l.engine.Name(o) }) })
	}
}
