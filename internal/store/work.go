package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// rowObjects is how many objects a row's queues share, once by time and once by runs. Each has minObjects at least.
	rowObjects, minObjects = 250, 5
	// topObjects is how many of a controller's objects Work names, once by time and once by runs.
	topObjects = 20
	// detailedControllers is how many of the busiest name that many. The others name one.
	detailedControllers = 50
	// maxWaits bounds the places where one queue's workers wait.
	maxWaits = 20
)

// sampled adds up the estimates of the work on an object.
type sampled struct{ seconds, runs float64 }

func (s *sampled) add(t sampled) { s.seconds, s.runs = s.seconds+t.seconds, s.runs+t.runs }

func (s sampled) estimates() model.Sampled {
	return model.Sampled{WorkerSeconds: rounded(s.seconds), SampledRuns: rounded(s.runs)}
}

// An objectWork has a key into the objects table, so that adding up needs no names.
type objectWork struct {
	object int64
	sampled
}

// A queueWork is what one queue's workers did in a row's interval.
type queueWork struct {
	queueKey
	objects []objectWork
	waits   []model.WorkerWait
}

type waitKey struct{ waitsFor, caller string }

type workSum struct {
	objects map[int64]sampled
	waits   map[waitKey]float64
}

type workSums map[queueKey]workSum

func (all workSums) of(queue queueKey) workSum {
	sum, ok := all[queue]
	if !ok {
		sum = workSum{map[int64]sampled{}, map[waitKey]float64{}}
		all[queue] = sum
	}
	return sum
}

func (all workSums) add(w queueWork) {
	if len(w.objects)+len(w.waits) == 0 {
		return
	}
	sum := all.of(w.queueKey)
	for _, o := range w.objects {
		o.add(sum.objects[o.object])
		sum.objects[o.object] = o.sampled
	}
	sum.addWaits(w.waits)
}

func (w workSum) addWaits(waits []model.WorkerWait) {
	for _, wait := range waits {
		w.waits[waitKey{wait.WaitsFor, wait.Caller}] += wait.WorkerSeconds
	}
}

// busiest returns the n objects with the most time and the n with the most runs, the most time first, and the sum of the others.
// A fast loop has many runs and little time.
func (w workSum) busiest(n int) (kept []objectWork, others sampled) {
	objects := make([]objectWork, 0, len(w.objects))
	for id, s := range w.objects {
		objects = append(objects, objectWork{id, s})
	}
	slices.SortFunc(objects, func(a, b objectWork) int { return cmp.Or(cmp.Compare(b.runs, a.runs), cmp.Compare(a.object, b.object)) })
	frequent := map[int64]bool{}
	for _, o := range objects[:min(n, len(objects))] {
		frequent[o.object] = true
	}
	slices.SortStableFunc(objects, func(a, b objectWork) int { return cmp.Compare(b.seconds, a.seconds) })
	for i, o := range objects {
		if i < n || frequent[o.object] {
			kept = append(kept, o)
		} else {
			others.add(o.sampled)
		}
	}
	return kept, others
}

// longestWaits returns the waits, longest first. Those past maxWaits become one, "other".
func (w workSum) longestWaits() (waits []model.WorkerWait) {
	other := waitKey{waitsFor: other}
	keys := slices.SortedFunc(maps.Keys(w.waits), func(a, b waitKey) int {
		return cmp.Or(cmp.Compare(w.waits[b], w.waits[a]), cmp.Compare(a.waitsFor, b.waitsFor), cmp.Compare(a.caller, b.caller))
	})
	var rest float64
	for _, k := range keys {
		if len(waits) < maxWaits && k != other {
			waits = append(waits, model.WorkerWait{WaitsFor: k.waitsFor, Caller: k.caller, WorkerSeconds: w.waits[k]})
		} else {
			rest += w.waits[k]
		}
	}
	if rest > 0 {
		waits = append(waits, model.WorkerWait{WaitsFor: other.waitsFor, WorkerSeconds: rest})
	}
	return waits
}

// packWork returns a row's "work" column. The time of the objects that it has no room for goes to one without a name.
func (db *database) packWork(sums workSums, at int64) ([]byte, error) {
	var work []queueWork
	for key, sum := range sums {
		objects, others := sum.busiest(max(rowObjects/len(sums), minObjects))
		if others != (sampled{}) {
			id, err := db.objectID(key.object("", ""), at)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(objects, func(o objectWork) bool { return o.object == id }); i >= 0 {
				objects[i].add(others)
			} else {
				objects = append(objects, objectWork{id, others})
			}
		}
		work = append(work, queueWork{key, objects, sum.longestWaits()})
	}
	return pack(&db.dictionary, at, &work, listOf(queueWorkLayout))
}

