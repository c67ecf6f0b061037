package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// The operators here drive client-go's work queue themselves, and name an object by its key.

func readWorkqueue(l *logline.Line, e *LogEvent) bool {
	return readCertManager(l, e) || readPrometheusOperator(l, e) || readSyncFailure(l, e) || readSynced(l, e)
}

func readCertManager(l *logline.Line, e *LogEvent) bool {
	ours := strings.HasPrefix(l.Logger, "cert-manager") && !l.Has("reconcileID")
	key := l.String("key")
	switch {
	case l.Message == "syncing item":
		e.Event, e.endExpected = EventStart, true
	case hasPhrase(l.Message, "finished processing work item"):
		e.Event = EventEnd
	case hasPhrase(l.Message, "re-queuing item"):
		e.Event = EventError
	case ours && strings.Contains(key, "/") && readKey(key, &e.Object):
		e.Event = EventActivity
	case ours && l.Has("resource_name"):
		e.Event = EventActivity
	default:
		return false
	}
	if !readKey(key, &e.Object) {
		e.Kind, e.Namespace, e.Name = l.String("resource_kind"), l.String("resource_namespace"), l.String("resource_name")
	}
	e.Controller = certManagerController(l.Logger)
	return true
}

// certManagerController finds the controller in "cert-manager/controller/orders/more" or "cert-manager.orders".
func certManagerController(logger string) string {
	rest, found := strings.CutPrefix(logger, "cert-manager")
	if !found {
		return ""
	}
	for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '/' || r == '.' }) {
		if name != "controller" {
			return name
		}
	}
	return ""
}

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

// readSyncFailure reads `sync "key" failed` and `error syncing 'key'`, which
// client-go's HandleError prints as the message or as the error.
func readSyncFailure(l *logline.Line, e *LogEvent) bool {
	if l.Has("reconcileID") {
		return false
	}
	for _, text := range [...]string{l.Message, errorText(l)} {
		rest, failed := cutPhrase(text, "error syncing")
		if key, found := cutPhrase(text, "sync"); found {
			rest, failed = key, strings.Contains(key, `" failed`)
		}
		if failed && readQuotedKey(rest, &e.Object) {
			e.Event = EventError
			return true
		}
	}
	return false
}

// readSynced reads `Successfully synced 'key'` and `Finished syncing job "key" (2ms)`.
func readSynced(l *logline.Line, e *LogEvent) bool {
	rest, found := cutPhrase(l.Message, "Successfully synced", "Finished syncing")
	if !found || l.Has("controller") {
		return false
	}
	_, afterKind, _ := strings.Cut(rest, " ")
	if !readQuotedKey(rest, &e.Object) && !readQuotedKey(afterKind, &e.Object) {
		return false
	}
	e.Event, e.Duration = EventEnd, leadingDuration(between(rest, "(", ")"))
	return true
}

func readQuotedKey(s string, o *Object) bool {
	word := firstWord(s)
	return strings.IndexAny(word, `"'`) == 0 && readKey(strings.Trim(word, `"'`), o)
}
