package inject

import (
	"regexp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// notesAnnotation holds the notes on a workload of a chart, since Helm hides what a post-renderer
// prints. It is the workload's own and not its pods', so that a changed note restarts nothing.
var notesAnnotation = keyPath{"metadata", "annotations", "operator-profiler.io/notes"}

// helmMark is how Helm 3, or Helm 4 for a post-renderer, says which template an object is from.
var helmMark = regexp.MustCompile(`(?m)^# Source: |postrenderer\.helm\.sh/`)

func renderedByHelm(input []byte) bool { return helmMark.MatchString(manifest.Decode(input)) }

// keepNotes writes down the notes so far, except those on other workloads that get their own.
func (in *injection) keepNotes(j *journal) {
	if !in.b.keepsNotes || in.w.kind() == kindCSV { // its deployments have no metadata
		return
	}
	notes := slices.DeleteFunc(slices.Clone(in.b.notes), func(note string) bool {
		return slices.ContainsFunc(in.b.chosen, func(w *workload) bool { return w != in.w && strings.HasPrefix(note, w.String()+": ") })
	})
	j.set(notesAnnotation, strings.Join(notes, "\n")+"\n")
}
