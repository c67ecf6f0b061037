// Package sidecar ties the parts together. One goroutine samples and attributes,
// and never waits for the others; a second hands what every part emits to the rest.
package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/capture"
	"github.com/operator-profiler/operator-profiler/internal/cluster"
	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/endpoint"
	"github.com/operator-profiler/operator-profiler/internal/export"
	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The modes.
const (
	ModePod   = "pod"   // nothing is fatal
	ModeWatch = "watch" // beside a process that somebody else started
	ModeRun   = "run"   // above a command
)

// Options are the flags, and what the environment says.
type Options struct {
	Mode, Version string
	Log           *slog.Logger

	Listen, MetricsListen string
	Token                 string
	AllowRemote           bool
	DataDir, ConfigFile   string
	MaxSize               int64
	PprofURL, MetricsURL  string
	LogFile               string
	ReadMemory            bool
	ServePprof            bool
	UploadURL             string
	// Program names the operator in a bucket, outside a pod.
	Program string

	Pod         model.Pod
	HostNetwork bool
	WatchLoops  []string
	// Mistake is a wrong flag that, in a pod, was passed over.
	Mistake error
}

// A Sidecar watches one operator.
type Sidecar struct {
	opts   Options
	log    *slog.Logger
	bus    *bus
	status *status
	lines  *lines
	loop   *loop

	store      *store.Writer
	capturer   *capture.Capturer
	incidents  *incident.Tracker // for the bus's goroutine alone
	endpoints  *endpoint.Finder
	cluster    *cluster.Cluster // nil outside a pod
	watcher    *diagnose.Watcher
	memory     *memoryReader
	recognizer *recognizer
	sinks      []sink
	servers    []*listener
}

