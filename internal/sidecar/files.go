package sidecar

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// files answers the engine's requests from the operator's file system, which may be slow, away from the loop.
type files struct {
	requests chan fileRequest
	answer   func(attribute.Answer)
}

type fileRequest struct {
	attribute.Request
	pid int
}

func newFiles(answer func(attribute.Answer)) *files {
	return &files{requests: make(chan fileRequest, 512), answer: answer}
}

// ask drops a request when the queue is full: the engine asks again for what it needs.
func (f *files) ask(r attribute.Request, pid int) {
	select {
	case f.requests <- fileRequest{r, pid}:
	default:
	}
}

func (f *files) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-f.requests:
			if answer, ok := read(r.Request, r.pid); ok {
				f.answer(answer)
			}
		}
	}
}

// read answers from the file system of process pid, or from ours for zero.
func read(r attribute.Request, pid int) (attribute.Answer, bool) {
	a, path := attribute.Answer{Request: r}, r.Path
	if !filepath.IsAbs(path) {
		return a, false
	}
	if pid != 0 {
		path = collect.RootPath(pid, path)
	}
	var err error
	switch r.Need {
	case attribute.NeedJobEvents:
		a.JobEvents, err = collect.ReadJobEvents(path, r.After)
	case attribute.NeedRunnerObject:
		a.RunnerObject, err = collect.ReadRunnerObject(path)
	case attribute.NeedWorkspace:
		a.Workspace, err = collect.ReadWorkspace(path)
	case attribute.NeedSocket:
		_, err = os.Lstat(path)
		if a.Exists = err == nil; errors.Is(err, fs.ErrNotExist) {
			_, err = os.Stat(filepath.Dir(path)) // missing only counts where its directory is visible
		}
	default:
		return a, false
	}
	return a, err == nil
}
