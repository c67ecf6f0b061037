package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func (r Report) compose(p page) {
	p.heading(1, "Operator profile")
	if r.Operator.Family != "" { // which the first release did not record
		p.field("Recognised as", r.Operator.Describe())
	}
	if r.Pod.Name != "" {
		p.field("Pod", r.Pod.Namespace+"/"+r.Pod.Name)
		p.field("Restarts", strconv.Itoa(r.Pod.Restarts))
	}
	p.field("Image", r.Pod.Image)
	p.field("Operator", r.Operator.Tool)
	p.field("Recorded", describeRange(r.Recorded))
	if r.Range != (model.Range{}) {
		p.field("Range", describeRange(model.Range{From: cmp.Or(r.Range.From, r.Recorded.From), To: cmp.Or(r.Range.To, r.Recorded.To)}))
	}
	for _, gap := range r.Gaps {
		p.field("Gap", describeRange(gap))
	}
	p.field("Profiler", r.Version)

	r.composeVitals(p)
	r.composeFindings(p)
	if len(r.Incidents) > 0 {
		p.heading(2, "Incidents")
	}
	for _, i := range r.Incidents {
		p.heading(3, qualified(qualified(i.Reason, "probable", i.Probable)+" at "+clock(i.Time), "pod "+i.Pod, i.Pod != ""))
		p.paragraph(i.Summary)
		p.list(i.Evidence)
	}

	r.composeCosts(p)
	r.composeWork(p)
	r.composeQueues(p)
	r.composeCaches(p)
	r.composeChecks(p)
	if len(r.Missing) > 0 {
		p.heading(2, "Unavailable data sources")
	}
	for _, a := range r.Missing {
		text := sentence(a.Why)
		if a.Remedy != "" {
			text += " How to fix: " + a.Remedy
		}
		p.field(a.Name, text)
	}
}

func (r Report) composeCosts(p page) {
	columns := []string{"Runs", "Errors", "CPU", "CPU per run", "Time per run", "Peak memory"}
	var objects, tasks [][]string
	var names model.KindNames
	for _, o := range r.Objects {
		names.Add(o.Group, o.Kind)
	}
	for _, t := range r.Tasks {
		names.Add(t.Group, t.Kind)
	}
	for _, o := range r.Objects {
		objects = append(objects, append([]string{names.Name(o.Group, o.Kind), objectName(o.Namespace, cmp.Or(o.Name, o.UID))}, costCells(o.Totals, o.ErrorClass, o.FailedTask)...))
	}
	for _, t := range r.Tasks {
		tasks = append(tasks, append([]string{names.Name(t.Group, t.Kind), plainTasks.Replace(t.Name), cmp.Or(t.Path, t.Module)}, costCells(t.Totals, t.ErrorClass, "")...))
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

// plainTasks words the two stand-ins for a task as the dashboard does. JSON keeps their names.
var plainTasks = strings.NewReplacer(attribute.StartupTask, "(before the first task)", attribute.WindDownTask, "(after the last task)")

// costCells takes the class of the last error, and the step in which it came.
func costCells(t model.Totals, class attribute.ErrorClass, step string) []string {
	runs := qualified(strconv.Itoa(t.Runs), fmt.Sprintf("+%d begun earlier", t.ContinuedRuns), t.ContinuedRuns > 0)
	why := string(class)
	if step != "" {
		why = strings.TrimSpace(why + " in " + step)
	}
	cpu, cpuARun, memory := human.Seconds(t.CPUSeconds), human.Seconds(perRun(t.CPUSeconds, t.Runs)), human.Bytes(t.PeakMemoryBytes)
	if t.CPUSeconds == 0 && t.PeakMemoryBytes == 0 { // it ran no child, and its part of the operator's own use cannot be measured
		cpu, cpuARun, memory = "unknown", "unknown", "unknown"
	}
	took := "unknown" // where the log has no start or no end
	if t.WallSeconds > 0 {
		took = human.Seconds(perRun(t.WallSeconds, t.Runs))
	}
	if t.ContinuedRuns > 0 { // the totals include parts of runs that Runs does not count
		cpuARun, took = "unknown", "unknown"
	}
	return []string{runs, qualified(strconv.Itoa(t.Errors), why, why != ""), cpu, cpuARun, took, memory}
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
