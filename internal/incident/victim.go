package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// addPostMortem opens an incident's evidence with who was killed and what grew. It goes by the incident's
// own records, and by a process table from just after it where there is one, so it works on recorded incidents too.
func addPostMortem(i *model.Incident, after model.ProcessTable) {
	var story []string
	i.Growth = []model.Growth{}
	if i.Reason == model.ReasonOOMKilled || i.Reason == model.ReasonChildOOMKilled {
		raiseToHighestSample(i)
	}
	switch i.Reason {
	case model.ReasonOOMKilled:
		story = append(nameOperatorVictim(i), addGrowth(i)...)
	case model.ReasonChildOOMKilled:
		story = append(nameChildVictim(i, after), addGrowth(i)...)
	case model.ReasonPodTerminated:
		story = addGrowth(i)
	}
	// The victim's line has the peak.
	i.Evidence = slices.DeleteFunc(append(story, i.Evidence...), func(line string) bool { return i.Victim != nil && strings.HasPrefix(line, lastPeak) })
}

// raiseToHighestSample makes the peak the one that charts and reports show. The
// container is read more often than its processes, so that can be a little higher.
func raiseToHighestSample(i *model.Incident) {
	atTable := i.Memory.TotalBytes
	for _, u := range i.Usage {
		if c := u.Container; c != nil && c.MemoryBytes <= atTable+atTable/20 {
			i.Memory.TotalBytes = max(i.Memory.TotalBytes, c.MemoryBytes)
		}
	}
}

// biggest returns the process that the OOM killer would choose among those that match, or nil.
func biggest(processes []attribute.Process, match func(attribute.Process) bool) (top *attribute.Process) {
	for _, p := range processes {
		if !p.Zombie && match(p) && (top == nil || p.RSSBytes > top.RSSBytes) {
			top = &p
		}
	}
	return top
}

func nameOperatorVictim(i *model.Incident) (lines []string) {
	if i.Victim = biggest(i.Processes, func(p attribute.Process) bool { return p.Operator || i.WholeContainer }); i.Victim != nil {
		i.VictimInferred = i.Probable || !i.Victim.Operator
		lines = describeVictim(i, i.VictimInferred)
	}
	if i.WholeContainer {
		lines = append(lines, "The kernel killed every process in the container at once, which is the kubelet's default on cgroup v2.")
	}
	return lines
}

// nameChildVictim takes the largest child that disappeared. Without a later table, any may have.
func nameChildVictim(i *model.Incident, after model.ProcessTable) []string {
	survived := func(p attribute.Process) bool {
		return p.Operator || after.Time.After(i.Time) &&
			slices.ContainsFunc(after.Processes, func(q attribute.Process) bool { return q.PID == p.PID && !q.Zombie })
	}
	if i.Victim = biggest(i.Processes, func(p attribute.Process) bool { return !survived(p) }); i.Victim == nil {
		return []string{"The killed process is unknown: it started, grew and was killed between two samples."}
	}
	i.VictimInferred = true
	// The kernel would have chosen a larger survivor, unless this one grew after it was last seen.
	survivor := biggest(i.Processes, survived)
	doubtful := !after.Time.After(i.Time) || survivor != nil && i.Victim.RSSBytes < survivor.RSSBytes*9/10

	name := model.ProgramName(i.Victim.Program)
	if doubtful {
		name = "probably " + name
	}
	if i.Victim.Object != (attribute.Object{}) {
		name += ", for " + model.ObjectName(i.Victim.Object)
	}
	i.Summary = strings.NewReplacer(
		"A child was OOM", "A child ("+name+") was OOM",
		" children were OOM", " children (first "+name+") were OOM",
	).Replace(i.Summary)
	return append(describeVictim(i, doubtful), "The kernel does not name it to the container: it was the largest of the processes that disappeared.")
}

func describeVictim(i *model.Incident, doubtful bool) []string {
	p, was := i.Victim, "was"
	if doubtful {
		was = "was probably"
	}
	name := cmp.Or(model.ProgramName(p.Program), "a process")
	if p.Operator {
		name = strings.TrimSuffix("the operator itself, "+model.ProgramName(p.Program), ", ")
	}
	// A process's figure includes its program's file, which the container counts as page cache.
	size := fmt.Sprintf("%s of the container's %s", human.Bytes(min(p.MemoryBytes, i.Memory.TotalBytes)), human.Bytes(i.Memory.TotalBytes))
	if i.Memory.LimitBytes > 0 {
		size += fmt.Sprintf(", which is %s of its limit", human.Percent(float64(i.Memory.TotalBytes)/float64(i.Memory.LimitBytes)))
	}
	lines := []string{fmt.Sprintf("The killed process %s %s (PID %d). At the last sample it held %s.", was, name, p.PID, size)}

	owner := model.ObjectName(p.Object)
	switch {
	case p.Operator && len(i.Reconciles) > 0:
		var objects []string
		for _, r := range i.Reconciles {
			objects = append(objects, model.ObjectName(r.Object))
		}
		lines = append(lines, "It was reconciling "+human.List(objects, 3)+".")
	case p.Operator:
	case p.Object == attribute.Object{}:
		lines = append(lines, "It was not tied to a reconcile.")
	case p.Account == attribute.AccountShared:
		lines = append(lines, "It was a shared helper, started by a reconcile of "+owner+".")
	case p.Task != "":
		lines = append(lines, fmt.Sprintf("It was running the task %q for %s.", p.Task, owner))
	default:
		lines = append(lines, "It belonged to a reconcile of "+owner+".")
	}
	return lines
}
