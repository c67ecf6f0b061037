package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// Loads differ when one is this many times the other.
	loadFactor = 1.5
	// fewRuns is too few for an average to mean much.
	fewRuns         = 5
	maxComparedRows = 20
)

// The units of a Change.
const (
	unitSeconds = "seconds"
	unitBytes   = "bytes"
	unitCores   = "cores"
)

// A Comparison answers whether period B costs less than period A.
type Comparison struct {
	A Period `json:"a"`
	B Period `json:"b"`
	// Warnings say why the figures may not be comparable.
	Warnings []string `json:"warnings"`
	Overall  []Change `json:"overall"`
	Kinds    []Change `json:"kinds"`
	Tasks    []Change `json:"tasks"`
	Heap     []Change `json:"heap"`
}

// A Change is one measure in both periods.
type Change struct {
	// Subject is the kind, task or cached type, if the measure has one.
	Subject string `json:"subject,omitempty"`
	Measure string `json:"measure"`
	Unit    string `json:"unit"`
	// A and B are nil where a period has no samples of it.
	A *Sample `json:"a"`
	B *Sample `json:"b"`
}

// A Sample is a value, and the number of runs, seconds or profiles that it rests on.
type Sample struct {
	Value float64 `json:"value"`
	Count int     `json:"samples"`
}

// Compare sets two periods side by side.
func Compare(a, b Period) Comparison {
	c := Comparison{A: a, B: b, Warnings: []string{}, Heap: []Change{}}
	c.compareOverall()
	names := kindNames(a.Kinds, b.Kinds)
	c.Kinds = compareRuns(kindTotals(a, names), kindTotals(b, names))
	c.Tasks = compareRuns(taskTotals(a, names), taskTotals(b, names))
	c.compareHeaps()
	c.compareLoads(names)
	return c
}

func (c *Comparison) compareOverall() {
	add := func(measure, unit string, sample func(Period) *Sample) {
		if a, b := sample(c.A), sample(c.B); a != nil || b != nil {
			c.Overall = append(c.Overall, Change{Measure: measure, Unit: unit, A: a, B: b})
		}
	}
	sampled := func(p Period, value float64) *Sample { return &Sample{value, int(math.Round(p.Seconds))} }
	add("CPU", unitCores, func(p Period) *Sample { return sampled(p, p.CPUSeconds/max(1, p.Seconds)) })
	add("CPU of the operator's own process", unitCores, func(p Period) *Sample { return sampled(p, p.OperatorCPUSeconds/max(1, p.Seconds)) })
	add("CPU per reconcile", unitSeconds, func(p Period) *Sample {
		if p.Reconciles == 0 {
			return nil
		}
		return &Sample{perRun(p.CPUSeconds, p.Reconciles), p.Reconciles}
	})
	add("Peak memory", unitBytes, func(p Period) *Sample { return sampled(p, float64(p.PeakMemoryBytes)) })
	add("Peak memory of the operator's own process", unitBytes, func(p Period) *Sample { return sampled(p, float64(p.PeakOperatorMemoryBytes)) })
	received := func(p Period, scale float64) *Sample {
		if p.ReceivedBytes == nil {
			return nil
		}
		return sampled(p, scale*float64(*p.ReceivedBytes))
	}
	add("Bytes received", unitBytes, func(p Period) *Sample { return received(p, 1) })
	add("Bytes received a minute", unitBytes, func(p Period) *Sample { return received(p, 60/max(1, p.Seconds)) })
}

func kindTotals(p Period, names *model.KindNames) map[string]model.Totals {
	totals := map[string]model.Totals{}
	for _, k := range p.Kinds {
		addTotals(totals, kindLabel(names, k.Group, k.Kind), k.Totals)
	}
	return totals
}

// taskTotals leaves out a task's file and line, which the change under test may have moved.
func taskTotals(p Period, names *model.KindNames) map[string]model.Totals {
	totals := map[string]model.Totals{}
	for _, t := range p.Tasks {
		addTotals(totals, kindLabel(names, t.Group, t.Kind)+": "+t.Name, t.Totals)
	}
	return totals
}

// kindNames distinguishes the kinds of one name in some lists. A kind that has no group in one list
// and has one in another is the same kind, since not every log gives the group.
func kindNames(lists ...[]model.KindTotal) *model.KindNames {
	var all model.KindNames
	for _, kinds := range lists {
		var own model.KindNames
		for _, k := range kinds {
			own.Add(k.Group, k.Kind)
		}
		for _, k := range kinds {
			if k.Group != "" || own.Shared(k.Kind) {
				all.Add(k.Group, k.Kind)
			}
		}
	}
	return &all
}

func kindLabel(names *model.KindNames, group, kind string) string {
	return cmp.Or(names.Name(group, kind), model.UnnamedType)
}

