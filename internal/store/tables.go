package store

import (
	"crypto/rand"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A table describes a table of the recording to all that handles them alike.
// A new one takes a step in migrations, an entry in tables and in columnContents, and its queries.
type table struct {
	name string
	// take queues the table's records of a batch. It is nil where other tables' records bring the rows.
	take func(*pending, *model.Batch)
	// byMinute is set where retention removes a row with the minute of its "time" column.
	byMinute bool

	// A move between disk and memory copies the rows that meet the condition in carried, where ?1 is the
	// time to start from and ?2 is true on the way to memory. Rows that hold keys go through replay instead.
	carried string
	replay  func(from *dictionary, since int64, toMemory bool, write func(model.Batch) error) error
}

// tables lists all but "state", which is private to the sidecar. A batch is written in this order.
var tables = []table{
	{name: "labels"},
	{name: "objects"},
	{name: "minutes"},
	{
		name: "usage", byMinute: true,
		take: func(p *pending, b *model.Batch) {
			if u := b.Usage; u != nil {
				enqueue(p, (*database).putUsage, u, recordSize*(1+len(u.Kinds)/4), withReserve)
			}
		},
		replay: replayPacked("usage", usageLayout, func(u *model.Usage) model.Batch { return model.Batch{Usage: u} }),
	},
	{
		name: "metrics", byMinute: true,
		take: func(p *pending, b *model.Batch) {
			if m := b.Metrics; m != nil {
				enqueue(p, (*database).putMetrics, m, recordSize*(1+len(m.Controllers)/2), maxPending)
			}
		},
		replay: replayPacked("metrics", metricsLayout, func(m *collect.OperatorMetrics) model.Batch { return model.Batch{Metrics: m} }),
	},
	{
		name: "caches", byMinute: true,
		take: func(p *pending, b *model.Batch) {
			if s := b.Caches; s != nil {
				enqueue(p, (*database).putCaches, s, recordSize*(1+len(s.Caches)), withReserve)
			}
		},
		replay: replayPacked("caches", cachesLayout, func(s *model.CacheSample) model.Batch { return model.Batch{Caches: s} }),
	},
	{
		name: "queues", byMinute: true,
		take: func(p *pending, b *model.Batch) {
			if s := b.Queues; s != nil {
				enqueue(p, (*database).putQueues, s, queuesSize(s), maxPending)
			}
		},
		replay: replayQueues,
	},
	{
		name: "processes",
		take: func(p *pending, b *model.Batch) {
			if t := b.Processes; t != nil {
				enqueue(p, (*database).putTable, *t, recordSize*(1+len(t.Processes)), maxPending)
			}
		},
	},
	{name: "reconciles", take: takeReconciles, replay: replayReconciles},
	{
		name: "signals", byMinute: true, carried: "time >= ?1",
		take: func(p *pending, b *model.Batch) {
			for _, s := range b.Signals {
				enqueue(p, (*database).putEvent, event{"signals", rand.Text()[:12], s.Time, s}, recordSize, maxPending)
			}
		},
	},
	{
		name: "loop_causes", byMinute: true, carried: "time >= ?1",
		take: func(p *pending, b *model.Batch) {
			for _, c := range b.LoopCauses {
				enqueue(p, (*database).putEvent, event{"loop_causes", rand.Text()[:12], c.Time, c}, 2*recordSize, withReserve)
			}
		},
	},
	{
		name: "captures", carried: "NOT ?2",
		take: func(p *pending, b *model.Batch) {
			for _, c := range b.Captures {
				// A profile is let in whatever its size, as long as there is any room.
				enqueueLarge(p, (*database).putCapture, c, recordSize+len(c.Data), withReserve+len(c.Data))
			}
		},
	},
	{name: "profiles", carried: "NOT ?2"},
	{
		name:    "incidents",
		carried: "rowid IN (SELECT rowid FROM incidents ORDER BY time DESC LIMIT iif(?2, 2, -1))",
		take: func(p *pending, b *model.Batch) {
			for _, in := range b.Incidents {
				enqueueLarge(p, (*database).putIncident, in, recordSize*(1+len(in.Usage)+len(in.Processes)+len(in.Reconciles)), withReserve)
			}
		},
	},
	{
		name: "findings", carried: "cleared IS NULL OR cleared >= ?1",
		take: func(p *pending, b *model.Batch) {
			for _, f := range b.Findings {
				enqueue(p, (*database).putFinding, f, 4*recordSize, withReserve)
			}
		},
	},
	{
		name: "statuses", carried: "true",
		take: func(p *pending, b *model.Batch) {
			if b.Status != nil {
				p.status = b.Status
				p.size++
			}
		},
	},
}
