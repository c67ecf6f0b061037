package upload

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// recentPods is how many pods' ends are asked about.
	recentPods = 5
	// At most maxRecalled evictions of the last recallAge go into this pod's recording, which has room for 100 incidents.
	maxRecalled, recallAge = 50, 24 * time.Hour
	maxEvictionBytes       = 64 << 10
	// recalledPrefix starts the ID of such an incident.
	recalledPrefix = "evicted-"
)

// predecessors is what a listing shows of the workload's pods.
type predecessors struct {
	lastUpload map[string]time.Time
	evictions  map[bucket.Key]bucket.Object
}

func (p predecessors) note(key bucket.Key, o bucket.Object) {
	if key.Kind != bucket.KindEviction {
		p.lastUpload[key.Pod] = later(p.lastUpload[key.Pod], o.Modified)
	} else if o.Size <= maxEvictionBytes {
		p.evictions[key] = o
	}
}

// queueEvictions asks why pods of that name were evicted, and queues and returns the answers that the bucket lacks.
func (u *Uploader) queueEvictions(ctx context.Context, pod string, known map[bucket.Key]bucket.Object) map[bucket.Key]model.Eviction {
	if u.Evictions == nil {
		return nil
	}
	evictions, queued := u.Evictions(ctx, pod), map[bucket.Key]model.Eviction{}
	u.mu.Lock()
	defer u.mu.Unlock()
	for uid, e := range evictions {
		if key := u.key(pod, bucket.KindEviction, uid); known[key].Key == "" {
			queued[key] = e
			u.queueRecord(key, bucket.Record{Eviction: &e})
		}
	}
	return queued
}

// recallEvictions uploads those that the evicted pods could not, and records the recent ones
// in this pod too. Its findings, metrics and alerts then show that they repeat.
func (u *Uploader) recallEvictions(ctx context.Context, p predecessors, now time.Time) error {
	pods := slices.SortedFunc(maps.Keys(p.lastUpload), func(a, b string) int { return p.lastUpload[b].Compare(p.lastUpload[a]) })
	for _, pod := range pods[:min(len(pods), recentPods)] {
		for key, e := range u.queueEvictions(ctx, pod, p.evictions) {
			u.recall(key, e)
		}
	}
	keys := slices.SortedFunc(maps.Keys(p.evictions), func(a, b bucket.Key) int { return p.evictions[b].Modified.Compare(p.evictions[a].Modified) })
	for _, key := range keys[:min(len(keys), maxRecalled)] {
		if !p.evictions[key].Modified.After(now.Add(-recallAge)) || u.recalled[key.ID] {
			continue
		}
		var data bytes.Buffer
		if err := u.Store.Get(ctx, key.String(), &data); err != nil {
			return err
		}
		// Whoever reads the bucket is told of an object that is damaged.
		if _, records, err := bucket.Decode(&data); err == nil {
			for r := range records {
				if r.Eviction != nil {
					u.recall(key, *r.Eviction)
				}
			}
		}
	}
	return nil
}

func (u *Uploader) recall(key bucket.Key, e model.Eviction) {
	u.recalled[key.ID] = true
	evicted := incident.Evicted(model.Incident{
		ID: recalledPrefix + key.ID, Time: e.Time, Pod: key.Pod, Growth: []model.Growth{},
		Evidence: []string{"This was another pod of the workload. Its last minutes are in the bucket, whose URL `profiler view` takes."},
	}, e)
	u.Emit(model.Batch{Incidents: []model.Incident{evicted}})
}

// withoutRecalled leaves out what came from the bucket, and the findings that rest on it.
// Each pod would upload those again, and a reader finds them anew, with the evicted pods' own evidence.
func withoutRecalled(b model.Batch) model.Batch {
	b.Incidents = slices.DeleteFunc(slices.Clone(b.Incidents), func(in model.Incident) bool { return strings.HasPrefix(in.ID, recalledPrefix) })
	b.Findings = slices.DeleteFunc(slices.Clone(b.Findings), func(f model.Finding) bool {
		return slices.ContainsFunc(f.Links, func(l model.Link) bool { return strings.HasPrefix(l.Path, "incidents/"+recalledPrefix) })
	})
	return b
}
