package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var (
	minEvictions = number(codeRepeatedEviction, "evictions", 2)
	evictionSpan = duration(codeRepeatedEviction, "within", 24*time.Hour)
)

const maxEvictionsListed = 5

// repeatedEviction finds a workload whose pods the kubelet keeps evicting.
func repeatedEviction(w *window) []model.Finding {
	if len(w.evictions) == 0 || float64(len(w.evictions)) < w.level(minEvictions) || w.outlivedEvictions() {
		return nil
	}
	alike, _ := largest(groupBy(w.evictions, func(i model.Incident) model.Eviction {
		return model.Eviction{Resource: i.Eviction.Resource, Scope: i.Eviction.Scope, Volume: i.Eviction.Volume}
	}), func(same []model.Incident) int { return len(same) })
	last, oldest := alike[0], w.evictions[len(w.evictions)-1]

	d := newDraft(model.SeverityCritical, commonest(each(alike, func(i model.Incident) string { return i.Culprit })))
	count, often := human.Count(len(w.evictions), "time"), "each time"
	if len(w.evictions) == maxTotals {
		count = "at least " + count
	}
	if len(alike) < len(w.evictions) {
		often = fmt.Sprintf("%d of them", len(alike))
	}
	d.summary("The operator's pod was evicted %s in %s, %s because %s.", count, human.Duration(w.now.Sub(oldest.Time)), often, last.Eviction.Phrase())
	grown, grew := first(alike, func(i model.Incident) bool { return len(i.Growth) > 0 })
	if grew && last.Eviction.Resource == model.ResourceMemory {
		d.Summary += " Beforehand, memory grew in " + grown.Growth[0].Phrase() + "."
	}
	for _, i := range w.evictions[:min(len(w.evictions), maxEvictionsListed)] {
		d.evidence("%s, at %s: %s.", cmp.Or(i.Pod, "This pod"), i.Time.UTC().Format(time.DateTime+" MST"), i.Summary)
	}
	adviseOnEviction(d, alike)
	d.linkRecord("The last eviction", "incidents/"+last.ID)
	d.linkSpan("The evictions", "incidents", oldest.Time.Add(-time.Second), w.evictions[0].Time)
	return d.done()
}

// outlivedEvictions reports an operator that has now run for much longer than its evicted pods did.
func (w *window) outlivedEvictions() bool {
	newest, oldest := w.evictions[0].Time, w.evictions[len(w.evictions)-1].Time
	usual := newest.Sub(oldest) / time.Duration(max(1, len(w.evictions)-1))
	return w.start.After(newest) && w.age() >= max(time.Hour, 3*usual)
}

func adviseOnEviction(d *draft, alike []model.Incident) {
	switch e := alike[0].Eviction; {
	case e.Scope == model.ScopeVolume:
		d.remedy("Raise the sizeLimit of %s, or have old files deleted from it.", e.Culprit())
		d.maintainer("Delete working files when a reconcile ends.")
	case e.Scope == model.ScopePod, e.Scope == model.ScopeContainer:
		d.remedy("Raise resources.limits.ephemeral-storage, which covers logs, emptyDir volumes and the container's own files.")
		d.maintainer("Delete working files when a reconcile ends, and log less.")
	case e.Resource == model.ResourceMemory:
		used := func(i model.Incident) float64 { return float64(max(i.Memory.TotalBytes, i.Eviction.UsedBytes)) }
		if peak, _ := largest(alike, used); used(peak) > 0 {
			d.remedy("Set resources.requests.memory: %s.", limitFor(used(peak)))
			d.unseen("It was evicted before it reached its full memory use, so it may need more.")
		} else {
			d.remedy("Raise resources.requests.memory to what it uses.")
		}
		d.explain("The kubelet first evicts the pods that use more than they request. If its memory never stops growing, that only buys time.")
	case e.Resource == model.ResourceStorage:
		d.remedy("Set resources.requests.ephemeral-storage to what it uses, or give the node a larger disk.")
	case e.Resource == model.ResourceInodes, e.Resource == model.ResourcePIDs:
		d.remedy("Find what uses up the node's %s, or give the pod a higher priorityClassName.", e.Resource)
	default:
		d.remedy("Read the reason in the output of kubectl get events --field-selector reason=Evicted.")
	}
	if e := alike[0].Eviction; e.Scope != model.ScopeVolume && e.Resource == model.ResourceStorage {
		d.unseen("Which files take the space is not recorded.")
	}
}
