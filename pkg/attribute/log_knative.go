package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// readKnative reads the lines of knative.dev/pkg's controllers, Tekton's among them. At
// their default level they log only the ends. A reconcile's lines share a trace id.
func readKnative(l *logline.Line, e *LogEvent) bool {
	controller := l.String("knative.dev/controller")
	if controller == "" && !l.Has("knative.dev/traceid") {
		return false
	}
	e.Controller = controller
	if kind := l.String("knative.dev/kind"); isCapitalized(lastName(kind)) { // "group.Kind"
		e.Kind = lastName(kind)
		e.Group = strings.TrimSuffix(strings.TrimSuffix(kind, e.Kind), ".")
	}
	if id := l.String("knative.dev/traceid"); names.IsUID(id) && readKey(l.String("knative.dev/key"), &e.Object) {
		e.Event, e.ReconcileID = EventActivity, id
	}

	if key, found := cutPhrase(l.Message, "Processing from queue"); found && readKeyBefore(key, " (depth", &e.Object) {
		e.Event = EventStart
	} else if key, found := cutPhrase(l.Message, "Requeuing key"); found && readKeyBefore(key, " (by request)", &e.Object) {
		e.Event, e.closesOnly = EventEnd, true
	} else if outcome, found := cutPhrase(l.Message, "Reconcile"); found && e.Name != "" && hasPhrase(outcome, "succeeded", "failed", "error") {
		if e.Event = EventError; hasPhrase(outcome, "succeeded") {
			e.Event = EventEnd
		}
		_, took, _ := strings.Cut(outcome, "Time taken: ")
		e.Duration = cmp.Or(l.Get("duration").Duration(), leadingDuration(took))
	}
	return true
}
