package diagnose

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	// A task dominates with this share of its kind's CPU, or of its time.
	dominantCPU, dominantWall = share(codeExpensiveTask, "ofCPU", 50), share(codeExpensiveTask, "ofTime", 70)
	// It must also cost this much a run, since something dominates every cheap reconcile.
	costlyCPU  = duration(codeExpensiveTask, "cpu", 1500*time.Millisecond)
	costlyWall = duration(codeExpensiveTask, "time", 20*time.Second)
	// costlyCores spares a task that runs too seldom to matter.
	costlyCores = number(codeExpensiveTask, "cores", 0.05)
)

const minTaskRuns = 3

// expensiveTask finds the task that dominates a kind's reconciles.
func expensiveTask(w *window) []model.Finding {
	var found []model.Finding
	finished := map[groupKind]int{}
	for i := range w.reconciles {
		if r := &w.reconciles[i]; !r.End.IsZero() {
			finished[kindOf(r.Object)]++
		}
	}
	for _, t := range descending(w.tasks, func(t model.TaskTotal) float64 { return t.CPUSeconds }) {
		kind, ok := first(w.kinds, func(k model.KindTotal) bool { return k.Group == t.Group && k.Kind == t.Kind })
		of, name := groupKind{t.Group, t.Kind}, w.kindName(t.Group, t.Kind)
		// Nothing that a user sets shortens the time after the last task.
		if !ok || min(t.Runs, finished[of]) < minTaskRuns || t.Name == attribute.WindDownTask {
			continue
		}
		cpu, wall, costly := ratio(t.CPUSeconds, t.Runs), ratio(t.WallSeconds, t.Runs), w.level(costlyCPU)
		if t.Name == attribute.StartupTask {
			costly *= 2 // Ansible's takes a second or two at best
		}
		cpuShare, wallShare := ratio(t.CPUSeconds, kind.CPUSeconds), ratio(t.WallSeconds, kind.WallSeconds)
		cores := ratio(t.CPUSeconds, w.watched(totalsSpan).Seconds())
		burns := w.exceeds(dominantCPU, cpuShare) && w.reaches(codeExpensiveTask, cpu, costly) && w.exceeds(costlyCores, cores)
		// Terraform's time is the cloud's, and a run that is starved of CPU is slow in its start-up and every task.
		waits := t.Module != "terraform" && t.Name != attribute.StartupTask && w.exceeds(dominantWall, wallShare) &&
			w.exceeds(costlyWall, wall) && !w.cpuFull(w.detail)
		if !burns && !waits {
			continue
		}

		d := newDraft(model.SeverityInfo, fmt.Sprintf("%s of %s", t.Name, name))
		d.Object = of.object()
		step := strconv.Quote(t.Name)
		if t.Name == attribute.StartupTask {
			step = "Start-up, before the first task,"
		}
		if burns {
			d.summary("%s takes %s of the CPU of %s reconciles: %s per run.", step, human.Percent(cpuShare), name, human.Seconds(cpu))
		} else {
			d.summary("%s takes %s of the time of %s reconciles: %s per run.", step, human.Percent(min(1, wallShare)), name, human.Seconds(wall))
		}
		d.evidence("%s in %s, each with %s of CPU in %s, and up to %s of memory.", human.Count(t.Runs, "run"),
			human.Duration(w.watched(totalsSpan)), human.Seconds(cpu), human.Seconds(wall), human.Bytes(t.PeakMemoryBytes))
		if t.Path != "" {
			d.evidence("It is defined at %s, and calls %s.", t.Path, cmp.Or(t.Module, "a module that was not seen"))
		}
		adviseOnTask(d, t)
		if burns {
			d.evidence("Without it the operator would use up to %s less.", human.Count(cores, "core"))
		} else {
			d.evidence("Without it a worker would be free %s sooner in every run.", human.Seconds(wall))
		}
		if cores >= 0.5 || w.cpuCapacity().share(cores) >= 0.25 {
			d.Severity = model.SeverityWarning
		}
		w.linkRows(d, "The kind's tasks", "tasks", w.last(totalsSpan), d.Object)
		found = append(found, d.Finding)
	}
	return found
}

// adviseOnTask names settings of the tool that was seen to run, and none of the operator's.
func adviseOnTask(d *draft, t model.TaskTotal) {
	switch {
	case t.Name == attribute.StartupTask:
		d.remedy("Ansible spends this before the first task: set ANSIBLE_GATHERING=explicit, and reconcile less often.")
		d.maintainer("Remove unused collections and roles from the image.")
	case t.Module == "terraform" && t.Name == "init":
		d.remedy("Keep plugins between runs with TF_PLUGIN_CACHE_DIR or a filesystem mirror.")
	case t.Module == "terraform":
		d.remedy("Run it less often with a longer poll interval, or use a provider release that shares one plugin or runs no CLI.")
	case t.Module == "gather_facts" || t.Name == "Gathering Facts":
		d.remedy("Set ANSIBLE_GATHERING=explicit.")
		d.maintainer("Set gather_facts: false in the playbook.")
	case t.Path != "" || t.Role != "":
		d.maintainer("Skip it with when: if its inputs have not changed, and replace a loop by one call that takes the whole list.")
	default:
		d.maintainer("Skip it when the object's metadata.generation has not changed, or keep its result between reconciles.")
	}
}
