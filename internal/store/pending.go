package store

import (
	"crypto/rand"
	"maps"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// maxPending bounds, in bytes, what waits for a slow disk. As much again can be in the commit under way.
	maxPending = 4 << 20
	// withReserve is the bound for the records that matter most, which a flood of others must not crowd out.
	withReserve = maxPending + 2<<20
	// maxRunning bounds the reconciles whose last record is sure of a place.
	maxRunning = 1 << 14
)

// pending is what waits for the next commit.
type pending struct {
	usage      []model.Usage
	metrics    []collect.OperatorMetrics
	tables     []model.ProcessTable
	reconciles []*attribute.Reconcile
	withdrawn  []string
	names      []attribute.Object
	signals    []signal
	captures   []model.Capture
	incidents  []model.Incident
	findings   []model.Finding
	status     *model.Status
	state      map[string][]byte

	// size is roughly the memory that all this holds. refused counts what did not fit.
	size    int
	refused int64
}

// A signal has an ID, so that writing it twice does no harm.
type signal struct {
	id string
	model.Signal
}

// recordSize is roughly the memory of one small record.
const recordSize = 256

func reconcileSize(r *attribute.Reconcile) int {
	return recordSize*3/2 + (len(r.Tasks)+len(r.Processes))*recordSize/2
}

// enqueue appends a record of that size, if all that waits stays within limit.
func enqueue[T any](p *pending, queue *[]T, record T, size, limit int) {
	if p.size+size > limit {
		p.refused++
		return
	}
	p.size += size
	*queue = append(*queue, record)
}

// addReconcile keeps track of those recorded as running: losing the end of one would leave it so for good.
func (p *pending) addReconcile(r *attribute.Reconcile, running map[string]bool) {
	limit, refused := maxPending, p.refused
	if running[r.ID] && r.Result != attribute.ResultRunning {
		limit = withReserve
		delete(running, r.ID)
	}
	enqueue(p, &p.reconciles, r, reconcileSize(r), limit)
	if r.Result == attribute.ResultRunning && p.refused == refused && len(running) < maxRunning {
		running[r.ID] = true
	}
}

func (p *pending) add(b *model.Batch, running map[string]bool) {
	if b.Usage != nil {
		enqueue(p, &p.usage, *b.Usage, recordSize*(1+len(b.Usage.Kinds)/4), withReserve)
	}
	if b.Metrics != nil {
		enqueue(p, &p.metrics, *b.Metrics, recordSize*(1+len(b.Metrics.Controllers)/2), maxPending)
	}
	if b.Processes != nil {
		enqueue(p, &p.tables, *b.Processes, recordSize*(1+len(b.Processes.Processes)), maxPending)
	}
	for _, r := range b.Reconciles {
		p.addReconcile(&r, running) // a copy, so that the few that fit do not hold on to all of a flood's
	}
	for _, id := range b.Withdrawn {
		delete(running, id)
		enqueue(p, &p.withdrawn, id, recordSize, withReserve)
	}
	for _, o := range b.Names {
		enqueue(p, &p.names, o, recordSize, withReserve)
	}
	for _, s := range b.Signals {
		enqueue(p, &p.signals, signal{rand.Text()[:12], s}, recordSize, maxPending)
	}
	for _, c := range b.Captures {
		// A profile is let in whatever its size, as long as there is any room.
		enqueue(p, &p.captures, c, recordSize+len(c.Data), withReserve+len(c.Data))
	}
	for _, in := range b.Incidents {
		enqueue(p, &p.incidents, in, recordSize*(1+len(in.Usage)+len(in.Processes)+len(in.Reconciles)), withReserve)
	}
	for _, f := range b.Findings {
		enqueue(p, &p.findings, f, 4*recordSize, withReserve)
	}
	if b.Status != nil {
		p.status = b.Status
		p.size++
	}
	if len(b.State) > 0 {
		if p.state == nil {
			p.state = map[string][]byte{}
		}
		maps.Copy(p.state, b.State)
		p.size++
	}
}

// split cuts p into parts that each make a transaction of about that many bytes
// at most, so that retention and checkpoints can keep up between them.
func (p pending) split(size int) []pending {
	if p.size <= size {
		return []pending{p}
	}
	var parts []pending
	for _, c := range p.captures {
		parts = append(parts, pending{captures: []model.Capture{c}})
	}
	for _, in := range p.incidents {
		parts = append(parts, pending{incidents: []model.Incident{in}})
	}
	for _, t := range p.tables {
		parts = append(parts, pending{tables: []model.ProcessTable{t}})
	}
	records := max(size/recordSize/2, 1)
	for some := range slices.Chunk(p.usage, records) {
		parts = append(parts, pending{usage: some})
	}
	for some := range slices.Chunk(p.signals, records) {
		parts = append(parts, pending{signals: some})
	}
	for i, r := range p.reconciles {
		if i == 0 || parts[len(parts)-1].size > size {
			parts = append(parts, pending{})
		}
		last := &parts[len(parts)-1]
		last.reconciles, last.size = append(last.reconciles, r), last.size+reconcileSize(r)
	}
	p.captures, p.incidents, p.tables, p.usage, p.signals, p.reconciles = nil, nil, nil, nil, nil, nil
	return append(parts, p)
}
