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

// faults is the part of a window that tells what went wrong, newest first.
type faults struct {
	// refusals and exits cover failureSpan, across the operator's restarts. errors and abandoned are this operator's.
	refusals, errors, abandoned []model.Signal
	exits                       []model.Incident
	// failed holds the newest reconciles of each of the few objects that failed most, or were abandoned.
	failed [][]attribute.Reconcile
}

func (l *loader) failures(ctx context.Context) {
	signals := func(t model.SignalType, r model.Range) []model.Signal {
		return list(ctx, l, l.rec.Signals, model.Query{Type: string(t), Range: r, Limit: maxSignals})
	}
	lives := model.Range{From: later(l.since, l.now.Add(-failureSpan)), To: l.now.Add(2 * time.Second)}
	l.exits = filter(list(ctx, l, l.rec.Incidents, model.Query{Range: lives, Limit: maxTotals}), func(i model.Incident) bool {
		return i.Reason == model.ReasonExited || i.Reason == model.ReasonLeaderLost
	})
	// The sidecar's own scrapes make an operator ask for reviews, and the check of its metrics gives the step for those.
	l.refusals = filter(signals(model.SignalForbidden, lives), func(s model.Signal) bool {
		return s.Resource != "tokenreviews" && s.Resource != "subjectaccessreviews"
	})
	l.errors = signals(model.SignalError, l.lived(failureSpan))
	l.abandoned = each(groupBy(signals(model.SignalAbandoned, l.lived(abandonedSpan)), func(s model.Signal) attribute.Object { return s.Object }),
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
		for _, o := range list(ctx, l, l.rec.Objects, model.Query{Range: l.lived(span), Sort: "errors", Limit: maxRetraced}) {
			if o.Errors > 0 && o.Name != "" && !slices.ContainsFunc(objects, sameName(o.Object)) {
				objects = append(objects, o.Object)
			}
		}
	}
	for _, o := range objects {
		q := model.Query{Range: l.lived(abandonedSpan), Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Limit: maxStreak}
		l.failed = append(l.failed, list(ctx, l, l.rec.Reconciles, q))
	}
}

// sameName matches an object as a source that may not know its kind names it.
func sameName(a attribute.Object) func(attribute.Object) bool {
	return func(b attribute.Object) bool {
		return a.Name == b.Name && a.Namespace == b.Namespace && (a.Kind == b.Kind || a.Kind == "" || b.Kind == "")
	}
}
