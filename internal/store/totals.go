package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// Totals count, whole, each reconcile that overlaps the range: those that Reconciles lists.

// A period is the range of a query for totals.
type period struct {
	span
	// now is the end of the recording, up to which running reconciles have run.
	now int64
	// minutes is the length of the part of the range that was recorded.
	minutes float64
}

func (d *dictionary) periodOf(r model.Range) (period, error) {
	s := spanOf(r)
	recorded, err := d.recorded()
	length := max(min(s.to, recorded.to)-max(s.from, recorded.from), second)
	return period{s, recorded.to, float64(length) / float64(minute)}, err
}

// eachMinute gives the sums in a column of the minutes table, for each minute that
// lies in p and is up to date. Of the others it gives the runs that overlap p.
func (d *dictionary) eachMinute(p period, column string, sums func(m int64, data []byte) error, runs func(*run) error) error {
	var m int64
	var data []byte
	return d.get(`SELECT time, iif(time >= ?1, `+column+`, NULL) FROM minutes INDEXED BY minutes_reach WHERE time <= ?2 AND reach >= ?1`,
		p.from, p.to).each(func() error {
		if data == nil || m+minute-1 > p.to {
			return d.eachRun(m, p.span, column == "tasks", runs)
		}
		return sums(m, data)
	}, &m, &data)
}

// eachObject visits the objects that q picks and that were reconciled, or seen in work, in p.
func (d *dictionary) eachObject(q model.Query, p period, visit func(attribute.Object, objectTally)) error {
	tallies := objectTallies{}
	err := d.eachMinute(p, "objects", func(m int64, data []byte) error {
		return unpackEach(d, m, data, objectTallyLayout, func(t objectTally) {
			t.wall += t.running * (p.now - m)
			tallies.add(t)
		})
	}, func(r *run) error {
		tallies.add(r.tally(p.now))
		return nil
	})
	if err == nil {
		_, err = d.eachWork(p.span, func(at int64, w queueWork) {
			for _, o := range w.objects {
				tallies.add(objectTally{object: o.object, work: o.sampled, first: at, last: at})
			}
		})
	}
	if err != nil || len(tallies) == 0 {
		return err
	}

	args := map[string]any{}
	filter := objectFilter(q, args)
	if len(tallies) <= 1000 {
		// Looking up a few is quicker than reading all.
		ids, err := json.Marshal(slices.Collect(maps.Keys(tallies)))
		if err != nil {
			return err
		}
		filter, args["ids"] = filter+` AND id IN (SELECT value FROM json_each(:ids))`, string(ids)
	}
	// In this order, the rows of one object are neighbours.
	var id int64
	var row attribute.Object
	var sum sightings
	err = d.get(`SELECT id, api_group, kind, namespace, name, uid FROM objects WHERE `+filter+`
		ORDER BY name, namespace, kind, api_group, uid`, named(args)...).each(func() error {
		t, ok := tallies[id]
		if !ok {
			return nil
		}
		if sum.rows > 0 && !sameObject(sum.object, row) {
			visit(sum.object, sum.tally)
			sum = sightings{}
		}
		sum.add(row, *t)
		return nil
	}, &id, &row.Group, &row.Kind, &row.Namespace, &row.Name, &row.UID)
	if sum.rows > 0 {
		visit(sum.object, sum.tally)
	}
	return err
}

// sightings adds up the rows of one object.
type sightings struct {
	object attribute.Object
	tally  objectTally
	rows   int
	// identified is the last start of a reconcile with the object's UID.
	identified int64
}

func (s *sightings) add(row attribute.Object, t objectTally) {
	o := &s.object
	o.Group, o.Kind, o.Namespace, o.Name = row.Group, spelling(o.Kind, row.Kind), row.Namespace, row.Name
	if o.UID == "" || row.UID != "" && t.last > s.identified {
		o.UID, s.identified = row.UID, t.last
	}
	s.tally.add(t)
	s.rows++
}

