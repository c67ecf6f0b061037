package attribute

import (
	"cmp"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readClientGo reads what client-go says in any operator: throttling and a lost lease.
func readClientGo(l *logline.Line, e *LogEvent) bool {
	if wait, ok := throttledFor(l); ok {
		e.Event, e.Duration = EventThrottled, wait
		readContext(l, e)
		return true
	}
	if lostLease(l) {
		e.Event = EventLeaderLost
		return true
	}
	return false
}

func throttledFor(l *logline.Line) (time.Duration, bool) {
	if hasPhrase(l.Message, "Waited before sending request") {
		return l.Get("delay").Duration(), true
	}
	rest, found := cutPhrase(l.Message, "Throttling request took", "Waited for")
	if !found || !strings.Contains(rest, "request:") && !strings.Contains(rest, "throttling") {
		return 0, false
	}
	return leadingDuration(rest), true
}

// leadingDuration reads the duration that s starts with, if any.
func leadingDuration(s string) time.Duration {
	word := firstWord(s)
	if word == "" || !consistsOf(word[:1], digits) {
		return 0
	}
	d, _ := time.ParseDuration(word)
	return d
}

// leaseState reads the wordings of client-go and operator-lib.
func leaseState(l *logline.Line) LeaseState {
	switch {
	case hasPhrase(l.Message, "attempting to acquire leader lease", "Not the leader. Waiting"):
		return LeaseWaiting
	case hasPhrase(l.Message, "successfully acquired lease", "Became the leader", "Found existing lock with my name"):
		return LeaseAcquired
	}
	return ""
}

func lostLease(l *logline.Line) bool {
	const lost = "leader election lost"
	// What a reconcile or a playbook says of leaders is about the things that it manages.
	if l.Has("reconcileID") || l.Has("job") {
		return false
	}
	if rest, found := cutPhrase(l.Message, "failed to renew lease"); found {
		stopping := strings.HasSuffix(cmp.Or(errorText(l), rest), "context canceled")
		// Vault's clients renew leases too, but not of that shape.
		return !stopping && (l.Has("lock") || strings.Count(firstWord(rest), "/") == 1)
	}
	// controller-runtime reports the lease that it gives up at every clean shutdown.
	if hasPhrase(l.Message, "error received after stop sequence") {
		return false
	}
	return hasPhrase(l.Message, lost, "leaderelection lost", "leader lost", "lost leadership", "leadership lost") ||
		strings.HasSuffix(l.Message, lost) || strings.HasSuffix(errorText(l), lost)
}
