// Package report writes what a recording shows, and how two recordings differ,
// as text, Markdown or JSON.
package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/anonymize"
	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// How many of each a report lists.
const (
	maxCostliest = 10
	maxGaps      = 10
	maxIncidents = 20
	maxCleared   = 100
)

// A Report is the vital signs, findings, incidents and largest costs of a recording.
type Report struct {
	Version  string         `json:"version" anon:"keep"`
	Pod      model.Pod      `json:"pod,omitzero"`
	Operator model.Operator `json:"operator,omitzero"`
	Recorded model.Range    `json:"recorded"`
	// Range is the part of it that was asked for. Gaps are the newest stretches of that in which nothing was recorded.
	Range  model.Range   `json:"range,omitzero"`
	Gaps   []model.Range `json:"gaps"`
	Vitals Vitals        `json:"vitals"`
	// Findings were open at the end of the range, worst first, each followed by its symptoms. Cleared ones had ended by then.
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
	// Missing are the data sources that were unavailable.
	Missing []model.Ability `json:"missing_abilities"`
}

// Options adjust Build and Write.
type Options struct {
	// Range is the part of the recording to report on, and by default all of it.
	Range model.Range
	// Live is set while a sidecar is still diagnosing the recording.
	Live bool
	// Anonymize replaces namespaces and object names.
	Anonymize bool
	// Format is what Write writes: "text" (the default), "markdown" or "json".
	Format string
}

func (o Options) view() diagnose.View { return diagnose.View{Range: o.Range, Live: o.Live} }

// Write writes the report of a recording.
func Write(ctx context.Context, w io.Writer, rec *store.Recording, o Options) error {
	r, err := Build(ctx, rec, o)
	if err != nil {
		return err
	}
	return r.Write(w, o.Format)
}

// Build makes the report of a recording.
func Build(ctx context.Context, rec *store.Recording, o Options) (Report, error) {
	status, err := rec.Status(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("reading the status: %w", err)
	}
	r := Report{Version: status.Version, Pod: status.Pod, Operator: status.Operator, Recorded: status.Recorded, Range: o.Range}
	if r.Vitals, err = measureVitals(ctx, rec, &status, o.Range); err != nil {
		return Report{}, err
	}
	if !o.Range.To.IsZero() && o.Range.To.Before(status.Recorded.To) { // only the present ones are recorded
		r.Operator.Condition, r.Operator.ConditionSummary, r.Operator.Leader = "", "", nil
	}
	r.Missing = append([]model.Ability{}, slices.DeleteFunc(slices.Clone(status.Abilities), func(a model.Ability) bool { return a.Working })...)
	err = errors.Join(r.addControllers(ctx, rec, &status), r.addFindings(ctx, rec, o.view()), r.addGaps(ctx, rec), r.addCosts(ctx, rec))
	if err != nil {
		return Report{}, err
	}
	if r.Incidents, err = items(incident.List(ctx, rec, model.Query{Range: o.Range, Limit: maxIncidents})); err != nil {
		return Report{}, fmt.Errorf("reading incidents: %w", err)
	}
	if err := r.addSamples(ctx, rec); err != nil {
		return Report{}, err
	}
	if o.Anonymize {
		return r.anonymized(ctx, rec)
	}
	return r, nil
}

// addGaps lists the newest stretches of the range that lie between two recorded ones.
func (r *Report) addGaps(ctx context.Context, rec *store.Recording) error {
	recorded, err := rec.Recorded(ctx, r.Range)
	if err != nil {
		return fmt.Errorf("reading the gaps: %w", err)
	}
	r.Gaps = []model.Range{}
	for i := max(1, len(recorded.Items)-maxGaps); i < len(recorded.Items); i++ {
		r.Gaps = append(r.Gaps, model.Range{From: recorded.Items[i-1].To, To: recorded.Items[i].From})
	}
	return nil
}

func (r *Report) addCosts(ctx context.Context, rec *store.Recording) (err error) {
	q := model.Query{Range: r.Range, Limit: maxCostliest, Clip: true}
	if r.Tasks, err = items(rec.Tasks(ctx, q)); err != nil {
		return fmt.Errorf("reading tasks: %w", err)
	}
	if r.Objects, err = items(rec.Objects(ctx, q)); err == nil && len(r.Objects) > 0 && r.Objects[0].CPUSeconds == 0 {
		// Reconciles without children have no CPU of their own to be ranked by.
		q.Sort = "runs"
		r.Objects, err = items(rec.Objects(ctx, q))
	}
	if err != nil {
		return fmt.Errorf("reading objects: %w", err)
	}
	// Those known only from their queues are among the estimates.
	r.Objects = slices.DeleteFunc(r.Objects, func(o model.ObjectTotal) bool { return o.Runs+o.ContinuedRuns == 0 })
	return nil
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

func (r *Report) addFindings(ctx context.Context, rec *store.Recording, v diagnose.View) error {
	d, err := diagnose.Diagnose(ctx, rec, v)
	if err != nil {
		return fmt.Errorf("diagnosing: %w", err)
	}
	r.Findings, r.Checks = d.Findings, d.Checks
	if err := diagnose.Cleared(ctx, rec, v.Range, r.addCleared); err != nil {
		return fmt.Errorf("reading findings: %w", err)
	}
	r.Cleared = diagnose.WorstFirst(r.Cleared)
	return nil
}

// addCleared makes room by dropping the oldest of the mildest, so that --fail-on misses no severe one.
func (r *Report) addCleared(f model.Finding) {
	if r.Cleared = append(r.Cleared, f); len(r.Cleared) <= maxCleared {
		return
	}
	mildest := 0
	for i := range r.Cleared {
		if model.SeverityRank(r.Cleared[i].Severity) <= model.SeverityRank(r.Cleared[mildest].Severity) {
			mildest = i
		}
	}
	r.Cleared = slices.Delete(r.Cleared, mildest, mildest+1)
}

// Write writes the report in a format.
func (r Report) Write(w io.Writer, format string) error { return render(w, format, r, r.compose) }
