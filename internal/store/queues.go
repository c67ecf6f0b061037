package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A queueKey tells queues apart.
type queueKey struct{ controller, group, kind string }

func keyOfQueue(q *model.Queue) queueKey { return queueKey{q.Controller, q.Group, q.Kind} }

// object returns one in the queue. Where the kind is unknown, the controller stands in for it:
// most are named after their kind, and the objects of two controllers must not be taken for one.
func (k queueKey) object(namespace, name string) attribute.Object {
	return attribute.Object{Group: k.group, Kind: cmp.Or(k.kind, k.controller), Namespace: namespace, Name: name}
}

func listed(q *model.Queue) int { return len(q.InWork) + len(q.Waiting) + len(q.Failing) }

// queuesSize is roughly the memory that s holds.
func queuesSize(s *model.QueueSample) int {
	size := recordSize
	for i := range s.Queues {
		q := &s.Queues[i]
		size += recordSize + (listed(q)+len(q.Work)+len(q.Waits))*recordSize/2
	}
	return size
}

// maxAmended bounds the earlier samples that are given a kind once it is known.
const maxAmended = 24

// putQueues also gives the latest samples the kinds that this one is the first to know, which takes
// the reader some seconds. Their work would otherwise stay with other objects of the same names.
func (db *database) putQueues(s *model.QueueSample) error {
	if math.IsNaN(s.Seconds) || math.IsInf(s.Seconds, 0) {
		return errUnfit
	}
	learned := db.learnKinds(s.Queues)
	if err := db.insertQueues(s); err != nil || len(learned) == 0 {
		return err
	}
	earlier, err := column[int64](db.get(`SELECT time FROM queues WHERE time < ? ORDER BY time DESC LIMIT ?`, s.Time.UnixMicro(), maxAmended))
	if err != nil {
		return err
	}
	for _, at := range earlier {
		sample, err := db.queues(at)
		if err != nil {
			return err
		}
		for i, q := range sample.Queues {
			if key, ok := learned[q.Controller]; ok && q.Kind == "" {
				sample.Queues[i].Group, sample.Queues[i].Kind = key.group, key.kind
			}
		}
		if err := db.insertQueues(&sample); err != nil {
			return err
		}
	}
	return nil
}

// learnKinds returns, by controller, the queues that have worked without a kind and now have one.
func (db *database) learnKinds(queues []model.Queue) map[string]queueKey {
	learned := map[string]queueKey{}
	for i := range queues {
		if q := &queues[i]; q.Kind != "" && db.kindless[q.Controller] {
			learned[q.Controller] = keyOfQueue(q)
		}
	}
	for i := range queues {
		if q := &queues[i]; q.Kind == "" && q.Controller != "" {
			delete(learned, q.Controller) // it is another queue of that name
			if len(q.Work) > 0 {
				remember(&db.kindless, cacheSize, q.Controller, true)
			}
		}
	}
	for controller := range learned {
		delete(db.kindless, controller)
	}
	return learned
}

func (db *database) insertQueues(s *model.QueueSample) error {
	at, queued, work := s.Time.UnixMicro(), 0, workSums{}
	for i := range s.Queues {
		q := &s.Queues[i]
		queued += q.Depth
		w := queueWork{queueKey: keyOfQueue(q), waits: q.Waits}
		for _, o := range q.Work {
			id, err := db.objectID(w.object(o.Namespace, o.Name), at)
			if err != nil {
				return err
			}
			w.objects = append(w.objects, objectWork{id, sampled{o.WorkerSeconds, o.Runs}})
		}
		work.add(w)
	}
	workData, err := db.packWork(work, at)
	if err != nil {
		return err
	}
	db.written += int64(len(workData))
	data, err := pack(&db.dictionary, at, s, queuesLayout)
	if err != nil {
		return err
	}
	return db.insert(at, `INSERT OR REPLACE INTO queues VALUES (?, ?, ?, ?, ?)`, data, at, s.Seconds, queued, workData)
}

// mergeQueues leaves the last sample in s, with the work of all.
func (db *database) mergeQueues(s span) error {
	var count, last int64
	err := db.get(`SELECT count(*), coalesce(max(time), 0) FROM queues WHERE time BETWEEN ? AND ?`, s.from, s.to).into(&count, &last)
	if err != nil || count < 2 {
		return err
	}
	work := workSums{}
	seconds, err := db.eachWork(span{s.from - 1, s.to}, func(_ int64, w queueWork) { work.add(w) })
	if err != nil {
		return err
	}
	data, err := db.packWork(work, last)
	if err != nil {
		return err
	}
	return db.script(`DELETE FROM queues WHERE time >= ?1 AND time < ?2; UPDATE queues SET seconds = ?3, work = ?4 WHERE time = ?2`,
		s.from, last, seconds, data)
}

// Queues returns the sample that holds at that time, or at the end for the zero time.
// Its Time is zero if none was recorded in the five minutes before.
func (r *Recording) Queues(ctx context.Context, at time.Time) (model.QueueSample, error) {
	return sampleAt(ctx, r, "queues", at, (*dictionary).queues)
}

// queues returns the whole sample that has exactly that time.
func (d *dictionary) queues(at int64) (model.QueueSample, error) {
	s, err := packedAt(d, "queues", at, queuesLayout)
	if err != nil {
		return s, err
	}
	work := map[queueKey]queueWork{}
	if s.Seconds, err = d.eachWork(span{at - 1, at}, func(_ int64, w queueWork) { work[w.queueKey] = w }); err != nil {
		return s, err
	}
	fill(&s.Queues)
	for i := range s.Queues {
		q := &s.Queues[i]
		fill(&q.InWork)
		w := work[keyOfQueue(q)]
		delete(work, w.queueKey) // queues that cannot be told apart share their work, which must count once
		q.Waits = w.waits
		if q.Work, err = d.named(w.objects); err != nil {
			return s, err
		}
	}
	return s, nil
}

// QueueHistory returns at most that many of the samples in the range, oldest first, without their work and
// without the queues that hold nothing. Where there are more, each interval keeps its last with the deepest queues.
func (r *Recording) QueueHistory(ctx context.Context, within model.Range, points int) ([]model.QueueSample, error) {
	return read(ctx, r, func(d *dictionary) ([]model.QueueSample, error) {
		return peaks(d, "queues", "queued", within, points, summary(queuesLayout), func(*model.QueueSample) {})
	})
}
