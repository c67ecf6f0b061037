// Package inject adds the sidecar to Kubernetes manifests, and takes it out again.
package inject

import (
	"errors"
	"fmt"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// A Result is what to apply, and what the user should know before doing so.
type Result struct {
	// Manifests is the changed input, or from Patch the patches.
	Manifests []byte
	// Resources holds the objects that Patch's patches need. It is empty if they need none.
	Resources []byte
	Notes     []string
}

// Add returns the manifests with the sidecar in each workload, followed by the
// objects that it needs. A sidecar that is already there is replaced.
func Add(input []byte, opts Options) (Result, error) {
	if err := opts.Check(); err != nil {
		return Result{}, err
	}
	b, err := load(input, opts)
	if err != nil {
		return Result{}, err
	}
	b.keepOperators(opts)
	b.keepsNotes = renderedByHelm(input)
	for _, w := range b.chosen {
		b.warnOfObstacles(w)
		previous := w.sidecar()
		if err := w.removeSidecar(); err != nil {
			return Result{}, err
		}
		companions, err := b.addSidecar(w, opts)
		if err != nil {
			return Result{}, err
		}
		if previous != nil && !previous.Equal(w.sidecar()) {
			b.note(w, "replaced the sidecar that it had; options that were given then and not now no longer apply")
		}
		if err := b.setCompanions(w, companions); err != nil {
			return Result{}, err
		}
	}
	return b.result()
}

// Remove returns the manifests as they were before Add. Of the options it
// reads only those that choose workloads, and Namespace.
func Remove(input []byte, opts Options) (Result, error) {
	return remove(input, opts, func(b *bundle, w *workload) { b.explainRemoval(w, opts) })
}

func remove(input []byte, opts Options, explain func(*bundle, *workload)) (Result, error) {
	b, err := load(input, opts)
	if err != nil {
		return Result{}, err
	}
	workloads := slices.DeleteFunc(b.chosen, func(w *workload) bool { return w.sidecar() == nil })
	if len(workloads) == 0 {
		b.notes = append(b.notes, "no workload in the input has the sidecar")
	}
	for _, w := range workloads {
		b.warnOfObstacles(w)
		explain(b, w)
		if err := errors.Join(w.removeSidecar(), b.setCompanions(w, nil)); err != nil {
			return Result{}, err
		}
	}
	return b.result()
}

// Patch returns what Add would change as patches for kustomize, and what it would add as resources.
func Patch(input []byte, opts Options) (Result, error) {
	if err := opts.Check(); err != nil {
		return Result{}, err
	}
	b, err := load(input, opts)
	if err != nil {
		return Result{}, err
	}
	b.keepOperators(opts)
	var changed []object
	var originals, patches, resources []*manifest.Node
	for _, w := range b.chosen {
		if err := w.removeSidecar(); err != nil {
			return Result{}, err
		}
	}
	for _, w := range b.chosen {
		if m := managerOf(w); m.generates {
			b.note(w, "warning: %s", m.advice)
		}
		// The workloads of a ClusterServiceVersion share one object, and so one patch.
		if !slices.Contains(changed, w.object) {
			changed, originals = append(changed, w.object), append(originals, w.Clone())
		}
		companions, err := b.addSidecar(w, opts)
		if err != nil {
			return Result{}, err
		}
		resources = append(resources, b.unwritten(companions)...)
	}
	for i, o := range changed {
		patches = append(patches, patchFor(originals[i], o))
	}
	return Result{Manifests: manifest.Format(patches...), Resources: manifest.Format(resources...), Notes: b.notes}, nil
}

func load(input []byte, opts Options) (*bundle, error) {
	file, err := manifest.Parse(input)
	if err != nil {
		return nil, err
	}
	b := newBundle(file)
	return b, b.choose(opts)
}

func (b *bundle) result() (Result, error) {
	for _, o := range b.objects {
		o.dropServerFields()
	}
	out, err := b.file.Bytes()
	if err != nil {
		return Result{}, fmt.Errorf("%w: use --output patch", err)
	}
	return Result{Manifests: out, Notes: b.notes}, nil
}
