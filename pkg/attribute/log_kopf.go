package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// kopfIdle follows every cycle, and is the only end of one for which no handler was due.
const kopfIdle = "Handling cycle is finished"

// readKopf reads the Python framework's lines. A handling cycle is a reconcile, and each handler a task.
func readKopf(l *logline.Line, e *LogEvent) bool {
	if rest, found := cutPhrase(l.Message, "Starting the watch-stream for"); found {
		// The resource is "plural.version.group", which does not give the kind.
		_, rest, _ = strings.Cut(firstWord(rest), ".")
		_, e.Group, _ = strings.Cut(rest, ".")
		e.Event, e.Declared = EventInformerStart, true
		return true
	}

	var o Object
	message := l.Message
	if strings.HasPrefix(message, "[") {
		if key, rest, found := strings.Cut(message[1:], "] "); found && readKey(key, &o) {
			message = rest
		}
	}
	// kopf's JSON has no logger. Its other lines have a prefix, but so have many programs'.
	inJSON := l.Logger == "" && !l.Has("reason") && !l.Has("controller") && readObjectReference(l.Get("object"), &o)
	if o.Name == "" {
		return false
	}
	event, task := kopfEvent(message)
	if event == EventActivity && !inJSON && !strings.HasPrefix(l.Logger, "kopf.") {
		return false
	}
	e.Event, e.Object, e.Task = event, o, task
	e.endExpected = event == EventStart
	e.closesOnly = hasPhrase(message, kopfIdle)
	e.TaskFailed = event == EventError && task != ""
	return true
}

func kopfEvent(message string) (event Event, task string) {
	if rest, found := cutPhrase(message, "Handler", "Timer", "Daemon"); found && strings.HasPrefix(rest, "'") {
		task, outcome, _ := strings.Cut(rest[1:], "' ")
		outcome, _, _ = strings.Cut(outcome, ":") // the exception's text follows
		switch {
		case hasPhrase(outcome, "is invoked"):
			return EventTaskStart, task
		case hasPhrase(outcome, "failed with an exception") && strings.Contains(outcome, "ignore"):
			// The handler's error policy lets the cycle go on.
		case hasPhrase(outcome, "failed", "has timed out", "has exceeded"):
			return EventError, task
		}
	}
	if rest, found := cutPhrase(message, "Invoking handler"); found {
		return EventTaskStart, strings.Trim(rest, "'.")
	}
	if hasPhrase(message, "All handlers succeeded", kopfIdle) {
		return EventEnd, ""
	}

	rest, found := cutPhrase(message, "Creation", "Updating", "Update", "Deletion", "Resuming")
	rest, _ = cutPhrase(rest, "event")
	switch {
	case !found:
	case hasPhrase(rest, "is in progress"), strings.HasPrefix(rest, ":"):
		return EventStart, ""
	case hasPhrase(rest, "is processed"):
		if strings.Contains(rest, " failed") && !strings.Contains(rest, " 0 failed") {
			return EventError, ""
		}
		return EventEnd, ""
	}
	return EventActivity, ""
}
