// Package upload is the sink that copies the sidecar's records to a bucket.
//
// A hard eviction can end the sidecar without notice, so nothing waits for the end: an
// incident or a capture goes up at once, and history every half minute. What the
// bucket does not take waits in memory, since the pod's volume may be what is full.
package upload

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
)

const (
	// flushLimit leaves the other sinks a part of the time for shutting down, whatever the bucket does.
	flushLimit = 1200 * time.Millisecond
	// lookupLimit leaves a part of flushLimit to upload the answer.
	lookupLimit = 700 * time.Millisecond
)

// Options say where to upload, and for whom.
type Options struct {
	Store bucket.Store
	URL   bucket.URL
	Source
	// MaxAge is how long history is kept.
	MaxAge time.Duration
	Emit   model.Emit
	Status func() model.Status
	// Evictions returns kubelet's evictions of the namespace's pods of that name, by UID. It is nil outside a pod.
	Evictions func(ctx context.Context, pod string) map[string]model.Eviction
}

// An Uploader is the sink.
type Uploader struct {
	Options
	// workload is the directory that this pod shares with its replicas and predecessors.
	workload bucket.URL
	backlog  *backlog
	// recalled holds the UIDs of the evicted pods that this one has recorded. Only maintain uses it.
	recalled map[string]bool

	mu      sync.Mutex
	segment segment
	zip     *gzip.Writer
}

// New returns an Uploader that sends nothing until it is Run.
func New(o Options) *Uploader {
	u := &Uploader{Options: o, workload: o.directory(o.URL), recalled: map[string]bool{}, segment: newSegment(o.Emit), zip: gzip.NewWriter(nil)}
	u.backlog = newBacklog(o.Store, o.Emit, "uploading to "+u.workload.String())
	return u
}

// Observe encodes a batch, and queues what is due. It never waits for the bucket.
func (u *Uploader) Observe(b model.Batch) {
	u.mu.Lock()
	defer u.mu.Unlock()
	b = withoutRecalled(b)
	u.segment.add(&b)
	for _, c := range b.Captures {
		if c.State == model.CaptureRunning {
			continue
		}
		if len(c.Data) > 0 {
			u.backlog.add(u.key(u.Pod, bucket.KindProfile, c.ID), c.Data)
		}
		u.queueRecord(u.key(u.Pod, bucket.KindCapture, c.ID), bucket.Record{Captures: []model.Capture{c}})
	}
	for _, in := range b.Incidents {
		u.queueRecord(u.key(u.Pod, bucket.KindIncident, in.ID), bucket.Record{Incidents: []model.Incident{in}})
	}
	if u.segment.due() {
		u.queueHistory(false)
	}
}

// Run uploads, and deletes what has expired, until ctx ends.
func (u *Uploader) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, part := range []func(context.Context){u.backlog.run, u.maintain} {
		running.Go(func() { survive.Run(ctx, u.Emit, part) })
	}
	running.Wait()
}

// Flush uploads the last history, and kubelet's reason if the pod is being evicted.
func (u *Uploader) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	u.mu.Lock()
	u.queueHistory(true)
	u.mu.Unlock()
	u.backlog.retryNow()

	lookup, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	u.queueEvictions(lookup, u.Pod, nil)
	if err := u.backlog.drain(ctx); err != nil {
		return fmt.Errorf("uploading to %s: %w", u.workload, err)
	}
	return nil
}

func (u *Uploader) key(pod string, kind bucket.Kind, id string) bucket.Key {
	return bucket.Key{Workload: u.workload.Prefix, Pod: keyPart(pod), Kind: kind, ID: id, Format: bucket.Format}
}

// queueHistory ends the present segment. The lock is held, as for the two that follow.
func (u *Uploader) queueHistory(last bool) {
	id, header, lines := u.segment.cut()
	header.Last = last
	u.queue(u.key(u.Pod, bucket.KindHistory, id), header, lines)
}

func (u *Uploader) queueRecord(key bucket.Key, r bucket.Record) {
	line, err := json.Marshal(r)
	if err != nil {
		u.Emit(model.Dropped(dropUnfit, 1))
		return
	}
	u.queue(key, bucket.Header{}, append(line, '\n'))
}

func (u *Uploader) queue(key bucket.Key, header bucket.Header, lines []byte) {
	header.Status = u.Status()
	var object bytes.Buffer
	u.zip.Reset(&object)
	headerErr := json.NewEncoder(u.zip).Encode(header)
	_, err := u.zip.Write(lines)
	if errors.Join(headerErr, err, u.zip.Close()) != nil {
		u.Emit(model.Dropped(dropUnfit, 1))
		return
	}
	u.backlog.add(key, bytes.Clone(object.Bytes())) // without the buffer's spare capacity
}

// report sets a check from the outcome of a request.
func report(emit model.Emit, check model.Ability, err error) {
	check.Working = err == nil
	if e, ok := errors.AsType[*bucket.Error](err); ok {
		check.Why, check.Remedy = e.Why, e.Remedy
	}
	check.Optional = check.Optional && !check.Working
	emit(model.Batch{Abilities: []model.Ability{check}})
}
