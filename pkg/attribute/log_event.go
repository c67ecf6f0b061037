package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readRecordedEvent reads the echo of a Kubernetes Event, which names its object in full.
func readRecordedEvent(l *logline.Line, e *LogEvent) bool {
	reason := l.String("reason")
	switch reference, printed := strings.CutPrefix(l.Message, "Event(v1.ObjectReference{"); {
	case printed: // Event(v1.ObjectReference{Kind:"Widget", …}): type: 'Normal' reason: 'Synced' …
		reference, rest, _ := strings.Cut(reference, "}): ")
		member := func(name string) string { return between(reference, name+`:"`, `"`) }
		e.Object = Object{apiGroup(member("APIVersion")), member("Kind"), member("Namespace"), member("Name"), member("UID")}
		reason = between(rest, "reason: '", "'")
	case l.Message == "Event occurred":
		readRef(l.Get("object"), &e.Object)
		e.Group, e.Kind = apiGroup(l.String("apiVersion")), l.String("kind")
	case lastName(l.Logger) == "events" || reason != "" && l.Has("object") && !l.Has("reconcileID"):
		readObjectReference(l.Get("object"), &e.Object)
	default:
		return false
	}
	if e.Name != "" && reason != "LeaderElection" {
		e.Event = EventActivity
	}
	return true
}

// between returns what stands between the first opening and the closing after it.
func between(s, opening, closing string) string {
	_, s, _ = strings.Cut(s, opening)
	s, _, _ = strings.Cut(s, closing)
	return s
}
