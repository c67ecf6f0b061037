package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readHelm reads the helm operator's lines. At its default level it logs only the ends.
func readHelm(l *logline.Line, e *LogEvent) bool {
	if l.Logger != "helm.controller" || !l.Has("name") {
		return false
	}
	e.Group, e.Kind = apiGroup(l.String("apiVersion")), l.String("kind")
	e.Namespace, e.Name = l.String("namespace"), l.String("name")
	switch message := strings.TrimSuffix(l.Message, "."); message {
	case "Reconciling":
		e.Event, e.EndExpected = EventStart, true
	case "Reconciled release":
		e.Event, e.Effect = EventEnd, EffectUnchanged
	case "Installed release", "Upgraded release", "Updated release", "Uninstalled release":
		e.Event, e.Effect = EventEnd, EffectChanged
	case "Release failed", "Failed to sync release", "Failed to reconcile release", "Failed to uninstall release", "Failed to get release manager":
		e.Event = EventError
	default:
		e.Event = EventActivity
	}
	return true
}
