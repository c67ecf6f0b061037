package report

import (
	"fmt"
	"slices"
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
	switch passed := len(r.codes(diagnose.Clear)); passed {
	case 0:
		return "Unknown: no check could run."
	case len(r.Checks):
		return fmt.Sprintf("None, in all %d checks.", passed)
	default:
		return fmt.Sprintf("None in %d of %d checks. The others did not run, so their faults are not ruled out: see Checks.", passed, len(r.Checks))
	}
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

// leads reports whether f is the symptom of none of the findings.
func leads(f model.Finding, findings []model.Finding) bool {
	return f.SymptomOf == "" || !slices.ContainsFunc(findings, func(lead model.Finding) bool { return lead.ID == f.SymptomOf && lead.SymptomOf == "" })
}

// withSymptomsBeneath keeps the order of the findings that lead.
func withSymptomsBeneath(findings []model.Finding) []model.Finding {
	ordered := make([]model.Finding, 0, len(findings))
	for _, lead := range findings {
		if !leads(lead, findings) {
			continue
		}
		ordered = append(ordered, lead)
		for _, f := range findings {
			if f.SymptomOf == lead.ID && !leads(f, findings) {
				ordered = append(ordered, f)
			}
		}
	}
	return ordered
}

func composeEach(p page, findings []model.Finding) {
	for _, f := range findings {
		title := fmt.Sprintf("%s %s: %s", strings.ToUpper(f.Severity), qualified(f.Code, "suspected", f.Suspected), f.Culprit)
		if leads(f, findings) {
			p.heading(3, title)
		} else {
			p.heading(4, "Its symptom: "+title)
		}
		p.paragraph(f.Summary)
		p.list(f.Evidence)
		p.field("Remedy", f.Remedy)
		p.field("Not seen", f.Unseen)
		p.field("Raised", clock(f.Raised))
		if !f.Cleared.IsZero() {
			p.field("Cleared", clock(f.Cleared))
		}
		for _, l := range f.Links {
			p.field(l.Title, "/api/v1/"+l.Path)
		}
	}
}
