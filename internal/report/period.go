package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const (
	maxKinds, maxTasks = 200, 500
	periodPoints       = 120
)

// ErrEmptyPeriod says that a range holds no samples.
var ErrEmptyPeriod = errors.New("nothing was recorded in that range")

// A Period is what an operator cost over a range of one recording.
type Period struct {
	Range model.Range `json:"range"`
	// Seconds is how much of the range was sampled.
	Seconds                 float64 `json:"sampled_seconds"`
	CPUSeconds              float64 `json:"cpu_seconds"`
	OperatorCPUSeconds      float64 `json:"operator_cpu_seconds"`
	PeakMemoryBytes         int64   `json:"peak_memory_bytes"`
	PeakOperatorMemoryBytes int64   `json:"peak_operator_memory_bytes"`
	// ReceivedBytes is nil where it could not be measured.
	ReceivedBytes *int64 `json:"received_bytes,omitempty"`
	// Reconciles is the count by the operator's metrics, or else by the log and the processes.
	Reconciles int               `json:"reconciles"`
	Kinds      []model.KindTotal `json:"kinds"`
	Tasks      []model.TaskTotal `json:"tasks"`
	// Heap is the last heap profile, if there is one.
	Heap *Heap `json:"heap,omitempty"`
	// Findings are the codes of those that were open at some time in the range.
	Findings []string `json:"findings"`
}

// A Heap is one heap profile's size, and its cached types'.
type Heap struct {
	TotalBytes  int64              `json:"total_bytes"`
	CachedTypes []model.CachedType `json:"cached_types"`
}

// Measure adds up a range of a recording.
func Measure(ctx context.Context, rec *store.Recording, o Options) (Period, error) {
	r := o.Range
	usage, err := rec.UsageTotals(ctx, r, periodPoints)
	if err != nil {
		return Period{}, fmt.Errorf("reading usage: %w", err)
	}
	if len(usage) == 0 {
		return Period{}, ErrEmptyPeriod
	}
	p := Period{Findings: []string{}}
	p.addUsage(usage)

	var counted float64
	var vitals Vitals
	var last diagnose.Diagnosis
	errs := make([]error, 7)
	p.Kinds, errs[0] = items(rec.Kinds(ctx, model.Query{Range: r, Limit: maxKinds, Clip: true}))
	p.Tasks, errs[1] = items(rec.Tasks(ctx, model.Query{Range: r, Limit: maxTasks, Clip: true}))
	errs[2] = rec.AllControllers(ctx, model.Query{Range: r}, func(c *model.ControllerTotal) error {
		counted += c.Reconciles
		return nil
	})
	p.Heap, errs[3] = lastHeap(ctx, rec, r)
	errs[4] = diagnose.Cleared(ctx, rec, r, p.addFinding)
	last, errs[5] = diagnose.Diagnose(ctx, rec, o.view())
	vitals, errs[6] = MeasureVitals(ctx, rec, r)
	if err := errors.Join(errs...); err != nil {
		return Period{}, fmt.Errorf("reading the range: %w", err)
	}

	for _, k := range p.Kinds {
		p.Reconciles += k.Runs
	}
	p.Reconciles = max(p.Reconciles, int(counted))
	p.PeakMemoryBytes = orZero(vitals.PeakMemoryBytes)
	// A process's figure includes its program's file, which the container counts as page cache.
	p.PeakOperatorMemoryBytes = min(p.PeakOperatorMemoryBytes, p.PeakMemoryBytes)
	for _, f := range last.Findings {
		p.addFinding(f)
	}
	return p, nil
}

func (p *Period) addFinding(f model.Finding) {
	if i, listed := slices.BinarySearch(p.Findings, f.Code); !listed {
		p.Findings = slices.Insert(p.Findings, i, f.Code)
	}
}

// lastHeap looks past failed captures, of which a crash loop leaves many. One that follows a forced
// collection is best. The operator's memory gives none such, so the last one from there will do.
func lastHeap(ctx context.Context, rec *store.Recording, r model.Range) (*Heap, error) {
	var fromMemory *Heap
	for q := (model.Query{Range: r, Type: model.ProfileHeap}); ; {
		page, err := rec.Captures(ctx, q)
		for _, c := range page.Items {
			switch {
			case c.State != model.CaptureDone:
			case c.ForcedGC:
				return &Heap{c.Total, c.CachedTypes}, err
			case c.Source == model.SourceMemory && fromMemory == nil:
				fromMemory = &Heap{c.Total, c.CachedTypes}
			}
		}
		if q.Cursor = page.Next; err != nil || q.Cursor == "" {
			return fromMemory, err
		}
	}
}

func (p *Period) addUsage(usage []model.Usage) {
	p.Range = model.Range{From: usage[0].Time.Add(-seconds(usage[0].Seconds)), To: usage[len(usage)-1].Time}
	var received int64
	for _, u := range usage {
		p.Seconds += u.Seconds
		p.CPUSeconds += u.CPUSeconds.Total()
		p.OperatorCPUSeconds += u.CPUSeconds.Operator
		p.PeakOperatorMemoryBytes = max(p.PeakOperatorMemoryBytes, u.MemoryBytes.Operator)
		if u.ReceivedBytes != nil {
			received += *u.ReceivedBytes
			p.ReceivedBytes = &received
		}
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
