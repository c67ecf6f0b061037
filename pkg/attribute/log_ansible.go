package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/errorclass"
)

// readAnsible reads ansible-operator's own lines, and the playbook output that it prints between them.
func readAnsible(l *logline.Line, e *LogEvent) bool {
	job := l.String("job")
	if !consistsOf(job, digits) || l.Has("reconcileID") {
		return false // some other operator's kind of job
	}
	eventType := l.String("event_type")
	if job == "" && (eventType == "" || !l.Has("gvk")) && !hasPhrase(l.Message, runnerSucceeded) {
		return l.Level == logline.NoLevel && readAnsibleOutput(l.Text, e)
	}

	e.Event, e.ReconcileID = EventActivity, job
	e.Namespace, e.Name = l.String("namespace"), l.String("name")
	readGVK(l.String("gvk"), &e.Object)
	switch {
	case eventType != "":
		readAnsibleEvent(l, eventType, e)
	case hasPhrase(l.Message, runnerSucceeded):
		e.Event = EventEnd
	case runFailed(l):
		e.Event, e.taskClass = EventError, lastFailureIn(l.Text)
	}
	return true
}

const runnerSucceeded = "Ansible-runner exited successfully"

// runFailed separates the errors that end a run from those that the operator only mentions.
// Their message is the playbook's whole output, so it is the error that decides.
func runFailed(l *logline.Line) bool {
	if l.Logger == "runner" && l.Level == logline.Error && !hasPhrase(l.Message, "Error", "Latest artifacts") {
		return true
	}
	return hasPhrase(errorText(l), "exit status", "signal:", "did not receive playbook_on_stats") ||
		hasPhrase(l.Message, "error from ansible-runner", "did not receive playbook_on_stats",
			"Unable to run ansible runner", "Unable to generate kubeconfig", "Failed to get ansible-runner stdout")
}

// quotedJSON undoes the quoting of JSON within a log line's string.
var quotedJSON = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, " ")

// lastFailureIn classifies the last result in a playbook's output: `fatal: [localhost]: FAILED! => {…}`.
func lastFailureIn(output string) ErrorClass {
	i := strings.LastIndex(output, "FAILED! =")
	if i < 0 {
		return ""
	}
	_, result, _ := strings.Cut(output[i:min(len(output), i+maxSearched)], "{")
	return ErrorClass(errorclass.OfAnsible(strings.NewReader("{" + quotedJSON.Replace(result))))
}

// readAnsibleEvent goes by the event's type, since --ansible-log-events=everything blanks the message.
func readAnsibleEvent(l *logline.Line, eventType string, e *LogEvent) {
	data := l.Get("EventData")
	switch eventType {
	case "playbook_on_task_start", "playbook_on_handler_task_start":
		name := l.String("EventData.Name")
		if data.IsObject() {
			name = data.Member("name").String()
		} else if rest, found := strings.CutPrefix(l.Message, "[playbook task]: "); found {
			name = rest
		}
		e.Event = EventTaskStart
		e.Role, e.Task = splitTaskName(name)
	case "runner_on_failed":
		e.Task = l.String("EventData.Task")
		if data.IsObject() {
			e.Role, e.Task = data.Member("role").String(), data.Member("task").String()
		}
		e.TaskFailed = data.Member("ignore_errors").String() != "true"
		e.taskClass = ErrorClass(errorclass.OfAnsible(strings.NewReader(data.Member("res").JSON())))
	case "playbook_on_stats":
		e.Event, e.provisional = EventEnd, true
		if changed := data.Member("changed"); changed.IsObject() {
			e.Effect = EffectChanged
			if n := changed.Member("localhost").String(); n == "" || n == "0" {
				e.Effect = EffectUnchanged
			}
		}
	}
}

// readAnsibleOutput reads the banners on stdout. One that is indented heads a task's result, not its start.
func readAnsibleOutput(text string, e *LogEvent) bool {
	if rest, found := cutPhrase(text, "TASK", "RUNNING HANDLER"); found && strings.HasPrefix(rest, "[") {
		name, closed := strings.CutSuffix(strings.TrimRight(rest[1:], "* "), "]")
		if closed {
			e.Event = EventTaskStart
			e.Role, e.Task = splitTaskName(name)
		}
		return closed
	}

	// ----- Ansible Task Status Event StdOut (group/version, Kind=Widget, name/namespace) -----
	subject, found := strings.CutPrefix(strings.TrimLeft(text, "- "), "Ansible Task Status Event StdOut")
	if !found {
		return false
	}
	e.Event, e.provisional = EventEnd, true
	subject = strings.TrimSuffix(strings.Trim(subject, "- ("), ")")
	if i := strings.LastIndex(subject, ", "); i >= 0 && readGVK(subject[:i], &e.Object) {
		e.Name, e.Namespace, _ = strings.Cut(subject[i+2:], "/")
	}
	return true
}

func splitTaskName(s string) (role, task string) {
	if role, task, found := strings.Cut(s, " : "); found && !strings.Contains(role, " ") {
		return role, task
	}
	return "", s
}
