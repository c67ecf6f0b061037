package attribute

import (
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// strimziProgress is a little over the minute between two reports of progress.
const strimziProgress = 75 * time.Second

// readStrimzi reads `Reconciliation #12(timer) Kafka(namespace/name): message`, in any log4j layout.
func readStrimzi(l *logline.Line, e *LogEvent) bool {
	_, rest, found := strings.Cut(l.Prose(), "Reconciliation #")
	if !found {
		return false
	}
	number, rest, _ := strings.Cut(rest, "(")
	_, rest, _ = strings.Cut(rest, ") ") // the trigger
	kind, rest, _ := strings.Cut(rest, "(")
	key, message, found := strings.Cut(rest, "): ")
	if !found || number == "" || !consistsOf(number, digits) || !isKind(kind) || !readKey(key, &e.Object) {
		return false
	}
	e.Event, e.Group, e.Kind, e.ReconcileID = EventActivity, "kafka.strimzi.io", kind, number
	if kind == "StrimziPodSet" {
		e.Group = "core.strimzi.io"
	}

	switch {
	case containsAny(message, " will be checked for creation", " will be reconciled", " should be created or updated", " should be deleted"):
		e.Event, e.endExpected = EventStart, true
	case message == "reconciled", hasPhrase(message, "Reconciliation succeeded"):
		e.Event = EventEnd
	case hasPhrase(message, "Failed to reconcile", "Reconciliation failed"), strings.HasSuffix(message, " reconciliation failed"):
		e.Event = EventError
	case hasPhrase(message, "Reconciliation is in progress"):
		// It is logged each minute for as long as the reconcile holds the object's lock.
		e.lasts = strimziProgress
	case containsAny(message, "acquire lock", "Enqueueing"), strings.Contains(message, " in namespace ") && containsAny(message, " was ADDED", " was MODIFIED", " was DELETED"):
		// These come from the watches, or from an attempt that waits for the one that runs.
		e.Event = EventNone
	}
	return true
}
