// Package history merges what a workload's pods have uploaded into one recording.
//
// Usage, reconciles and samples come from one pod at a time, so that replicas are not added up:
// see timeline.go. Incidents come from all of them, and end.go says how each pod ended.
package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// Options say what to merge.
type Options struct {
	Store bucket.Store
	// URL has one workload below it, or is that of one pod.
	URL bucket.URL
	// Dir is an empty directory for the downloads and the result.
	Dir string
	// Now tells a pod that has vanished from one whose next upload is yet to come.
	Now time.Time
	// Note takes a sentence that the user should read.
	Note func(string)
}

// Merge downloads the objects, and returns the path of the recording that they make.
func Merge(ctx context.Context, o Options) (string, error) {
	objects, err := list(ctx, o.Store, o.URL)
	if err != nil {
		return "", err
	}
	if len(objects) > manyObjects {
		o.Note(fmt.Sprintf("reading %d objects; `profiler save %s > FILE` keeps the result", len(objects), o.URL))
	}
	downloads := filepath.Join(o.Dir, "objects")
	if err := os.Mkdir(downloads, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(downloads)
	if objects, err = download(ctx, o.Store, objects, downloads); err != nil {
		return "", err
	}

	m, err := newMerger(o, objects)
	if err != nil {
		return "", err
	}
	if err := errors.Join(m.run(ctx), m.writer.Close()); err != nil {
		return "", err
	}
	m.explain()
	return filepath.Join(o.Dir, store.FileName), nil
}
