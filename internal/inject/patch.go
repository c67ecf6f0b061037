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

// difference returns the fields that after adds to before, which is all that injecting does.
func difference(before, after *manifest.Node, mergeLists bool) *manifest.Node {
	changes := manifest.Map()
	for key, value := range after.Fields() {
		switch old := before.Get(key); {
		case value.Equal(old):
		case value.IsMap() && old.IsMap():
			changes.Set(key, difference(old, value, mergeLists))
		case value.IsSeq() && mergeLists:
			items := value.Items()[len(old.Items()):]
			if key == "containers" {
				items = slices.Concat(mentions(old.Items()), items)
			}
			changes.Set(key, manifest.Seq(items...))
		default:
			changes.Set(key, value)
		}
	}
	return changes
}

// mentions names containers without changing them. Kustomize puts a patch's
// items first, and the first container is the one that kubectl logs shows.
func mentions(containers []*manifest.Node) []*manifest.Node {
	names := make([]*manifest.Node, len(containers))
	for i, c := range containers {
		names[i] = manifest.Map("name", nameOf(c))
	}
	return names
}