// sameObject goes by name where there is one, since not every source gives a UID
// or a group. A row without a group comes first.
func sameObject(a, b attribute.Object) bool {
	return a.Name == b.Name && a.Namespace == b.Namespace && (a.Group == "" || a.Group == b.Group) &&
		strings.EqualFold(a.Kind, b.Kind) && (a.Name != "" || a.UID == b.UID)
}

func byNumber[T int | int64 | float64](n T) position { return position{Number: float64(n)} }

// totalKeys adds the fields of model.Totals to a list's own.
func totalKeys[T any](totals func(*T) *model.Totals, keys sortKeys[T]) sortKeys[T] {
	keys["runs"] = func(t *T) position { return byNumber(totals(t).Runs) }
	keys["runs_per_minute"] = keys["runs"]
	keys["errors"] = func(t *T) position { return byNumber(totals(t).Errors) }
	keys["wall_seconds"] = func(t *T) position { return byNumber(totals(t).WallSeconds) }
	keys["cpu_seconds"] = func(t *T) position { return byNumber(totals(t).CPUSeconds) }
	keys["peak_memory_bytes"] = func(t *T) position { return byNumber(totals(t).PeakMemoryBytes) }
	return keys
}

// rank returns the page of totals that q picks, out of those that offer adds.
func rank[T any](ctx context.Context, r *Recording, q model.Query, list string, keys sortKeys[T],
	offer func(*dictionary, period, *ranking[T]) error,
) (page model.Page[T], err error) {
	best, err := newRanking(q, list, keys)
	if err != nil {
		return page, err
	}
	return read(ctx, r, func(d *dictionary) (model.Page[T], error) {
		p, err := d.periodOf(q.Range)
		if err == nil {
			err = offer(d, p, best)
		}
		return best.page(), err
	})
}

// Objects lists what each object's reconciles cost. First and Last are starts, or for one that is known only from
// its queue, the times of samples.
func (r *Recording) Objects(ctx context.Context, q model.Query) (model.Page[model.ObjectTotal], error) {
	type T = model.ObjectTotal
	keys := totalKeys(func(t *T) *model.Totals { return &t.Totals }, sortKeys[T]{
		"group":     func(t *T) position { return position{Text: t.Group} },
		"kind":      func(t *T) position { return position{Text: t.Kind} },
		"namespace": func(t *T) position { return position{Text: t.Namespace} },
		"name":      func(t *T) position { return position{Text: t.Name} },
		"changed":   func(t *T) position { return byNumber(t.Changed) },
		"unchanged": func(t *T) position { return byNumber(t.Unchanged) },
		"first":     func(t *T) position { return position{Time: t.First.UnixMicro()} },
		"last":      func(t *T) position { return position{Time: t.Last.UnixMicro()} },

		"worker_seconds": func(t *T) position { return byNumber(t.WorkerSeconds) },
		"sampled_runs":   func(t *T) position { return byNumber(t.SampledRuns) },
	})
	return rank(ctx, r, q, "objects", keys, func(d *dictionary, p period, best *ranking[T]) error {
		return d.eachObject(q, p, func(o attribute.Object, t objectTally) {
			best.add(&T{Object: o, Totals: t.totals(p.minutes), Sampled: t.work.estimates(), Changed: int(t.changed), Unchanged: int(t.unchanged),
				First: timeAt(t.first), Last: timeAt(t.last)}, o.Name, o.Namespace, o.Kind, o.Group, o.UID)
		})
	})
}

