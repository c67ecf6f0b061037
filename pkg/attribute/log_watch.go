package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readWatch reads the start of an informer: one that a controller declares, or any that client-go runs.
func readWatch(l *logline.Line, e *LogEvent) bool {
	if rest, found := cutPhrase(l.Message, "Starting reflector", "Listing and watching", "Caches populated for", "Caches populated"); found {
		e.Event = EventInformerStart
		if rest == "" {
			rest = l.String("type")
		}
		readWatchedType(rest, &e.Object)
		return true
	}

	switch {
	case hasPhrase(l.Message, "Starting EventSource"):
		readEventSource(l, e)
	case hasPhrase(l.Message, "Watching resource", "Watching child resource", "Watching dependent resource"):
		// ansible-operator and the helm operator name what controller-runtime sees only as unstructured.
		if kind := l.String("kind", "Options.Kind"); !readGVK(kind, &e.Object) {
			e.Group, e.Kind = l.String("Options.Group"), kind
		}
		if l.Has("apiVersion") {
			e.Group = apiGroup(l.String("apiVersion"))
		}
	case hasPhrase(l.Message, "Started watching GVK"): // Crossplane's, for what a composition makes
		readGVK(l.String("watched-gvk"), &e.Object)
		e.Controller = l.Last("controller").String()
	default:
		return false
	}
	e.Event, e.Declared = EventInformerStart, true
	return true
}

func readEventSource(l *logline.Line, e *LogEvent) {
	var own LogEvent
	readController(l, &own)
	e.Controller = own.Controller

	source := l.Last("source") // slog can put its own first: the caller
	watched, _ := strings.CutPrefix(source.String(), "kind source: ")
	readWatchedType(watched, &e.Object)
	if source.IsObject() {
		object := source.Member("Type")
		e.Group, e.Kind = apiGroup(object.Member("apiVersion").String()), object.Member("kind").String()
	}
	// Old versions print an empty kind for a typed object: the controller's own is the best guess.
	unnamed := e.Kind == "" && (source.IsObject() || strings.HasSuffix(watched, "Kind="))
	if unnamed || e.Group == "" && e.Kind == own.Kind {
		e.Group, e.Kind = own.Group, own.Kind
	}
}

// readWatchedType reads the kind that s starts with: "*v1.Secret", "apps/v1, Kind=Deployment"
// or "*unstructured.Unstructured[apps/v1 Deployment]". A Go type does not give its group.
func readWatchedType(s string, o *Object) {
	if !strings.HasPrefix(s, "*") {
		if readGVK(s, o) {
			o.Kind = firstWord(o.Kind)
		}
		return
	}
	goType, detail, _ := strings.Cut(s, "[")
	if apiVersion, kind, found := strings.Cut(detail, " "); found && !strings.Contains(goType, " ") {
		o.Group = apiGroup(apiVersion)
		o.Kind, _, _ = strings.Cut(kind, "]")
	} else if kind := lastName(firstWord(goType)); isKind(kind) && kind != "Unstructured" && kind != "PartialObjectMetadata" {
		o.Kind = kind
	}
}
