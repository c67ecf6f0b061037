package diagnose

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// theOperator is the culprit where nothing inside the process can be seen.
const theOperator = "the operator's own process"

// A draft is a finding being written.
type draft struct {
	model.Finding
	// userSteps and codeSteps are the two parts of the remedy.
	userSteps, codeSteps []string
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
	d.userSteps = append(d.userSteps, fmt.Sprintf(format, args...))
	d.joinRemedy()
}

// maintainer adds a step that changes the operator's code. Those come last.
func (d *draft) maintainer(format string, args ...any) {
	d.codeSteps = append(d.codeSteps, fmt.Sprintf(format, args...))
	d.joinRemedy()
}

func (d *draft) joinRemedy() {
	steps := d.userSteps
	if len(d.codeSteps) > 0 {
		steps = slices.Concat(steps, []string{model.ForMaintainer}, d.codeSteps)
	}
	d.Remedy = strings.Join(steps, " ")
}

// unseen adds a sentence on what could not be seen.
func (d *draft) unseen(format string, args ...any) {
	d.Unseen = strings.TrimSpace(d.Unseen + " " + fmt.Sprintf(format, args...))
}

// link adds a route, with those of the query's pairs of key and value that have a value.
func (d *draft) link(title, route string, query ...string) {
	values := url.Values{}
	for i := 0; i < len(query); i += 2 {
		if query[i+1] != "" {
			values.Set(query[i], query[i+1])
		}
	}
	if len(values) > 0 {
		route += "?" + values.Encode()
	}
	d.Links = append(d.Links, model.Link{Title: title, Path: route})
}

func (d *draft) linkSpan(title, route string, from, to time.Time) {
	d.link(title, route, "from", stamp(from), "to", stamp(to))
}

func (d *draft) linkProcesses(at time.Time) { d.link("The processes", "processes", "at", stamp(at)) }

func (d *draft) linkCapture(c model.Capture) { d.link("The "+c.Profile+" profile", "captures/"+c.ID) }

func (d *draft) linkObject(title string, o attribute.Object) {
	if o.Name == "" {
		d.link(title, "reconciles", "group", o.Group, "kind", o.Kind, "uid", o.UID)
		return
	}
	d.link(title, "reconciles", "group", o.Group, "kind", o.Kind, "namespace", o.Namespace, "name", o.Name)
}

// blame makes the finding critical, as the cause of an incident.
func (d *draft) blame(i model.Incident) {
	d.Severity = model.SeverityCritical
	d.evidence("At %s UTC: %s", i.Time.UTC().Format(time.TimeOnly), i.Summary)
	if i.Webhook {
		d.evidence("It serves a webhook, which is down until it runs again. Unless another replica answers, " +
			"or the failure policy is Ignore, the API server refuses the writes that the webhook covers.")
	}
	d.link("The incident", "incidents/"+i.ID)
}

func (d *draft) done() []model.Finding { return []model.Finding{d.Finding} }

// stamp is a time in a link, rounded up so that it includes what happened at t.
func stamp(t time.Time) string {
	return t.Add(time.Second - 1).UTC().Format(time.RFC3339)
}

// objectName is "Kind namespace/name", or as much of that as is known.
func objectName(o attribute.Object) string {
	name := cmp.Or(o.Name, o.UID, "(unnamed)")
	if o.Namespace != "" && o.Name != "" {
		name = o.Namespace + "/" + name
	}
	return strings.TrimSpace(o.Kind + " " + name)
}

// queuedName is objectName, with the controller where a queue does not tell the kind.
func queuedName(o attribute.Object, controller string) string {
	if o.Kind == "" && controller != "" {
		return objectName(o) + " of controller " + controller
	}
	return objectName(o)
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

// kindName stands in for the kind of objects that are known by their UID alone.
func kindName(kind string) string { return cmp.Or(kind, "unnamed") }

// programName is "terraform-provider aws 4.56.0", or as much of that as is known.
func programName(p attribute.Program) string {
	return strings.Join(strings.Fields(p.Tool+" "+p.Detail+" "+p.Version), " ")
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
