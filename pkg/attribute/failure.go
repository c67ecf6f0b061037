package attribute

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A failure is what the log has said of where a run failed. Its tasks can be learnt
// later, so the one to blame is picked only when they are shown.
type failure struct {
	at time.Time
	// task is set where a line names it.
	task string
	// byCommand, command and taskClass are a LogEvent's commandFailed, command and taskClass.
	byCommand bool
	command   uint32
	taskClass ErrorClass
}

func (c ErrorClass) known() bool { return c != "" && c != ErrorOther }

// fail keeps the first error that has a class: later ones tend to wrap it.
func (r *run) fail(class ErrorClass) {
	r.conclude(ResultError)
	if class != "" && !r.ErrorClass.known() {
		r.ErrorClass, r.changed = class, true
	}
}

// note keeps the first line that points at a task.
func (f *failure) note(ev LogEvent, at time.Time) {
	if f.task == "" && !f.byCommand {
		f.at, f.task, f.byCommand, f.command = at, ev.Task, ev.commandFailed && ev.Dialect != dialectAnsible, ev.command
	}
	f.taskClass = cmp.Or(f.taskClass, ev.taskClass)
}

// blame marks the task at which a reconcile failed, and gives both the more telling of their classes.
func (f *failure) blame(r *Reconcile) {
	task := r.FailedTask()
	if task == nil {
		if task = f.culprit(r); task == nil {
			return
		}
		task.Failed, task.ErrorClass = true, r.ErrorClass
	}
	if !task.ErrorClass.known() {
		task.ErrorClass = cmp.Or(f.taskClass, ErrorOther)
	}
	// ansible-runner exits with the same status whatever a task failed of.
	if task.ErrorClass.known() || r.ErrorClass == "" {
		r.ErrorClass = task.ErrorClass
	}
}

// culprit returns the task that the log names, or the command that it says has failed. An error
// of the operator's own, such as a conflict on the status, has none.
func (f *failure) culprit(r *Reconcile) *Task {
	last := func(accept func(Task) bool) *Task {
		for i, t := range slices.Backward(r.Tasks) {
			if t.Name != StartupTask && !t.Start.After(f.at.Add(logBlur)) && accept(t) {
				return &r.Tasks[i]
			}
		}
		return nil
	}
	switch {
	case f.task != "":
		if task := last(func(t Task) bool { return t.Name == f.task || strings.HasSuffix(t.Name, " "+f.task) }); task != nil {
			return task
		}
		r.Tasks = append(r.Tasks, Task{Name: f.task, Start: f.at, End: f.at})
		return &r.Tasks[len(r.Tasks)-1]
	case f.byCommand:
		named := last(func(t Task) bool {
			return slices.ContainsFunc(strings.Fields(t.Name), func(word string) bool { return wordingOf(word) == f.command })
		})
		return cmp.Or(named, last(func(Task) bool { return true }))
	}
	return nil
}
