package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// readCrossplane reads the debug lines of crossplane-runtime's reconcilers, and upjet's about a workspace.
func readCrossplane(l *logline.Line, e *LogEvent) bool {
	if uid, _ := cutUID(l.String("workspace")); uid != "" {
		e.Event, e.UID = EventActivity, uid
		readContext(l, e)
		return true
	}
	if !strings.Contains(l.String("controller"), "/") || !l.Has("request") && !l.Has("request.name") {
		// upjet's own clients log the object without the request, and its asynchronous ones under other keys.
		uid := l.String("uid", "trackerUID")
		if !l.Has("gvk") || !names.IsUID(uid) {
			return false
		}
		readGVK(l.String("gvk"), &e.Object)
		e.Event, e.UID = EventActivity, uid
		e.Namespace, e.Name = l.String("namespace", "resourceNamespace"), l.String("name", "resourceName")
		return true
	}

	if !readContext(l, e) && e.UID == "" {
		return false
	}
	e.Event = EventActivity
	switch message := l.Message; {
	case message == "Reconciling":
		e.Event, e.endExpected = EventStart, strings.HasPrefix(e.Controller, "managed/")
	case hasPhrase(message, "External resource is up to date", "Waiting for external resource existence",
		"Skipping update due to managementPolicies", "Reconciliation is paused", "External resource does not exist", "Delay external deletion"):
		e.Event, e.Effect = EventEnd, EffectUnchanged
	case hasPhrase(message, "Successfully requested", "Successfully deleted"):
		e.Event, e.Effect = EventEnd, EffectChanged
	case hasPhrase(message, "Successfully composed resources", "Successfully reconciled"):
		e.Event = EventEnd
	case hasPhrase(message, "Cannot disconnect", "Cannot record change log", "Cannot determine creation result, but"):
		// The reconcile goes on.
	case hasPhrase(message, "Cannot", "Reconciler error"):
		e.Event = EventError
	}
	return true
}

// readCrossplaneKind reads a controller's name: "managed/group/version, kind=bucket" or "managed/bucket.group".
func readCrossplaneKind(controller string, o *Object) {
	_, subject, _ := strings.Cut(controller, "/")
	if !readGVK(subject, o) {
		if kind, group, found := strings.Cut(subject, "."); found {
			o.Group, o.Kind = group, kind
		}
	}
}
