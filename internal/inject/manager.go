package inject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// copiedFromLabel marks OLM's copies of a ClusterServiceVersion, and holds the original's namespace.
const copiedFromLabel = "olm.copiedFrom"

// A manager is whatever would revert an edit to a workload.
type manager struct {
	name string
	// route is how to add the sidecar all the same, and source the object that it starts from, if any.
	route  route
	source string
	// advice names it, and the object to edit instead. It is empty if there is no manager.
	advice string
	// generates says that the workload is made from another object, so that a patch is of no use either.
	generates bool
}

func generator(name, format string, args ...any) manager {
	return manager{name: name, advice: name + " " + fmt.Sprintf(format, args...), generates: true}
}

func applier(name, format string, args ...any) manager {
	return manager{name: name, advice: name + " " + fmt.Sprintf(format, args...), route: routePatch}
}

func (m manager) by(r route, source string) manager {
	m.route, m.source = r, source
	return m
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

// writtenBy reports whether the object's managedFields, which kubectl shows only if asked, name a program.
func (o object) writtenBy(program string) bool {
	return slices.ContainsFunc(o.Get("metadata", "managedFields").Items(), func(entry *manifest.Node) bool {
		return entry.Get("manager").Text() == program
	})
}

// managerOf knows Argo CD before version 3, and EKS's add-on manager, for certain only by managedFields.
func managerOf(w *workload) manager {
	if m := generatorOf(w); m.generates {
		return m
	}
	const fluxHelm, fluxKustomize, olmV1 = "helm.toolkit.fluxcd.io/", "kustomize.toolkit.fluxcd.io/", "olm.operatorframework.io/"
	application, _, _ := strings.Cut(w.annotation("argocd.argoproj.io/tracking-id"), ":")
	application = cmp.Or(application, w.label("argocd.argoproj.io/instance"))
	instance := cmp.Or(w.label("app.kubernetes.io/instance"), w.title)
	if w.writtenBy("argocd-controller") || w.writtenBy("argocd-application-controller") {
		application = cmp.Or(application, instance) // before version 3, it marks what it manages with that label alone
	}
	// Flux, OLM v1 and Fleet install through Helm, so they come before it.
	switch release := w.annotation("meta.helm.sh/release-name"); {
	case w.label(olmV1+"owner-name") != "":
		return applier("OLM", "will revert a live edit, and %s %s takes no sidecar: use kubectl profiler attach",
			w.label(olmV1+"owner-kind"), w.label(olmV1+"owner-name")).by(routeNone, "")
	case release != "" && w.label("objectset.rio.cattle.io/hash") != "":
		return applier("Fleet", "can revert a live edit: commit --output patch to the source of bundle %s", release)
	case w.label(fluxHelm+"name") != "":
		return applier("Flux", "will revert a live edit: put the patch from --output patch in the postRenderers of HelmRelease %s/%s",
			w.label(fluxHelm+"namespace"), w.label(fluxHelm+"name"))
	case w.label(fluxKustomize+"name") != "":
		return applier("Flux", "will revert a live edit: commit --output patch to the source of Kustomization %s/%s",
			w.label(fluxKustomize+"namespace"), w.label(fluxKustomize+"name"))
	case application != "":
		return applier("Argo CD", "will revert a live edit: commit --output patch to the source of Application %s", application)
	case release != "":
		return applier("Helm", "can revert a live edit at its next upgrade: post-render release %s with profiler inject, or with --output patch and kustomize", release).
			by(routeHelm, release)
	case w.label("addonmanager.kubernetes.io/mode") == "Reconcile", w.writtenBy("eks"):
		return applier("the cluster's add-on manager", "will revert a live edit: kubectl profiler attach needs none").by(routeNone, "")
	case w.live() && w.label(managedByLabel) == "Helm":
		return applier("whatever applies its Helm chart, such as Argo CD,", "can revert a live edit: commit --output patch to the source of release %s", instance)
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
		return generator("OLM", "will revert an edit to this copy: inject the %s in namespace %s instead", kindCSV, w.label(copiedFromLabel))
	case kind == kindCSV:
		return generator("OLM", "will revert a live edit: inject %s %s instead (kubectl get csv %[2]s -n %s -o yaml)", kindCSV, name, w.namespace()).
			by(routeOLM, name)
	case strings.HasPrefix(owner.Get("apiVersion").Text(), "pkg.crossplane.io/"):
		kind = strings.TrimSuffix(kind, "Revision")
		name = cmp.Or(w.podMetadata("labels", "pkg.crossplane.io/"+strings.ToLower(kind)).Text(), name)
		return generator("Crossplane", "will revert a live edit: inject the %s that spec.runtimeConfigRef of %s %s names instead", kindRuntimeConfig, kind, name).
			by(routeCrossplane, strings.ToLower(kind)+"s.pkg.crossplane.io/"+name)
	case kind == "ReplicaSet" && w.label("pod-template-hash") != "":
		return generator("its controller", "will replace it: inject Deployment %s instead", strings.TrimSuffix(name, "-"+w.label("pod-template-hash")))
	case kind != "":
		return generator("its controller", "may revert a live edit: edit %s %s instead", kind, name)
	}
	return manager{}
}

// warnOfObstacles says what would undo an edit, or keep it from reaching the pods.
func (b *bundle) warnOfObstacles(w *workload) {
	m := managerOf(w)
	if m.advice != "" {
		b.note(w, "warning: %s", m.advice)
	}
	if why := w.whyNoRollout(); why != "" && !m.generates {
		b.note(w, "warning: %s", why)
	}
}

// whyNoRollout says why applying a live workload does not replace its pods, or returns "".
func (w *workload) whyNoRollout() string {
	spec := w.root.Get(w.spec...)
	paused, _ := spec.Get("paused").Bool()
	replicas, _ := w.Get("status", "replicas").Int()
	ready, _ := w.Get("status", "readyReplicas").Int()
	switch {
	case !w.live():
		return ""
	case w.kind() == "Pod":
		return "the containers of a running pod cannot change: recreate it with kubectl replace --force -f -"
	case paused:
		return "it is paused, so its pods change only after kubectl rollout resume"
	case spec.Get("updateStrategy", "type").Text() == "OnDelete":
		return "its updateStrategy is OnDelete, so a pod changes only when you delete it"
	case w.kind() == "StatefulSet" && ready < replicas && spec.Get("podManagementPolicy").Text() != "Parallel":
		return "a StatefulSet does not replace a pod that is not ready, as in a crash loop: delete that pod afterwards"
	}
	return ""
}
