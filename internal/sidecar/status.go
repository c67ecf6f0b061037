package sidecar

import (
	"cmp"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v3/mem"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// status merges what each part says of itself, and emits the whole when it changes.
type status struct {
	log   *slog.Logger
	emit  model.Emit
	rules func() []model.RuleState
	size  func() int64

	mu        sync.Mutex
	state     model.Status
	condition health.Monitor
	// readsQueues is set once the operator's work queues have been seen in its memory.
	readsQueues bool
	changed     bool
	published   time.Time
}

// statusRefresh keeps the cost and the rules' states fresh in the recording and the metrics.
const statusRefresh = 15 * time.Second

func newStatus(opts Options, node model.Node, emit model.Emit, rules func() []model.RuleState, size func() int64) *status {
	return &status{log: opts.Log, emit: emit, rules: rules, size: size, changed: true, state: model.Status{
		Version: opts.Version, Mode: opts.Mode, Started: time.Now(), Pod: opts.Pod, Node: node, Drops: map[string]int64{},
		WatchLoops: opts.WatchLoops,
	}}
}

func readNode() model.Node {
	node := model.Node{CPUs: runtime.NumCPU()}
	if memory, err := mem.VirtualMemory(); err == nil {
		node.MemoryBytes = int64(memory.Total)
	}
	return node
}

func (s *status) update(change func(*model.Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod, operator := s.state.Pod, s.state.Operator
	change(&s.state)
	s.changed = s.changed || pod != s.state.Pod || !reflect.DeepEqual(operator, s.state.Operator)
}

// monitor gives evidence of the operator's condition, which shows from the next Usage.
func (s *status) monitor(give func(*health.Monitor)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	give(&s.condition)
}

func (s *status) operator() model.Operator {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Operator
}

func (s *status) container() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Pod.Container
}

func (s *status) works(check string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return health.Works(s.state.Abilities, check)
}

func (s *status) observe(b model.Batch) {
	if s.merge(b) {
		s.publish(b.Usage.Time)
	}
}

// merge takes in a batch, and reports whether it is time to publish.
func (s *status) merge(b model.Batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, check := range b.Abilities {
		s.setCheck(check)
	}
	for cause, n := range b.Drops {
		s.state.Drops[cause] += n
		s.changed = true
	}
	if b.Queues != nil && len(b.Queues.Queues) > 0 {
		s.readsQueues = true
	}
	s.condition.Observe(b)
	if b.Usage == nil {
		return false
	}
	before := s.state.Operator
	s.condition.Describe(&s.state.Operator, b.Usage.Time)
	s.changed = s.changed || !reflect.DeepEqual(before, s.state.Operator)
	return s.changed || b.Usage.Time.Sub(s.published) >= statusRefresh
}

func (s *status) setCheck(a model.Ability) {
	i, known := slices.BinarySearchFunc(s.state.Abilities, a.Name, func(a model.Ability, name string) int { return cmp.Compare(a.Name, name) })
	if !known {
		s.state.Abilities = slices.Insert(s.state.Abilities, i, model.Ability{Working: true})
	}
	before := s.state.Abilities[i]
	if a == before {
		return
	}
	s.state.Abilities[i], s.changed = a, true
	switch a := s.checks()[i]; {
	case a.Working && !before.Working:
		s.log.Info("working: "+a.Name, "how", a.Why)
	case a.Working || !before.Working && before.Remedy == a.Remedy:
	case a.Optional:
		s.log.Info("off: "+a.Name, "why", a.Why, "remedy", a.Remedy)
	default:
		s.log.Warn("missing: "+a.Name, "why", a.Why, "remedy", a.Remedy)
	}
}

// checks is a copy for others to see. The lock is held.
func (s *status) checks() []model.Ability {
	checks := slices.Clone(s.state.Abilities)
	health.MarkOptional(checks, s.readsQueues)
	return checks
}

func (s *status) publish(now time.Time) {
	s.mu.Lock()
	s.changed, s.published = false, now
	s.mu.Unlock()
	s.emit(model.Batch{Status: new(s.current())})
}

// current is the status now, for the caller to keep.
func (s *status) current() model.Status {
	s.mu.Lock()
	now := s.state
	now.Abilities, now.Drops = s.checks(), maps.Clone(now.Drops)
	s.mu.Unlock()

	now.Time, now.Rules, now.Cost.RecordingBytes = time.Now(), s.rules(), s.size()
	self := &process.Process{Pid: int32(os.Getpid())}
	if times, err := self.Times(); err == nil {
		now.Cost.CPUSeconds = times.User + times.System
	}
	if memory, err := self.MemoryInfo(); err == nil {
		now.Cost.RSSBytes = int64(memory.RSS)
	}
	return now
}
