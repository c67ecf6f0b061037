package store

import (
	"maps"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// maxPending bounds, in bytes, what waits for a slow disk. As much again can be in the commit under way.
	maxPending = 4 << 20
	// withReserve is the bound for the records that matter most, which a flood of others must not crowd out.
	withReserve = maxPending + 2<<20
	// maxRunning bounds the reconciles whose last record is sure of a place.
	maxRunning = 1 << 14
	// recordSize is roughly the memory of one small record.
	recordSize = 256
)

// pending is what waits for the next commit.
type pending struct {
	records []record
	// Of these, only the latest values are written.
	status *model.Status
	state  map[string][]byte

	// size is roughly the memory that all this holds. refused counts what did not fit.
	size    int
	refused int64
	// running holds the reconciles recorded as such, and outlives a commit. It is nil where none are tracked.
	running map[string]bool
}

// A record is one write. Doing it twice does no harm.
type record struct {
	put  func(*database) error
	size int
	// large is set on one that can take a good part of the file.
	large bool
}

// enqueue adds a value of that size if all that waits stays within limit, and reports whether it did.
func enqueue[T any](p *pending, put func(*database, T) error, value T, size, limit int) bool {
	if p.size+size > limit {
		p.refused++
		return false
	}
	p.size += size
	p.records = append(p.records, record{put: func(db *database) error { return put(db, value) }, size: size})
	return true
}

func enqueueLarge[T any](p *pending, put func(*database, T) error, value T, size, limit int) {
	if enqueue(p, put, value, size, limit) {
		p.records[len(p.records)-1].large = true
	}
}

func (p *pending) add(b *model.Batch) {
	for i := range tables {
		if take := tables[i].take; take != nil {
			take(p, b)
		}
	}
	if len(b.State) > 0 {
		if p.state == nil {
			p.state = map[string][]byte{}
		}
		maps.Copy(p.state, b.State)
		p.size++
	}
}

func reconcileSize(r *attribute.Reconcile) int {
	return recordSize*3/2 + (len(r.Tasks)+len(r.Processes))*recordSize/2
}

// takeReconciles keeps track of those recorded as running: losing the end of one would leave it so for good.
func takeReconciles(p *pending, b *model.Batch) {
	for _, r := range b.Reconciles { // a copy, so that the few that fit do not hold on to all of a flood's
		limit, running := maxPending, r.Result == attribute.ResultRunning
		if p.running[r.ID] && !running {
			limit = withReserve
			delete(p.running, r.ID)
		}
		if enqueue(p, (*database).putReconcile, &r, reconcileSize(&r), limit) && running && p.running != nil && len(p.running) < maxRunning {
			p.running[r.ID] = true
		}
	}
	for _, id := range b.Withdrawn {
		delete(p.running, id)
		enqueue(p, (*database).withdraw, id, recordSize, withReserve)
	}
	for _, o := range b.Names {
		enqueue(p, (*database).putName, o, recordSize, withReserve)
	}
}

// split cuts p into parts that each make a transaction of about that many bytes
// at most, so that retention and checkpoints can keep up between them.
func (p pending) split(size int) []pending {
	if p.size <= size {
		return []pending{p}
	}
	var parts []pending
	first, filled := 0, 0
	for i, r := range p.records {
		if i > first && (filled+r.size > size || r.large || p.records[first].large) {
			parts = append(parts, pending{records: p.records[first:i]})
			first, filled = i, 0
		}
		filled += r.size
	}
	return append(parts, pending{records: p.records[first:]}, pending{status: p.status, state: p.state})
}
