package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readKubeRS reads a Rust operator's lines. kube-rs logs nothing of a reconcile itself, but
// runs it in a span that names the object, and hands its result to the operator to print.
func readKubeRS(l *logline.Line, e *LogEvent) bool {
	if l.File != "" || l.Has("controller") || l.Has("reconcileID") { // a Go program's, which spares the search
		return false
	}
	text := l.Text[:min(len(l.Text), maxSearched)]
	_, ref, inSpan := strings.Cut(text, "object.ref")
	if !inSpan && !strings.Contains(text, "econcile") {
		return false
	}
	message := tracingMessage(l)
	if inSpan && readObjectRef(strings.TrimLeft(ref, `=": `), &e.Object) {
		// The subject of a start or an end must be the object, not one of its parts.
		event, subject, _ := reconcileWording(message, e.Kind)
		if e.Event = event; subject != "" && !strings.EqualFold(firstWord(subject), e.Kind) && !strings.Contains(subject, e.Name) {
			e.Event = EventActivity
		}
		e.wording = wordingOf(message)
		return true
	}

	switch {
	case hasPhrase(message, "Reconciled"):
		e.Event = EventEnd
	case hasPhrase(message, "Failed to reconcile", "Reconcile failed", "Reconcile error"):
		e.Event = EventError
	default:
		return false
	}
	for _, opening := range [...]string{"object=", `"object":"`, "reconciler for object "} {
		if _, ref, found := strings.Cut(text, opening); found && readObjectRef(ref, &e.Object) {
			return true
		}
	}
	return readObjectRefStruct(l.Prose(), &e.Object) || readObjectRefStruct(message, &e.Object)
}

// tracingMessage finds the message in the tracing crate's `span{fields}:span: target: message`, or in its JSON.
func tracingMessage(l *logline.Line) string {
	if strings.HasPrefix(l.Text, "{") {
		return cmp.Or(l.Get("fields").Member("message").String(), l.Message)
	}
	message := l.Message
	if _, spans, found := strings.Cut(l.Prose(), "reconciling object"); found {
		depth := 0
		for i := range len(spans) {
			if depth == 0 && strings.HasPrefix(spans[i:], ": ") {
				message = spans[i+2:]
				break
			}
			switch spans[i] {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
	}
	for { // the target, and the file and line
		word, rest, _ := strings.Cut(message, " ")
		if !strings.HasSuffix(word, ":") || isCapitalized(word) {
			return message
		}
		message = rest
	}
}

// readObjectRef reads the `Kind.version.group/name.namespace` that s starts with.
// A cluster-scoped name with a dot in it cannot be told from that.
func readObjectRef(s string, o *Object) bool {
	gvk, name, _ := strings.Cut(leading(s, alnum+"-./"), "/")
	kind, rest, _ := strings.Cut(gvk, ".")
	version, group, _ := strings.Cut(rest, ".")
	if !isKind(kind) || !isAPIVersion(version) || name == "" {
		return false
	}
	*o = Object{Group: group, Kind: kind, Name: name}
	if i := strings.LastIndexByte(name, '.'); i >= 0 {
		o.Name, o.Namespace = name[:i], name[i+1:]
	}
	return true
}

// readObjectRefStruct reads `ObjectRef { dyntype: (), name: "blue", namespace: Some("a"), … }`.
func readObjectRefStruct(s string, o *Object) bool {
	_, ref, _ := strings.Cut(s, "ObjectRef { ")
	o.Group, o.Kind = between(ref, ` group: "`, `"`), between(ref, ` kind: "`, `"`)
	o.Namespace, o.Name = between(ref, ` namespace: Some("`, `"`), between(ref, ` name: "`, `"`)
	return o.Name != ""
}
