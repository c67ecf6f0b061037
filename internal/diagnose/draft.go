package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// theOperator is the culprit where nothing inside the process can be seen.
const theOperator = model.TheOperator

// A draft is a finding being written.
type draft struct {
	model.Finding
	// userSteps and codeSteps are the two parts of the remedy.
	userSteps, codeSteps []string
	// userStep is the first of userSteps that can be carried out.
	userStep string
}

func newDraft(severity, culprit string) *draft {
	return &draft{Finding: model.Finding{Severity: severity, Culprit: culprit}}
}

func (d *draft) summary(format string, args ...any) { d.Summary = fmt.Sprintf(format, args...) }

func (d *draft) evidence(format string, args ...any) {
	d.Evidence = append(d.Evidence, fmt.Sprintf(format, args...))
}

// remedy adds a step that whoever runs the operator can take.
func (d *draft) remedy(format string, args ...any) {
	d.userStep = cmp.Or(d.userStep, fmt.Sprintf(format, args...))
	d.explain(format, args...)
}

// explain adds to the remedy a sentence that is no step.
func (d *draft) explain(format string, args ...any) {
	d.userSteps = append(d.userSteps, fmt.Sprintf(format, args...))
	d.joinRemedy()
}

// maintainer adds a step that changes the operator's code. Those come last.
func (d *draft) maintainer(format string, args ...any) {
	d.codeSteps = append(d.codeSteps, fmt.Sprintf(format, args...))
	d.joinRemedy()
}

func (d *draft) joinRemedy() {
	steps, step := d.userSteps, d.userStep
	if len(d.codeSteps) > 0 {
		steps, step = slices.Concat(steps, []string{model.ForMaintainer}, d.codeSteps), cmp.Or(step, model.ForMaintainer+" "+d.codeSteps[0])
	}
	d.Remedy = strings.Join(steps, " ")
	d.FirstStep = firstSentence(cmp.Or(step, d.Remedy))
}

func firstSentence(text string) string {
	if sentence, _, more := strings.Cut(text, ". "); more {
		return sentence + "."
	}
	return text
}

// unseen adds a sentence on what could not be seen.
func (d *draft) unseen(format string, args ...any) {
	d.Unseen = strings.TrimSpace(d.Unseen + " " + fmt.Sprintf(format, args...))
}

// blame makes the finding critical, as the cause of an incident.
func (d *draft) blame(i model.Incident) {
	d.Severity = model.SeverityCritical
	d.evidence("At %s: %s.", clock(i.Time), strings.TrimSuffix(i.Summary, "."))
	if i.Webhook {
		d.evidence("It serves a webhook, which is down until it runs again. Unless another replica answers, " +
			"or the failure policy is Ignore, the API server refuses the writes that the webhook covers.")
	}
	d.linkRecord("The incident", "incidents/"+i.ID)
}

func isIncidentLink(l model.Link) bool { return strings.HasPrefix(l.Path, "incidents/") }

// killedEarly is what an OOM kill hides.
const killedEarly = "It was killed before reaching its full memory use, so it may need more."

func (d *draft) done() []model.Finding { return []model.Finding{d.Finding} }

// objectName names an object, with its group where its kind alone is ambiguous.
func (w *window) objectName(o attribute.Object) string {
	o.Kind = w.kindNames.Name(o.Group, o.Kind)
	return model.ObjectName(o)
}

// queuedName is objectName, with the controller where a queue does not give the kind.
func (w *window) queuedName(o attribute.Object, controller string) string {
	if o.Kind == "" && controller != "" {
		return w.objectName(o) + " of controller " + controller
	}
	return w.objectName(o)
}

// workersBusy is "2 of 3 workers", or "2 workers" where their number is unknown.
func workersBusy(busy, all int) string {
	if all == 0 {
		return human.Count(busy, "worker")
	}
	return fmt.Sprintf("%d of %s", min(busy, all), human.Count(all, "worker"))
}

// isOwnCode reports a function that is neither Go's nor Kubernetes' libraries'.
func isOwnCode(function string) bool {
	return !slices.ContainsFunc([]string{"runtime", "(unknown)", "k8s.io/client-go/", "k8s.io/apimachinery/", "sigs.k8s.io/controller-runtime/"},
		func(library string) bool { return strings.HasPrefix(function, library) })
}

// describeHeap links a heap profile, and says how old it was.
func describeHeap(d *draft, profile model.Capture) {
	if profile.AgeSeconds >= 1 {
		d.evidence("The heap profile was read from its memory, and shows the heap as it was %s earlier.", human.Seconds(profile.AgeSeconds))
	}
	d.linkCapture(profile)
}

// kindName has a stand-in for the kind of objects that are known by their UID alone.
func (w *window) kindName(group, kind string) string {
	return cmp.Or(w.kindNames.Name(group, kind), "unnamed")
}

// callPath is a stack's innermost calls, without those of the Go runtime and of HTTP.
func callPath(g model.GoroutineGroup) string {
	frames := filter(g.Stack, func(f string) bool {
		plumbing := strings.HasPrefix(f, "net/http.") || strings.Contains(f, "RoundTrip")
		return !plumbing && !strings.HasPrefix(f, "runtime.") && !strings.HasPrefix(f, "internal/")
	})
	short := each(frames[:min(len(frames), 5)], func(f string) string { return f[strings.LastIndex(f, "/")+1:] })
	return cmp.Or(strings.Join(short, " ← "), g.Caller)
}

// countTimesSize is "7 × 53 MiB = 371 MiB".
func countTimesSize(h model.Holder) string {
	return fmt.Sprintf("%d × %s = %s", h.Count, human.Bytes(ratio(h.Bytes, h.Count)), human.Bytes(h.Bytes))
}

// holders adds up memory by tool, and by plugin and version where there is one. The largest comes first.
func holders(parts []model.Holder) []model.Holder {
	program := func(h model.Holder) attribute.Program {
		if h.Version == "" && h.Tool != "terraform-provider" {
			return attribute.Program{Tool: h.Tool}
		}
		return h.Program
	}
	return descending(each(groupBy(parts, program), func(same []model.Holder) model.Holder {
		return model.Holder{Program: program(same[0]), Count: sum(same, holderCount), Bytes: sum(same, holderBytes)}
	}), holderBytes)
}

func asHolder(p attribute.Process) model.Holder {
	return model.Holder{Program: p.Program, Leaked: p.Helper == attribute.HelperLeaked, Count: 1, Bytes: p.MemoryBytes}
}

func holderCount(h model.Holder) int   { return h.Count }
func holderBytes(h model.Holder) int64 { return h.Bytes }
func isLeaked(h model.Holder) bool     { return h.Leaked }
