package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A streak is failures in a row, of one object or, where the source does not say which, of a controller.
type streak struct {
	object     attribute.Object
	controller string
	count      float64
	// times are those at which it was seen to fail, newest first.
	times []time.Time
	class attribute.ErrorClass
	// task is the step that failed last, where the reconcile has steps.
	task string
	// abandoned is set where the operator has given up, and queued where the source is a queue.
	abandoned, queued bool
	// swallowed is set where it was abandoned without a word: the error was logged, and not returned.
	swallowed bool
}

func (s streak) since() time.Time { return s.times[len(s.times)-1] }

func (s streak) inTask() string {
	if s.task == "" {
		return ""
	}
	return fmt.Sprintf(" in the step %q", s.task)
}

// persists reports whether a streak is long enough, and its next failure is not overdue.
// Success is seldom logged, so that is all that distinguishes a back-off from a recovery.
func (w *window) persists(s streak) bool {
	if len(s.times) < 2 || s.count < w.level(failuresInARow) {
		return false
	}
	wait, lasting := time.Minute, w.required(w.span(failingFor))
	for i := 1; i < min(len(s.times), 4); i++ {
		wait = max(wait, s.times[i-1].Sub(s.times[i])*5/2)
	}
	return !w.within(lasting, s.since()) && s.times[0].Sub(s.since()) >= lasting/2 && w.within(wait, s.times[0])
}

// loggedStreaks finds the objects whose newest reconciles in the log all failed.
func (w *window) loggedStreaks() (streaks []streak) {
	for _, all := range w.failed {
		for _, runs := range groupBy(all, func(r attribute.Reconcile) string { return r.Controller }) {
			runs = filter(runs, func(r attribute.Reconcile) bool { return r.Result != attribute.ResultRunning })
			if end := slices.IndexFunc(runs, func(r attribute.Reconcile) bool { return r.Result != attribute.ResultError }); end >= 0 {
				runs = runs[:end]
			}
			if len(runs) == 0 {
				continue
			}
			s := streak{
				object: runs[0].Object, controller: runs[0].Controller, task: w.failedTasks[runs[0].ID], count: float64(len(runs)),
				times: each(runs, func(r attribute.Reconcile) time.Time { return r.Start }),
				class: commonest(each(runs, func(r attribute.Reconcile) attribute.ErrorClass { return r.ErrorClass })),
			}
			s.abandoned = slices.ContainsFunc(w.abandoned, func(a model.Signal) bool {
				return sameName(a.Object)(s.object) && a.Time.Add(time.Second).After(s.times[0])
			})
			if !s.abandoned && w.swallowed(s) {
				s.abandoned, s.swallowed = true, true
			}
			if s.abandoned || w.persists(s) && !isRoutine(s.class) {
				streaks = append(streaks, s)
			}
		}
	}
	return streaks
}

// swallowed reports that a controller has counted no error, and so made no retry, since before a streak that has stopped.
// One object that was not found is most likely the one reconciled, just deleted.
func (w *window) swallowed(s streak) bool {
	if isRoutine(s.class) || s.count == 1 && s.class == attribute.ErrorNotFound || w.within(w.span(failingFor), s.times[0]) || w.persists(s) {
		return false
	}
	retries := func(c collect.ControllerMetrics) float64 { return c.Errors + c.Requeues + c.RequeuesAfter }
	now := w.scrapeBefore(s.controller, w.at)
	return now.Successes > 0 && retries(now) == retries(w.scrapeBefore(s.controller, s.since()))
}

// isRoutine reports the errors that a sound controller logs now and then, between successes that it does not log.
func isRoutine(class attribute.ErrorClass) bool {
	return class == attribute.ErrorConflict || class == attribute.ErrorCanceled
}

func commonest[T comparable](values []T) (value T) {
	if same, ok := largest(groupBy(values, func(v T) T { return v }), func(same []T) int { return len(same) }); ok {
		return same[0]
	}
	return value
}

// longBackOff is the count of failures from which the default pause, 5 ms doubled each time, outlasts the queues' history.
const longBackOff = 15