// Kinds lists what each kind's reconciles cost.
func (r *Recording) Kinds(ctx context.Context, q model.Query) (model.Page[model.KindTotal], error) {
	type T = model.KindTotal
	keys := totalKeys(func(t *T) *model.Totals { return &t.Totals }, sortKeys[T]{
		"group":     func(t *T) position { return position{Text: t.Group} },
		"kind":      func(t *T) position { return position{Text: t.Kind} },
		"objects":   func(t *T) position { return byNumber(t.Objects) },
		"changed":   func(t *T) position { return byNumber(t.Changed) },
		"unchanged": func(t *T) position { return byNumber(t.Unchanged) },

		"worker_seconds": func(t *T) position { return byNumber(t.WorkerSeconds) },
		"sampled_runs":   func(t *T) position { return byNumber(t.SampledRuns) },
	})
	return rank(ctx, r, q, "kinds", keys, func(d *dictionary, p period, best *ranking[T]) error {
		type kindTally struct {
			objectTally
			kind    string
			objects int
		}
		kinds := map[kindKey]*kindTally{}
		err := d.eachObject(q, p, func(o attribute.Object, t objectTally) {
			key := keyOfKind(o.Group, o.Kind)
			if kinds[key] == nil {
				kinds[key] = &kindTally{}
			}
			k := kinds[key]
			k.add(t)
			k.kind = spelling(k.kind, o.Kind)
			// Sampled work without a name is that of any number of objects.
			if o.Name != "" || t.runs > 0 {
				k.objects++
			}
		})
		for key, k := range kinds {
			best.add(&T{Group: key.group, Kind: k.kind, Objects: k.objects, Totals: k.totals(p.minutes), Sampled: k.work.estimates(),
				Changed: int(k.changed), Unchanged: int(k.unchanged)}, key.kind, key.group)
		}
		return err
	})
}

// Tasks lists what each task of each kind costs. Search matches a task's name, role, module or path.
func (r *Recording) Tasks(ctx context.Context, q model.Query) (model.Page[model.TaskTotal], error) {
	type T = model.TaskTotal
	keys := totalKeys(func(t *T) *model.Totals { return &t.Totals }, sortKeys[T]{
		"group":  func(t *T) position { return position{Text: t.Group} },
		"kind":   func(t *T) position { return position{Text: t.Kind} },
		"name":   func(t *T) position { return position{Text: t.Name} },
		"role":   func(t *T) position { return position{Text: t.Role} },
		"module": func(t *T) position { return position{Text: t.Module} },
		"path":   func(t *T) position { return position{Text: t.Path} },
	})
	return rank(ctx, r, q, "tasks", keys, func(d *dictionary, p period, best *ranking[T]) error {
		tallies, err := d.tallyTasks(q, p)
		if err != nil {
			return err
		}
		search := strings.ToLower(q.Search)
		for _, t := range tallies.sums {
			words := []string{t.name, t.role, t.module, t.path, t.kind, t.group}
			if (q.Kind == "" || strings.EqualFold(q.Kind, t.kind)) && strings.Contains(strings.ToLower(strings.Join(words[:4], "\n")), search) {
				best.add(&T{Group: t.group, Kind: t.kind, Name: t.name, Role: t.role, Module: t.module, Path: t.path, Totals: t.totals(p.minutes)}, words...)
			}
		}
		return nil
	})
}

func (d *dictionary) tallyTasks(q model.Query, p period) (_ taskTallies, err error) {
	tallies := newTaskTallies(d)
	addRun := func(r *run) error { return tallies.addRun(r, p.now) }
	if q.Namespace != "" || q.Name != "" || q.UID != "" {
		// A minute's sums do not tell objects apart.
		q.Search = ""
		clauses, args := matching(q, p.span)
		args["tasks"] = true
		var r run
		err = d.get(`SELECT `+runColumns+clauses, named(args)...).each(func() error { return addRun(&r) }, r.columns()...)
	} else {
		err = d.eachMinute(p, "tasks", func(m int64, data []byte) error {
			return unpackEach(d, m, data, taskTallyLayout, func(t taskTally) {
				t.wall += t.running * (p.now - m)
				tallies.add(t)
			})
		}, addRun)
	}
	if err != nil {
		return tallies, err
	}
	return tallies.byKind()
}