func addTotals(totals map[string]model.Totals, subject string, t model.Totals) {
	sum := totals[subject]
	sum.Runs += t.Runs
	sum.ContinuedRuns += t.ContinuedRuns
	sum.CPUSeconds += t.CPUSeconds
	sum.WallSeconds += t.WallSeconds
	sum.PeakMemoryBytes = max(sum.PeakMemoryBytes, t.PeakMemoryBytes)
	totals[subject] = sum
}

// subjects lists the keys of both maps, the heaviest in either first.
func subjects[T any](a, b map[string]T, weight func(T) float64) []string {
	both := map[string]T{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	heaviest := func(key string) float64 { return max(weight(a[key]), weight(b[key])) }
	keys := slices.SortedFunc(maps.Keys(both), func(x, y string) int { return cmp.Or(cmp.Compare(heaviest(y), heaviest(x)), cmp.Compare(x, y)) })
	return keys[:min(len(keys), maxComparedRows)]
}

func compareRuns(a, b map[string]model.Totals) []Change {
	changes := []Change{}
	for _, subject := range subjects(a, b, func(t model.Totals) float64 { return t.CPUSeconds }) {
		add := func(measure, unit string, value func(model.Totals) float64) {
			sample := func(t model.Totals) *Sample {
				if t.Runs+t.ContinuedRuns == 0 {
					return nil
				}
				return &Sample{value(t), max(1, t.Runs)}
			}
			// Reconciles without children have neither CPU nor memory.
			if value(a[subject]) > 0 || value(b[subject]) > 0 {
				changes = append(changes, Change{subject, measure, unit, sample(a[subject]), sample(b[subject])})
			}
		}
		add("CPU a run", unitSeconds, func(t model.Totals) float64 { return perRun(t.CPUSeconds, t.Runs) })
		add("Time a run", unitSeconds, func(t model.Totals) float64 { return perRun(t.WallSeconds, t.Runs) })
		add("Peak memory of a run", unitBytes, func(t model.Totals) float64 { return float64(t.PeakMemoryBytes) })
	}
	return changes
}

func (c *Comparison) compareHeaps() {
	const whole = "(all)"
	sizes := func(h *Heap) map[string]float64 {
		if h == nil {
			return nil
		}
		bytes := map[string]float64{whole: float64(h.TotalBytes)}
		for _, t := range h.CachedTypes {
			bytes[t.Type] = float64(t.Bytes)
		}
		return bytes
	}
	a, b := sizes(c.A.Heap), sizes(c.B.Heap)
	for _, subject := range subjects(a, b, math.Abs) {
		sample := func(bytes map[string]float64) *Sample {
			if bytes == nil {
				return nil
			}
			return &Sample{bytes[subject], 1} // a type that a profile lacks takes no memory
		}
		c.Heap = append(c.Heap, Change{subject, "Heap", unitBytes, sample(a), sample(b)})
	}
	if (a == nil) != (b == nil) {
		c.warn("Only one of the periods has a heap profile.")
	}
}

func (c *Comparison) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func differ(a, b float64) bool { return max(a, b) > loadFactor*min(a, b) }

func (c *Comparison) compareLoads(names *model.KindNames) {
	perMinute := func(p Period, runs int) float64 { return 60 * float64(runs) / max(1, p.Seconds) }
	rates := func(what string, a, b int) {
		if rateA, rateB := perMinute(c.A, a), perMinute(c.B, b); differ(rateA, rateB) {
			c.warn("The load differed: %s ran %s times a minute in A, and %s in B.", what, human.Number(rateA), human.Number(rateB))
		}
	}
	objects := func(p Period, subject string) (count int) {
		for _, k := range p.Kinds {
			if kindLabel(names, k.Group, k.Kind) == subject {
				count += k.Objects
			}
		}
		return count
	}
	a, b := kindTotals(c.A, names), kindTotals(c.B, names)
	if len(a) == 0 || len(b) == 0 {
		rates("reconciles", c.A.Reconciles, c.B.Reconciles)
	} else {
		for _, kind := range subjects(a, b, func(t model.Totals) float64 { return float64(t.Runs) }) {
			rates("reconciles of "+kind, a[kind].Runs, b[kind].Runs)
			if inA, inB := objects(c.A, kind), objects(c.B, kind); differ(float64(inA), float64(inB)) {
				c.warn("The load differed: %s had %s in A, and %d in B.", kind, human.Count(inA, "object"), inB)
			}
			if runs := min(a[kind].Runs+a[kind].ContinuedRuns, b[kind].Runs+b[kind].ContinuedRuns); runs > 0 && runs < fewRuns {
				c.warn("%s has only %s in one period, too few for a firm average.", kind, human.Count(runs, "run"))
			}
		}
	}
	if differ(c.A.Seconds, c.B.Seconds) {
		c.warn("A lasts %s and B %s: totals and peaks favour the shorter, and a start-up weighs more in its averages.",
			human.Seconds(c.A.Seconds), human.Seconds(c.B.Seconds))
	}
}
