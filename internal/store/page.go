package store

import (
	"encoding/base64"
	"encoding/json"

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
	// bytes is for the caller to count the items' size in.
	bytes int
}

// maxPageBytes ends a page of large records early.
const maxPageBytes = 1 << 20

func (p *pager[T]) full() bool { return len(p.page.Items) == p.limit || p.bytes > maxPageBytes }

func newPager[T any](q model.Query) *pager[T] {
	return &pager[T]{page: model.Page[T]{Items: []T{}}, limit: limitOf(q)}
}

func (p *pager[T]) add(item T, at position) {
	if p.full() {
		p.page.Next = p.last.cursor()
		return
	}
	p.page.Items, p.last = append(p.page.Items, item), at
}

// fill makes a nil list an empty one, which JSON shows as [].
func fill[T any](list *[]T) {
	if *list == nil {
		*list = []T{}
	}
}
