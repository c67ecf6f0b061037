package diagnose

import (
	"context"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// failureSpan outlasts the longest pause of client-go's back-off, 1,000 s, and kubelet's.
	failureSpan = 20 * time.Minute
	// abandonedSpan is how long an abandoned object is reported. Its deletion is seldom logged.
	abandonedSpan = time.Hour
	// maxStreak bounds the reconciles that are read of one failing object.
	maxStreak = 50
)

// faults is the part of a window that shows what went wrong, newest first.
type faults struct {
	// refusals and exits cover failureSpan, across the operator's restarts. errors and abandoned are this operator's.
	refusals, errors, abandoned []model.Signal
	exits                       []model.Incident
	// evictions are those of every pod within evictionSpan. earlierPods is set where the recording would show them.
	evictions   []model.Incident
	earlierPods bool
	// failed holds the newest reconciles of each of the few objects that failed most, or were abandoned.
	failed [][]attribute.Reconcile
	// failedTasks has the step that failed in the last failure of each of them, by its ID.
	failedTasks map[string]string
}

func (l *loader) failures(ctx context.Context) {
	signals := func(t model.SignalType, r model.Range) []model.Signal {
		return list(ctx, l, l.rec.Signals, model.Query{Type: string(t), Range: r, Limit: maxSignals})
	}
	lately := model.Range{From: later(l.since, l.now.Add(-failureSpan)), To: l.until}
	l.exits = filter(list(ctx, l, l.rec.Incidents, model.Query{Range: lately, Limit: maxTotals}), func(i model.Incident) bool {
		return i.Reason == model.ReasonExited || i.Reason == model.ReasonLeaderLost
	})
	pods := model.Range{From: l.now.Add(-l.span(evictionSpan)), To: l.until}
	l.evictions = filter(list(ctx, l, l.rec.Incidents, model.Query{Range: pods, Limit: maxTotals}), func(i model.Incident) bool { return i.Eviction != nil })
	l.earlierPods = len(l.evictions) > 0 || l.status.Recorded.From.Before(l.since.Add(-time.Second))
	// The sidecar's own scrapes make an operator ask for reviews, and the check of its metrics gives the step for those.
	l.refusals = filter(signals(model.SignalForbidden, lately), func(s model.Signal) bool {
		return s.Resource != "tokenreviews" && s.Resource != "subjectaccessreviews"
	})
	l.errors = signals(model.SignalError, l.sinceStart(failureSpan))
	l.abandoned = each(groupBy(signals(model.SignalAbandoned, l.sinceStart(abandonedSpan)), func(s model.Signal) attribute.Object { return s.Object }),
		func(same []model.Signal) model.Signal { return same[0] })

	var objects []attribute.Object
	for _, s := range l.abandoned[:min(len(l.abandoned), maxRetraced)] {
		objects = append(objects, s.Object)
	}
	// Adding up a longer span is worth it only to follow a back-off that has outgrown the shorter.
	span := totalsSpan
	if l.isOpen(codeFailingReconcile) {
		span = failureSpan
	}
	if len(l.errors) > 0 || slices.ContainsFunc(l.kinds, func(k model.KindTotal) bool { return k.Errors > 0 }) {
		for _, o := range list(ctx, l, l.rec.Objects, model.Query{Range: l.sinceStart(span), Sort: "errors", Limit: maxRetraced}) {
			if o.Errors > 0 && o.Name != "" && !slices.ContainsFunc(objects, sameName(o.Object)) {
				objects = append(objects, o.Object)
			}
		}
	}
	l.failedTasks = map[string]string{}
	for _, o := range objects {
		q := model.Query{Range: l.sinceStart(abandonedSpan), Group: l.groupFilter(o), Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Limit: maxStreak}
		runs := l.runs(ctx, q)
		l.failed = append(l.failed, runs)
		if last, ok := first(runs, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultError }); ok {
			// Retention may have just taken it, which costs only the name of the step.
			if whole, err := l.rec.Reconcile(ctx, last.ID); err == nil && whole.FailedTask() != nil {
				l.failedTasks[last.ID] = whole.FailedTask().Name
			}
		}
	}
}

// sameName matches an object as a source that may not know its kind names it.
func sameName(a attribute.Object) func(attribute.Object) bool {
	return func(b attribute.Object) bool {
		return a.Name == b.Name && a.Namespace == b.Namespace && (a.Kind == b.Kind || a.Kind == "" || b.Kind == "") && sameGroup(a.Group, b.Group)
	}
}

// sameGroup allows for a source that does not know the group.
func sameGroup(a, b string) bool { return a == b || a == "" || b == "" }

type groupKind struct{ group, kind string }

func kindOf(o attribute.Object) groupKind { return groupKind{o.Group, o.Kind} }

func (k groupKind) object() attribute.Object { return attribute.Object{Group: k.group, Kind: k.kind} }
