// Package diagnose names the culprit and the remedy in the faults that
// operators are known to have. It reads nothing but a recording, so it works
// the same live and on a file.
//
// A window of the recording is loaded once into plain values. Each finding has
// a file, and is a pure function of that window.
package diagnose

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const (
	// maxPerCode bounds the findings of a code that has one for each culprit.
	maxPerCode = 3
	// maxOpen is more findings than can be open at once.
	maxOpen = 200
)

// A Diagnosis is what was found, and what was looked for.
type Diagnosis struct {
	// Findings has the gravest cause first, each followed by its symptoms.
	Findings []model.Finding
	Checks   []Check
}

// Diagnose looks at the operator as it was at a moment, or at its last moment if it was
// dead by then. A finding that the recording had already raised keeps its ID.
func Diagnose(ctx context.Context, rec *store.Recording, at time.Time) (Diagnosis, error) {
	recorded, err := rec.Findings(ctx, model.Query{Range: model.Range{To: at}, Limit: maxOpen}, true)
	if err != nil {
		return Diagnosis{}, fmt.Errorf("reading findings: %w", err)
	}
	open := slices.DeleteFunc(recorded.Items, func(f model.Finding) bool {
		return f.Raised.After(at) || !f.Cleared.IsZero() && !f.Cleared.After(at)
	})
	w, err := load(ctx, rec, at, open)
	if err != nil {
		return Diagnosis{}, err
	}
	findings := w.diagnose()
	return Diagnosis{findings, each(checks, func(c check) Check { return w.account(c, slices.Concat(findings, open)) })}, nil
}

// Run returns the findings of Diagnose.
func Run(ctx context.Context, rec *store.Recording, at time.Time) ([]model.Finding, error) {
	d, err := Diagnose(ctx, rec, at)
	return d.Findings, err
}

func (w *window) diagnose() []model.Finding {
	var all []model.Finding
	unclaimed := slices.Clone(w.open)
	w.found = map[string][]model.Finding{}
	for _, c := range checks {
		w.found[c.code] = c.find(w)
		heard := filter(w.found[c.code], func(f model.Finding) bool { return !w.silenced(c.code, f.Object, f.Controller) })
		for _, f := range heard[:min(len(heard), maxPerCode)] {
			f.Code, f.Links = c.code, each(f.Links, w.withRange)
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
// operator, and stay the same while their culprit comes into sharper focus.
func sameFault(a, b model.Finding) bool {
	return a.Code == b.Code && (!slices.Contains(perCulprit, a.Code) || a.Culprit == b.Culprit ||
		a.Code == codeHotLoop && sharesObject(b, a) || a.Code == codeFailingReconcile && sharesWork(a, b))
}

// withRange ties a link to a list to the time of the finding, which the list would soon move past.
func (w *window) withRange(l model.Link) model.Link {
	route, query, _ := strings.Cut(l.Path, "?")
	values, err := url.ParseQuery(query)
	if err == nil && !values.Has("from") && slices.Contains([]string{"reconciles", "objects", "tasks", "signals"}, route) {
		values.Set("from", stamp(w.at.Add(-totalsSpan)))
		values.Set("to", stamp(w.at))
		l.Path = route + "?" + values.Encode()
	}
	return l
}
