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
	changed   bool
	published time.Time
}

// statusRefresh keeps the cost and the rules' states fresh in the recording and the metrics.
const statusRefresh = 15 * time.Second

func newStatus(opts Options, node model.Node, emit model.Emit, rules func() []model.RuleState, size func() int64) *status {
	return &status{log: opts.Log, emit: emit, rules: rules, size: size, changed: true, state: model.Status{
		Version: opts.Version, Mode: opts.Mode, Started: time.Now(), Pod: opts.Pod, Node: node, Drops: map[string]int64{},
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

func (s *status) operatorPID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Operator.PID
}

func (s *status) container() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Pod.Container
}

func (s *status) works(ability string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.state.Abilities, func(a model.Ability) bool { return a.Name == ability && a.Working })
}

func (s *status) observe(b model.Batch) {
	if s.merge(b) {
		s.publish(b.Usage.Time)
	}
}

// merge takes in a batch, and tells whether it is time to publish.
func (s *status) merge(b model.Batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ability := range b.Abilities {
		s.setAbility(ability)
	}
	for cause, n := range b.Drops {
		s.state.Drops[cause] += n
		s.changed = true
	}
	if m, o := b.Metrics, &s.state.Operator; m != nil {
		s.changed = s.changed || (m.Leader == nil) != (o.Leader == nil) || m.Leader != nil && *m.Leader != *o.Leader
		o.Leader, o.Lease = m.Leader, m.Lease
	}
	return b.Usage != nil && (s.changed || b.Usage.Time.Sub(s.published) >= statusRefresh)
}

func (s *status) setAbility(a model.Ability) {
	i, known := slices.BinarySearchFunc(s.state.Abilities, a.Name, func(a model.Ability, name string) int { return cmp.Compare(a.Name, name) })
	if !known {
		s.state.Abilities = slices.Insert(s.state.Abilities, i, model.Ability{Working: true})
	}
	before := s.state.Abilities[i]
	switch {
	case a == before:
		return
	case !a.Working && (before.Working || before.Remedy != a.Remedy):
		s.log.Warn("missing: "+a.Name, "why", a.Why, "remedy", a.Remedy)
	case a.Working && !before.Working:
		s.log.Info("working: "+a.Name, "how", a.Why)
	}
	s.state.Abilities[i], s.changed = a, true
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
	now.Abilities, now.Drops = slices.Clone(now.Abilities), maps.Clone(now.Drops)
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
