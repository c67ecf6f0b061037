package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	failuresInARow = number(codeFailingReconcile, "failures", 6)
	failingFor     = duration(codeFailingReconcile, "lasting", 45*time.Second)
	// shortTimer distinguishes waiting for something from polling on purpose.
	shortTimer = duration(codeFailingReconcile, "timer", 15*time.Second)
)

// failingReconcile finds work that keeps failing, or was abandoned. The log and the
// queues name objects; the other sources speak only for a controller that those do not.
func failingReconcile(w *window) []model.Finding {
	logged := w.loggedStreaks()
	objects := slices.Concat(logged, filter(w.queuedStreaks(), func(s streak) bool {
		return !slices.ContainsFunc(logged, func(l streak) bool { return sameName(s.object)(l.object) })
	}))
	var found []model.Finding
	wanted := maxPerCode
	if w.status.FindingSettings[codeFailingReconcile].Off {
		wanted = 0
	}
	keep := func(d *draft) {
		if found = append(found, d.Finding); !w.silenced(codeFailingReconcile, d.Object, d.Controller) {
			wanted--
		}
	}
	// Silenced objects are set apart, so that they hide no other, and their controller's counters do not report them.
	for _, same := range groupBy(objects, func(s streak) string {
		return fmt.Sprint(cmp.Or(s.controller, s.object.Kind), s.object.Group, w.silenced(codeFailingReconcile, s.object, s.controller))
	}) {
		if wanted > 0 {
			keep(describeFailingObjects(w, same))
		}
	}
	controllers := indexBy(w.recent(90*time.Second).controllers(), controllerName)
	add := func(streaks []streak, describe func(*window, streak, controller) *draft) {
		for _, s := range streaks {
			if wanted == 0 {
				return
			}
			d := describe(w, s, controllers[s.controller])
			// Sources can name a controller differently, so a finding speaks for the only one whatever it calls it.
			if d != nil && !slices.ContainsFunc(found, func(f model.Finding) bool { return len(controllers) == 1 || mayShareWork(f, d.Finding) }) {
				keep(d)
			}
		}
	}
	add(w.countedStreaks(0.5, func(c collect.ControllerMetrics) float64 { return c.Errors + c.Requeues }), describeFailingController)
	add(w.countedStreaks(1, func(c collect.ControllerMetrics) float64 { return c.RequeuesAfter }), describeWaitingController)
	add(w.errorStreaks(), describeErrorLines)
	return found
}

func describeFailingObjects(w *window, streaks []streak) *draft {
	streaks = descending(streaks, func(s streak) time.Duration { return w.at.Sub(s.since()) })
	// One that a hot loop names leads, so that this goes beneath that.
	s, loops := first(streaks, func(s streak) bool {
		return slices.ContainsFunc(w.found[codeHotLoop], func(f model.Finding) bool { return sameName(s.object)(f.Object) })
	})
	if !loops {
		s = streaks[0]
	}
	d := newDraft(model.SeverityWarning, w.objectName(s.object))
	d.Object, d.Controller = s.object, s.controller
	class := w.classOf(s)
	if s.abandoned {
		d.summary("%s failed%s, and is not tried again until it changes.", d.Culprit, s.inTask()+withClass(class))
	} else {
		d.summary("%s has kept failing for at least %s%s.", d.Culprit, human.Duration(w.at.Sub(s.since())), s.inTask()+withClass(class))
	}
	if len(streaks) > 1 {
		d.Summary += fmt.Sprintf(" At least %s of its controller failed in the same way.", human.Count(len(streaks)-1, "other object"))
	}
	for _, s := range streaks[:min(len(streaks), 5)] {
		then := "it is still retried"
		if s.abandoned {
			then = "then it was abandoned"
		}
		d.evidence("%s: %s in a row since %s%s; %s.", w.objectName(s.object), human.Count(s.count, "failure"), clock(s.since()), s.inTask()+withClass(s.class), then)
	}
	if s.controller != "" {
		d.evidence("The controller is %s.", s.controller)
	}
	adviseOnFailure(w, d, class)
	if s.abandoned {
		d.remedy("Then change the object, or restart the operator, so that it is tried again.")
		d.unseen("If it has been deleted since, the log may not say so.")
	}
	if !slices.ContainsFunc(streaks, func(s streak) bool { return !s.abandoned || !w.mayHaveRecovered(s) }) {
		d.Severity, d.Suspected = model.SeverityInfo, true
		w.wantLog(d, "Its controller has worked since, and a success is not logged, so it may have recovered")
	} else if !slices.ContainsFunc(streaks, func(s streak) bool { return !s.swallowed }) {
		d.Severity, d.Suspected = model.SeverityInfo, true
		d.unseen("It logged the error and counted a success, so the error may be harmless.")
	}
	if s.queued {
		d.linkAt("The queues", "queues", w.at)
	} else {
		// A failure that is known from one log line has no length, and a range leaves out what ends at its start.
		w.linkRows(d, "Its reconciles", "reconciles", model.Range{From: s.since().Add(-time.Second), To: w.at}, s.object)
	}
	return d
}

