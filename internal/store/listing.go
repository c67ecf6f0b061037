package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A listing is a list that is added up for each query, and that can be sorted by its fields.
type listing[T any] struct {
	name, defaultSort string
	// keys gives, for each field that the list can be sorted by, an item's position. id breaks ties.
	keys map[string]func(*T) position
	id   func(*T) string
	// each visits the items in any order: all without a limit, else at least those of the page. It may reuse an item, and returns notes on what it left out.
	each func(d *dictionary, q model.Query, visit func(*T) error) (notes []string, err error)
	// complete, if set, adds what is worth looking up only for the items that are returned.
	complete func(d *dictionary, q model.Query, item *T) error
}

func byNumber[T int | int64 | float64](n T) position { return position{Number: float64(n)} }
func byText(text string) position                    { return position{Text: text} }

func joinID(words ...string) string { return strings.Join(words, "\x00") }

// An order sorts the items of one query.
type order[T any] struct {
	list      string
	key       func(*T) position
	id        func(*T) string
	ascending bool
}

func (l *listing[T]) order(q model.Query) (order[T], error) {
	field := cmp.Or(q.Sort, l.defaultSort)
	o := order[T]{l.name + " " + field, l.keys[field], l.id, q.Ascending}
	if o.key == nil {
		return o, badQuery("cannot sort by %q: use one of %s", field, strings.Join(slices.Sorted(maps.Keys(l.keys)), ", "))
	}
	if q.Ascending {
		o.list += " asc"
	}
	return o, nil
}

type ranked[T any] struct {
	item T
	at   position
}

func (o *order[T]) rank(item *T) *ranked[T] {
	at := o.key(item)
	at.List, at.ID = o.list, o.id(item)
	return &ranked[T]{*item, at}
}

func (o *order[T]) compareKeys(a, b *position) int {
	sign := cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Number, b.Number), strings.Compare(a.Text, b.Text))
	if o.ascending {
		return sign
	}
	return -sign
}

func (o *order[T]) compare(a, b *ranked[T]) int {
	return cmp.Or(o.compareKeys(&a.at, &b.at), strings.Compare(a.at.ID, b.at.ID))
}

// compareTo is compare for an item that is not ranked. Most are never kept, and so need no ID.
func (o *order[T]) compareTo(item *T, at *position) int {
	key := o.key(item)
	if sign := o.compareKeys(&key, at); sign != 0 {
		return sign
	}
	return strings.Compare(o.id(item), at.ID)
}

// A ranking keeps the first few of the items that come, in any order, after a cursor.
type ranking[T any] struct {
	order[T]
	keep  int
	after *position
	// worst is set once it is known that nothing behind it is kept.
	worst *position
	best  []*ranked[T]
}

func (r *ranking[T]) add(item *T) error {
	if r.worst != nil && r.compareTo(item, r.worst) > 0 || r.after != nil && r.compareTo(item, r.after) <= 0 {
		return nil
	}
	if r.best = append(r.best, r.rank(item)); len(r.best) >= 2*r.keep {
		r.cut()
	}
	return nil
}

func (r *ranking[T]) cut() {
	slices.SortFunc(r.best, r.compare)
	if len(r.best) >= r.keep {
		r.best, r.worst = r.best[:r.keep], &r.best[r.keep-1].at
	}
}

// page returns the items that q picks, and holds few others at a time.
func (l *listing[T]) page(ctx context.Context, r *Recording, q model.Query) (page model.Page[T], err error) {
	first := ranking[T]{keep: limitOf(q) + 1}
	if first.order, err = l.order(q); err != nil {
		return page, err
	}
	if after, err := parseCursor(q.Cursor, first.list); err != nil {
		return page, err
	} else if q.Cursor != "" {
		first.after = &after
	}
	return read(ctx, r, func(d *dictionary) (_ model.Page[T], err error) {
		p := newPager[T](q)
		q.Limit = p.limit
		p.page.Notes, err = l.each(d, q, first.add)
		first.cut()
		for _, best := range first.best {
			if err == nil && l.complete != nil {
				err = l.complete(d, q, &best.item)
			}
			p.add(best.item, best.at)
		}
		return p.page, err
	})
}

// all visits every item that q picks, in order, whatever its limit and cursor. By the
// first visit it has let go of the snapshot and of the memory for adding up.
func (l *listing[T]) all(ctx context.Context, r *Recording, q model.Query, visit func(*T) error) error {
	o, err := l.order(q)
	if err != nil {
		return err
	}
	q.Limit, q.Cursor = 0, ""
	sorted := sorter[T]{order: o, recording: r}
	defer sorted.close()
	_, err = read(ctx, r, func(d *dictionary) ([]string, error) {
		return l.each(d, q, func(item *T) error {
			if l.complete != nil {
				if err := l.complete(d, q, item); err != nil {
					return err
				}
			}
			return sorted.add(ctx, item)
		})
	})
	if err != nil {
		return err
	}
	return sorted.each(visit)
}
