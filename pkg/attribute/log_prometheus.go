package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readPrometheusOperator reads its controllers' lines, which show no end.
func readPrometheusOperator(l *logline.Line, e *LogEvent) bool {
	key := l.String("key")
	if !strings.Contains(key, "/") || l.Has("reconcileID") {
		return false
	}
	subject, starts := cutPhrase(l.Message, "sync")
	starts = starts && subject != "" && !strings.Contains(subject, " ") && subject != "failed"

	kind := monitoringKind(strings.TrimSuffix(strings.TrimSuffix(l.Logger, "operator"), "-controller"))
	if kind == "" && starts {
		kind = monitoringKind(subject)
	}
	if kind == "" || !readKey(key, &e.Object) {
		return false
	}
	e.Group, e.Kind = "monitoring.coreos.com", kind
	switch _, verb, _ := strings.Cut(l.Message, " "); {
	case starts:
		e.Event = EventStart
	case verb == "added" || verb == "updated" || verb == "deleted":
		// These come from the watches, not from a sync.
	default:
		e.Event = EventActivity
	}
	return true
}

func monitoringKind(component string) string {
	switch component {
	case "prometheus":
		return "Prometheus"
	case "prometheusagent", "prometheus-agent":
		return "PrometheusAgent"
	case "alertmanager":
		return "Alertmanager"
	case "thanos", "thanos-ruler":
		return "ThanosRuler"
	}
	return ""
}
