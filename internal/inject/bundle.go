package inject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// An object is a Kubernetes object in the input.
type object struct {
	*manifest.Node
	list *manifest.Node // the List that holds it, if any
}

// kind, like apiVersion, is left out of the items of a DeploymentList as the API server sends it.
func (o object) kind() string {
	return cmp.Or(o.Get("kind").Text(), strings.TrimSuffix(o.list.Get("kind").Text(), "List"))
}

func (o object) apiVersion() string {
	return cmp.Or(o.Get("apiVersion").Text(), o.list.Get("apiVersion").Text())
}

func (o object) name() string      { return o.Get("metadata", "name").Text() }
func (o object) namespace() string { return o.Get("metadata", "namespace").Text() }

func (o object) label(key string) string      { return o.Get("metadata", "labels", key).Text() }
func (o object) annotation(key string) string { return o.Get("metadata", "annotations", key).Text() }

// live reports whether the object was read from a cluster.
func (o object) live() bool {
	return o.Get("metadata", "resourceVersion").Text() != "" || o.Get("metadata", "uid").Text() != ""
}

// dropServerFields makes a live object fit to apply. With its resourceVersion,
// apply would fail whenever the status had changed meanwhile, as in a crash loop.
func (o object) dropServerFields() {
	if !o.live() {
		return
	}
	for _, key := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		o.Get("metadata").Delete(key)
	}
	o.Delete("status")
}

// A bundle is the input: its objects, and the notes gathered while changing them.
type bundle struct {
	file    *manifest.File
	objects []object
	notes   []string
	// claimants are the workloads that were given the PersistentVolumeClaim.
	claimants []*workload
	// written are the companions that were added.
	written []*manifest.Node
}

func newBundle(file *manifest.File) *bundle {
	b := &bundle{file: file}
	b.gather(file.Documents, nil)
	return b
}

func (b *bundle) gather(nodes []*manifest.Node, list *manifest.Node) {
	for _, n := range nodes {
		if o := (object{n, list}); strings.HasSuffix(o.kind(), "List") && n.Get("items") != nil {
			b.gather(n.Get("items").Items(), n)
		} else if o.kind() != "" {
			b.objects = append(b.objects, o)
		}
	}
}

func (b *bundle) note(w *workload, format string, args ...any) {
	b.notes = append(b.notes, w.String()+": "+fmt.Sprintf(format, args...))
}

// choose returns the workloads to change: those that the options name, else all that could be an operator.
func (b *bundle) choose(opts Options) ([]*workload, error) {
	var all []*workload
	for _, o := range b.objects {
		all = append(all, workloadsOf(o)...)
	}
	if len(all) == 0 {
		return nil, b.errNoWorkload()
	}
	for _, name := range opts.Workloads {
		if !slices.ContainsFunc(all, func(w *workload) bool { return w.is(name) }) {
			return nil, fmt.Errorf("--workload %s is not in the input, which has %s", name, join(all))
		}
	}
	if len(opts.Workloads) > 0 {
		return slices.DeleteFunc(all, func(w *workload) bool { return !slices.ContainsFunc(opts.Workloads, w.is) }), nil
	}
	if !slices.ContainsFunc(all, func(w *workload) bool { return !w.isHook() }) {
		return nil, fmt.Errorf("no workload: line %d: %s is a Helm hook; to change it all the same, name it with --workload", all[0].Line(), all[0])
	}
	chosen := b.passOver(all, func(w *workload) string { return w.whyNotOperator(opts.Container) })
	chosen = b.passOver(chosen, (*workload).whyNotSource)
	if len(chosen) > 1 {
		b.notes = append(b.notes, fmt.Sprintf("changing %d workloads; --workload NAME picks among them", len(chosen)))
	}
	return chosen, nil
}

// passOver drops the workloads that there is a reason against, unless none would be left.
func (b *bundle) passOver(workloads []*workload, reason func(*workload) string) []*workload {
	rest := slices.DeleteFunc(slices.Clone(workloads), func(w *workload) bool { return reason(w) != "" })
	if len(rest) == 0 {
		return workloads
	}
	for _, w := range workloads {
		if why := reason(w); why != "" {
			b.note(w, "left alone: %s", why)
		}
	}
	return rest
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

// setCompanions makes wanted the only objects that the input holds on behalf of a workload's sidecar.
func (b *bundle) setCompanions(w *workload, wanted []*manifest.Node) error {
	for _, o := range b.objects {
		i := slices.IndexFunc(wanted, func(n *manifest.Node) bool {
			companion := object{Node: n}
			return companion.kind() == o.kind() && companion.name() == o.name() && companion.namespace() == o.namespace()
		})
		switch {
		case i >= 0 && o.annotation(ownerAnnotation) == "":
			return fmt.Errorf("line %d: %s/%s is in the way of the sidecar's own", o.Line(), o.kind(), o.name())
		case i >= 0:
			o.Replace(wanted[i])
			wanted = slices.Delete(wanted, i, i+1)
		case w.owns(o):
			isIt := func(n *manifest.Node) bool { return n == o.Node }
			if !o.list.Get("items").DeleteItems(isIt) {
				b.file.Documents = slices.DeleteFunc(b.file.Documents, isIt)
			}
		}
	}
	for _, companion := range b.unwritten(wanted) {
		if w.list.Get("kind").Text() == "List" {
			w.list.Get("items").Append(companion)
		} else {
			b.file.Documents = append(b.file.Documents, companion)
		}
	}
	return nil
}

// unwritten returns the companions that no earlier workload brought, as another version of a ClusterServiceVersion does.
func (b *bundle) unwritten(companions []*manifest.Node) []*manifest.Node {
	companions = slices.DeleteFunc(companions, func(n *manifest.Node) bool { return slices.ContainsFunc(b.written, n.Equal) })
	b.written = append(b.written, companions...)
	return companions
}
