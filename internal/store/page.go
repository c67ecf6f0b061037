package store

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// defaultLimit is the length of a page for which none is asked.
const defaultLimit = 100

func limitOf(q model.Query) int {
	if q.Limit <= 0 {
		return defaultLimit
	}
	return q.Limit
}

// A position is an item's place in a list. A cursor holds that of a page's last
// item, so the next page is right whatever has been added or removed meanwhile.
type position struct {
	// List names the list and its order, so that a cursor of another is refused.
	List   string  `json:"l"`
	Time   int64   `json:"t,omitempty"`
	Number float64 `json:"n,omitempty"`
	Text   string  `json:"s,omitempty"`
	ID     string  `json:"i,omitempty"`
	Row    int64   `json:"r,omitempty"`
}

func (p position) cursor() string {
	data, _ := json.Marshal(p) // its numbers are finite
	return base64.RawURLEncoding.EncodeToString(data)
}

// parseCursor returns the position in a cursor, or for none the one before the newest item.
func parseCursor(cursor, list string) (position, error) {
	if cursor == "" {
		return position{List: list, Time: forever}, nil
	}
	var p position
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(data, &p) != nil || p.List != list {
		return p, badQuery(`the cursor is not the "next" of this list in this order`)
	}
	return p, nil
}

// A pager fills a page from items that come in order, one more than fit.
type pager[T any] struct {
	page  model.Page[T]
	limit int
	last  position
}

func newPager[T any](q model.Query) *pager[T] {
	return &pager[T]{page: model.Page[T]{Items: []T{}}, limit: limitOf(q)}
}

func (p *pager[T]) add(item T, at position) {
	if len(p.page.Items) == p.limit {
		p.page.Next = p.last.cursor()
		return
	}
	p.page.Items, p.last = append(p.page.Items, item), at
}

// sortKeys gives, for each field that a list can be sorted by, an item's position.
type sortKeys[T any] map[string]func(*T) position

// A ranking fills a page from items that come in any order, and holds few at a time.
type ranking[T any] struct {
	query model.Query
	list  string
	key   func(*T) position
	after *position
	// worst is set once it is known that nothing behind it is on the page.
	worst *position
	best  []ranked[T]
}

type ranked[T any] struct {
	item *T
	at   position
}

func newRanking[T any](q model.Query, list string, keys sortKeys[T]) (*ranking[T], error) {
	field := cmp.Or(q.Sort, "cpu_seconds")
	r := &ranking[T]{query: q, list: list + " " + field, key: keys[field]}
	if r.key == nil {
		return nil, badQuery("cannot sort by %q: use one of %s", field, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
	}
	if q.Ascending {
		r.list += " asc"
	}
	after, err := parseCursor(q.Cursor, r.list)
	if q.Cursor != "" {
		r.after = &after
	}
	return r, err
}

func (r *ranking[T]) compare(a, b *position) int {
	order := cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Number, b.Number), strings.Compare(a.Text, b.Text))
	if !r.query.Ascending {
		order = -order
	}
	return cmp.Or(order, strings.Compare(a.ID, b.ID))
}

// add offers an item, whose id breaks ties.
func (r *ranking[T]) add(item *T, id ...string) {
	at := r.key(item)
	at.List, at.ID = r.list, strings.Join(id, "\x00")
	if r.after != nil && r.compare(&at, r.after) <= 0 || r.worst != nil && r.compare(&at, r.worst) > 0 {
		return
	}
	if r.best = append(r.best, ranked[T]{item, at}); len(r.best)/2 > limitOf(r.query) {
		r.cut()
	}
}

func (r *ranking[T]) cut() {
	slices.SortFunc(r.best, func(a, b ranked[T]) int { return r.compare(&a.at, &b.at) })
	if limit := limitOf(r.query); len(r.best) > limit {
		r.best = r.best[:limit+1]
		r.worst = new(r.best[limit].at)
	}
}

func (r *ranking[T]) page() model.Page[T] {
	r.cut()
	p := newPager[T](r.query)
	for _, b := range r.best {
		p.add(*b.item, b.at)
	}
	return p.page
}

// fill makes a nil list an empty one, which JSON shows as [].
func fill[T any](list *[]T) {
	if *list == nil {
		*list = []T{}
	}
}
