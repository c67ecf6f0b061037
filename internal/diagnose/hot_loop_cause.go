package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxRunsPerWrite is the most reconciles that one write is taken to explain.
const maxRunsPerWrite = 10

const whatAWatchShows = "show whether its own writes wake it, another manager fights it, or it requeues itself"

// explainLoop adds what wakes the object of a hot loop, or why that is unknown. It reports whether it gave a remedy.
func (w *window) explainLoop(d *draft, runsPerMinute float64, failing bool) (remedied bool) {
	if d.Object.Name == "" {
		return false
	}
	open, _ := first(w.open, func(f model.Finding) bool {
		return f.Code == codeHotLoop && (f.Culprit == d.Culprit || f.Object == d.Object)
	})
	c, _ := first(w.loopCauses, func(c model.LoopCause) bool { return c.Finding == open.ID })
	if c.Seconds == 0 {
		w.wantLoopWatch(d, c)
		return false
	}
	d.linkSpan("What the watch on it showed", "loop-causes", c.Time.Add(-time.Second), c.Time)
	if d.Object.Kind == "" {
		d.evidence("By its name, it was taken to be %s.", w.objectName(c.Object))
	}
	if c.Cause == model.LoopRequeue || maxRunsPerWrite*60*float64(c.Writes)/c.Seconds < runsPerMinute {
		return w.explainRequeue(d, c, failing)
	}
	changed := w.objectName(c.Changed)
	if c.Changed.UID != c.Object.UID {
		changed += ", which it owns,"
	}
	d.evidence("%s changed %s in %s, of which %d raised its generation.", changed, human.Count(c.Writes, "time"), human.Seconds(c.Seconds), c.Generations)
	if c.Cause != model.LoopOtherWrite { // no real work looks like the others
		d.Severity = model.SeverityWarning
	}
	switch c.Cause {
	case model.LoopFight:
		w.explainFight(d, c)
	case model.LoopOwnWrite:
		w.explainOwnWrite(d, c)
	case model.LoopRecreated:
		d.Summary += " " + w.objectName(c.Changed) + " keeps being deleted and created again."
		d.unseen("managedFields do not record who deletes an object.")
		d.remedy("Find who deletes %s in the API server's audit log, and stop that; a GitOps tool that prunes is the usual one.", w.objectName(c.Changed))
		d.maintainer("If it is the operator, update the object in place, and replace it only when an immutable field differs.")
	default:
		w.explainOtherWrite(d, c)
	}
	return true
}

// wantLoopWatch says why the object has not been watched, and what that would add.
func (w *window) wantLoopWatch(d *draft, c model.LoopCause) {
	group, kind := d.Object.Group, strings.ToLower(d.Object.Kind)
	if group == "" && slices.Contains(model.CoreResources, strings.TrimSuffix(kind, "s")+"s") {
		group = model.CoreGroup
	} else if len(validation.IsDNS1123Subdomain(group)) > 0 {
		group = "GROUP"
	}
	switch {
	case w.status.Pod.Name == "":
		d.unseen("What wakes it is unknown. In a pod, a sidecar installed with --watch-loops %s would %s.", group, whatAWatchShows)
	case len(w.status.WatchLoops) == 0:
		d.unseen("What wakes it is unknown. Installing the sidecar with --watch-loops %s grants the RBAC permissions to watch its metadata, which would %s.", group, whatAWatchShows)
	case c.Cause == model.LoopNotFound:
		d.unseen("It is not of exactly one kind in the API groups that may be watched (%s). With its group in --watch-loops, a watch would %s.",
			strings.Join(w.status.WatchLoops, ", "), whatAWatchShows)
	case c.Cause == model.LoopForbidden:
		d.unseen("The sidecar may not get and watch it. Apply the RBAC permissions that come with --watch-loops, and a watch will %s.", whatAWatchShows)
	case c.Cause == model.LoopFailed:
		d.unseen("The API server did not let a watch on it run to its end. The next will %s.", whatAWatchShows)
	default:
		d.unseen("A watch on its metadata is under way, and will %s.", whatAWatchShows)
	}
}

