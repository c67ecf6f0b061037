package attribute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readWorkqueue reads controllers that drive client-go's work queue themselves, in the
// wordings of kube-controller-manager and sample-controller. They name an object by its key.
func readWorkqueue(l *logline.Line, e *LogEvent) bool {
	if l.Has("reconcileID") || !readSyncFailure(l, e) && !readSync(l, e) {
		return false
	}
	// The replica set controller also serves ReplicationControllers, and says which.
	if kind := l.String("kind"); isKind(kind) {
		e.Kind = kind
	}
	e.Kind = cmp.Or(e.Kind, kindsByFile[l.File])
	return true
}

// kindsByFile gives the kind that each of kube-controller-manager's source files syncs, since its errors seldom do.
var kindsByFile = map[string]string{
	"deployment_controller.go":    "Deployment",
	"replica_set.go":              "ReplicaSet",
	"stateful_set.go":             "StatefulSet",
	"daemon_controller.go":        "DaemonSet",
	"job_controller.go":           "Job",
	"cronjob_controllerv2.go":     "CronJob",
	"namespace_controller.go":     "Namespace",
	"disruption.go":               "PodDisruptionBudget",
	"endpoints_controller.go":     "Service",
	"endpointslice_controller.go": "Service",
}

// readSyncFailure reads a failure that client-go's HandleError prints as the message or as the error.
func readSyncFailure(l *logline.Line, e *LogEvent) bool {
	for _, text := range [...]string{l.Message, errorText(l)} {
		var named bool
		if rest, found := cutPhrase(text, "error syncing", "error processing", "failed to sync"); found {
			named = readSubject(l, rest, &e.Object)
		} else if rest, found := cutPhrase(text, "Dropping"); found {
			named = strings.Contains(rest, " out of the queue") && readSubject(l, rest, &e.Object)
		} else if rest, found := cutPhrase(text, "sync"); found {
			named = strings.Contains(rest, `" failed`) && readQuotedKey(rest, &e.Object)
		} else if rest, found := cutPhrase(text, "deletion of namespace"); found {
			named = readKeyBefore(rest, " failed", &e.Object)
		} else if key, _, found := strings.Cut(text, " failed with : "); found {
			named = kindsByFile[l.File] != "" && readKey(key, &e.Object)
		}
		if named {
			e.Event = EventError
			return true
		}
	}
	return false
}

// readSync reads `Successfully synced 'key'` and `Finished syncing job "key" (2ms)`, and their structured forms.
func readSync(l *logline.Line, e *LogEvent) bool {
	if l.Has("controller") {
		return false
	}
	if rest, found := cutPhrase(l.Message, "Started syncing"); found && readSubject(l, rest, &e.Object) {
		e.Event = EventStart
	} else if rest, found := cutPhrase(l.Message, "Successfully synced", "Finished syncing"); found && readSubject(l, rest, &e.Object) {
		e.Event = EventEnd
		e.Duration = cmp.Or(leadingDuration(between(rest, "(", ")")), l.Get("duration").Duration(), l.Get("elapsed").Duration())
	}
	return e.Event != EventNone
}

// readSubject finds the key that follows a phrase, perhaps after its kind. A structured line has it in a field.
func readSubject(l *logline.Line, rest string, o *Object) bool {
	kind, afterKind, _ := strings.Cut(rest, " ")
	kind = firstWord(kind)
	if readQuotedKey(rest, o) || readQuotedKey(afterKind, o) {
		return true
	}
	inField := func(holdsKey func(string) bool) bool {
		return slices.ContainsFunc(l.Fields(), func(f logline.Field) bool {
			return holdsKey(f.Key) && comesFirst(l, f.Key, "name") && readQualifiedRef(f.Value, o)
		})
	}
	// A key without quotes could as well be a path or an image, unless it follows the kind that is synced here.
	synced, key := kindsByFile[l.File], firstWord(afterKind)
	_, isSynced := cutPrefixFold(kind, synced)
	after, spaced := strings.CutPrefix(strings.TrimPrefix(afterKind, key), " ")
	standsAlone := strings.HasPrefix(rest, kind+" ") && (!spaced || !strings.Contains(firstWord(after), "/"))
	return inField(func(field string) bool { return strings.EqualFold(field, kind) }) ||
		synced != "" && isSynced && standsAlone && strings.Contains(key, "/") && readKey(key, o) ||
		inField(func(field string) bool { return field == "key" || field == "objectReference" || field == "objectName" })
}

func readQuotedKey(s string, o *Object) bool {
	word := firstWord(s)
	return strings.IndexAny(word, `"'`) == 0 && readKey(strings.Trim(word, `"'`), o)
}
