package inject

import (
	"cmp"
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
	// workloads are all that the objects hold, and chosen those to change.
	workloads, chosen []*workload
	notes             []string
	// keepsNotes says to leave the notes in the workloads too.
	keepsNotes bool
	// claimants are the workloads that were given the PersistentVolumeClaim.
	claimants []*workload
	// written are the companions that were added.
	written []*manifest.Node
}

func newBundle(file *manifest.File) *bundle {
	b := &bundle{file: file}
	b.gather(file.Documents, nil)
	for _, o := range b.objects {
		b.workloads = append(b.workloads, workloadsOf(o)...)
	}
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

// neighbours returns the objects of a kind that may be in the workload's namespace.
func (b *bundle) neighbours(w *workload, kind string) []object {
	return slices.DeleteFunc(slices.Clone(b.objects), func(o object) bool { return o.kind() != kind || !w.mayShareNamespace(o) })
}

func (b *bundle) note(w *workload, format string, args ...any) {
	b.notes = append(b.notes, w.String()+": "+fmt.Sprintf(format, args...))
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
