package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readJavaOperatorSDK reads the framework's lines, in any layout, and those of a reconciler
// whose layout prints the object. At its default level the framework logs only failures.
func readJavaOperatorSDK(l *logline.Line, e *LogEvent) bool {
	text := l.Prose()
	before, id, scoped := strings.Cut(text, "ResourceID{name='")
	if scoped {
		id, _, _ = strings.Cut(id, "}")
		e.Name, _, _ = strings.Cut(id, "'")
		if namespace := between(id, "namespace='", "'"); namespace != "null" {
			e.Namespace = namespace
		}
	} else if !readJavaContext(l, e) {
		return false
	}
	// Worker threads are called ReconcilerExecutor-CONTROLLER-NUMBER.
	if _, thread, found := strings.Cut(l.Text[:min(len(l.Text), maxSearched)], "ReconcilerExecutor-"); found {
		thread = leading(thread, alnum+"-._")
		e.Controller = strings.TrimSuffix(strings.TrimRight(thread, digits), "-")
	}

	switch {
	case containsAny(before, "rror during event processing"):
		e.Event = EventError
	case containsAny(before, "Exhausted retries"):
		e.Event, e.Abandoned = EventActivity, true
	case containsAny(before, "Executing events for custom resource"):
		e.Event, e.endExpected = EventStart, true
	case containsAny(before, "Event processing finished"):
		e.Event = EventEnd
	case scoped:
		// The rest of the framework's lines come from its watches and timers.
	case strings.HasSuffix(text, "Starting reconciliation"):
		e.Event = EventStart
	case strings.HasSuffix(text, "End of reconciliation"):
		e.Event = EventEnd
	default:
		e.Event = EventActivity
	}
	return true
}

// readJavaContext reads the object from the framework's diagnostic context: as
// fields of a JSON layout, or as the Flink operator's `[INFO ][namespace/name]`.
func readJavaContext(l *logline.Line, e *LogEvent) bool {
	field := l.Get
	if mdc := l.Get("mdc"); mdc.IsObject() {
		field = mdc.Member
	}
	if kind := field("resource.kind").String(); kind != "" && field("resource.uid").String() != "" {
		e.Group, e.Kind = apiGroup(field("resource.apiVersion").String()), kind
		e.Namespace, e.Name = field("resource.namespace").String(), field("resource.name").String()
		return e.Name != ""
	}
	head, rest, found := strings.Cut(l.Prose(), "][")
	key, _, _ := strings.Cut(rest, "] ")
	return found && strings.Contains(head, "o.a.f.k.o.") && strings.Contains(key, "/") && readKey(key, &e.Object)
}
