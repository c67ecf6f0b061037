package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// operator is what the operator was recognised as.
func (w *window) operator() family.Identity { return w.status.Operator.Identity }

// recognise is for a recording of format 1, which does not say, but holds some evidence.
func (w *window) recognise() family.Identity {
	e := family.Evidence{Image: w.status.Pod.Image, Argv: []string{w.status.Operator.Tool}}
	for _, u := range w.detail.usage {
		e.Children = append(e.Children, each(u.Tools, func(t attribute.ToolUsage) string { return t.Tool })...)
	}
	e.Controllers = slices.Concat(
		each(w.reconciles, func(r attribute.Reconcile) string { return r.Controller }),
		each(w.detail.controllers(), func(c controller) string { return c.Name }))
	return family.Detect(e)
}

// advise adds a change to the remedy, as this operator's family makes it.
func (w *window) advise(d *draft, topic *family.Topic, value string) {
	d.follow(w.operator().Advise(topic, value))
}

func (d *draft) follow(a family.Advice) {
	if a.User != "" {
		if a.Note != "" {
			a.User += " (" + a.Note + ")"
		}
		d.remedy("%s", sentence(a.User))
	}
	if a.Maintainer != "" {
		d.maintainer("%s", sentence(a.Maintainer))
	}
}

func sentence(clause string) string { return capital(clause) + "." }

func capital(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

// adviseFewerWorkers asks that at most total reconciles run at once, or as near as a count for each kind can come.
func (w *window) adviseFewerWorkers(d *draft, total, kinds int) {
	id := w.operator()
	advice := id.Advise(family.Workers, strconv.Itoa(total))
	if advice.Total {
		d.follow(advice)
		return
	}
	workers := max(1, total/max(1, kinds))
	if needed := w.neededRate(); advice.CapsRate && workers < needed {
		d.explain("Do not lower its workers that far: the same setting would limit the whole provider to %s a second, and it needs room for %d.",
			human.Count(workers, "reconcile"), needed)
		return
	}
	advice = id.Advise(family.Workers, strconv.Itoa(workers))
	perKind := "the limit is per kind"
	if kinds > 1 {
		perKind += fmt.Sprintf(", and %s are busy", human.Count(kinds, "kind"))
	}
	advice.Note = strings.TrimSuffix(perKind+"; "+advice.Note, "; ")
	d.follow(advice)
}

// neededRate is the reconciles a second under which work would pile up. One a second is too few for any provider's start.
func (w *window) neededRate() int {
	measured := sum(w.recent(time.Minute).controllers(), controller.perSecond)
	logged := ratio(sum(w.kinds, func(k model.KindTotal) int { return k.Runs }), w.watched(totalsSpan).Seconds())
	return max(2, int(math.Ceil(max(measured, logged))))
}

// busyKinds counts the kinds that have been reconciled side by side in a history.
func busyKinds(h history) int {
	most := count(h.controllers(), func(c controller) bool { return c.busyWorkers > 0 })
	for _, u := range h.usage {
		// A run whose kind is not known yet belongs to one of the others.
		most = max(most, count(u.Kinds, func(k attribute.KindUsage) bool { return k.InFlight > 0 && k.Kind != "" }))
	}
	return max(1, most)
}

// wantLog says what the log leaves out, and how to have it logged if that can be done.
func (w *window) wantLog(d *draft, missing string) {
	d.unseen("%s.", missing)
	if advice := w.operator().Advise(family.LogLevel, ""); advice.User != "" && !advice.Applied {
		d.unseen("For a fuller log, %s.", advice.User)
	}
}

// wantObjects says that a controller's objects are unknown, and what would name them.
func (w *window) wantObjects(d *draft) {
	w.wantLog(d, "The log does not say which object it is")
	w.wantMemory(d, "the objects in its queues")
}

// wantMemory says what reading a Go operator's memory would show, where that is not allowed.
func (w *window) wantMemory(d *draft, shows string) {
	check, made := first(w.status.Abilities, func(a model.Ability) bool { return a.Name == model.AbilityMemory })
	if made && !check.Working && check.Remedy != "" && !w.operator().NotGo() {
		d.unseen("The operator's memory would show %s, but is not being read: profiler doctor says how to fix that.", shows)
	}
}

// wantProfile says which profile would show what, and how to get it.
func (w *window) wantProfile(d *draft, profile, shows string) {
	switch id := w.operator(); {
	case w.works(model.AbilityPprof), w.works(model.AbilityMemory) && profile != "CPU":
		d.unseen("No %s profile of this has been taken yet; one would show %s. You can take one on the dashboard, under Profiles.", profile, shows)
	case id.NotGo():
		d.unseen("The operator is written in %s, so only a profiler for that language would show %s.", id.Language, shows)
	case id.Facts().Pprof.Port != 0 && !id.Facts().Pprof.Off:
		d.unseen("A %s profile would show %s, but the operator's pprof is not being read: profiler doctor says how to fix that.", profile, shows)
	default:
		d.unseen("A %s profile would show %s, but pprof is off: %s.", profile, shows, id.Advise(family.ServePprof, "").Remedy())
	}
}
