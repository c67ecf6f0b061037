package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// A View picks the moment at which a recording's findings are wanted. The API, reports
// and comparisons all get their findings through one, and so cannot disagree.
type View struct {
	// Range ends at that moment. An open end is the end of the recording.
	Range model.Range
	// Live is set while a sidecar is still diagnosing the recording.
	Live bool
}

// A Diagnosis is what had been found at one moment, and what was looked for.
type Diagnosis struct {
	// Findings were open then. The worst cause comes first, each followed by its symptoms.
	Findings []model.Finding
	Checks   []Check
}

// Diagnose returns what was known at the end of the view's range.
func Diagnose(ctx context.Context, rec *store.Recording, v View) (Diagnosis, error) {
	m, err := momentOf(ctx, rec, v)
	if err == nil {
		err = m.diagnose(ctx)
	}
	if err == nil {
		err = m.restate(ctx)
	}
	if err != nil {
		return Diagnosis{}, err
	}
	findings := slices.Concat(m.open, m.unraised)
	return Diagnosis{WorstFirst(findings), each(checks, func(c check) Check { return m.window.outcome(c, findings, v.Range) })}, nil
}

// Findings returns a page of those that were open at the end of the view's range, newest first.
// With cleared, it includes those that had cleared within the range.
func Findings(ctx context.Context, rec *store.Recording, v View, q model.Query, cleared bool) (model.Page[model.Finding], error) {
	m, err := momentOf(ctx, rec, v)
	if err == nil {
		err = m.restate(ctx)
	}
	if err != nil {
		return model.Page[model.Finding]{}, err
	}
	// The unraised ones are the newest, and the store's cursors cannot point among them.
	lead := m.unraised
	if offset, ok := unraisedOffset(q.Cursor); ok {
		lead, q.Cursor = lead[min(offset, len(lead)):], ""
	} else if q.Cursor != "" {
		lead = nil
	}
	limit := cmp.Or(q.Limit, defaultLimit)
	if q.Range, q.Limit = v.Range, max(1, limit-len(lead)); !cleared {
		q.Range = m.instant()
	}
	page, err := rec.Findings(ctx, q, true)
	for i, f := range page.Items {
		if then, wasOpen := first(m.open, func(o model.Finding) bool { return o.ID == f.ID }); wasOpen {
			page.Items[i] = then
		} else {
			page.Items[i] = m.completed(f)
		}
	}
	if page.Items = append(slices.Clip(lead), page.Items...); len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], unraisedCursor+strconv.Itoa(len(m.unraised)-len(lead)+limit)
	}
	if page.Items == nil {
		page.Items = []model.Finding{}
	}
	return page, err
}

// Cleared visits the findings that had cleared within a range, newest first.
func Cleared(ctx context.Context, rec *store.Recording, within model.Range, visit func(model.Finding)) error {
	for q := (model.Query{Range: within}); ; {
		page, err := rec.Findings(ctx, q, true)
		for _, f := range page.Items {
			if !f.Cleared.IsZero() && (within.To.IsZero() || !f.Cleared.After(within.To)) {
				visit(new(moment).completed(f))
			}
		}
		if q.Cursor = page.Next; err != nil || q.Cursor == "" {
			return err
		}
	}
}

const (
	defaultLimit   = 100
	unraisedCursor = "unraised."
	// maxRevisited bounds the extra diagnoses for findings that were open, though absent, at a past moment.
	maxRevisited = 3
)

// laterFigures marks a finding that was open at a past moment, which a new diagnosis of that moment does not find.
const laterFigures = "Its figures at that time were not kept. These are its last ones, which can be from after the range."

func unraisedOffset(cursor string) (int, bool) {
	digits, ok := strings.CutPrefix(cursor, unraisedCursor)
	offset, err := strconv.Atoi(digits)
	return offset, ok && err == nil && offset >= 0
}

