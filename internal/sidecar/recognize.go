package sidecar

import (
	"context"
	"errors"
	"path"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A recognizer gathers evidence of the operator's family. It keeps it across restarts,
// since a crash loop may give no second look. Its methods are safe for concurrent use.
type recognizer struct {
	// found is called with each new identity, under the lock.
	found     func(family.Identity)
	readBuild func(pid int) (*debug.BuildInfo, error)
	// exec has a value while the binary of pid is yet to be read.
	exec chan struct{}

	mu       sync.Mutex
	pid      int
	evidence family.Evidence
	identity family.Identity
}

// maxNames bounds each list of evidence that only grows.
const maxNames = 64

func newRecognizer(readBuild func(pid int) (*debug.BuildInfo, error), found func(family.Identity)) *recognizer {
	r := &recognizer{found: found, readBuild: readBuild, exec: make(chan struct{}, 1)}
	r.update(func(*family.Evidence) bool { return true })
	return r
}

func readBuild(pid int) (*debug.BuildInfo, error) {
	return goproc.BuildInfo("/proc/" + strconv.Itoa(pid) + "/exe")
}

// update runs the detector if change says that it added evidence.
func (r *recognizer) update(change func(*family.Evidence) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !change(&r.evidence) {
		return
	}
	if id := family.Detect(r.evidence); !reflect.DeepEqual(id, r.identity) {
		r.identity = id
		r.found(id)
	}
}

// setProgram says what the operator's process runs: at its start, and after each exec.
func (r *recognizer) setProgram(pid int, argv []string) {
	if len(argv) == 0 || len(argv) > 1 && path.Base(argv[0]) == "profiler" && argv[1] == "launch" {
		return // it is about to be another program
	}
	r.update(func(e *family.Evidence) bool {
		r.pid, e.Argv = pid, argv
		return true
	})
	notify(r.exec)
}

func (r *recognizer) setImage(image string) {
	r.update(func(e *family.Evidence) bool {
		e.Image = image
		return true
	})
}

func (r *recognizer) setMetricNames(names []string) {
	r.update(func(e *family.Evidence) bool {
		e.Metrics = names
		return true
	})
}

func (r *recognizer) addDialect(dialect string) {
	r.update(func(e *family.Evidence) bool { return addName(&e.Dialects, dialect) })
}

func (r *recognizer) observe(b model.Batch) {
	r.update(func(e *family.Evidence) (added bool) {
		if b.Usage != nil {
			for _, tool := range b.Usage.Tools {
				added = addName(&e.Children, tool.Tool) || added
			}
		}
		if b.Metrics != nil {
			for _, c := range b.Metrics.Controllers {
				added = addName(&e.Controllers, c.Name) || added
			}
		}
		return added
	})
}

func addName(names *[]string, name string) (added bool) {
	if added = name != "" && len(*names) < maxNames && !slices.Contains(*names, name); added {
		*names = append(*names, name)
	}
	return added
}

// run reads the operator's binary, which may be slow, away from the loop.
func (r *recognizer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.exec:
		}
		r.mu.Lock()
		pid := r.pid
		r.mu.Unlock()
		// A binary that has gone, or is closed to us, refutes nothing.
		if build, err := r.readBuild(pid); err == nil || errors.Is(err, goproc.ErrNotGo) {
			r.update(func(e *family.Evidence) bool {
				e.Build = build
				return true
			})
		}
	}
}
