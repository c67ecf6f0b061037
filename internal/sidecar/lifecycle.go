package sidecar

import (
	"cmp"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// An instance is one start of the operator, with whatever wraps it, until its exit.
type instance struct {
	running bool
	root    collect.ProcessID
	// operator is zero while nothing runs.
	operator collect.ProcessID
	started  time.Time
	// leads is set once its log has shown it to take a leader lease.
	leads bool
}

// minUptime distinguishes an operator's termination from the end of a step in a script that goes on.
const minUptime = 5 * time.Second

// follow notices the operator's starts and exits.
func (l *loop) follow(s *collect.Sample) {
	var operator collect.Process
	rootAlive, lastAlive := false, false
	for i := range s.Processes {
		if p := &s.Processes[i]; p.State != 'Z' {
			rootAlive, lastAlive = rootAlive || p.ProcessID == l.instance.root, lastAlive || p.ProcessID == l.instance.operator
			if p.ProcessID == s.Operator {
				operator = *p
			}
		}
	}
	// Under `run`, the exit status follows in a moment.
	awaited := l.opts.Mode == ModeRun && !rootAlive && l.termination.Load() == nil
	if l.instance.running && !awaited && (!rootAlive || !lastAlive && s.Time.Sub(l.instance.started) > minUptime) {
		l.ended(s.Time)
	}
	// A wrapper that is left over from the last instance starts no new one.
	if !l.instance.running && operator.PID != 0 && (s.Root != l.instance.root || s.Operator != s.Root) {
		l.instance.running, l.instance.root = true, s.Root
		l.bus.emit(model.Batch{Signals: []model.Signal{{Time: operator.Start, Type: model.SignalOperatorStarted}}})
		l.refreshPod()
	}
	if operator.ProcessID != l.instance.operator || operator.Invocation != nil {
		l.become(operator)
	}
}

func (l *loop) noteKills(now time.Time, kills int) {
	if kills > 0 {
		l.bus.do(func() { l.incidents.OOMKill(now, kills) })
	}
}

func (l *loop) ended(now time.Time) {
	termination := l.termination.Swap(nil)
	l.instance.running, l.instance.leads = false, false
	l.bus.emit(model.Batch{Signals: []model.Signal{{Time: now, Type: model.SignalOperatorExited}}})
	l.bus.do(func() { l.incidents.Exited(now, termination) })
	l.refreshPod()
}

// become makes a process, or none, the one that is watched. An exec makes it a new program.
func (l *loop) become(p collect.Process) {
	l.instance.operator, l.instance.started = p.ProcessID, p.Start
	if p.PID != 0 { // first, since the family says which ports must not be asked
		argv, _ := (&process.Process{Pid: int32(p.PID)}).CmdlineSlice() // empty once it has gone
		l.recognizer.setProgram(p.PID, argv)
	}
	l.endpoints.SetOperator(p.PID, p.Start)
	l.memory.SetOperator(p.PID, p.Start)
	l.checks.due = time.Time{}
	if p.PID == 0 {
		return
	}
	var tool string
	for _, row := range l.engine.Processes() {
		if row.Operator {
			tool = row.Tool
		}
	}
	container := l.sampler.Load().Sight().Container
	l.status.update(func(s *model.Status) {
		s.Operator.PID, s.Operator.Started, s.Operator.Tool = p.PID, p.Start, cmp.Or(tool, s.Operator.Tool)
		if container != "" {
			s.Pod.Container = container
		}
	})
}
