package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// maxTallyBytes bounds the tallies of one pass, and holds those of about 130,000 objects. It is a variable for tests.
var maxTallyBytes = 12 << 20

// tallyRows is how many rows are sure to fit in that, however far apart their IDs are.
func tallyRows() int { return maxTallyBytes / (tallyBytes + indexBytes) }

// TotalsMemory returns about the most bytes that Objects, Kinds or Work take on this recording.
func (r *Recording) TotalsMemory(ctx context.Context) (int64, error) {
	return read(ctx, r, func(d *dictionary) (int64, error) {
		const otherBytes = 3 << 19 // a page, the kinds and the labels
		var ids int64
		err := d.get(`SELECT coalesce((SELECT max(id) FROM objects) - (SELECT min(id) FROM objects), 0)`).into(&ids)
		const mergingBytes = 32 // of a row in mergedTallies, its counts and its score
		return otherBytes + ids*(tallyBytes+indexBytes/indexBlock+mergingBytes), err
	})
}

// totalKeys adds the fields of model.Totals to a list's own.
func totalKeys[T any](totals func(*T) *model.Totals, keys map[string]func(*T) position) map[string]func(*T) position {
	keys["runs"] = func(t *T) position { return byNumber(totals(t).Runs) }
	keys["runs_per_minute"] = keys["runs"]
	keys["continued_runs"] = func(t *T) position { return byNumber(totals(t).ContinuedRuns) }
	keys["errors"] = func(t *T) position { return byNumber(totals(t).Errors) }
	keys["wall_seconds"] = func(t *T) position { return byNumber(totals(t).WallSeconds) }
	keys["cpu_seconds"] = func(t *T) position { return byNumber(totals(t).CPUSeconds) }
	keys["peak_memory_bytes"] = func(t *T) position { return byNumber(totals(t).PeakMemoryBytes) }
	return keys
}

// Objects lists what each object's reconciles cost. First and Last are starts, or for one that is known only from
// its queue, the times of samples.
func (r *Recording) Objects(ctx context.Context, q model.Query) (model.Page[model.ObjectTotal], error) {
	return objectListing().page(ctx, r, q)
}

// AllObjects visits all that Objects would list on its pages.
func (r *Recording) AllObjects(ctx context.Context, q model.Query, visit func(*model.ObjectTotal) error) error {
	return objectListing().all(ctx, r, q, visit)
}

func objectListing() *listing[model.ObjectTotal] {
	type T = model.ObjectTotal
	return &listing[T]{
		name: "objects", defaultSort: "cpu_seconds",
		keys: totalKeys(func(t *T) *model.Totals { return &t.Totals }, map[string]func(*T) position{
			"group":     func(t *T) position { return byText(t.Group) },
			"kind":      func(t *T) position { return byText(t.Kind) },
			"namespace": func(t *T) position { return byText(t.Namespace) },
			"name":      func(t *T) position { return byText(t.Name) },
			"changed":   func(t *T) position { return byNumber(t.Changed) },
			"unchanged": func(t *T) position { return byNumber(t.Unchanged) },
			"first":     func(t *T) position { return position{Time: t.First.UnixMicro()} },
			"last":      func(t *T) position { return position{Time: t.Last.UnixMicro()} },

			"worker_seconds": func(t *T) position { return byNumber(t.WorkerSeconds) },
			"sampled_runs":   func(t *T) position { return byNumber(t.SampledRuns) },
		}),
		id:       func(t *T) string { return joinID(t.Name, t.Namespace, t.Kind, t.Group, t.UID) },
		each:     (*dictionary).eachObjectTotal,
		complete: (*dictionary).addLastFailure,
	}
}

func objectTotal(t *objectTally, p *period) model.ObjectTotal {
	return model.ObjectTotal{
		Totals: t.totals(p.minutes), Sampled: t.work.estimates(),
		Changed: int(t.changed), Unchanged: int(t.unchanged), First: timeAt(t.first), Last: timeAt(t.last),
	}
}

// eachObjectTotal visits all the objects that q picks, or for a first page at least those that are on it.
func (d *dictionary) eachObjectTotal(q model.Query, visit func(*model.ObjectTotal) error) ([]string, error) {
	p, err := d.periodOf(q)
	if err != nil {
		return nil, err
	}
	var total model.ObjectTotal
	named := func(o *attribute.Object, t *objectTally) error {
		total = objectTotal(t, &p)
		total.Object = *o
		return visit(&total)
	}
	if q.Limit == 0 || q.Cursor != "" || slices.Contains([]string{"group", "kind", "namespace", "name", "first", "last"}, q.Sort) {
		return nil, d.eachObject(q, &p, named, nil)
	}
	order, err := objectListing().order(q)
	if err != nil {
		return nil, err
	}
	return nil, d.eachObject(q, &p, named, func(m *mergedTallies) error {
		return d.visitBest(m, q.Limit+1, named, func(t *objectTally) float64 {
			if total = objectTotal(t, &p); q.Ascending {
				return -order.key(&total).Number
			}
			return order.key(&total).Number
		})
	})
}

