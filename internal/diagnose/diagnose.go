// Package diagnose names the culprit and the remedy in the faults that
// operators are known to have. It reads nothing but a recording, so it works
// the same live and on a file.
//
// A window of the recording is loaded once into plain values. Each finding has
// a file, and is a pure function of that window.
package diagnose

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// maxPerCode bounds the findings of a code that has one for each culprit.
	maxPerCode = 3
	// maxOpen is more findings than can be open at once.
	maxOpen = 200
)

func (w *window) diagnose() []model.Finding {
	var all []model.Finding
	unclaimed := slices.Clone(w.open)
	w.found = map[string][]model.Finding{}
	for _, c := range checks {
		labelled := each(c.find(w), func(f model.Finding) model.Finding {
			f.Code, f.AsOf = c.code, w.at
			return f
		})
		w.found[c.code] = filter(labelled, func(f model.Finding) bool { return w.trusts(c, f) })
		unsilenced := filter(w.found[c.code], func(f model.Finding) bool { return !w.silenced(c.code, f.Object, f.Controller) })
		for _, f := range unsilenced[:min(len(unsilenced), maxPerCode)] {
			f.ID, f.Raised = fmt.Sprintf("%s-%d-%08x", f.Code, w.now.Unix(), crc32.ChecksumIEEE([]byte(f.Culprit+f.Object.Group+f.Controller))), w.now
			if i := slices.IndexFunc(unclaimed, func(o model.Finding) bool { return sameFault(o, f) }); i >= 0 {
				f.ID, f.Raised = unclaimed[i].ID, unclaimed[i].Raised
				unclaimed = slices.Delete(unclaimed, i, i+1)
			}
			all = append(all, f)
		}
	}
	return arrange(all)
}

// perCulprit are the codes that have a finding for each culprit.
var perCulprit = []string{codeHotLoop, codeExpensiveTask, codeFailingReconcile}

// sameFault reports whether b carries a on. Most faults belong to the whole
// operator, and stay the same while more is learnt of their culprit.
func sameFault(a, b model.Finding) bool {
	return a.Code == b.Code && (!slices.Contains(perCulprit, a.Code) || a.Culprit == b.Culprit && sameGroup(a.Object.Group, b.Object.Group) ||
		a.Code == codeHotLoop && sharesObject(b, a) || a.Code == codeFailingReconcile && sharesWork(a, b))
}

// trusts reports whether a finding can be believed. Just after a gap in the recording, rates are wrong, and
// the ends of reconciles may be yet to be read, so one that takes time to see must be open or explain an incident.
func (w *window) trusts(c check, f model.Finding) bool {
	return w.resumed.IsZero() || !w.within(c.watch, w.resumed) || slices.ContainsFunc(f.Links, isIncidentLink) ||
		slices.ContainsFunc(w.open, func(o model.Finding) bool { return sameFault(o, f) })
}