// mayHaveRecovered reports whether an object's controller has counted reconciles, since its last failure, that the log cannot show.
func (w *window) mayHaveRecovered(s streak) bool {
	if slices.ContainsFunc(w.reconciles, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultSuccess }) {
		return false
	}
	since := filter(w.scrapes[s.controller], func(c scrape) bool { return !c.time.Before(s.times[0].Add(5 * time.Second)) })
	return len(since) > 0 && since[len(since)-1].Successes > since[0].Successes
}

func describeFailingController(w *window, s streak, c controller) *draft {
	d := draftController(w, s, model.SeverityWarning)
	class := w.classOf(s)
	d.summary("Most reconciles of %s have failed, or asked to be retried, for %s%s.", d.Culprit, human.Duration(w.at.Sub(s.since())), withClass(class))
	d.evidence("Its counters show %s since %s.", human.Count(s.count, "such result"), clock(s.since()))
	// Sound controllers requeue after each step of a new object's way, such as adding a finalizer.
	if requeues, successes := c.Requeues-c.first.Requeues, c.Successes-c.first.Successes; requeues > c.Errors-c.first.Errors && successes >= requeues/10 {
		d.Severity, d.Suspected = model.SeverityInfo, true
		d.unseen("Few are errors, and others succeed, so these may be the steps of ordinary work.")
	}
	w.wantLog(d, "Its counters do not say which objects fail")
	adviseOnFailure(w, d, class)
	return d
}

// describeWaitingController reports one whose every reconcile sets a short timer, as it does while it waits for something.
func describeWaitingController(w *window, s streak, c controller) *draft {
	if c.perSecond() == 0 || len(w.found[codeHotLoop]) > 0 {
		return nil
	}
	q, sampled := w.queueByController[s.controller]
	seen := w.objectsOf(s.controller)
	objects := len(seen)
	if sampled {
		objects = q.Delayed + q.Depth + len(q.InWork)
	}
	period := seconds(ratio(max(objects, 1), c.perSecond()))
	// Many objects that poll look like one with a very short timer.
	unknown := !sampled && (c.Successes > 0 && objects == 0 || period < 900*time.Millisecond)
	if period > w.span(shortTimer) || unknown {
		return nil
	}

	// Creating something can rightly take minutes.
	d := draftController(w, s, model.SeverityInfo)
	if sampled && !w.within(4*w.span(failingFor), s.since()) {
		d.Severity = model.SeverityWarning
	}
	if len(seen) > 0 {
		d.evidence("It was seen to work on %s.", human.List(each(seen, w.objectName), 3))
	}
	if objects == 1 && len(seen) == 1 {
		d.Object = seen[0]
	}
	d.Suspected = true
	d.summary("For %s, no reconcile of %s has finished its work: each asked for another, as if waiting for something that never happens.",
		human.Duration(w.at.Sub(s.since())), d.Culprit)
	d.evidence("Its counters show %s on a timer and no success since %s.", human.Count(s.count, "requeue"), clock(s.since()))
	if sampled {
		d.evidence("Its queue holds %s, so each is reconciled about every %s.", human.Count(objects, "object"), human.Duration(period))
	}
	d.unseen("A controller that polls on purpose counts the same.")
	d.remedy("See what its objects wait for in their status conditions and Events. If it polls on purpose, silence this finding for the controller.")
	return d
}

