package attribute

import (
	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

const argoGroup = "argoproj.io"

// readArgoCD reads the application controller's lines. A refresh is a reconcile.
func readArgoCD(l *logline.Line, e *LogEvent) bool {
	if readApplicationSet(l, e) {
		return true
	}
	if l.Has("controller") || !readKey(l.String("application"), &e.Object) {
		return false
	}
	if e.Namespace == "" {
		e.Namespace = l.String("app-namespace")
	}
	e.Group, e.Kind = argoGroup, "Application"
	switch {
	case hasPhrase(l.Message, "Refreshing app status"):
		e.Event, e.endExpected = EventStart, true
	case hasPhrase(l.Message, "Reconciliation completed"):
		e.Event, e.Duration = EventEnd, leadingDuration(l.String("time_ms")+"ms")
	case hasPhrase(l.Message, "Requesting app refresh", "Ignoring change"):
		// These come from the watches, not from a refresh.
	default:
		e.Event = EventActivity
	}
	return true
}

// readApplicationSet reads the ApplicationSet controller's lines, which tell no start.
func readApplicationSet(l *logline.Line, e *LogEvent) bool {
	if l.Has("controller") || !readRef(l.Get("applicationset"), &e.Object) {
		return false
	}
	e.Event, e.Group, e.Kind = EventActivity, argoGroup, "ApplicationSet"
	if rest, found := cutPhrase(l.Message, "end reconcile"); found {
		took, _ := cutPhrase(rest, "in")
		e.Event, e.Duration = EventEnd, leadingDuration(took)
	}
	return true
}
