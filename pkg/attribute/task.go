package attribute

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"
)

// A step is a piece of a run's cost: one command with its descendants, one of
// Ansible's workers with its descendants, or a slice of the playbook's own time.
// Tasks can be learnt late, so steps are sorted into them only when they are shown.
type step struct {
	run *run
	// name and module are a command's. leader is the first process, until its exit.
	name, module string
	leader       *proc
	// from and to are when it was seen to run.
	from, to, exit time.Time
	cpu            time.Duration
	memory, peak   int64 // memory is as of measuredAt
	measuredAt     time.Time
	// sliced is set on a slice of the time of processes that span tasks.
	sliced bool
}

const (
	maxTasks = 1000
	maxSteps = 3 * maxTasks
	// stepLag is how long after a step its task is surely known.
	stepLag = 10 * time.Second
	// sliceLength is the least that a slice lasts.
	sliceLength = 50 * time.Millisecond
)

func newStep(p *proc) *step { return &step{leader: p, from: p.Start, to: p.Start} }

// spansTasks reports whether a process lives through a whole Ansible run.
func (p *proc) spansTasks() bool {
	return p.program.Tool == toolRunner || p.program.Tool == toolPlaybook && !p.Forked
}

// stepBelow returns the step of a new child. The playbook forks a worker for each task.
func stepBelow(parent, child *proc) *step {
	if parent.spansTasks() {
		return newStep(child)
	}
	return parent.step
}

// learn names a step for its command, looking through a shell to what it runs.
func (s *step) learn(p *proc) {
	if s != nil && (s.leader == p || s.name == "" || s.name == "sh" && !p.Forked) {
		s.name, s.module = taskName(p.program), p.program.Tool
	}
}

func taskName(p Program) string {
	if p.Tool == toolTerraform && p.Detail != "" {
		return p.Detail
	}
	return strings.TrimSpace(p.Tool + " " + p.Detail)
}

func (s *step) addMemory(p *proc, memory int64, now time.Time) {
	if !s.measuredAt.Equal(now) {
		s.measuredAt, s.memory = now, 0
	}
	if s.leader == p {
		s.to = now
	}
	// Ansible's worker is a copy of the playbook, not something that the task adds to its module.
	if s.leader != p || !p.Forked {
		s.memory += memory
	}
	s.peak = max(s.peak, s.memory, memory)
}

// middle is the moment that decides a step's task. The edges would not: log lines
// lag behind their tasks, and a worker outlives its task by a little.
func (s *step) middle() time.Time { return s.from.Add(startBlur + s.to.Sub(s.from)/2) }

func (r *run) addStep(s *step) {
	if s == nil || s.run == r {
		return
	}
	if len(r.steps) >= maxSteps {
		r.foldSteps()
	}
	if s.run != nil { // its earlier cost stays with its earlier run
		s.run.steps[slices.Index(s.run.steps, s)] = new(*s)
		s.cpu, s.peak = 0, 0
	}
	s.run, r.steps = r, append(r.steps, s)
}

// stepFor returns the step that takes what a process used between two scans.
func (r *run) stepFor(p *proc, from, to time.Time) *step {
	if p.step != nil && (r.runner == nil || !p.spansTasks()) {
		r.addStep(p.step)
		return p.step
	}
	for _, s := range slices.Backward(r.steps[max(len(r.steps)-8, 0):]) {
		if s.sliced && to.Sub(s.from) < sliceLength || s.sliced && s.to.Equal(to) {
			s.to = to
			return s
		}
	}
	s := &step{sliced: true, from: later(from, r.Start), to: to}
	r.addStep(s)
	return s
}

// foldSteps makes room by joining the finished steps of each task.
func (r *run) foldSteps() {
	type task struct {
		mark   int
		name   string
		sliced bool
	}
	kept := map[task]*step{}
	latest, byMarks := r.steps[len(r.steps)-1].from, r.hasMarks()
	r.steps = slices.DeleteFunc(r.steps, func(s *step) bool {
		if s.leader != nil || latest.Sub(s.to) < stepLag && byMarks {
			return false
		}
		key := task{name: s.name}
		if byMarks {
			key = task{mark: r.markAt(s.middle()), sliced: s.sliced}
		}
		first, ok := kept[key]
		if !ok {
			kept[key] = s
			return false
		}
		first.cpu, first.peak = first.cpu+s.cpu, max(first.peak, s.peak)
		s.run, s.cpu, s.peak = nil, 0, 0
		return true
	})
}

// mark notes the start of a task. Past the limit, the last task takes the rest of the run.
func (r *run) mark(t Task) {
	if n := len(r.marks); n > 0 {
		t.Start = later(t.Start, r.marks[n-1].Start)
	}
	if len(r.marks) == maxTasks-1 {
		t = Task{Name: "(further tasks)", Start: t.Start}
	}
	if len(r.marks) < maxTasks {
		r.marks = append(r.marks, t)
	}
}

func (r *run) markFromLog(ev LogEvent, at time.Time) {
	switch {
	case r.runner != nil && r.runner.readable:
	case ev.Event == EventTaskStart:
		r.mark(Task{Name: cmp.Or(ev.Task, "(unnamed)"), Role: ev.Role, Start: at})
	case ev.TaskFailed && len(r.marks) > 0:
		last := &r.marks[len(r.marks)-1]
		last.Failed, last.ErrorClass = true, ev.taskClass
	}
}

func (r *run) hasMarks() bool { return len(r.marks) > 0 || r.runner != nil }

// markAt counts the tasks that had started by a time: zero is the start-up.
func (r *run) markAt(t time.Time) int {
	return sort.Search(len(r.marks), func(i int) bool { return r.marks[i].Start.After(t) })
}

// tasks sorts the steps into the tasks that were announced, or else shows each command as one.
func (r *run) tasks() []Task {
	if !r.hasMarks() {
		var tasks []Task
		for _, s := range r.steps {
			t := Task{Name: s.name, Module: s.module, Start: s.from, CPUSeconds: s.cpu.Seconds(), PeakMemoryBytes: s.peak}
			if s.leader == nil || r.settled {
				t.End = later(s.exit, s.to)
			}
			tasks = append(tasks, t)
		}
		return tasks
	}
	tasks := append([]Task{{Name: StartupTask, Start: r.Start}}, r.marks...)
	if len(r.marks) == 0 && !r.open() && !r.runner.readable && len(r.steps) > 0 {
		tasks[0].Name = "(whole run)" // neither the logs nor job_events gave its tasks
	}
	for i := range tasks {
		if tasks[i].End = r.End; i+1 < len(tasks) {
			tasks[i].End = tasks[i+1].Start
		}
		if !tasks[i].End.IsZero() {
			tasks[i].End = later(tasks[i].End, tasks[i].Start)
		}
	}
	for _, s := range r.steps {
		mark := r.markAt(s.middle())
		tasks[mark].CPUSeconds += s.cpu.Seconds()
		if mark == 0 || !s.sliced { // the runner and the playbook are the start-up's
			tasks[mark].PeakMemoryBytes = max(tasks[mark].PeakMemoryBytes, s.peak)
		}
	}
	if r.runner == nil && tasks[0].CPUSeconds == 0 {
		return tasks[1:]
	}
	return tasks
}

// taskOf names the task that a process works on.
func (r *run) taskOf(p *proc) string {
	if !r.hasMarks() {
		return p.step.name
	}
	mark := len(r.marks)
	if p.step != nil && !p.spansTasks() {
		mark = r.markAt(p.step.middle())
	}
	if mark == 0 {
		return StartupTask
	}
	return r.marks[mark-1].Name
}