func (w *window) explainRequeue(d *draft, c model.LoopCause, failing bool) (remedied bool) {
	d.evidence("In %s, no resourceVersion changed often enough to wake it. Of the objects that it owns, %d could be watched.", human.Seconds(c.Seconds), c.Owned)
	if failing {
		return false
	}
	// Only a controller's counts of results prove that nothing unwatched wakes it.
	own, _ := w.controllerOf(d.Controller, c.Object.Kind)
	requeues := own.Requeues + own.RequeuesAfter - own.first.Requeues - own.first.RequeuesAfter
	switch successes := own.Successes - own.first.Successes; {
	case requeues > successes:
		d.evidence("%s of its controller's runs asked to be run again.", human.Percent(requeues/(requeues+successes)))
	case successes > 0:
		d.Summary += " It does not change, and seldom asks to be run again: something that was not watched wakes it."
		d.unseen("Secrets, and objects that have neither its name nor a usual label with that, are not watched.")
		d.remedy("Look for a Secret, or another object that it owns or refers to, whose resourceVersion keeps rising.")
		return true
	default:
		d.unseen("Secrets, and objects that have neither its name nor a usual label with that, are not watched, and could wake it too.")
	}
	d.Summary += " Nothing changes: it requeues itself."
	d.remedy("See in its status conditions whether it waits for something.")
	w.advise(d, family.Resync, "1m")
	d.maintainer("Have it woken by a watch on what it waits for, and requeue no sooner than that can have changed.")
	return true
}

func (w *window) explainFight(d *draft, c model.LoopCause) {
	d.Summary += " " + sentence(managerName(c, c.Manager)+" fights it over "+w.objectName(c.Changed))
	d.evidence("Its managedFields show %s and %s undoing each other's writes to %s.", managerName(c, c.Manager), managerName(c, c.Opponent), fieldList(c))
	if c.Manager == "" {
		d.unseen("managedFields do not name who only removes fields, and it could be the operator itself. The API server's audit log does.")
	} else if c.Opponent != "" && c.Operator != c.Opponent {
		d.unseen("Their names do not show which of the two is the operator.")
	}
	d.remedy("Stop %s from writing %s of %s, or make both want the same value.", managerName(c, c.Manager), fieldList(c), w.objectName(c.Changed))
	d.maintainer("If those fields are not the operator's to set, leave them out of what it writes, and keep others' fields when it updates.")
}

func (w *window) explainOwnWrite(d *draft, c model.LoopCause) {
	d.evidence("Its managedFields show %s writing again and again. It holds %s.", managerName(c, c.Manager), fieldList(c))
	isStatus := func(field string) bool { return field == "status" || strings.HasPrefix(field, "status.") }
	if c.Changed.UID == c.Object.UID && c.Generations == 0 && slices.ContainsFunc(c.Fields, isStatus) {
		d.Summary += " The operator's own status write wakes it."
		w.advise(d, family.IgnoreStatus, "")
		return
	}
	d.Summary += " The operator's own write to " + w.objectName(c.Changed) + " wakes it."
	d.unseen("A second controller under the same manager name, or a webhook that changes the write, would look the same.")
	d.remedy("Compare two versions of %s to see which value differs each time.", w.objectName(c.Changed))
	d.maintainer("Write it only when it differs from what is wanted, and keep times, random values and the order of maps out of it.")
}

func (w *window) explainOtherWrite(d *draft, c model.LoopCause) {
	d.Summary += " " + sentence(managerName(c, c.Manager)+" keeps writing "+w.objectName(c.Changed)+", which wakes it")
	d.evidence("Its managedFields show %s writing again and again. It holds %s.", managerName(c, c.Manager), fieldList(c))
	if c.Operator == "" {
		d.unseen("No manager was recognised as the operator's, so this one may be.")
	}
	d.remedy("Find why %s writes so often, and slow or stop it.", managerName(c, c.Manager))
	d.maintainer("Ignore updates that change only fields which the operator does not read.")
}

func managerName(c model.LoopCause, manager string) string {
	switch manager {
	case "":
		return "an unnamed writer"
	case c.Operator:
		return `the operator (manager "` + manager + `")`
	}
	return `manager "` + manager + `"`
}

func fieldList(c model.LoopCause) string {
	return cmp.Or(human.List(c.Fields, len(c.Fields)), "fields that are not known")
}
