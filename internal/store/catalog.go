package store

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// Reading 100,000 names takes most of a view's time, and neither the totals of kinds nor
// the choice of the costliest objects needs them. A catalog keeps what they do need of each row.

const (
	// maxCataloged bounds the rows of a catalog, and maxProvisional those that it must read again for each query.
	maxCataloged, maxProvisional = 140_000, 5000
	// provisionalKind marks a row whose object can still change.
	provisionalKind = -1
)

// A catalog is shared by the readers of a database. It only grows, since a row's ID is never used again.
type catalog struct {
	mu   sync.Mutex
	seed maphash.Seed
	// rows are in the order of their IDs.
	rows        []catalogRow
	provisional int
	// kinds holds each group and kind as it is spelled.
	kinds     []kindKey
	kindIndex map[kindKey]int32
}

// An identity is the same for the rows of one object, but for their kinds' groups and spellings.
type identity struct {
	hash uint64
	kind int32
	// tally is the row's position in an objectTallies.
	tally int32
}

type catalogRow struct {
	id int64
	identity
}

func (c *catalog) identify(o *attribute.Object) identity {
	key := kindKey{o.Group, o.Kind}
	kind, ok := c.kindIndex[key]
	if !ok {
		kind = int32(len(c.kinds))
		c.kindIndex[key], c.kinds = kind, append(c.kinds, key)
	}
	var uid string
	if o.Name == "" {
		uid = o.UID
	}
	return identity{hash: maphash.Comparable(c.seed, [...]string{o.Name, o.Namespace, strings.ToLower(o.Kind), uid}), kind: kind}
}

// update adds the rows that are new, and reports whether the catalog then has them all.
func (c *catalog) update(d *dictionary) (complete bool, err error) {
	var count, last int64
	if len(c.rows) > 0 {
		last = c.rows[len(c.rows)-1].id
	}
	if err := d.get(`SELECT count(*) FROM objects WHERE id > ?`, last).into(&count); err != nil {
		return false, err
	}
	if len(c.rows) == 0 || len(c.rows)+int(count) > maxCataloged || c.provisional > maxProvisional || len(c.kinds) > maxKinds {
		// Starting again drops the rows that retention has taken.
		last, c.rows, c.provisional, c.kinds, c.kindIndex, c.seed = 0, nil, 0, nil, map[kindKey]int32{}, maphash.MakeSeed()
		if err := d.get(`SELECT count(*) FROM objects`).into(&count); err != nil || count > maxCataloged {
			return false, err
		}
	}
	c.rows = slices.Grow(c.rows, int(count))
	var id int64
	var o attribute.Object
	err = d.get(`SELECT id, api_group, kind, namespace, name, uid FROM objects WHERE id > ? ORDER BY id`, last).each(func() error {
		row := catalogRow{id, identity{kind: provisionalKind}}
		if provisional(o) {
			c.provisional++
		} else {
			row.identity = c.identify(&o)
		}
		if c.rows = append(c.rows, row); c.provisional > maxProvisional || len(c.kinds) > maxKinds {
			return errEnough
		}
		return nil
	}, &id, &o.Group, &o.Kind, &o.Namespace, &o.Name, &o.UID)
	return err == nil && c.provisional <= maxProvisional && len(c.kinds) <= maxKinds, err
}

// mergedTallies has the tallied rows in an order in which those of one object are neighbours.
type mergedTallies struct {
	tallies *objectTallies
	rows    []identity
	kinds   []kindKey
	// unnamed holds the positions of the tallies whose rows have no name.
	unnamed map[int32]bool
}

// merge returns nil if the objects table does not fit a catalog.
func (c *catalog) merge(d *dictionary, tallies *objectTallies) (*mergedTallies, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if complete, err := c.update(d); !complete {
		return nil, err
	}
	m := &mergedTallies{tallies: tallies, rows: make([]identity, 0, tallies.count), unnamed: map[int32]bool{}}
	for _, row := range c.rows {
		tally := tallies.position(row.id)
		if tally < 0 {
			continue
		}
		if row.kind == provisionalKind {
			o, err := d.object(row.id)
			if err != nil {
				return nil, err
			}
			row.identity, m.unnamed[tally] = c.identify(&o), o.Name == ""
		}
		row.tally = tally
		m.rows = append(m.rows, row.identity)
	}
	m.kinds = c.kinds
	slices.SortFunc(maybeRepeated(m.rows), func(a, b identity) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return strings.Compare(m.kinds[a.kind].group, m.kinds[b.kind].group)
	})
	return m, nil
}

// maybeRepeated moves to the end the rows whose hash may occur twice, and returns them. The others are most, and
// need no sorting. They keep their order, which is about that of their tallies in memory.
func maybeRepeated(rows []identity) []identity {
	counts := make([]uint8, 8*len(rows))
	count := func(row identity) *uint8 { return &counts[row.hash%uint64(len(counts))] }
	for _, row := range rows {
		*count(row) = min(*count(row)+1, 2)
	}
	single := 0
	for i, row := range rows {
		if *count(row) == 1 {
			rows[single], rows[i] = row, rows[single]
			single++
		}
	}
	return rows[single:]
}

// each visits every object, with its kind, its sum and its rows.
func (m *mergedTallies) each(visit func(kind kindKey, sum *objectTally, rows []identity)) {
	var sum objectTally
	for rest := m.rows; len(rest) > 0; {
		kind, n := m.kinds[rest[0].kind], 1
		sum = *m.tallies.at(int(rest[0].tally))
		for ; n < len(rest) && rest[n].hash == rest[0].hash && sameGroup(kind, m.kinds[rest[n].kind].group); n++ {
			next := m.kinds[rest[n].kind]
			kind = kindKey{next.group, spelling(kind.kind, next.kind)}
			sum.add(m.tallies.at(int(rest[n].tally)))
		}
		visit(kind, &sum, rest[:n])
		rest = rest[n:]
	}
}

// best returns the rows of the objects that score more than the nth best, and of those that score the same as it.
func (m *mergedTallies) best(n int, score func(*objectTally) float64) (better, tied []int64) {
	scores := make([]float64, 0, len(m.rows)) // each row has its object's
	top := make([]float64, 0, n+1)            // the best n, lowest first
	m.each(func(_ kindKey, sum *objectTally, rows []identity) {
		s := score(sum)
		for range rows {
			scores = append(scores, s)
		}
		if len(top) < n || s > top[0] {
			i, _ := slices.BinarySearch(top, s)
			if top = slices.Insert(top, i, s); len(top) > n {
				top = slices.Delete(top, 0, 1)
			}
		}
	})
	better = []int64{}
	for i, row := range m.rows {
		if scores[i] > top[0] {
			better = append(better, m.tallies.at(int(row.tally)).object)
		} else if scores[i] == top[0] {
			tied = append(tied, m.tallies.at(int(row.tally)).object)
		}
	}
	return better, tied
}