// A moment is the findings at one time. The recording says which were open, and holds
// only their last wording, so the figures of an earlier time come from diagnosing that time again.
type moment struct {
	rec *store.Recording
	// at is zero for the present, and end is the end of the recording.
	at, end time.Time
	// final is set at the end of a finished recording, whose last seconds no sidecar has diagnosed.
	final bool
	open  []model.Finding
	// unraised are those that only these last seconds show.
	unraised []model.Finding

	window *window
	fresh  []model.Finding
}

func momentOf(ctx context.Context, rec *store.Recording, v View) (*moment, error) {
	status, err := rec.Status(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the status: %w", err)
	}
	m := &moment{rec: rec, at: v.Range.To, end: status.Recorded.To}
	m.final = !v.Live && (m.at.IsZero() || !m.at.Before(m.end))
	recorded, err := rec.Findings(ctx, model.Query{Range: m.instant(), Limit: maxOpen}, true)
	if err != nil {
		return nil, fmt.Errorf("reading findings: %w", err)
	}
	for _, f := range recorded.Items {
		f = m.completed(f)
		f.Cleared = time.Time{}
		m.open = append(m.open, f)
	}
	return m, nil
}

// instant selects the findings that were raised by the moment, and not yet cleared.
func (m *moment) instant() model.Range {
	if m.at.IsZero() {
		return model.Range{From: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	}
	return model.Range{From: m.at.Add(time.Microsecond), To: m.at}
}

// completed adds what earlier releases did not record.
func (m *moment) completed(f model.Finding) model.Finding {
	if f.AsOf.IsZero() {
		f.AsOf = cmp.Or(f.Cleared, later(f.Raised, m.end))
		f.Links = each(f.Links, func(l model.Link) model.Link {
			return withRange(l, model.Range{From: f.Raised.Add(-totalsSpan), To: f.AsOf})
		})
	}
	f.FirstStep = cmp.Or(f.FirstStep, firstSentence(f.Remedy))
	return f
}

func (m *moment) diagnose(ctx context.Context) (err error) {
	if m.window != nil {
		return nil
	}
	at := m.end
	if !m.at.IsZero() && m.at.Before(at) {
		at = m.at
	}
	if m.window, err = load(ctx, m.rec, at, m.open, nil); err == nil {
		m.fresh = m.window.diagnose()
	}
	return err
}

// restate gives the open findings the figures of the moment, where the recorded ones are from another.
func (m *moment) restate(ctx context.Context) error {
	tooNew := func(f model.Finding) bool { return !m.at.IsZero() && f.AsOf.After(m.at) }
	if !m.final && !slices.ContainsFunc(m.open, tooNew) {
		return nil
	}
	if err := m.diagnose(ctx); err != nil {
		return err
	}
	sameID := func(f model.Finding) func(model.Finding) bool {
		return func(o model.Finding) bool { return o.ID == f.ID }
	}
	open, revisited := slices.Clone(m.open), 0
	for i, f := range m.open {
		then, found := first(m.fresh, sameID(f))
		if !found && tooNew(f) && revisited < maxRevisited {
			revisited++
			w, err := load(ctx, m.rec, f.Raised, []model.Finding{f}, nil)
			if err != nil {
				return err
			}
			then, found = first(w.diagnose(), sameID(f))
		}
		if found {
			open[i] = then
		} else if tooNew(f) {
			open[i].Unseen = strings.TrimSpace(f.Unseen + " " + laterFigures)
		}
	}
	if m.open = open; m.final {
		m.unraised = filter(m.fresh, func(f model.Finding) bool { return !slices.ContainsFunc(open, sameID(f)) })
	}
	all := slices.Concat(m.open, m.unraised)
	for i, f := range m.open {
		if !slices.ContainsFunc(all, func(cause model.Finding) bool { return cause.ID == f.SymptomOf }) {
			m.open[i].SymptomOf = ""
		}
	}
	return nil
}
