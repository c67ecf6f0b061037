package attribute

import (
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

const argoGroup = "argoproj.io"

// readArgoCD reads the application controller's lines. A refresh is a reconcile.
func readArgoCD(l *logline.Line, e *LogEvent) bool {
	if readApplicationSet(l, e) {
		return true
	}
	if key := l.String("application"); key == "" || !namesApplication(l, key) || !readKey(key, &e.Object) {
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

// namesApplication tells Argo CD's field from another program's of that name, which can hold anything.
func namesApplication(l *logline.Line, key string) bool {
	if l.Has("controller") {
		return false
	}
	return l.Has("app-namespace") || l.Has("syncId") || l.Has("dest-server") ||
		hasPhrase(l.Message, "Refreshing app status", "Comparing app state", "GetRepoObjs stats", "Update successful", "No status changes", "Skipping auto-sync") ||
		isArgoLine(l) && !slices.ContainsFunc([]string{"namespace", "key", "rollout"}, l.Has) &&
			(strings.Contains(key, "/") || hasPhrase(l.Message, "Reconciliation completed"))
}

// isArgoLine reports whether a line has none of what Argo's logrus never writes, and no other place for an object.
func isArgoLine(l *logline.Line) bool {
	return l.Level != logline.NoLevel && l.File == "" && l.Logger == "" && !slices.ContainsFunc([]string{"controller", "reconciler kind", "name", "object", "err"}, l.Has)
}

// readApplicationSet reads the ApplicationSet controller's lines, which show no start.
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
