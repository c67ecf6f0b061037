package inject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	kindCSV           = "ClusterServiceVersion"
	kindRuntimeConfig = "DeploymentRuntimeConfig"

	hostPIDConflict = "hostPID rules out the shared process namespace that the sidecar needs"
)

// apiVersions gives the present one of each kind that can hold a workload.
var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Pod": "v1",
	kindCSV: "operators.coreos.com/v1alpha1", kindRuntimeConfig: "pkg.crossplane.io/v1beta1",
}

// shortNames are kubectl's.
var shortNames = map[string]string{"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet", "po": "Pod", "csv": kindCSV}

// A keyPath leads from a workload's root to one of its fields.
type keyPath []string

func (p keyPath) to(keys ...string) keyPath { return slices.Concat(p, keys) }

func (p keyPath) String() string { return strings.Join(p, ".") }

// parsePath is the inverse of String. Only the key of an annotation, which ends a path, has dots of its own.
func parsePath(text string) keyPath {
	if metadata, key, ok := strings.Cut(text, ".annotations."); ok {
		return parsePath(metadata).to("annotations", key)
	}
	return strings.Split(text, ".")
}

// A workload is one pod template, in the object that holds it.
type workload struct {
	object
	title string         // the workload's name
	root  *manifest.Node // the object, or an entry of a ClusterServiceVersion's deployments
	spec  keyPath        // to where replicas and strategy are
	pod   keyPath        // to the pod's metadata and spec
}

func workloadsOf(o object) []*workload {
	w := &workload{object: o, root: o.Node, spec: keyPath{"spec"}, pod: keyPath{"spec", "template"}}
	w.title = cmp.Or(o.name(), strings.TrimSuffix(o.Get("metadata", "generateName").Text(), "-"))
	// Other projects have kinds of the same names, with other fields.
	group, _, _ := strings.Cut(o.apiVersion(), "/")
	switch group + "/" + o.kind() {
	case "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "extensions/Deployment", "extensions/DaemonSet":
	case "v1/Pod":
		w.pod = nil
	case "pkg.crossplane.io/" + kindRuntimeConfig:
		w.spec = keyPath{"spec", "deploymentTemplate", "spec"}
		w.pod = w.spec.to("template")
	case "operators.coreos.com/" + kindCSV:
		var all []*workload
		for _, deployment := range o.Get("spec", "install", "spec", "deployments").Items() {
			all = append(all, &workload{object: o, title: deployment.Get("name").Text(), root: deployment, spec: w.spec, pod: w.pod})
		}
		return all
	default:
		return nil
	}
	return []*workload{w}
}

func (w *workload) String() string {
	if w.kind() == kindCSV {
		return fmt.Sprintf("%s/%s (%s)", kindCSV, w.name(), w.title)
	}
	return w.kind() + "/" + w.title
}

// is reports whether a name, or a kind/name as kubectl spells it, means this workload.
func (w *workload) is(name string) bool {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		return name == w.title || name == w.name()
	}
	kind, _, _ = strings.Cut(kind, ".")
	kind = cmp.Or(shortNames[kind], strings.TrimSuffix(kind, "s"))
	if w.kind() == kindCSV && strings.EqualFold(kind, "Deployment") {
		return bare == w.title
	}
	return strings.EqualFold(kind, w.kind()) && w.is(bare)
}

// errorf returns an error that names the workload, and the line of the node at fault.
func (w *workload) errorf(at *manifest.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s: %s", cmp.Or(at.Line(), w.root.Line()), w, fmt.Sprintf(format, args...))
}

func (w *workload) podSpec(keys ...string) *manifest.Node {
	return w.root.Get(w.pod.to("spec").to(keys...)...)
}

func (w *workload) podMetadata(keys ...string) *manifest.Node {
	return w.root.Get(w.pod.to("metadata").to(keys...)...)
}

func (w *workload) isSet(key string) bool {
	set, _ := w.podSpec(key).Bool()
	return set
}

// containers returns the pod's init containers and its ordinary ones.
func (w *workload) containers() []*manifest.Node {
	return slices.Concat(w.podSpec("initContainers").Items(), w.podSpec("containers").Items())
}

func nameOf(n *manifest.Node) string { return n.Get("name").Text() }

func named(name string) func(*manifest.Node) bool {
	return func(n *manifest.Node) bool { return nameOf(n) == name }
}

// find returns the item with a name, or nil.
func find(items []*manifest.Node, name string) *manifest.Node {
	if i := slices.IndexFunc(items, named(name)); i >= 0 {
		return items[i]
	}
	return nil
}

// sidecar returns the profiler's container, or nil. Someone else's of the same name does not count.
func (w *workload) sidecar() *manifest.Node {
	if c := find(w.containers(), sidecarName); find(c.Get("volumeMounts").Items(), dataVolume) != nil {
		return c
	}
	return nil
}

func (w *workload) runsOnWindows() bool {
	return w.podSpec("os", "name").Text() == "windows" || w.podSpec("nodeSelector", "kubernetes.io/os").Text() == "windows"
}

// checkShape refuses a pod whose fields are not what the sidecar can be added to.
func (w *workload) checkShape() error {
	mappings := []keyPath{{"metadata", "annotations"}, w.pod.to("metadata", "labels"), w.pod.to("metadata", "annotations"), w.pod.to("spec", "securityContext")}
	if w.kind() == kindRuntimeConfig {
		mappings = append(mappings, pinnedAccount[:len(pinnedAccount)-1])
	}
	for _, path := range mappings {
		for i := range path {
			if n := w.root.Get(path[:i+1]...); !n.IsNull() && !n.IsMap() {
				return w.errorf(n, "%s is not a mapping", path[:i+1])
			}
		}
	}
	for _, key := range []string{"containers", "initContainers", "volumes", "imagePullSecrets"} {
		if n := w.podSpec(key); !n.IsNull() && !n.IsSeq() {
			return w.errorf(n, "%s is not a list", key)
		}
	}
	switch {
	case w.title == "":
		return fmt.Errorf("line %d: a %s has no name", w.root.Line(), w.kind())
	case w.isSet("hostPID"):
		return w.errorf(w.podSpec("hostPID"), "%s: drop it, or pick another workload with --workload", hostPIDConflict)
	case w.runsOnWindows():
		return w.errorf(w.podSpec(), "the sidecar runs only on Linux")
	}
	for _, name := range []string{sidecarName, launcherName} {
		if c := find(w.containers(), name); c != nil {
			return w.errorf(c, "another container is already named %s", name)
		}
	}
	for _, name := range volumeNames {
		if v := find(w.podSpec("volumes").Items(), name); v != nil {
			return w.errorf(v, "another volume is already named %s", name)
		}
	}
	return nil
}
