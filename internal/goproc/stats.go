package goproc

import (
	"sync"
	"time"
)

// Stats are the runtime's own counters.
type Stats struct {
	Goroutines  int       // as runtime.NumGoroutine
	HeapBytes   uint64    // marked by the last collection or allocated since
	LiveBytes   uint64    // marked by the last collection
	Collections uint32    // completed
	LastGC      time.Time // zero before the first
}

// Stats reads the runtime's counters. The goroutines must be counted one by one, so
// where they are many and it is called often, it gives the last count again.
func (p *Process) Stats() (Stats, error) {
	r := p.Reader(profileBudget)
	stats, err := r.stats()
	if err := r.finish(err); err != nil {
		return Stats{}, err
	}
	return stats, nil
}

func (r *Reader) stats() (Stats, error) {
	controller, err := r.read(r.p.runtime.gcController, heapMarkedAt+wordSize)
	if err != nil {
		return Stats{}, err
	}
	gc, err := r.collections()
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{
		HeapBytes: le.Uint64(controller[heapLiveAt:]), LiveBytes: le.Uint64(controller[heapMarkedAt:]),
		Collections: gc.count, LastGC: gc.end(0),
	}
	stats.Goroutines, err = r.p.census.count(r, time.Now())
	return stats, err
}

// A census holds the counting of goroutines to a two-thousandth of a core.
type census struct {
	mu   sync.Mutex
	last int
	err  error
	// paid is when the counts so far will have been earned.
	paid time.Time
}

const (
	// Counting a goroutine takes about a microsecond, and so is earned in censusRest.
	censusRest = 2 * time.Millisecond
	// censusCredit is how far counts may run ahead of that.
	censusCredit = 30 * time.Second
)

func (c *census) count(r *Reader, now time.Time) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owed := max(c.paid.Sub(now), 0); owed <= censusCredit {
		c.last = 0
		c.err = r.eachG(func(g) error { c.last++; return nil })
		c.paid = now.Add(owed + time.Duration(c.last)*censusRest)
	}
	return c.last, c.err
}

// HeapBytes is that field of Stats, for the cost of two reads.
func (p *Process) HeapBytes() (uint64, error) {
	r := p.Reader(2)
	bytes, err := r.word(p.runtime.gcController + heapLiveAt)
	if err := r.finish(err); err != nil {
		return 0, err
	}
	return bytes, nil
}

// collections are memstats.numgc, and pause_end: a ring of the times at which they ended.
type collections struct {
	count    uint32
	pauseEnd []byte
}

func (r *Reader) collections() (collections, error) {
	data, err := r.read(r.p.runtime.numGC-pauseEndSize, pauseEndSize+4)
	return collections{le.Uint32(data[pauseEndSize:]), data[:pauseEndSize]}, err
}

// end is when the last collection but so many ended, or zero if there was none.
func (c collections) end(ago uint32) time.Time {
	if c.count <= ago {
		return time.Time{}
	}
	return time.Unix(0, int64(word(c.pauseEnd, int((c.count-1-ago)%(pauseEndSize/wordSize)))))
}
