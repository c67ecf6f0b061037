package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A family is the operators that are tuned with the same settings.
type family struct {
	// workers and period are formats, of a count and of a duration.
	workers, period string
	// loopCause is what usually keeps one object going round without errors.
	loopCause string
	// verbose is how to make every reconcile appear in the log.
	verbose string
}

var (
	ansible = &family{
		workers: "--max-concurrent-reconciles=%d",
		period:  "reconcilePeriod: %s in watches.yaml (or --reconcile-period)",
		loopCause: "Find the task that reports changed on every run and make it idempotent, since each change to a dependent " +
			"resource starts the next run; or set watchDependentResources: false in watches.yaml. Check too the object's " +
			"ansible.sdk.operatorframework.io/reconcile-period annotation.",
		verbose: "--zap-log-level=5",
	}
	helm = &family{
		workers: "--max-concurrent-reconciles=%d",
		period:  "reconcilePeriod: %s in watches.yaml (or --reconcile-period)",
		loopCause: "Look for a template that renders differently each time (randAlphaNum, now), or a resource that another " +
			"controller changes back; or set watchDependentResources: false in watches.yaml.",
		verbose: "--zap-log-level=5",
	}
	crossplane = &family{
		workers: "--max-reconcile-rate=%d",
		period:  "--poll=%s",
		loopCause: "Look for a field of its spec that the external API rewrites, so that it never seems up to date. " +
			`The annotation crossplane.io/paused: "true" stops it meanwhile.`,
		verbose: "--debug",
	}
	controllerRuntime = &family{
		workers: "MaxConcurrentReconciles: %d in controller.Options",
		period:  "RequeueAfter (or the cache's SyncPeriod) to %s",
		loopCause: "Look for a write on every pass, such as a timestamp in its status, or a short RequeueAfter. " +
			"predicate.GenerationChangedPredicate keeps status updates from starting a reconcile.",
		verbose: "--zap-log-level=5",
	}
	// notGo is kopf, the Java SDK and the like, which have neither controller-runtime's settings nor pprof.
	notGo = &family{
		workers:   "a worker count of %d",
		period:    "the interval of its timers or resyncs to %s",
		loopCause: "Look for a write on every pass, such as a timestamp in its status, or a short timer or retry delay.",
		verbose:   "a more verbose log level",
	}
)

// family tells the operator's family from its name and from what it runs.
func (w *window) family() *family {
	names := []string{w.status.Operator.Tool}
	for _, u := range w.detail.usage {
		for _, t := range u.Tools {
			names = append(names, t.Tool)
		}
	}
	for _, i := range w.incidents {
		names = append(names, each(i.Memory.Children, func(h model.Holder) string { return h.Tool })...)
	}
	controllers := slices.Concat(
		each(w.reconciles, func(r attribute.Reconcile) string { return r.Controller }),
		each(w.detail.controllers(), func(c controller) string { return c.Name }))
	controllers = filter(controllers, func(name string) bool { return name != "" })
	names = append(names, controllers...)
	has := func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch {
	case model.IsOtherRuntime(w.status.Operator.Tool):
		return notGo
	case has("managed/"), has("providerconfig/"): // also where a provider runs playbooks
		return crossplane
	case has("ansible-"): // also where a playbook runs Terraform
		return ansible
	case has("terraform") && len(controllers) == 0: // a quiet provider names none
		return crossplane
	case has("helm-operator"):
		return helm
	default:
		return controllerRuntime
	}
}

// workersFor is the setting under which at most total reconciles run at once,
// or as near as it can come: every family counts its workers for each kind.
func (w *window) workersFor(total, kinds int) string {
	setting := fmt.Sprintf(w.family().workers, max(1, total/max(1, kinds)))
	if kinds > 1 {
		return fmt.Sprintf("%s (the limit is per kind, and %s are busy)", setting, human.Count(kinds, "kind"))
	}
	return setting + " (the limit is per kind)"
}

// busyKinds counts the kinds that have been reconciled side by side in a history.
func busyKinds(h history) int {
	most := len(filter(h.controllers(), func(c controller) bool { return c.busyWorkers > 0 }))
	for _, u := range h.usage {
		// A run whose kind is not known yet belongs to one of the others.
		most = max(most, len(filter(u.Kinds, func(k attribute.KindUsage) bool { return k.InFlight > 0 && k.Kind != "" })))
	}
	return max(1, most)
}
