package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
)

const (
	// manyObjects take long enough to merit a note.
	manyObjects = 1000
	// These are well above what sidecars keep for a workload.
	maxObjects, maxBytes, maxObjectBytes = 200_000, 4 << 30, 16 << 20
	// maxWorkloads is how many an error names.
	maxWorkloads = 20
	downloaders  = 16
)

// An object is one of the bucket's, on its way into the recording.
type object struct {
	key  bucket.Key
	path string
	// header is zero for a profile.
	header bucket.Header
	// session is nil for a profile, and for an eviction, which another pod may have uploaded.
	session *session
	// damage is why it, or its end, could not be read.
	damage error
}

// list returns the objects of the one workload below the URL.
func list(ctx context.Context, from bucket.Store, url bucket.URL) (objects []*object, err error) {
	workloads, size := map[string]bool{}, int64(0)
	for o, err := range from.List(ctx, url.Prefix) {
		if err != nil {
			return nil, err
		}
		key, ok := bucket.ParseKey(o.Key)
		if !ok || o.Size > maxObjectBytes {
			continue
		}
		workloads[bucket.URL{Bucket: url.Bucket, Prefix: key.Workload}.String()] = true
		if len(workloads) == 1 {
			objects, size = append(objects, &object{key: key}), size+o.Size
		}
		if len(workloads) > maxWorkloads || len(objects) > maxObjects || size > maxBytes {
			break
		}
	}
	newer := slices.IndexFunc(objects, func(o *object) bool { return o.key.Format > bucket.Format })
	switch {
	case len(workloads) == 0:
		return nil, errors.New("no profiler has uploaded anything there: give the sidecar's --upload-url, and see its check `upload` in `profiler doctor`")
	case len(workloads) > 1:
		return nil, severalWorkloads(slices.Sorted(maps.Keys(workloads)))
	case len(objects) > maxObjects || size > maxBytes:
		return nil, fmt.Errorf("it holds more than %d objects or %d GiB: add a pod's name to the URL", maxObjects, maxBytes>>30)
	case newer >= 0:
		return nil, fmt.Errorf("it was written by a newer profiler: it has format %d, and this version reads up to format %d", objects[newer].key.Format, bucket.Format)
	}
	return objects, nil
}

func severalWorkloads(urls []string) error {
	for i, url := range urls {
		if quoted := strconv.Quote(url); quoted != `"`+url+`"` {
			urls[i] = quoted
		}
	}
	if len(urls) > maxWorkloads {
		urls[maxWorkloads] = "and others"
	}
	return errors.New("it holds several workloads; give the URL of one: " + strings.Join(urls, ", "))
}

// download stores the objects in dir and reads their headers. It leaves out those that have expired since they were listed.
func download(ctx context.Context, from bucket.Store, objects []*object, dir string) ([]*object, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloaders)
	for i, o := range objects {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			err := o.fetch(ctx, from, filepath.Join(dir, strconv.Itoa(i)))
			if bucket.HasStatus(err, http.StatusNotFound) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(objects, func(o *object) bool { return o.path == "" }), err
}

func (o *object) fetch(ctx context.Context, from bucket.Store, path string) error {
	var data bytes.Buffer
	if err := from.Get(ctx, o.key.String(), &data); err != nil {
		return err
	}
	if err := os.WriteFile(path, data.Bytes(), 0o600); err != nil {
		return err
	}
	if o.path = path; o.key.Kind != bucket.KindProfile {
		o.header, _, o.damage = bucket.Decode(&data)
	}
	return nil
}

// records returns those that can be read, and notes any damage.
func (o *object) records() iter.Seq[bucket.Record] {
	return func(yield func(bucket.Record) bool) {
		data, err := os.ReadFile(o.path)
		var records iter.Seq2[bucket.Record, error]
		if err == nil {
			_, records, err = bucket.Decode(bytes.NewReader(data))
		}
		if o.damage = err; err != nil {
			return
		}
		for record, err := range records {
			if o.damage = err; err != nil || !yield(record) {
				return
			}
		}
	}
}
