package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/bucket/history"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const bucketHelp = `

In place of a FILE, the URL s3://BUCKET/PREFIX gives the history that a workload's pods
have uploaded there. The AWS_ variables give the credentials, endpoint and region.`

// recordings opens what a command's arguments name: files, and the URLs of buckets.
type recordings struct {
	cmd *cobra.Command
	// merged has the file of each URL, so that comparing two ranges downloads it once.
	merged map[bucket.URL]string
	dirs   []string
}

func newRecordings(cmd *cobra.Command) *recordings {
	return &recordings{cmd: cmd, merged: map[bucket.URL]string{}}
}

func (r *recordings) open(ctx context.Context, name string) (*store.Recording, error) {
	if !bucket.IsURL(name) {
		return store.Open(name)
	}
	url, err := bucket.ParseURL(name)
	if err != nil {
		return nil, err
	}
	if r.merged[url] == "" {
		if r.merged[url], err = r.merge(ctx, url); err != nil {
			return nil, fmt.Errorf("%s: %w", url, err)
		}
	}
	return store.Open(r.merged[url])
}

func (r *recordings) merge(ctx context.Context, url bucket.URL) (string, error) {
	// An interrupt must not leave the downloads behind.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	objects, err := bucket.Connect(url.Bucket)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "history-")
	if err != nil {
		return "", err
	}
	r.dirs = append(r.dirs, dir)
	file, err := history.Merge(ctx, history.Options{
		Store: objects, URL: url, Dir: dir, Now: time.Now(), Note: func(note string) { r.cmd.PrintErrln("profiler:", note) },
	})
	return file, cmp.Or(context.Cause(ctx), err)
}

// remove deletes the merged files, once they are closed.
func (r *recordings) remove() {
	for _, dir := range r.dirs {
		_ = os.RemoveAll(dir) // it is temporary, and the command's own result matters more
	}
}
