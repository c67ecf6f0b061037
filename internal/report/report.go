// Package report tells what a recording shows, and how two recordings differ,
// as text, Markdown or JSON.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/anonymize"
	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// How many of each a report lists.
const (
	maxCostliest = 10
	maxIncidents = 20
	maxCleared   = 100
)

// A Report is the vital signs, findings, incidents and largest costs of a recording.
type Report struct {
	Version  string         `json:"version" anon:"keep"`
	Pod      model.Pod      `json:"pod,omitzero"`
	Operator model.Operator `json:"operator,omitzero"`
	Recorded model.Range    `json:"recorded"`
	Vitals   Vitals         `json:"vitals"`
	// Findings stood at the recording's end, gravest first, each followed by its symptoms. Cleared ones had ended by then.
	Findings  []model.Finding     `json:"findings"`
	Cleared   []model.Finding     `json:"cleared_findings"`
	Incidents []model.Incident    `json:"incidents"`
	Objects   []model.ObjectTotal `json:"objects"`
	Tasks     []model.TaskTotal   `json:"tasks"`
	// These three are nil where the operator's memory was not read.
	Caches *model.CacheSample `json:"caches"`
	Queues *model.QueueSample `json:"queues"`
	Work   *model.Work        `json:"work"`
	// Checks says of each finding whether it could be looked for.
	Checks []diagnose.Check `json:"checks"`
	// Missing are the abilities that did not work.
	Missing []model.Ability `json:"missing_abilities"`
}

// Options adjust Write.
type Options struct {
	// Format is "text" (the default), "markdown" or "json".
	Format string
	// Anonymize replaces namespaces and object names.
	Anonymize bool
}

// Write writes the report of a recording.
func Write(ctx context.Context, w io.Writer, rec *store.Recording, o Options) error {
	r, err := Build(ctx, rec, o.Anonymize)
	if err != nil {
		return err
	}
	return r.Write(w, o.Format)
}

// Build makes the report of a recording. It diagnoses the last moment afresh,
// since a short run ends before the sidecar has done so.
func Build(ctx context.Context, rec *store.Recording, anonymize bool) (Report, error) {
	status, err := rec.Status(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("reading the status: %w", err)
	}
	r := Report{Version: status.Version, Pod: status.Pod, Operator: status.Operator, Recorded: status.Recorded}
	if r.Vitals, err = measureVitals(ctx, rec, &status); err != nil {
		return Report{}, err
	}
	r.Missing = append([]model.Ability{}, slices.DeleteFunc(status.Abilities, func(a model.Ability) bool { return a.Working })...)
	if err := r.addFindings(ctx, rec); err != nil {
		return Report{}, err
	}
	if r.Incidents, err = items(rec.Incidents(ctx, model.Query{Limit: maxIncidents})); err != nil {
		return Report{}, fmt.Errorf("reading incidents: %w", err)
	}
	if r.Objects, err = items(rec.Objects(ctx, model.Query{Limit: maxCostliest})); err == nil && len(r.Objects) > 0 && r.Objects[0].CPUSeconds == 0 {
		// Reconciles without children have no CPU of their own to be ranked by.
		r.Objects, err = items(rec.Objects(ctx, model.Query{Limit: maxCostliest, Sort: "runs"}))
	}
	if err != nil {
		return Report{}, fmt.Errorf("reading objects: %w", err)
	}
	// Those known only from their queues are among the estimates.
	r.Objects = slices.DeleteFunc(r.Objects, func(o model.ObjectTotal) bool { return o.Runs == 0 })
	if r.Tasks, err = items(rec.Tasks(ctx, model.Query{Limit: maxCostliest})); err != nil {
		return Report{}, fmt.Errorf("reading tasks: %w", err)
	}
	if err := r.addSamples(ctx, rec); err != nil {
		return Report{}, err
	}
	if anonymize {
		return r.anonymized(ctx, rec)
	}
	return r, nil
}

// anonymized gives the report with the pseudonyms that an anonymized download has.
func (r Report) anonymized(ctx context.Context, rec *store.Recording) (Report, error) {
	names, err := rec.Anonymizer(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("reading the names: %w", err)
	}
	return anonymize.Value(names, r)
}

// items is a page's items, and never nil, so that JSON has a list.
func items[T any](page model.Page[T], err error) ([]T, error) {
	return append([]T{}, page.Items...), err
}

func (r *Report) addFindings(ctx context.Context, rec *store.Recording) error {
	fresh, err := diagnose.Diagnose(ctx, rec, r.Recorded.To)
	if err != nil {
		return fmt.Errorf("diagnosing: %w", err)
	}
	r.Findings, r.Checks = fresh.Findings, fresh.Checks
	err = eachFinding(ctx, rec, model.Range{}, func(f model.Finding) {
		switch {
		case slices.ContainsFunc(r.Findings, func(known model.Finding) bool { return known.ID == f.ID }):
		case f.Cleared.IsZero():
			r.Findings = append(r.Findings, f)
		default:
			r.addCleared(f)
		}
	})
	if err != nil {
		return fmt.Errorf("reading findings: %w", err)
	}
	slices.SortStableFunc(r.Findings, gravestFirst)
	r.Findings, r.Cleared = withSymptomsBeneath(r.Findings), withSymptomsBeneath(r.Cleared)
	for i, c := range r.Checks {
		// One that the sidecar has yet to clear still stands.
		if slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Code == c.Code }) {
			r.Checks[i] = diagnose.Check{Code: c.Code, State: diagnose.Found}
		}
	}
	return nil
}

func gravestFirst(a, b model.Finding) int {
	return cmp.Compare(model.SeverityRank(b.Severity), model.SeverityRank(a.Severity))
}

// addCleared makes room at the cost of the mildest, so that --fail-on misses no grave one.
func (r *Report) addCleared(f model.Finding) {
	if r.Cleared = append(r.Cleared, f); len(r.Cleared) <= maxCleared {
		return
	}
	mildest := 0
	for i := range r.Cleared {
		if gravestFirst(r.Cleared[i], r.Cleared[mildest]) >= 0 {
			mildest = i
		}
	}
	r.Cleared = slices.Delete(r.Cleared, mildest, mildest+1)
}

// eachFinding visits those that stood at some time in the range, newest first.
func eachFinding(ctx context.Context, rec *store.Recording, r model.Range, visit func(model.Finding)) error {
	for q := (model.Query{Range: r}); ; {
		page, err := rec.Findings(ctx, q, true)
		for _, f := range page.Items {
			visit(f)
		}
		if q.Cursor = page.Next; err != nil || q.Cursor == "" {
			return err
		}
	}
}

// Write writes the report in a format.
func (r Report) Write(w io.Writer, format string) error { return render(w, format, r, r.compose) }
