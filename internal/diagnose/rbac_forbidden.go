package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	minRefusals = number(codeRBACForbidden, "refusals", 3)
	// refusedFor outlasts the moments in which a new binding takes effect.
	refusedFor = duration(codeRBACForbidden, "lasting", 15*time.Second)
)

// watchRetry is longer than the most that a reflector pauses, twice 30 s.
const watchRetry = 90 * time.Second

// A denial is the refusals of one resource to one account, newest first.
type denial []model.Signal

// rbacForbidden finds requests that the API server keeps refusing.
func rbacForbidden(w *window) []model.Finding {
	denials := w.denials()
	if len(denials) == 0 {
		return unloggedRefusals(w)
	}
	// A refused watch holds up a whole controller.
	denials = append(filter(denials, denial.ofWatch), filter(denials, func(n denial) bool { return !n.ofWatch() })...)
	top := denials[0]
	d := newDraft(model.SeverityWarning, top.resource())
	d.summary("RBAC forbids the operator to %s.", top)
	if top.ofWatch() && slices.Contains(top.verbs(), "list") {
		d.Summary += " Until that is granted, its cache cannot sync, and the controllers that need it do nothing."
	} else if top.ofWatch() {
		d.Summary += " Until that is granted, it sees changes late, and only by listing them all again."
	}
	if len(denials) > 1 {
		d.Summary += fmt.Sprintf(" It is also refused %s.", human.List(each(denials[1:], denial.resource), 3))
	}
	for _, n := range denials[:min(len(denials), 5)] {
		d.evidence("Refused to %s: %s from %s to %s.", n, human.Count(n.count(), "time"), clock(n[len(n)-1].Time), clock(n[0].Time))
		d.remedy("Add %s to %s.", n.rule(), n.role())
	}
	if slices.ContainsFunc(denials, func(n denial) bool { return n.ofWatch() && len(n.namespaces()) == 0 }) {
		d.remedy("If it is meant to see only some namespaces, restrict it to those instead.")
	}
	d.remedy("After an upgrade, applying that release's own manifests usually adds the rules.")
	w.citeRefusals(d)
	return d.done()
}

func (w *window) denials() (denials []denial) {
	type key struct {
		group, resource string
		account         attribute.Object
	}
	abandoned := filter(w.loggedStreaks(), func(s streak) bool { return s.abandoned && s.class == attribute.ErrorForbidden })
	for _, same := range groupBy(w.refusals, func(s model.Signal) key { return key{s.Group, s.Resource, s.Object} }) {
		if w.stillRefused(same, abandoned) {
			denials = append(denials, same)
		}
	}
	return denials
}

// stillRefused leaves out refusals that have stopped, unless they stopped with the work or the operator.
func (w *window) stillRefused(n denial, abandoned []streak) bool {
	last := n[0].Time
	if slices.ContainsFunc(abandoned, func(s streak) bool { return s.times[0].Sub(last).Abs() < 5*time.Second }) {
		return true
	}
	span, wait := last.Sub(n[len(n)-1].Time), watchRetry
	if !n.ofWatch() { // the pause of a back-off is as long as all before it
		wait = max(wait, span*3/2)
	}
	fatal := len(w.exits) > 0 && w.crashLoops() && w.exits[0].Time.Sub(last) < watchRetry
	return w.exceeds(minRefusals, float64(n.count())) && span >= w.span(refusedFor)-time.Second && (w.within(wait, last) || fatal)
}

func (n denial) count() int { return sum(n, func(s model.Signal) int { return s.Count }) }

func (n denial) verbs() []string {
	return distinct(each(n, func(s model.Signal) string { return s.Verb }))
}

func (n denial) kind() string {
	return cmp.Or(each(n, func(s model.Signal) string { return s.Kind })...)
}

func (n denial) ofWatch() bool { return n.kind() != "" || slices.Contains(n.verbs(), "watch") }

// namespaces is empty if any request was cluster-wide.
func (n denial) namespaces() []string {
	all := each(n, func(s model.Signal) string { return s.Namespace })
	if slices.Contains(all, "") {
		return nil
	}
	return distinct(all)
}

// resource is as kubectl writes it: "deployments.apps", "widgets.example.com/status".
func (n denial) resource() string {
	name, sub, _ := strings.Cut(n[0].Resource, "/")
	return strings.TrimSuffix(strings.TrimSuffix(name+"."+n[0].Group, ".")+"/"+sub, "/")
}

func (n denial) String() string {
	what, where := n.resource(), "cluster-wide"
	if kind := n.kind(); kind != "" {
		what += " (" + kind + ")"
	}
	if namespaces := n.namespaces(); len(namespaces) > 0 {
		where = "in " + human.List(namespaces, 3)
	}
	return fmt.Sprintf("%s %s %s", human.List(n.verbs(), 8), what, where)
}

// rule includes the verbs that are asked for only once the refused one is granted.
func (n denial) rule() string {
	verbs := n.verbs()
	switch {
	case n.ofWatch(), slices.Contains(verbs, "list"): // only client-go says that a list is an informer's
		verbs = distinct(append([]string{"list", "watch"}, verbs...))
	case n.resource() == "leases.coordination.k8s.io":
		verbs = distinct(append([]string{"get", "create", "update"}, verbs...))
	}
	return fmt.Sprintf(`{apiGroups: [%q], resources: [%q], verbs: ["%s"]}`, n[0].Group, n[0].Resource, strings.Join(verbs, `", "`))
}

func (n denial) role() string {
	role, account := "a ClusterRole that a ClusterRoleBinding gives", "its user"
	if namespaces := n.namespaces(); len(namespaces) == 1 {
		role = "a Role in " + namespaces[0] + " that is bound"
	}
	if n[0].Object.Name != "" {
		account = "the " + model.ObjectName(n[0].Object)
	}
	return role + " to " + account
}

// citeRefusals links to them, which also puts another finding beneath rbac-forbidden.
func (w *window) citeRefusals(d *draft) {
	if len(w.refusals) > 0 {
		refused := model.Range{From: w.refusals[len(w.refusals)-1].Time.Add(-time.Second), To: later(w.now, w.refusals[0].Time)}
		d.linkRange(refusalsTitle, "signals", refused, "type", string(model.SignalForbidden))
	}
}

const refusalsTitle = "The refusals"

func citesRefusals(_, symptom model.Finding) bool {
	return slices.ContainsFunc(symptom.Links, func(l model.Link) bool { return l.Title == refusalsTitle })
}

// unloggedRefusals suspects RBAC from the count of 403s, where the log cannot be read.
func unloggedRefusals(w *window) []model.Finding {
	forbidden := func(m collect.OperatorMetrics) float64 { return m.APIForbidden }
	all, lately := w.detail.increase(forbidden), w.recent(watchRetry).increase(forbidden)
	if w.works(model.AbilityLogs) || len(w.refusals) > 0 || lately == 0 || all == lately || !w.exceeds(minRefusals, all) {
		return nil
	}
	d := newDraft(model.SeverityWarning, theOperator)
	d.Suspected = true
	d.summary("The API server keeps answering the operator with 403 Forbidden.")
	d.evidence("Its client counted %s in %s.", human.Count(all, "such answer"), human.Duration(w.detail.scraped()))
	d.unseen("Its log, which would give the verb and the resource, is not being read. A quota or an admission policy also answers 403.")
	d.remedy("Search its log for \"is forbidden\", and grant what that line names.")
	d.linkSpan("Its metrics", "operator-metrics", w.at.Add(-detailSpan), w.at)
	return d.done()
}
