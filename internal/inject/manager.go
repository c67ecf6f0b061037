package inject

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// copiedFromLabel marks OLM's copies of a ClusterServiceVersion, and holds the original's namespace.
const copiedFromLabel = "olm.copiedFrom"

// A manager is whatever would revert an edit to a workload.
type manager struct {
	// advice names it, and the object to edit instead. It is empty if there is no manager.
	advice string
	// generates says that the workload is made from another object, so that a patch is of no use either.
	generates bool
}

func generator(format string, args ...any) manager {
	return manager{advice: "warning: " + fmt.Sprintf(format, args...), generates: true}
}

func applier(format string, args ...any) manager {
	return manager{advice: "warning: " + fmt.Sprintf(format, args...)}
}

// controller returns the owner reference of the object's controller, or nil.
func (o object) controller() *manifest.Node {
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		// OLM's references do not claim control.
		if controls, _ := owner.Get("controller").Bool(); controls || owner.Get("kind").Text() == kindCSV {
			return owner
		}
	}
	return nil
}

func managerOf(w *workload) manager {
	if m := generatorOf(w); m.generates {
		return m
	}
	const fluxHelm, fluxKustomize = "helm.toolkit.fluxcd.io/", "kustomize.toolkit.fluxcd.io/"
	application, _, _ := strings.Cut(w.annotation("argocd.argoproj.io/tracking-id"), ":")
	application = cmp.Or(application, w.label("argocd.argoproj.io/instance"))
	switch release := w.annotation("meta.helm.sh/release-name"); {
	case w.label(fluxHelm+"name") != "":
		return applier("Flux will revert a live edit: put the patch from --output patch in the postRenderers of HelmRelease %s/%s",
			w.label(fluxHelm+"namespace"), w.label(fluxHelm+"name"))
	case w.label(fluxKustomize+"name") != "":
		return applier("Flux will revert a live edit: commit --output patch to the source of Kustomization %s/%s",
			w.label(fluxKustomize+"namespace"), w.label(fluxKustomize+"name"))
	case application != "":
		return applier("Argo CD will revert a live edit: commit --output patch to the source of Application %s", application)
	case release != "" || w.live() && w.label(managedByLabel) == "Helm":
		return applier("Helm can revert a live edit at its next upgrade: post-render release %s with profiler inject, or with --output patch and kustomize",
			cmp.Or(release, w.label("app.kubernetes.io/instance"), w.title))
	case w.label("addonmanager.kubernetes.io/mode") == "Reconcile":
		return applier("the cluster's add-on manager will revert a live edit: kubectl debug needs none")
	}
	return manager{}
}

func generatorOf(w *workload) manager {
	owner := w.controller()
	kind, name := owner.Get("kind").Text(), nameOf(owner)
	if w.label("olm.owner.kind") == kindCSV {
		kind, name = kindCSV, w.label("olm.owner")
	}
	switch {
	case w.kind() == kindCSV && w.label(copiedFromLabel) != "":
		return generator("OLM will revert an edit to this copy: inject the %s in namespace %s instead", kindCSV, w.label(copiedFromLabel))
	case kind == kindCSV:
		return generator("OLM will revert a live edit: inject %s %s instead (kubectl get csv %[2]s -n %s -o yaml)", kindCSV, name, w.namespace())
	case strings.HasPrefix(owner.Get("apiVersion").Text(), "pkg.crossplane.io/"):
		kind = strings.TrimSuffix(kind, "Revision")
		return generator("Crossplane will revert a live edit: inject the %s that spec.runtimeConfigRef of %s %s names instead",
			kindRuntimeConfig, kind, cmp.Or(w.podMetadata("labels", "pkg.crossplane.io/"+strings.ToLower(kind)).Text(), name))
	case kind == "ReplicaSet" && w.label("pod-template-hash") != "":
		return generator("its controller will replace it: inject Deployment %s instead", strings.TrimSuffix(name, "-"+w.label("pod-template-hash")))
	case kind != "":
		return generator("its controller may revert a live edit: edit %s %s instead", kind, name)
	}
	return manager{}
}

func (b *bundle) warnOfManager(w *workload) {
	if m := managerOf(w); m.advice != "" {
		b.note(w, "%s", m.advice)
	} else if w.kind() == "Pod" && w.live() {
		b.note(w, "warning: the containers of a running pod cannot change: recreate it with kubectl replace --force -f -")
	}
}
