package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func (r Report) compose(p page) {
	p.heading(1, "Operator profile")
	p.field("Recognised as", r.Operator.Describe())
	if r.Pod.Name != "" {
		p.field("Pod", r.Pod.Namespace+"/"+r.Pod.Name)
		p.field("Restarts", strconv.Itoa(r.Pod.Restarts))
	}
	p.field("Image", r.Pod.Image)
	p.field("Operator", r.Operator.Tool)
	p.field("Recorded", describeRange(r.Recorded))
	p.field("Profiler", r.Version)

	r.composeVitals(p)
	r.composeFindings(p)
	if len(r.Incidents) > 0 {
		p.heading(2, "Incidents")
	}
	for _, i := range r.Incidents {
		p.heading(3, fmt.Sprintf("%s at %s", qualified(i.Reason, "probable", i.Probable), clock(i.Time)))
		p.paragraph(i.Summary)
		p.list(i.Evidence)
	}

	r.composeCosts(p)
	r.composeWork(p)
	r.composeQueues(p)
	r.composeCaches(p)
	r.composeChecks(p)
	if len(r.Missing) > 0 {
		p.heading(2, "What the profiler could not see or do")
	}
	for _, a := range r.Missing {
		text := sentence(a.Why)
		if a.Remedy != "" {
			text += " Remedy: " + a.Remedy
		}
		p.field(a.Name, text)
	}
}

func (r Report) composeCosts(p page) {
	columns := []string{"Runs", "Errors", "CPU", "CPU a run", "Time a run", "Peak memory"}
	var objects, tasks [][]string
	for _, o := range r.Objects {
		objects = append(objects, append([]string{o.Kind, objectName(o.Namespace, cmp.Or(o.Name, o.UID))}, costCells(o.Totals)...))
	}
	for _, t := range r.Tasks {
		tasks = append(tasks, append([]string{t.Kind, t.Name, cmp.Or(t.Path, t.Module)}, costCells(t.Totals)...))
	}
	if len(objects) > 0 {
		p.heading(2, "Costliest objects")
		p.table(append([]string{"Kind", "Object"}, columns...), objects)
	}
	if len(tasks) > 0 {
		p.heading(2, "Costliest tasks")
		p.table(append([]string{"Kind", "Task", "Where"}, columns...), tasks)
	}
}

func costCells(t model.Totals) []string {
	cpu, cpuARun, memory := human.Seconds(t.CPUSeconds), human.Seconds(perRun(t.CPUSeconds, t.Runs)), human.Bytes(t.PeakMemoryBytes)
	if t.CPUSeconds == 0 && t.PeakMemoryBytes == 0 { // it ran no child, and its part of the operator's own use cannot be measured
		cpu, cpuARun, memory = "unknown", "unknown", "unknown"
	}
	took := "unknown" // where the log has no start or no end
	if t.WallSeconds > 0 {
		took = human.Seconds(perRun(t.WallSeconds, t.Runs))
	}
	return []string{strconv.Itoa(t.Runs), strconv.Itoa(t.Errors), cpu, cpuARun, took, memory}
}

func perRun(total float64, runs int) float64 { return total / float64(max(1, runs)) }

func qualified(word, qualifier string, applies bool) string {
	if applies {
		return word + " (" + qualifier + ")"
	}
	return word
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func describeRange(r model.Range) string {
	if r.From.IsZero() {
		return "nothing yet"
	}
	return fmt.Sprintf("%s to %s (%s)", clock(r.From), clock(r.To), human.Duration(r.To.Sub(r.From)))
}
