package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// Churn matters from this many cores, or this share of a smaller limit.
var churnCores, churnShare = number(codeSteadyChurn, "cores", 0.5), share(codeSteadyChurn, "ofLimit", 50)

const (
	// idleRuns is the share of a kind's runs that must change nothing.
	idleRuns        = 0.8
	minChurnObjects = 3
)

// A churn is one kind's objects, each reconciled again and again to no effect.
type churn struct {
	groupKind
	objects int
	// cost is CPU-seconds a run; interval is the seconds between two runs of one object.
	cost, interval float64
	idle           float64
}

func (c churn) cores() float64 { return float64(c.objects) * c.cost / c.interval }

// steadyChurn finds cores kept busy by runs that change nothing, with no object to blame.
func steadyChurn(w *window) []model.Finding {
	churns := descending(w.churns(), churn.cores)
	cores, threshold := sum(churns, churn.cores), w.churnThreshold()
	if w.watched(totalsSpan) < w.required(time.Minute) || !w.reaches(codeSteadyChurn, cores, threshold) || !w.stillChurning() {
		return nil
	}

	top := churns[0]
	d := newDraft(model.SeverityWarning, "periodic reconciles of "+human.List(each(churns, func(c churn) string { return w.kindName(c.group, c.kind) }), 3))
	d.Object = top.object()
	d.summary("Runs that change nothing keep %s busy, and no one object stands out: %s of %s × %s of CPU ÷ %s.",
		human.Count(cores, "core"), human.Count(top.objects, "object"), w.kindName(top.group, top.kind), human.Seconds(top.cost), human.Seconds(top.interval))
	for _, c := range churns[:min(len(churns), 5)] {
		d.evidence("%s: %d × %s ÷ %s = %s, and %s of the runs changed nothing.", w.kindName(c.group, c.kind), c.objects,
			human.Seconds(c.cost), human.Seconds(c.interval), human.Count(c.cores(), "core"), human.Percent(c.idle))
	}
	// Aim well below the threshold, in whole minutes.
	minutes := math.Ceil(top.interval * cores / (threshold / 5) / 60)
	d.explain("One run in %.0f minutes would bring it to about %s.", minutes, human.Count(cores*top.interval/(minutes*60), "core"))
	w.advise(d, family.Resync, fmt.Sprintf("%.0fm", minutes))
	w.linkRows(d, "The kind's objects", "objects", w.last(totalsSpan), d.Object)
	return d.done()
}

func (w *window) churnThreshold() float64 {
	if cpu := w.cpuCapacity(); cpu.isLimit {
		return min(w.level(churnCores), w.level(churnShare)*cpu.amount)
	}
	return w.level(churnCores)
}

// stillChurning lets the finding clear before the totals forget.
func (w *window) stillChurning() bool {
	return w.recent(time.Minute).rate(allCPU) >= w.churnThreshold()/2
}

func (w *window) churns() []churn {
	var churns []churn
	seconds := w.watched(totalsSpan).Seconds()
	allRuns := sum(w.kinds, func(k model.KindTotal) int { return k.Runs })
	for _, k := range w.kinds {
		// Only a longer span shows that objects with a long period come round again.
		hour, _ := first(w.hourKinds, func(h model.KindTotal) bool { return h.Group == k.Group && h.Kind == k.Kind })
		outlier := slices.ContainsFunc(w.found[codeHotLoop], func(f model.Finding) bool {
			return f.Object.Kind == k.Kind && sameGroup(f.Object.Group, k.Group) && !f.Suspected
		})
		idle := w.idleShare(k)
		if outlier || w.silenced(codeSteadyChurn, attribute.Object{Group: k.Group, Kind: k.Kind}, "") ||
			k.Runs == 0 || hour.Objects < minChurnObjects || hour.Runs < 2*hour.Objects || idle < idleRuns {
			continue
		}
		cost := ratio(k.CPUSeconds, k.Runs)
		if cost == 0 { // it has no children, so take an even share of the operator's own
			cost = ratio(w.trend.since(w.at.Add(-totalsSpan)).rate(operatorCPU)*seconds, allRuns)
		}
		churns = append(churns, churn{groupKind{k.Group, k.Kind}, hour.Objects, cost, float64(hour.Objects) * seconds / float64(k.Runs), idle})
	}
	return churns
}

// idleShare is the share of a kind's runs that are known to have changed nothing.
func (w *window) idleShare(k model.KindTotal) float64 {
	if known := k.Changed + k.Unchanged; 2*known >= k.Runs {
		return ratio(k.Unchanged, known)
	}
	// Where the log is silent, Terraform's commands show it.
	commands := filter(w.tasks, func(t model.TaskTotal) bool { return t.Group == k.Group && t.Kind == k.Kind && t.Module == "terraform" })
	if len(commands) == 0 {
		return 0
	}
	writes := filter(commands, func(t model.TaskTotal) bool { return t.Name == "apply" || t.Name == "destroy" || t.Name == "import" })
	return 1 - ratio(k.Errors+sum(writes, func(t model.TaskTotal) int { return t.Runs }), k.Runs)
}