// visitBest visits the n objects that score most, and may visit others. Among equals, the first names win.
func (d *dictionary) visitBest(m *mergedTallies, n int, visit objectVisit, score func(*objectTally) float64) error {
	better, tied := m.best(n, score)
	if err := d.visitRows("true", map[string]any{}, better, m.tallies, visit); err != nil {
		return err
	}
	if len(tied) > maxLookedUp {
		m.tallies.retain(tied)
		tied = nil
	}
	var last string
	return d.visitRows("true", map[string]any{}, tied, m.tallies, func(o *attribute.Object, t *objectTally) error {
		// Namesakes can come in another order than a page has them.
		name := joinID(o.Name, o.Namespace)
		if n--; n < 0 && name != last {
			return errEnough
		}
		last = name
		return visit(o, t)
	})
}

// Kinds lists what each kind's reconciles cost.
func (r *Recording) Kinds(ctx context.Context, q model.Query) (model.Page[model.KindTotal], error) {
	return kindListing().page(ctx, r, q)
}

// AllKinds visits all that Kinds would list on its pages.
func (r *Recording) AllKinds(ctx context.Context, q model.Query, visit func(*model.KindTotal) error) error {
	return kindListing().all(ctx, r, q, visit)
}

func kindListing() *listing[model.KindTotal] {
	type T = model.KindTotal
	return &listing[T]{
		name: "kinds", defaultSort: "cpu_seconds",
		keys: totalKeys(func(t *T) *model.Totals { return &t.Totals }, map[string]func(*T) position{
			"group":     func(t *T) position { return byText(t.Group) },
			"kind":      func(t *T) position { return byText(t.Kind) },
			"objects":   func(t *T) position { return byNumber(t.Objects) },
			"changed":   func(t *T) position { return byNumber(t.Changed) },
			"unchanged": func(t *T) position { return byNumber(t.Unchanged) },

			"worker_seconds": func(t *T) position { return byNumber(t.WorkerSeconds) },
			"sampled_runs":   func(t *T) position { return byNumber(t.SampledRuns) },
		}),
		id:   func(t *T) string { return joinID(strings.ToLower(t.Kind), t.Group) },
		each: (*dictionary).eachKind,
	}
}

// maxKinds bounds the kinds that a query tells apart. The rest count as one, "other".
const maxKinds = 5000

// A kindKey tells kinds apart. Some sources give a kind in lower case only.
type kindKey struct{ group, kind string }

func keyOfKind(group, kind string) kindKey { return kindKey{group, strings.ToLower(kind)} }

// spelling picks, of two spellings of a kind, the one with capitals. The first may be empty.
func spelling(a, b string) string {
	if a == "" {
		return b
	}
	return min(a, b)
}

func (d *dictionary) eachKind(q model.Query, visit func(*model.KindTotal) error) (notes []string, err error) {
	type kindTally struct {
		objectTally
		kind    string
		objects int
	}
	p, err := d.periodOf(q)
	if err != nil {
		return nil, err
	}
	kinds := map[kindKey]*kindTally{}
	add := func(spelled kindKey, named bool, t *objectTally) {
		key := keyOfKind(spelled.group, spelled.kind)
		k := kinds[key]
		if k == nil && len(kinds) >= maxKinds {
			key, spelled = kindKey{kind: other}, kindKey{kind: other}
			k, notes = kinds[key], []string{`The range has too many kinds to list. The rest are added up as "other".`}
		}
		if k == nil {
			k = &kindTally{}
			kinds[key] = k
		}
		k.add(t)
		k.kind = spelling(k.kind, spelled.kind)
		// Sampled work without a name is that of any number of objects.
		if named || t.ran() {
			k.objects++
		}
	}
	err = d.eachObject(q, &p, func(o *attribute.Object, t *objectTally) error {
		add(kindKey{o.Group, o.Kind}, o.Name != "", t)
		return nil
	}, func(m *mergedTallies) error {
		m.each(func(kind kindKey, t *objectTally, rows []identity) { add(kind, !m.unnamed[rows[0].tally], t) })
		return nil
	})
	for key, k := range kinds {
		if err == nil {
			err = visit(&model.KindTotal{
				Group: key.group, Kind: k.kind, Objects: k.objects, Totals: k.totals(p.minutes), Sampled: k.work.estimates(),
				Changed: int(k.changed), Unchanged: int(k.unchanged),
			})
		}
	}
	return notes, err
}

// In this order, the rows of one object are neighbours.
const byName = ` ORDER BY name, namespace, kind, api_group, uid`

type objectVisit func(*attribute.Object, *objectTally) error

// maxLookedUp is the most rows that are quicker to look up than to find among all. It is a variable for tests.
var maxLookedUp = 8000

