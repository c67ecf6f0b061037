package inject

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// choose picks the workloads that the options name, else all that could have the sidecar.
func (b *bundle) choose(opts Options) error {
	all := b.workloads
	if len(all) == 0 {
		return b.errNoWorkload()
	}
	for _, name := range opts.Workloads {
		if !slices.ContainsFunc(all, func(w *workload) bool { return w.is(name) }) {
			return fmt.Errorf("--workload %s is not in the input, which has %s", name, join(all))
		}
	}
	b.chosen = slices.Clone(all)
	if len(opts.Workloads) > 0 {
		b.chosen = slices.DeleteFunc(b.chosen, func(w *workload) bool { return !slices.ContainsFunc(opts.Workloads, w.is) })
		return nil
	}
	if !slices.ContainsFunc(all, func(w *workload) bool { return !w.isHook() }) {
		return fmt.Errorf("no workload: line %d: %s is a Helm hook; to change it all the same, name it with --workload", all[0].Line(), all[0])
	}
	b.passOver(func(w *workload) string { return w.whyNotOperator(opts.Container) })
	b.passOver((*workload).whyNotSource)
	return nil
}

// keepOperators narrows the choice among an install bundle's workloads to its operators. What
// cannot take the sidecar goes last, so that a datastore is never injected in such an operator's place.
func (b *bundle) keepOperators(opts Options) {
	if len(opts.Workloads) > 0 {
		return
	}
	b.passOver((*workload).whyNotCustom)
	if i := slices.IndexFunc(b.chosen, (*workload).hasKnownOperator); i >= 0 {
		known := b.chosen[i]
		b.passOver(func(w *workload) string { return w.whyNotBeside(known) })
	}
	b.passOver(func(w *workload) string { return w.whyNotInjectable(opts.Container) })
	if len(b.chosen) > 1 {
		b.notes = append(b.notes, fmt.Sprintf("changing %d workloads; --workload NAME picks among them", len(b.chosen)))
	}
}

// passOver drops the workloads that there is a reason against, unless none would be left.
func (b *bundle) passOver(reason func(*workload) string) {
	rest := slices.DeleteFunc(slices.Clone(b.chosen), func(w *workload) bool { return reason(w) != "" })
	if len(rest) == 0 {
		return
	}
	for _, w := range b.chosen {
		if why := reason(w); why != "" {
			b.note(w, "left alone: %s", why)
		}
	}
	b.chosen = rest
}

// whyNotOperator says why a workload is passed over when there are others, or returns "".
func (w *workload) whyNotOperator(container string) string {
	switch {
	case w.isHook():
		return "it is a Helm hook"
	case w.kind() == "Pod" && w.controller() != nil:
		return "it belongs to a controller"
	case w.runsOnWindows():
		return "it runs on Windows"
	case container != "" && find(w.containers(), container) == nil:
		return "it has no container " + container
	}
	return ""
}

// isHook is false for a Helm hook that was given the sidecar on purpose.
func (w *workload) isHook() bool { return w.annotation("helm.sh/hook") != "" && w.sidecar() == nil }

// whyNotSource says what a workload is generated from, or returns "". One that has the sidecar may need it removed.
func (w *workload) whyNotSource() string {
	if w.sidecar() != nil {
		return ""
	}
	return generatorOf(w).advice
}

// whyNotCustom names the stock server that a workload runs, or returns "".
func (w *workload) whyNotCustom() string {
	containers := w.podSpec("containers").Items()
	i := slices.IndexFunc(containers, isStockServer)
	if i < 0 || w.sidecar() != nil || w.looksLikeOperator() {
		return ""
	}
	return fmt.Sprintf("it runs %s, which is no operator; --workload %s changes it all the same", imageName(containers[i]), w.title)
}

// whyNotBeside passes over the webhooks, servers and agents that come with a known operator.
func (w *workload) whyNotBeside(known *workload) string {
	if w.sidecar() != nil || w.kind() == kindRuntimeConfig || w.looksLikeOperator() {
		return ""
	}
	return fmt.Sprintf("unlike %s it shows no sign of being an operator; --workload %s changes it all the same", known, w.title)
}

// whyNotInjectable says why the sidecar cannot be added without the user's help, or returns "".
func (w *workload) whyNotInjectable(container string) string {
	if w.sidecar() != nil {
		return ""
	}
	if w.isSet("hostPID") {
		return hostPIDConflict
	}
	if candidates := w.candidates(); container == "" && len(candidates) > 1 {
		return fmt.Sprintf("if one of its containers %s is an operator, give --workload %s and --container", names(candidates), w.title)
	}
	return ""
}

func (b *bundle) errNoWorkload() error {
	if len(b.objects) == 0 {
		return errors.New("no workload: the input has no Kubernetes object")
	}
	var kinds []string
	for _, o := range b.objects {
		switch want, known := apiVersions[o.kind()]; {
		case known && o.apiVersion() != want:
			return fmt.Errorf("no workload: line %d: %s/%s has apiVersion %q, want %s", o.Line(), o.kind(), o.name(), o.apiVersion(), want)
		case known:
			return fmt.Errorf("no workload: line %d: %s/%s has no spec.install.spec.deployments", o.Line(), o.kind(), o.name())
		}
		kinds = append(kinds, o.kind())
	}
	slices.Sort(kinds)
	return fmt.Errorf("no workload: the input has only %s; want a Deployment, StatefulSet, DaemonSet, Pod, ClusterServiceVersion or DeploymentRuntimeConfig",
		strings.Join(slices.Compact(kinds), ", "))
}

func join(workloads []*workload) string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.String()
	}
	return strings.Join(names, ", ")
}
