package inject

import (
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// patchFor returns the strategic merge patch that turns an object into its injected form.
func patchFor(before *manifest.Node, o object) *manifest.Node {
	// Kustomize merges the lists of built-in kinds by name, and replaces those of custom ones.
	changes := difference(before, o.Node, o.kind() != kindCSV && o.kind() != kindRuntimeConfig)
	metadata := manifest.Map("name", o.Get("metadata", "name"), "namespace", o.Get("metadata", "namespace"))
	for key, value := range changes.Get("metadata").Fields() {
		metadata.Set(key, value)
	}
	return manifest.Map("apiVersion", o.apiVersion(), "kind", o.kind(), "metadata", metadata, "spec", changes.Get("spec"))
}

// difference returns the fields that after adds to before or changes, since injecting deletes none.
func difference(before, after *manifest.Node, mergeLists bool) *manifest.Node {
	changes := manifest.Map()
	for key, value := range after.Fields() {
		switch old := before.Get(key); {
		case value.Equal(old):
		case value.IsMap() && old.IsMap():
			changes.Set(key, difference(old, value, mergeLists))
		case value.IsSeq() && mergeLists && key != "command": // a list of strings is replaced whole
			items := value.Items()[len(old.Items()):]
			if key == "containers" {
				items = slices.Concat(containerChanges(old.Items(), value.Items()), items)
			}
			changes.Set(key, manifest.Seq(items...))
		default:
			changes.Set(key, value)
		}
	}
	return changes
}

// containerChanges names each container, changed or not. Kustomize puts a
// patch's items first, and the first container is the one that kubectl logs shows.
func containerChanges(before, after []*manifest.Node) []*manifest.Node {
	changes := make([]*manifest.Node, len(before))
	for i, c := range before {
		changes[i] = manifest.Map("name", nameOf(c))
		for key, value := range difference(c, after[i], true).Fields() {
			changes[i].Set(key, value)
		}
	}
	return changes
}