// eachObject visits the objects that q picks and that were reconciled, or seen in work, in p.
// Where they are many and q has no filter, it gives them to unnamed instead, if that is set.
func (d *dictionary) eachObject(q model.Query, p *period, visit objectVisit, unnamed func(*mergedTallies) error) error {
	args := map[string]any{}
	filter, tallies := objectFilter(q, args), &objectTallies{limit: maxTallyBytes}
	if q.Name != "" || q.UID != "" {
		return d.visitInPasses(filter, args, p, tallies, visit)
	}
	switch err := d.tallyObjects(p, tallies); {
	case err != nil || tallies.count == 0:
		return err
	case tallies.overflowed:
		return d.visitInPasses(filter, args, p, tallies, visit)
	case tallies.count <= maxLookedUp:
		return d.visitRows(filter, args, tallies.objects(), tallies, visit)
	case unnamed != nil && len(args) == 0:
		merged, err := d.catalog.merge(d, tallies)
		if err != nil {
			return err
		}
		if merged != nil && len(merged.rows) > 0 {
			return unnamed(merged)
		}
	}
	return d.visitRows(filter, args, nil, tallies, visit)
}

// visitInPasses picks the rows first. That bounds the tallies, at the cost of a pass for each tallyRows of them.
func (d *dictionary) visitInPasses(filter string, args map[string]any, p *period, tallies *objectTallies, visit objectVisit) error {
	sum := objectSum{visit: visit}
	for offset := 0; ; offset += tallyRows() {
		args["limit"], args["offset"] = tallyRows(), offset
		rows := filter + byName + ` LIMIT :limit OFFSET :offset`
		ids, err := column[int64](d.get(`SELECT id FROM objects WHERE `+rows, named(args)...))
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return sum.flush()
		}
		tallies.restrict(ids)
		if err := d.tallyObjects(p, tallies); err != nil {
			return err
		}
		if err := d.addRows(rows, args, tallies, &sum); err != nil {
			return err
		}
	}
}

func (d *dictionary) tallyObjects(p *period, tallies *objectTallies) error {
	err := d.eachMinute(p, "objects", func(m int64, data []byte) error {
		return unpackEach(d, m, data, objectTallyLayout, func(t objectTally) {
			t.wall += int64(t.running) * (p.now - m)
			tallies.add(&t)
		})
	}, func(r *run) error {
		t, err := p.tallyRun(d, r)
		if t.ran() {
			tallies.add(&t)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = d.eachWork(p.span, func(at int64, w queueWork) {
		for _, o := range w.objects {
			tallies.add(&objectTally{object: o.object, work: o.sampled, first: at, last: at})
		}
	})
	return err
}

// visitRows visits the objects of the tallied rows that meet the filter. Unless ids is nil, it looks up those rows alone.
func (d *dictionary) visitRows(filter string, args map[string]any, ids []int64, tallies *objectTallies, visit objectVisit) error {
	if ids != nil {
		list, err := json.Marshal(ids)
		if err != nil {
			return err
		}
		filter, args["ids"] = filter+` AND id IN (SELECT value FROM json_each(:ids))`, string(list)
	}
	sum := objectSum{visit: visit}
	if err := d.addRows(filter+byName, args, tallies, &sum); err != nil {
		return err
	}
	if err := sum.flush(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// addRows adds those of the rows that have a tally.
func (d *dictionary) addRows(rows string, args map[string]any, tallies *objectTallies, sum *objectSum) error {
	var id int64
	var row attribute.Object
	return d.get(`SELECT id, api_group, kind, namespace, name, uid FROM objects WHERE `+rows, named(args)...).each(func() error {
		if t := tallies.find(id); t != nil && t.object != 0 {
			return sum.add(&row, t)
		}
		return nil
	}, &id, &row.Group, &row.Kind, &row.Namespace, &row.Name, &row.UID)
}

// objectSum adds up the rows of one object after another, and visits each object.
type objectSum struct {
	visit  objectVisit
	object attribute.Object
	tally  objectTally
	rows   int
	// identified is the last start of a reconcile with the object's UID.
	identified int64
}

func (s *objectSum) add(row *attribute.Object, t *objectTally) error {
	o := &s.object
	if !sameObject(o, row) {
		if err := s.flush(); err != nil {
			return err
		}
	}
	o.Group, o.Kind, o.Namespace, o.Name = row.Group, spelling(o.Kind, row.Kind), row.Namespace, row.Name
	if o.UID == "" || row.UID != "" && t.last > s.identified {
		o.UID, s.identified = row.UID, t.last
	}
	s.tally.add(t)
	s.rows++
	return nil
}

func (s *objectSum) flush() (err error) {
	if s.rows > 0 {
		err = s.visit(&s.object, &s.tally)
	}
	*s = objectSum{visit: s.visit}
	return err
}

// sameObject goes by name where there is one, since not every source gives a UID
// or a group. A row without a group comes first.
func sameObject(a, b *attribute.Object) bool {
	return a.Name == b.Name && a.Namespace == b.Namespace && strings.EqualFold(a.Kind, b.Kind) &&
		sameGroup(kindKey{a.Group, a.Kind}, b.Group) && (a.Name != "" || a.UID == b.UID)
}

func sameGroup(first kindKey, group string) bool {
	return first.group == group || first.group == "" && !isCoreKind(first.kind)
}

// isCoreKind reports whether the core group has that kind, so that an empty group is not an unknown one.
func isCoreKind(kind string) bool {
	resource := strings.TrimSuffix(strings.ToLower(kind), "s") + "s"
	return resource == "secrets" || slices.Contains(model.CoreResources, resource)
}
