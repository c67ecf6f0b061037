package attribute

import (
	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readArgoCD reads the application controller's lines. A refresh is a reconcile.
func readArgoCD(l *logline.Line, e *LogEvent) bool {
	if l.Has("controller") || !readKey(l.String("application"), &e.Object) {
		return false
	}
	if e.Namespace == "" {
		e.Namespace = l.String("app-namespace")
	}
	e.Group, e.Kind = "argoproj.io", "Application"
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
