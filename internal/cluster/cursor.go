package cluster

import (
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// maxDisorder is how far a line's stamp can be behind an earlier line's. The runtime
// stamps stdout and stderr apart, so a log's order is not quite that of its stamps.
const maxDisorder = time.Second

// A mark tells one line of a log from the others, without keeping any of its text.
type mark struct {
	Stamp int64 `json:"stamp"`
	// Nth counts the lines in a row that have this stamp.
	Nth    int `json:"nth"`
	Length int `json:"length"`
}

// next returns the mark of the line that follows m's.
func (m mark) next(line collect.LogLine) mark {
	next := mark{Stamp: line.Time.UnixNano(), Nth: 1, Length: len(line.Text)}
	if next.Stamp == m.Stamp {
		next.Nth = m.Nth + 1
	}
	return next
}

// A cursor is how far a log has been delivered. The zero value is before any line.
type cursor struct {
	Last mark `json:"last"`
	// Newest is the greatest stamp so far.
	Newest int64 `json:"newest"`
}

func (c *cursor) advance(m mark) { c.Last, c.Newest = m, max(c.Newest, m.Stamp) }

// precedes reports whether a line with the stamp is too new to be a repeat.
func (c cursor) precedes(stamp int64) bool {
	// Once the node's clock has been set back, old lines have stamps in the future, and new ones do not.
	setBack := c.Newest-c.Last.Stamp > int64(maxDisorder)
	return stamp > c.Newest || setBack && stamp > c.Last.Stamp && stamp <= time.Now().UnixNano()
}

func (c cursor) time() time.Time { return time.Unix(0, c.Last.Stamp) }

// A replay follows one request's lines, which start before the cursor, and picks the new ones.
type replay struct {
	from cursor
	at   mark
	// found is set once the cursor's own line has come by, which proves that nothing was missed.
	found bool
	// past is set from then on, or from the first line that is too new to be a repeat.
	past bool
}

func (r *replay) isNew(line collect.LogLine) bool {
	r.at = r.at.next(line)
	switch {
	case r.past:
		return true
	case r.at == r.from.Last:
		r.found, r.past = true, true
		return false
	}
	r.past = r.from.precedes(r.at.Stamp)
	return r.past
}