// eachWork visits the work of the intervals that end after s.from and no later than s.to, and returns their length.
func (d *dictionary) eachWork(s span, visit func(at int64, w queueWork)) (total float64, err error) {
	var at int64
	var seconds float64
	var data sql.RawBytes
	err = d.get(`SELECT time, seconds, work FROM queues WHERE time > ? AND time <= ?`, s.from, s.to).each(func() error {
		total += seconds
		return unpackEach(d, at, data, queueWorkLayout, func(w queueWork) { visit(at, w) })
	}, &at, &seconds, &data)
	return total, err
}

func (d *dictionary) named(objects []objectWork) (work []model.ObjectWork, err error) {
	for _, w := range objects {
		o, err := d.object(w.object)
		if err != nil {
			return nil, err
		}
		e := w.estimates()
		work = append(work, model.ObjectWork{Namespace: o.Namespace, Name: o.Name, WorkerSeconds: e.WorkerSeconds, Runs: e.SampledRuns})
	}
	return work, nil
}

// Work adds up what the workers did in the intervals that end after within.From and no later than within.To.
func (r *Recording) Work(ctx context.Context, within model.Range) (model.Work, error) {
	return read(ctx, r, func(d *dictionary) (work model.Work, err error) {
		sums, totals, err := d.sumWork(spanOf(within), &work)
		if err != nil {
			return work, err
		}
		keys := slices.SortedFunc(maps.Keys(sums), func(a, b queueKey) int {
			return cmp.Or(cmp.Compare(rounded(totals[b].seconds), rounded(totals[a].seconds)),
				cmp.Compare(a.controller, b.controller), cmp.Compare(a.kind, b.kind), cmp.Compare(a.group, b.group))
		})
		work.Controllers = make([]model.ControllerWork, len(keys))
		for i, key := range keys {
			sum, named := sums[key], topObjects
			if i >= detailedControllers && len(sum.objects) > 1 {
				named = 1
				note(&work.Notes, fmt.Sprintf("Only the %d busiest controllers list more than their busiest objects.", detailedControllers))
			}
			c := &work.Controllers[i]
			*c = model.ControllerWork{
				Controller: key.controller, Group: key.group, Kind: key.kind,
				Sampled: totals[key].estimates(), Objects: len(sum.objects), Waits: sum.longestWaits(),
			}
			busiest, _ := sum.busiest(named)
			if c.Work, err = d.named(busiest); err != nil {
				return work, err
			}
			fill(&c.Work)
			fill(&c.Waits)
		}
		return work, nil
	})
}

// sumWork returns each queue's work on objects with a name, and its total. It sets the seconds and notes of work.
func (d *dictionary) sumWork(s span, work *model.Work) (sums workSums, totals map[queueKey]sampled, err error) {
	unnamed, err := column[int64](d.get(`SELECT id FROM objects INDEXED BY objects_by_name WHERE name = '' AND namespace = '' AND uid = '' ORDER BY id`))
	if err != nil {
		return nil, nil, err
	}
	sums, totals = workSums{}, map[queueKey]sampled{}
	held := 0
	work.Seconds, err = d.eachWork(s, func(_ int64, w queueWork) {
		sum, total := sums.of(w.queueKey), totals[w.queueKey]
		held -= len(sum.objects)
		for _, o := range w.objects {
			total.add(o.sampled)
			if _, nameless := slices.BinarySearch(unnamed, o.object); nameless {
				continue
			}
			if known, ok := sum.objects[o.object]; ok || held+len(sum.objects) < maxTallyBytes/tallyBytes {
				known.add(o.sampled)
				sum.objects[o.object] = known
			} else {
				note(&work.Notes, "The range has too many objects to name. Later ones count only in their controller's total.")
			}
		}
		sum.addWaits(w.waits)
		held, totals[w.queueKey] = held+len(sum.objects), total
	})
	return sums, totals, err
}

func note(notes *[]string, text string) {
	if !slices.Contains(*notes, text) {
		*notes = append(*notes, text)
	}
}
