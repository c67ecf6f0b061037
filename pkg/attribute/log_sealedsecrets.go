package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readSealedSecrets reads the controller's lines. Only the echo of an Event shows a success.
func readSealedSecrets(l *logline.Line, e *LogEvent) bool {
	key := l.String("key")
	rest, failed := cutPhrase(l.Message, "Error updating")
	switch {
	case strings.HasPrefix(l.Message, `Event(v1.ObjectReference{Kind:"SealedSecret"`) && strings.Contains(l.Message, "reason: 'Unsealed'"):
		readRecordedEvent(l, e)
		e.Event, e.closesOnly = EventEnd, true
		return true
	case l.Message == "Updating" && len(l.Fields()) == 1:
		e.Event = EventStart
	case failed && strings.HasPrefix(rest, ", ") && hasPhrase(rest[2:], "will retry", "giving up"):
		e.Event = EventError
	case failed && strings.Contains(rest, ": the target Secret is immutable"):
		e.Event, e.Abandoned, key = EventError, true, between(rest, "", ":")
	default:
		return false
	}
	e.Group, e.Kind = "bitnami.com", "SealedSecret"
	return strings.Contains(key, "/") && readKey(key, &e.Object)
}
