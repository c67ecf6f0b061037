package inject

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// Companions are the objects that go with a sidecar. They are separate objects
// even for a ClusterServiceVersion, whose own permissions OLM may grant cluster-wide.

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	// ownerAnnotation holds the companionName of the workload that an object was made for.
	ownerAnnotation = "operator-profiler.io/for"
	rbacGroup       = "rbac.authorization.k8s.io"
)

// pinnedAccount is where a DeploymentRuntimeConfig names its service account.
var pinnedAccount = keyPath{"spec", "serviceAccountTemplate", "metadata", "name"}

// companionName differs between kinds, since a Deployment and a DaemonSet may share a name.
func (w *workload) companionName() string {
	if kind := w.kind(); kind == "StatefulSet" || kind == "DaemonSet" || kind == "Pod" {
		return w.title + "-" + strings.ToLower(kind) + "-" + sidecarName
	}
	return w.title + "-" + sidecarName
}

func (w *workload) clusterRoleName(namespace string) string {
	return namespace + ":" + w.companionName()
}

// owns reports whether an object is a companion of the workload.
func (w *workload) owns(o object) bool {
	if o.annotation(ownerAnnotation) != w.companionName() {
		return false
	}
	if namespace := w.podNamespace(); namespace != "" && o.namespace() == "" {
		return o.name() == w.clusterRoleName(namespace)
	}
	return w.mayShareNamespace(o)
}

func (w *workload) mayShareNamespace(o object) bool {
	return w.podNamespace() == "" || o.namespace() == "" || o.namespace() == w.podNamespace()
}

// podNamespace returns where the pods run, or "" if the input does not say.
func (w *workload) podNamespace() string {
	switch w.kind() {
	case kindRuntimeConfig:
		return ""
	case kindCSV:
		if w.namespace() == "placeholder" { // as operator-sdk writes bundles
			return ""
		}
		return cmp.Or(w.label(copiedFromLabel), w.namespace())
	}
	return w.namespace()
}

// serviceAccount returns the one that the input names, or "".
func (w *workload) serviceAccount() string {
	return cmp.Or(w.podSpec("serviceAccountName").Text(), w.podSpec("serviceAccount").Text(), w.root.Get(pinnedAccount...).Text())
}

func (in *injection) serviceAccount() string {
	return cmp.Or(in.w.serviceAccount(), in.ServiceAccount, "default")
}

// account returns the pod's ServiceAccount if the input has it, else nil.
func (in *injection) account() *manifest.Node {
	for _, o := range in.b.neighbours(in.w, "ServiceAccount") {
		if o.name() == in.serviceAccount() {
			return o.Node
		}
	}
	return nil
}

func (in *injection) namespace() string { return cmp.Or(in.w.podNamespace(), in.Namespace) }

func (in *injection) companions() ([]*manifest.Node, error) {
	if in.NoRBAC && in.Config == nil && !in.CreateClaim {
		return nil, nil
	}
	if err := in.checkSubject(); err != nil {
		return nil, err
	}
	var all []*manifest.Node
	name := in.w.companionName()
	if in.Config != nil {
		all = append(all, in.companion("v1", "ConfigMap", name, "data", manifest.Map(configFile, manifest.Decode(in.Config))))
	}
	if in.CreateClaim {
		all = append(all, in.companion("v1", "PersistentVolumeClaim", in.Claim, "spec", manifest.Map(
			"accessModes", manifest.Seq("ReadWriteOnce"),
			"resources", manifest.Map("requests", manifest.Map("storage", canonical(in.Size))))))
	}
	if !in.NoRBAC {
		onEvents := "create"
		if in.UploadURL != "" {
			onEvents = "create list"
		}
		all = append(all, in.grant("Role", name, rule("get", "", "pods", "pods/log"), rule(onEvents, "", "events"))...)
	}
	// A Role can grant neither a URL nor cluster-scoped kinds, which most of Crossplane's are.
	var rules []*manifest.Node
	if in.MetricsRBAC {
		rules = append(rules, urlRule("/metrics"))
	}
	if in.PprofRBAC {
		rules = append(rules, urlRule("/debug/pprof", "/debug/pprof/*"))
	}
	for _, group := range in.LookupGroups {
		rules = append(rules, rule("list", group, "*"))
	}
	for _, group := range in.WatchLoops {
		if group == model.CoreGroup {
			rules = append(rules, rule("get watch", "", model.CoreResources...))
		} else {
			rules = append(rules, rule("get watch", group, "*"))
		}
	}
	if len(rules) > 0 && !in.NoRBAC {
		all = append(all, in.grant("ClusterRole", in.w.clusterRoleName(in.namespace()), rules...)...)
	}
	return all, nil
}