// objectsOf returns those that the queues, or else the log, have lately shown a controller to work on.
func (w *window) objectsOf(controller string) (objects []attribute.Object) {
	c := w.workOf(controller)
	for _, o := range c.Work {
		objects = append(objects, attribute.Object{Group: c.Group, Kind: c.Kind, Namespace: o.Namespace, Name: o.Name})
	}
	if len(objects) > 0 {
		return objects
	}
	for i := range w.reconciles {
		if r := &w.reconciles[i]; r.Controller == controller && !slices.ContainsFunc(objects, sameName(r.Object)) {
			objects = append(objects, r.Object)
		}
	}
	return objects
}

func describeErrorLines(w *window, s streak, _ controller) *draft {
	// With objects in the log, their own streaks have shown whether any keeps failing.
	if slices.ContainsFunc(slices.Concat(w.failed...), func(r attribute.Reconcile) bool { return r.Controller == s.controller }) {
		return nil
	}
	d := newDraft(model.SeverityWarning, "controller "+s.controller)
	if s.controller == "" { // they need not come from its work at all
		d = newDraft(model.SeverityInfo, theOperator)
	}
	d.Controller, d.Object, d.Suspected = s.controller, s.object, true
	d.summary("For %s, %s has kept logging errors of the class %s.", human.Duration(w.at.Sub(s.since())), d.Culprit, s.class)
	d.evidence("%s since %s.", human.Count(s.count, "line"), clock(s.since()))
	d.unseen("The lines name no object in a form that is known; a rule in the config file can teach it.")
	adviseOnFailure(w, d, s.class)
	d.linkRange("The errors", "signals", model.Range{From: s.since().Add(-time.Second), To: w.at}, "type", string(model.SignalError))
	return d
}

func draftController(w *window, s streak, severity string) *draft {
	d := newDraft(severity, "controller "+s.controller)
	d.Controller = s.controller
	d.linkSpan("The controller's metrics", "operator-metrics", s.since().Add(-time.Minute), w.at)
	return d
}

func withClass(class attribute.ErrorClass) string {
	if class == "" || class == attribute.ErrorOther {
		return ""
	}
	return fmt.Sprintf(" (%s)", class)
}

func clock(t time.Time) string { return t.UTC().Format(time.TimeOnly) + " UTC" }

var stepsByClass = map[attribute.ErrorClass]string{
	attribute.ErrorForbidden:     "Grant what the API server refuses, or satisfy the admission policy that does.",
	attribute.ErrorUnauthorized:  "Check the credentials that it uses for this.",
	attribute.ErrorQuota:         "Raise the namespace's ResourceQuota, or ask for less.",
	attribute.ErrorWebhook:       "Check that the admission webhook runs, and why it denies the request.",
	attribute.ErrorConflict:      "Find out what else keeps writing the same objects.",
	attribute.ErrorAlreadyExists: "Remove or rename the object that is in its way.",
	attribute.ErrorNotFound:      "Create what it refers to, or correct the reference.",
	attribute.ErrorUnknownKind:   "Install the CRD that it needs.",
	attribute.ErrorInvalid:       "Correct the spec: a value in it is rejected, or changes what is immutable.",
	attribute.ErrorRateLimited:   "Reduce the load on the service that limits it, or have its quota raised.",
	attribute.ErrorTimeout:       "Check that what it calls is up, and that no NetworkPolicy blocks the way.",
	attribute.ErrorNetwork:       "Check that what it calls is up, and that its name resolves.",
	attribute.ErrorTLS:           "Check the certificate of what it calls, and the CA that it trusts.",
	attribute.ErrorDecryption:    "Encrypt the data again with the current key, for this name and namespace, or restore the key that it was encrypted with.",
	attribute.ErrorPanic:         "Report the stack trace in the log to its maintainer.",
}

func adviseOnFailure(w *window, d *draft, class attribute.ErrorClass) {
	if step, known := stepsByClass[class]; known {
		d.remedy("%s", step)
	} else if status, exited := strings.CutPrefix(string(class), "exit-"); exited {
		d.remedy("Find out why the command that it runs exits with status %s.", status)
	}
	d.remedy("The error's text is not recorded: read it in the operator's log, or in the object's status conditions and Events.")
	if class == attribute.ErrorForbidden {
		w.citeRefusals(d)
	}
}
