package report

import (
	"fmt"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// codes returns those of the checks in a state.
func (r Report) codes(state diagnose.State) (codes []string) {
	for _, c := range r.Checks {
		if c.State == state {
			codes = append(codes, qualified(c.Code, c.Why, state == diagnose.Clear && c.Why != ""))
		}
	}
	return codes
}

// noFindings says no more than the checks that ran can.
func (r Report) noFindings() string {
	passed := len(r.codes(diagnose.Clear))
	text := fmt.Sprintf("None in %d of %d checks. The others did not run, so their faults are not ruled out: see Checks.", passed, len(r.Checks))
	switch {
	case r.Vitals.PeakMemoryBytes == nil:
		return "No data: the operator was not recorded in this range."
	case passed == 0:
		return "Unknown: no check could run."
	case passed == len(r.Checks):
		text = fmt.Sprintf("None, in all %d checks.", passed)
	}
	if len(r.Cleared)+len(r.Incidents) > 0 {
		text += " That is the state at the end: the sections below show what happened before."
	}
	if len(r.Gaps) > 0 {
		text += " Nothing is known of the gaps in the recording."
	}
	return text
}

func (r Report) composeFindings(p page) {
	p.heading(2, "Findings")
	if len(r.Findings) == 0 {
		p.paragraph(r.noFindings())
	}
	composeEach(p, r.Findings)
	if len(r.Cleared) > 0 {
		p.heading(2, "Findings that have cleared")
	}
	composeEach(p, r.Cleared)
}

func (r Report) composeChecks(p page) {
	if len(r.Checks) == 0 {
		return
	}
	p.heading(2, "Checks")
	p.field("Found", strings.Join(r.codes(diagnose.Found), ", "))
	p.field("Checked, and not found", strings.Join(r.codes(diagnose.Clear), ", "))
	var reasons []string
	unchecked := map[string][]string{}
	for _, c := range r.Checks {
		if c.State != diagnose.Unchecked {
			continue
		}
		if unchecked[c.Why] == nil {
			reasons = append(reasons, c.Why)
		}
		unchecked[c.Why] = append(unchecked[c.Why], c.Code)
	}
	for _, why := range reasons {
		p.field("Not checked", fmt.Sprintf("%s (%s)", strings.Join(unchecked[why], ", "), strings.TrimSuffix(why, ".")))
	}
	p.field("Turned off", strings.Join(r.codes(diagnose.Off), ", "))
}

func composeEach(p page, findings []model.Finding) {
	for _, f := range findings {
		title := fmt.Sprintf("%s %s: %s", strings.ToUpper(f.Severity), qualified(f.Code, "suspected", f.Suspected), f.Culprit)
		if diagnose.Leads(f, findings) {
			p.heading(3, title)
		} else {
			p.heading(4, "Its symptom: "+title)
		}
		p.paragraph(f.Summary)
		p.list(f.Evidence)
		p.field("How to fix", f.Remedy)
		p.field("Not visible", f.Unseen)
		p.field("Raised", clock(f.Raised))
		if !f.Cleared.IsZero() {
			p.field("Cleared", clock(f.Cleared))
		}
		for _, l := range f.Links {
			p.field(l.Title, "/api/v1/"+l.Path)
		}
	}
}
