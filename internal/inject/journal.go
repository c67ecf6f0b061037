package inject

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// undoAnnotation holds a pod's journal, unless that is empty, as it mostly is.
const undoAnnotation = "operator-profiler.io/undo"

// A journal changes a workload or a container, and remembers what removal could not work out
// for itself. Fields are keyed by their path, and values are literals.
type journal struct {
	root *manifest.Node

	// Was holds the fields that were overwritten, or that were empty and are now filled.
	Was map[string]string `json:"was,omitempty"`
	// Added holds the fields that were added and that could as well be the user's.
	Added map[string]string `json:"added,omitempty"`
	// PullSecrets names those that were added.
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// Operator is the journal of the container that has the launcher.
	Operator *journal `json:"operator,omitempty"`
}

func newJournal(root *manifest.Node) *journal {
	return &journal{root: root, Was: map[string]string{}, Added: map[string]string{}}
}

// parent returns the mapping that holds a field, and makes it if need be.
func (j *journal) parent(path keyPath) *manifest.Node {
	n := j.root
	for i, key := range path[:len(path)-1] {
		if n.Get(key).IsEmpty() {
			j.remember(path[:i+1])
			n.Set(key, manifest.Map())
		}
		n = n.Get(key)
	}
	return n
}

func (j *journal) remember(path keyPath) {
	if old := j.root.Get(path...); old != nil {
		j.Was[path.String()] = old.Literal()
	}
}

func (j *journal) set(path keyPath, value any) {
	j.remember(path)
	j.parent(path).Set(path[len(path)-1], value)
}

// setDefault sets a field that has no value yet.
func (j *journal) setDefault(path keyPath, value any) {
	if old := j.root.Get(path...); old.IsNull() || old.IsSeq() && old.IsEmpty() {
		j.set(path, value)
		j.Added[path.String()] = j.root.Get(path...).Literal()
	}
}

func (j *journal) append(path keyPath, items ...*manifest.Node) {
	if j.root.Get(path...).IsEmpty() {
		j.set(path, manifest.Seq(items...))
		return
	}
	for _, item := range items {
		j.root.Get(path...).Append(item)
	}
}

func (j *journal) isEmpty() bool {
	return j == nil || len(j.Was) == 0 && len(j.Added) == 0 && len(j.PullSecrets) == 0 && j.Operator.isEmpty()
}

func (j *journal) save(pod keyPath) {
	if j.isEmpty() {
		return
	}
	// Making room for the annotation can itself add to the journal.
	annotations := j.parent(pod.to("metadata", "annotations", undoAnnotation))
	text, _ := json.Marshal(j) // strings always encode
	annotations.Set(undoAnnotation, string(text))
}

// removeSidecar undoes addSidecar, and leaves a workload without a sidecar alone.
func (w *workload) removeSidecar() error {
	if w.sidecar() == nil {
		return nil
	}
	j := newJournal(w.root)
	if saved := w.podMetadata("annotations", undoAnnotation); saved != nil && json.Unmarshal([]byte(saved.Text()), j) != nil {
		return w.errorf(saved, "the annotation %s is damaged: delete it", undoAnnotation)
	}
	metadata, spec := w.pod.to("metadata"), w.pod.to("spec")
	operator := cmp.Or(j.Operator, new(journal))
	for _, operator.root = range w.podSpec("containers").Items() {
		operator.removeLauncher()
	}
	j.removeItems(spec.to("initContainers"), sidecarName, launcherName)
	j.removeItems(spec.to("containers"), sidecarName)
	j.removeItems(spec.to("volumes"), volumeNames...)
	j.removeItems(spec.to("imagePullSecrets"), j.PullSecrets...)
	j.unset(spec.to("shareProcessNamespace"))
	j.unset(metadata.to("labels", podLabel))
	j.unset(metadata.to("annotations", configAnnotation))
	j.unset(metadata.to("annotations", undoAnnotation))
	j.unset(notesAnnotation)
	j.unsetAdded()
	return nil
}

func (j *journal) unsetAdded() {
	for field, literal := range j.Added {
		// What the user has changed since is theirs.
		path := parsePath(field)
		if added, err := manifest.FromLiteral(literal); err == nil && added.Equal(j.root.Get(path...)) {
			j.unset(path)
		}
	}
}

func (j *journal) removeItems(path keyPath, names ...string) {
	list := j.root.Get(path...)
	if list.DeleteItems(func(n *manifest.Node) bool { return slices.Contains(names, nameOf(n)) }) && list.IsEmpty() {
		j.unset(path)
	}
}

// unset gives a field its old value. If it had none it goes, as do the parents that this leaves empty.
func (j *journal) unset(path keyPath) {
	if len(path) == 0 || j.root.Get(path...) == nil {
		return
	}
	above, key := path[:len(path)-1], path[len(path)-1]
	parent := j.root.Get(above...)
	if literal, ok := j.Was[path.String()]; ok {
		if old, err := manifest.FromLiteral(literal); err == nil {
			parent.Set(key, old)
			return
		}
	}
	if parent.Delete(key); parent.IsEmpty() {
		j.unset(above)
	}
}
