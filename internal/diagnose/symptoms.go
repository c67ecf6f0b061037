package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A relation says that findings of one code explain those of others, where they hold together.
type relation struct {
	cause    string
	symptoms []string
	when     func(cause, symptom model.Finding) bool
}

// relations has the likelier cause of a symptom first.
var relations = []relation{
	{codeRBACForbidden, []string{codeFailingReconcile, codeCrashLoop}, citesRefusals},
	{codeRBACForbidden, []string{codeStuckReconcile}, mayShareWork},
	// Of many objects that fail in a loop, only the first few are named.
	{codeHotLoop, []string{codeFailingReconcile}, func(cause, symptom model.Finding) bool {
		return sharesObject(cause, symptom) || sharesWork(cause, symptom) && strings.Contains(cause.Summary, withoutBackOff)
	}},
	{codeHotLoop, []string{codeCPUSaturation, codeAPIThrottling, codeQueueBacklog, codeStartupBacklog}, harmful(mayShareWork)},
	{codeStuckReconcile, []string{codeQueueBacklog, codeStartupBacklog, codeFailingReconcile}, sharesWork},
	{codeSlowDiscovery, []string{codeAPIThrottling, codeQueueBacklog}, proven},
	{codeSlowDiscovery, []string{codeCrashLoop}, func(cause, symptom model.Finding) bool {
		return !cause.Suspected && strings.HasSuffix(symptom.Culprit, " probe")
	}},
	{codeAPIThrottling, []string{codeQueueBacklog, codeStartupBacklog}, mayShareWork},
	{codeSteadyChurn, []string{codeCPUSaturation, codeQueueBacklog}, mayShareWork},
	{codeBackgroundCPU, []string{codeCPUSaturation}, always},
	{codeCPUSaturation, []string{codeStartupBacklog}, harmful(always)},
	// Near its limit, a Go process does little but collect garbage.
	{codeInformerCache, []string{codeCPUSaturation, codeBackgroundCPU, codeMemorySpike}, fatal},
	{codeMemoryLimit, []string{codeCPUSaturation, codeBackgroundCPU, codeMemorySpike}, fatal},
	{codeConnectionLeak, []string{codeMemoryGrowth, codeMemoryLimit}, asSure},
	{codeGoroutineLeak, []string{codeThreadLeak, codeMemoryGrowth, codeMemoryLimit}, asSure},
	{codeThreadLeak, []string{codeMemoryGrowth, codeMemoryLimit}, asSure},
	{codeChildLeak, []string{codeChildMemory, codeThreadLeak, codeDescriptorLeak, codeMemoryLimit}, always},
	{codeConnectionLeak, []string{codeDescriptorLeak}, func(_, symptom model.Finding) bool { return symptom.Culprit == "socket descriptors" }},
	{codeMemoryGrowth, []string{codeMemoryLimit}, always},
	{codeInformerCache, []string{codeMemoryLimit}, harmful(always)},
}

func always(_, _ model.Finding) bool { return true }

func fatal(cause, _ model.Finding) bool { return cause.Severity == model.SeverityCritical }

func proven(cause, _ model.Finding) bool { return !cause.Suspected }

// asSure keeps a suspicion from leading what is proven.
func asSure(cause, symptom model.Finding) bool { return !cause.Suspected || symptom.Suspected }

// harmful keeps a finding that may be intended from taking the blame.
func harmful(when func(cause, symptom model.Finding) bool) func(cause, symptom model.Finding) bool {
	return func(cause, symptom model.Finding) bool {
		return cause.Severity != model.SeverityInfo && when(cause, symptom)
	}
}

// sharesWork reports two findings of one controller or kind.
func sharesWork(a, b model.Finding) bool {
	if !sameGroup(a.Object.Group, b.Object.Group) {
		return false
	}
	if a.Controller != "" && b.Controller != "" {
		return a.Controller == b.Controller
	}
	return a.Object.Kind != "" && strings.EqualFold(a.Object.Kind, b.Object.Kind) ||
		controls(a.Controller, b.Object.Kind) || controls(b.Controller, a.Object.Kind)
}

// mayShareWork is sharesWork, or that one of them concerns the whole operator.
func mayShareWork(a, b model.Finding) bool {
	return a.Controller+a.Object.Kind == "" || b.Controller+b.Object.Kind == "" || sharesWork(a, b)
}

func sharesObject(a, b model.Finding) bool {
	return sharesWork(a, b) && (b.Object.Name == "" || a.Object.Namespace == b.Object.Namespace && a.Object.Name == b.Object.Name)
}

// causeOf returns the index of the finding that explains findings[i], or -1.
func causeOf(findings []model.Finding, i int) int {
	symptom := findings[i]
	for _, r := range relations {
		explains := func(cause model.Finding) bool { return cause.Code == r.cause && r.when(cause, symptom) }
		if cause := slices.IndexFunc(findings, explains); cause >= 0 && slices.Contains(r.symptoms, symptom.Code) {
			return cause
		}
	}
	// Those that explain one incident belong together, and the first in the order of checks leads.
	return slices.IndexFunc(findings[:i], func(cause model.Finding) bool {
		return slices.ContainsFunc(cause.Links, func(l model.Link) bool {
			return isIncidentLink(l) && slices.ContainsFunc(symptom.Links, func(m model.Link) bool { return m.Path == l.Path })
		})
	})
}

// arrange puts each symptom beneath the first cause in its chain, which becomes as severe as it.
func arrange(findings []model.Finding) []model.Finding {
	lead := make([]int, len(findings))
	for i := range lead {
		lead[i] = i
	}
	root := func(i int) int {
		for lead[i] != i {
			i = lead[i]
		}
		return i
	}
	for i := range findings {
		if cause := causeOf(findings, i); cause >= 0 && root(cause) != i {
			lead[i] = cause
		}
	}
	severity := func(f model.Finding) int { return model.SeverityRank(f.Severity) }
	for i := range findings {
		if cause, f := &findings[root(i)], &findings[i]; cause != f {
			if f.SymptomOf = cause.ID; severity(*f) > severity(*cause) {
				cause.Severity = f.Severity
			}
		}
	}
	return WorstFirst(findings)
}

// WorstFirst orders causes by severity, then the proven before the suspected, then the oldest first. Each is followed by its symptoms.
func WorstFirst(findings []model.Finding) []model.Finding {
	doubt := func(f model.Finding) int {
		if f.Suspected {
			return 1
		}
		return 0
	}
	sorted := slices.SortedStableFunc(slices.Values(findings), func(a, b model.Finding) int {
		return cmp.Or(model.SeverityRank(b.Severity)-model.SeverityRank(a.Severity), doubt(a)-doubt(b), a.Raised.Compare(b.Raised))
	})
	ordered := make([]model.Finding, 0, len(findings))
	for _, cause := range sorted {
		if Leads(cause, findings) {
			ordered = append(ordered, cause)
			ordered = append(ordered, filter(sorted, func(f model.Finding) bool { return f.SymptomOf == cause.ID && !Leads(f, findings) })...)
		}
	}
	return ordered
}

// Leads reports whether f is the symptom of none of the findings.
func Leads(f model.Finding, findings []model.Finding) bool {
	return f.SymptomOf == "" || !slices.ContainsFunc(findings, func(cause model.Finding) bool { return cause.ID == f.SymptomOf && cause.SymptomOf == "" })
}
