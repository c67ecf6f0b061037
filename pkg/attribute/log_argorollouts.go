package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// rolloutsKinds is in order of ownership: a Rollout's lines also name the runs that it creates.
var rolloutsKinds = [...]struct{ key, kind string }{{"rollout", "Rollout"}, {"experiment", "Experiment"}, {"analysisrun", "AnalysisRun"}}

// readArgoRollouts reads the lines of Argo Rollouts' three controllers.
func readArgoRollouts(l *logline.Line, e *LogEvent) bool {
	if !isArgoLine(l) || comesFirst(l, "application", "rollout") {
		return false
	}
	for _, k := range rolloutsKinds {
		if !readKey(l.String(k.key), &e.Object) {
			continue
		}
		e.Namespace = cmp.Or(e.Namespace, l.String("namespace"))
		e.Event, e.Group, e.Kind = EventActivity, argoGroup, k.kind
		switch {
		case hasPhrase(l.Message, "Started syncing"):
			// An object that is gone, or finished, has no end line.
			e.Event = EventStart
		case hasPhrase(l.Message, "Reconciliation completed"):
			e.Event, e.Duration = EventEnd, leadingDuration(l.String("time_ms")+"ms")
		case strings.Contains(l.Message, " syncHandler error"):
			e.Event = EventError
		}
		return l.Has("namespace") || e.Namespace != "" && e.Event != EventActivity
	}
	return false
}
