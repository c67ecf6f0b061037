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
	switch message := l.Message; {
	case message == "Reconciling":
		e.Event, e.endExpected = EventStart, true
	case hasPhrase(message, "Reconciled release"):
		e.Event, e.Effect = EventEnd, EffectUnchanged
	case hasPhrase(message, "Installed release", "Upgraded release", "Updated release", "Uninstalled release"):
		e.Event, e.Effect = EventEnd, EffectChanged
	case hasPhrase(message, "Release failed", "Failed to sync release", "Failed to reconcile release", "Failed to install release",
		"Failed to update release", "Failed to uninstall release", "Failed to get release manager"):
		e.Event = EventError
	default:
		e.Event = EventActivity
	}
	return true
}

// readFluxHelmOperator reads the first Flux's helm-operator, whose message is in a field named for its level.
func readFluxHelmOperator(l *logline.Line, e *LogEvent) bool {
	namespace, name, found := strings.Cut(l.String("resource"), ":helmrelease/")
	if !found {
		return false
	}
	e.Event, e.Object = EventActivity, Object{Group: "helm.fluxcd.io", Kind: "HelmRelease", Namespace: namespace, Name: name}
	switch info := l.String("info"); {
	case info == "starting sync run":
		e.Event = EventStart
	case l.Has("error"):
		e.Event = EventError
	case hasPhrase(info, "no changes"):
		e.Event, e.Effect = EventEnd, EffectUnchanged
	case hasPhrase(info, "installation succeeded", "upgrade succeeded"):
		e.Event, e.Effect = EventEnd, EffectChanged
	}
	return true
}