// queuedStreaks finds the objects that a queue's rate limiter has long counted as failing.
func (w *window) queuedStreaks() (streaks []streak) {
	counts := w.failureCounts()
	for _, q := range w.queues.Queues {
		for _, o := range q.Failing {
			then := counts[queuedKey{q.Controller, o.Namespace, o.Name}]
			// A controller that never resets the count leaves it standing.
			retried := o.Failures > then.failures || o.Failures >= longBackOff && q.Delayed > 0
			if retried && float64(o.Failures) >= w.level(failuresInARow) && !w.within(w.required(w.span(failingFor)), then.since) {
				streaks = append(streaks, streak{
					object:     attribute.Object{Group: q.Group, Kind: q.Kind, Namespace: o.Namespace, Name: o.Name},
					controller: q.Controller, count: float64(o.Failures), times: []time.Time{then.since}, queued: true,
				})
			}
		}
	}
	return streaks
}

// A failureCount is what the samples of a queue show of an object whose count of failures has not been reset since.
type failureCount struct {
	since    time.Time
	failures int
	// samples is how many, from the newest back, have shown it so.
	samples int
}

// failureCounts follows each object that is failing now back through the history of the queues.
func (w *window) failureCounts() map[queuedKey]failureCount {
	counts := map[queuedKey]failureCount{}
	for _, q := range w.queues.Queues {
		for _, o := range q.Failing {
			counts[queuedKey{q.Controller, o.Namespace, o.Name}] = failureCount{since: w.queues.Time, failures: o.Failures}
		}
	}
	for age, sample := range reversed(w.queueHistory) {
		for _, q := range sample.Queues {
			for _, o := range q.Failing {
				key := queuedKey{q.Controller, o.Namespace, o.Name}
				if c, failing := counts[key]; failing && c.samples == age && o.Failures <= c.failures {
					counts[key] = failureCount{sample.Time, o.Failures, age + 1}
				}
			}
		}
	}
	return counts
}

// countedStreaks finds, for each controller, the newest scrapes between which at least
// a share of its reconciles had one result. Those between which it was idle are passed over.
func (w *window) countedStreaks(share float64, result func(collect.ControllerMetrics) float64) (streaks []streak) {
	for _, name := range slices.Sorted(maps.Keys(w.scrapes)) {
		s, scrapes := streak{controller: name}, w.scrapes[name]
		for i := len(scrapes) - 1; i >= 0 && result(*scrapes[i].ControllerMetrics) > 0; i-- {
			now, before := scrapes[i], collect.ControllerMetrics{}
			if i > 0 {
				before = *scrapes[i-1].ControllerMetrics
			}
			counted := result(*now.ControllerMetrics) - result(before)
			if counted < share*(now.Reconciles-before.Reconciles) {
				break
			}
			if counted > 0 {
				s.count, s.times = s.count+counted, append(s.times, now.time)
			}
		}
		if w.persists(s) {
			streaks = append(streaks, s)
		}
	}
	return streaks
}

// errorStreaks finds errors of one class that keep being logged, whether or not they name an object.
func (w *window) errorStreaks() (streaks []streak) {
	for _, same := range groupBy(w.errors, func(s model.Signal) string { return s.Controller + " " + string(s.ErrorClass) }) {
		s := streak{controller: same[0].Controller, object: attribute.Object{Kind: same[0].Kind}, class: same[0].ErrorClass}
		for _, signal := range same {
			if len(s.times) > 0 && s.since().Sub(signal.Time) > time.Minute {
				break
			}
			s.count, s.times = s.count+float64(signal.Count), append(s.times, signal.Time)
		}
		if w.persists(s) && w.within(time.Minute, s.times[0]) && !isRoutine(s.class) && s.class != attribute.ErrorForbidden {
			streaks = append(streaks, s)
		}
	}
	return streaks
}

// classOf is the class of most of the errors that a controller has logged in a streak.
func (w *window) classOf(s streak) attribute.ErrorClass {
	logged := filter(w.errors, func(e model.Signal) bool {
		return (e.Controller == s.controller || e.Controller == "" && controls(s.controller, e.Kind)) && e.Time.After(s.since().Add(-time.Minute))
	})
	return cmp.Or(s.class, commonest(each(logged, func(e model.Signal) attribute.ErrorClass { return e.ErrorClass })))
}