// New opens the recording and the ports. In a pod it never fails: what does not work is reported in the status.
func New(opts Options) (*Sidecar, error) {
	s := &Sidecar{opts: opts, log: opts.Log, bus: newBus()}
	cfg, parser, err := s.configure()
	if err != nil {
		return nil, err
	}
	emit := s.bus.emit
	s.store, err = store.NewWriter(store.Options{Dir: opts.DataDir, MaxAge: cfg.Retention.MaxAge, MaxSize: sizeLimit(opts.MaxSize, cfg), Emit: emit})
	if err != nil && !s.inPod() {
		_ = s.store.Close()
		return nil, err
	}
	node := readNode()
	s.lines = newLines(parser, emit)
	s.capturer = capture.New(capture.Options{Config: cfg.Capture, Node: node, Emit: emit, State: s.store.State})
	s.status = newStatus(opts, node, emit, s.capturer.Rules, s.store.Size)
	s.incidents = incident.New(emit)
	s.endpoints = endpoint.New(endpoint.Options{
		PprofURL: opts.PprofURL, MetricsURL: opts.MetricsURL, InPod: s.inPod(),
		Emit: s.emitScrape, Pprof: s.capturer.SetEndpoint, Serving: s.capturer.SetServing,
		MetricNames: func(names []string) { s.recognizer.setMetricNames(names) },
	})
	s.recognizer = newRecognizer(readBuild, func(id family.Identity) {
		s.status.update(func(status *model.Status) { status.Operator.Identity = id })
		s.endpoints.SetFamily(id)
	})
	s.memory = s.newMemoryReader()
	s.watcher = diagnose.NewWatcher(diagnose.Options{Recording: s.store.Recording(), Emit: emit, NewOperator: opts.Mode == ModeRun})
	s.status.update(func(status *model.Status) { status.FindingSettings = cfg.Findings })
	s.loop = newLoop(s, parser)
	metrics := export.NewMetrics(export.MetricsOptions{TopObjects: cfg.Metrics.TopObjects, Version: opts.Version})

	if s.inPod() {
		s.connect()
	}
	s.sinks = s.newSinks(metrics)
	if err := cmp.Or(s.addUploader(cfg.Retention.MaxAge), s.checkServePprof()); err != nil {
		s.Close()
		return nil, err
	}
	s.bus.observers = []func(model.Batch){s.status.observe}
	for _, sink := range s.sinks {
		s.bus.observers = append(s.bus.observers, sink.Observe)
	}
	s.bus.observers = append(s.bus.observers, s.capturer.Observe, s.incidents.Observe, s.watcher.Observe, s.recognizer.observe, s.loop.observe)
	if err := s.listen(metrics.Handler()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sidecar) inPod() bool { return s.opts.Mode == ModePod }

// configure reads the config file. In a pod a bad one gives way to the defaults.
func (s *Sidecar) configure() (config.Config, *attribute.Parser, error) {
	var cfg config.Config
	var err error
	state := model.Working(model.AbilityConfig, "the defaults apply")
	if s.opts.ConfigFile != "" {
		cfg, err = config.Load(s.opts.ConfigFile)
		state = model.Working(model.AbilityConfig, "read from "+s.opts.ConfigFile)
	}
	switch {
	case err != nil && !s.inPod():
		return cfg, nil, err
	case err != nil:
		cfg = config.Config{}
		state = model.Missing(model.AbilityConfig, fmt.Sprintf("the defaults apply: %v", err), "correct that line of the config file, and restart the pod")
	case s.opts.Mistake != nil:
		state = model.Missing(model.AbilityConfig, fmt.Sprintf("a setting was passed over: %v", s.opts.Mistake), "correct the profiler container's args or env")
	}
	s.bus.emit(state)
	parser, err := attribute.NewParser(cfg.Rules) // Load has checked them
	return cfg, parser, err
}

// sizeLimit lets the config file lower the flag's limit, never raise it: past the volume's size the pod is evicted.
func sizeLimit(flag int64, cfg config.Config) int64 {
	if file := cfg.Retention.MaxSize; file > 0 && (flag == 0 || file < flag) {
		return file
	}
	return flag
}

// Attach finds the operator and takes the first sample.
func (s *Sidecar) Attach(target collect.Target) error { return s.loop.attach(target) }

// ReadOutput takes in the operator's output until it ends.
func (s *Sidecar) ReadOutput(r io.Reader) {
	s.bus.emit(model.Working(model.AbilityLogs, "reading the command's output"))
	survive.Call(s.bus.emit, func() { _ = collect.ReadLines(r, s.lines.add) }) // the caller passes the rest on
}

// Exited reports how a command ended that the caller started.
func (s *Sidecar) Exited(t collect.Termination) { s.loop.termination.Store(&t) }

// Recording is what has been recorded so far.
func (s *Sidecar) Recording() *store.Recording { return s.store.Recording() }

// Run works until ctx ends, and then flushes everything within two seconds.
func (s *Sidecar) Run(ctx context.Context) {
	var sources, sinks sync.WaitGroup
	// The sinks outlive the sources, to take their last words.
	afterwards, stopSinks := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSinks()
	start := func(ctx context.Context, group *sync.WaitGroup, parts ...func(context.Context)) {
		for _, part := range parts {
			group.Go(func() { survive.Run(ctx, s.bus.emit, part) })
		}
	}
	start(afterwards, &sinks, s.bus.run)
	for _, sink := range s.sinks {
		start(afterwards, &sinks, sink.Run)
	}
	start(ctx, &sources, s.capturer.Run, s.endpoints.Run, s.watcher.Run, s.recognizer.run, s.loop.files.run, s.loop.relayAlarms, s.followLogFile)
	if s.opts.ReadMemory {
		start(ctx, &sources, s.memory.Run, s.followElection)
	}
	if s.cluster != nil {
		start(ctx, &sources, s.cluster.Run)
	}
	for _, server := range s.servers {
		start(ctx, &sources, server.run)
	}

	survive.Run(ctx, s.bus.emit, s.loop.run)

	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownLimit)
	defer cancel()
	podEnds := s.inPod() && !errors.Is(context.Cause(ctx), ErrDetached)
	if podEnds {
		start(deadline, &sources, s.readLastPodStatus)
	}
	waitFor(deadline, &sources, shutdownLimit/4)
	s.conclude(deadline, podEnds)
	stopSinks()
	waitFor(deadline, &sinks, shutdownLimit)
}

// ErrDetached is the cause that ends Run when the pod goes on without the profiler.
var ErrDetached = errors.New("detached")

const shutdownLimit = 1800 * time.Millisecond

func waitFor(ctx context.Context, group *sync.WaitGroup, limit time.Duration) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

// conclude settles what is open, and writes it where it will outlive the sidecar.
func (s *Sidecar) conclude(ctx context.Context, podEnds bool) {
	s.bus.do(func() {
		if podEnds {
			s.writeTerminationMessage(s.incidents.Terminating(time.Now()))
		} else {
			s.incidents.Settle()
		}
		s.status.publish(time.Now())
	})
	s.bus.drain(ctx)
	for _, sink := range s.sinks {
		if err := sink.Flush(ctx); err != nil {
			s.log.Warn("the last results were not written", "why", err)
		}
	}
}

// Close releases the ports and the recording.
func (s *Sidecar) Close() {
	for _, server := range s.servers {
		server.close()
	}
	s.loop.detach()
	if err := s.store.Close(); err != nil {
		s.log.Warn("the recording was not closed", "why", err)
	}
}