// checkSubject makes sure that it is known whom to grant permissions to, and where.
func (in *injection) checkSubject() error {
	w := in.w
	unpinned := !in.NoRBAC && w.kind() == kindRuntimeConfig && w.serviceAccount() == "" && in.ServiceAccount == ""
	switch {
	case unpinned && in.namespace() == "":
		return w.errorf(w.root, "the input names neither the namespace nor the service account: give --namespace (Crossplane's own) and --service-account")
	case unpinned:
		return w.errorf(w.root, "Crossplane names the service account anew for each revision: pin a name with --service-account")
	case in.namespace() == "":
		return w.errorf(w.Get("metadata"), "the input does not name its namespace: give --namespace")
	}
	if in.Namespace != "" && in.Namespace != in.namespace() {
		in.note("it is in namespace %s, so --namespace does not apply", in.namespace())
	}
	if in.ServiceAccount != "" && in.ServiceAccount != in.serviceAccount() {
		in.note("it runs as %s, so --service-account does not apply", in.serviceAccount())
	}
	if w.serviceAccount() == "" && in.serviceAccount() != "default" && w.kind() != kindRuntimeConfig {
		in.note("warning: the Role goes to %s, but the pod runs as default unless something else sets its serviceAccountName", in.ServiceAccount)
	}
	if !in.NoRBAC && in.serviceAccount() == "default" {
		warning := "warning: the Role goes to the default service account, and so to every pod that uses it"
		if !w.live() || w.kind() == kindRuntimeConfig {
			warning += "; if the operator has another, give --service-account"
		}
		in.note("%s", warning)
	}
	return nil
}

func rule(verbs, group string, resources ...string) *manifest.Node {
	return manifest.Map("apiGroups", manifest.Seq(group), "resources", manifest.Seq(resources...), "verbs", manifest.Seq(strings.Fields(verbs)...))
}

func urlRule(paths ...string) *manifest.Node {
	return manifest.Map("nonResourceURLs", manifest.Seq(paths...), "verbs", manifest.Seq("get"))
}

// grant returns a Role or ClusterRole, and its binding to the pod's service account.
func (in *injection) grant(kind, name string, rules ...*manifest.Node) []*manifest.Node {
	return []*manifest.Node{
		in.companion(rbacGroup+"/v1", kind, name, "rules", manifest.Seq(rules...)),
		in.companion(rbacGroup+"/v1", kind+"Binding", name,
			"roleRef", manifest.Map("apiGroup", rbacGroup, "kind", kind, "name", name),
			"subjects", manifest.Seq(manifest.Map("kind", "ServiceAccount", "name", in.serviceAccount(), "namespace", in.namespace()))),
	}
}

func (in *injection) companion(apiVersion, kind, name string, fields ...any) *manifest.Node {
	metadata := manifest.Map("name", name, "namespace", in.namespace(),
		"labels", manifest.Map(managedByLabel, product),
		"annotations", manifest.Map(ownerAnnotation, in.w.companionName()))
	if strings.HasPrefix(kind, "Cluster") {
		metadata.Delete("namespace")
	}
	return manifest.Map(slices.Concat([]any{"apiVersion", apiVersion, "kind", kind, "metadata", metadata}, fields)...)
}

// explainRemoval says what applying the output will not delete.
func (b *bundle) explainRemoval(w *workload, opts Options) {
	namespace := cmp.Or(w.podNamespace(), opts.Namespace)
	for _, o := range b.objects {
		if w.owns(o) {
			namespace = cmp.Or(namespace, o.namespace())
		}
	}
	namespace = cmp.Or(namespace, "NAMESPACE")
	volumes, kinds := w.podSpec("volumes").Items(), "role,rolebinding"
	if find(volumes, configVolume) != nil {
		kinds += ",configmap"
	}
	b.note(w, "to delete the sidecar's RBAC: kubectl delete --ignore-not-found -n %s %s %s", namespace, kinds, w.companionName())
	b.note(w, "if it had --metrics-rbac, --pprof-rbac, --rbac-lookup or --watch-loops: kubectl delete clusterrole,clusterrolebinding %s", w.clusterRoleName(namespace))
	b.explainClaim(w, namespace)
	if w.live() && !strings.Contains(w.annotation("kubectl.kubernetes.io/last-applied-configuration"), dataVolume) {
		b.note(w, "warning: kubectl apply did not add this sidecar, so it will not remove it: use kubectl replace -f -")
	}
}

func (b *bundle) explainClaim(w *workload, namespace string) {
	if claim := find(w.podSpec("volumes").Items(), dataVolume).Get("persistentVolumeClaim", "claimName").Text(); claim != "" {
		b.note(w, "to delete the recording: kubectl delete -n %s pvc %s", namespace, claim)
	}
}
