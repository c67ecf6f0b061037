package store

import (
	"context"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// maxTasks bounds the tasks that are told apart. Names that hold an object's can be any number.
const maxTasks = 5000

// otherTasks stands for those past maxTasks.
var otherTasks = taskKey{name: "(other tasks)"}

// A taskKey names one task of one kind. The kind of a provisional object
// can still change, so a minute's sums give that object in its place.
type taskKey struct {
	group, kind              string
	object                   int64
	name, role, module, path string
}

type taskTally struct {
	taskKey
	tally
}

type taskTallies map[taskKey]*taskTally

func (all taskTallies) add(u taskTally) {
	t := all[u.taskKey]
	if t == nil && len(all) >= maxTasks {
		u.taskKey, t = otherTasks, all[otherTasks]
	}
	if t == nil {
		all[u.taskKey] = new(u)
	} else {
		t.add(u.tally)
	}
}

// tallyTasks visits the tasks of r that count in p.
func (d *dictionary) tallyTasks(p *period, r *run, visit func(taskTally)) error {
	if len(r.tasks) <= 1 {
		return nil
	}
	o, err := d.object(r.object)
	if err != nil {
		return err
	}
	key := taskKey{group: o.Group, kind: o.Kind}
	if provisional(o) {
		key = taskKey{object: r.object}
	}
	return r.eachTask(d, func(task *attribute.Task, a part) {
		key.name, key.role, key.module, key.path = task.Name, task.Role, task.Module, task.Path
		if t := p.tally(r, a); t.ran() {
			visit(taskTally{key, t})
		}
	})
}

// Tasks lists what each task of each kind costs. Search matches a task's name, role, module or path.
func (r *Recording) Tasks(ctx context.Context, q model.Query) (model.Page[model.TaskTotal], error) {
	return taskListing().page(ctx, r, q)
}

// AllTasks visits all that Tasks would list on its pages.
func (r *Recording) AllTasks(ctx context.Context, q model.Query, visit func(*model.TaskTotal) error) error {
	return taskListing().all(ctx, r, q, visit)
}

func taskListing() *listing[model.TaskTotal] {
	type T = model.TaskTotal
	return &listing[T]{
		name: "tasks", defaultSort: "cpu_seconds",
		keys: totalKeys(func(t *T) *model.Totals { return &t.Totals }, map[string]func(*T) position{
			"group":  func(t *T) position { return byText(t.Group) },
			"kind":   func(t *T) position { return byText(t.Kind) },
			"name":   func(t *T) position { return byText(t.Name) },
			"role":   func(t *T) position { return byText(t.Role) },
			"module": func(t *T) position { return byText(t.Module) },
			"path":   func(t *T) position { return byText(t.Path) },
		}),
		id:   func(t *T) string { return joinID(t.Name, t.Role, t.Module, t.Path, t.Kind, t.Group) },
		each: (*dictionary).eachTaskTotal,
	}
}

func (d *dictionary) eachTaskTotal(q model.Query, visit func(*model.TaskTotal) error) (notes []string, err error) {
	p, err := d.periodOf(q)
	if err != nil {
		return nil, err
	}
	sums := taskSums{d: d, q: q, tallies: taskTallies{}, kinds: map[string]string{}, bySpelling: taskTallies{}}
	sums.q.Search = strings.ToLower(q.Search)
	if err := sums.read(&p); err != nil {
		return nil, err
	}
	var classes map[taskKey]attribute.ErrorClass
	for key, t := range sums.tallies {
		if t.errors > 0 && classes == nil {
			if classes, err = d.taskErrorClasses(q); err != nil {
				return nil, err
			}
		}
		total := model.TaskTotal{
			Group: t.group, Kind: sums.kinds[t.kind], Name: t.name, Role: t.role, Module: t.module, Path: t.path, Totals: t.totals(p.minutes),
		}
		if t.errors > 0 {
			total.ErrorClass = classes[key]
		}
		if key == otherTasks {
			notes = []string{"The range has too many tasks to list. The rest are added up as \"(other tasks)\": narrow the range or search to see them."}
		}
		if err := visit(&total); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

// taskSums adds up the tasks that a query picks. Its tallies have their kinds in lower case, and kinds the spelling of each.
type taskSums struct {
	d       *dictionary
	q       model.Query
	tallies taskTallies
	kinds   map[string]string
	// bySpelling finds a tally in one step, for the keys that have been seen.
	bySpelling taskTallies
	err        error
}

func (s *taskSums) read(p *period) (err error) {
	addRun := func(r *run) error { return s.d.tallyTasks(p, r, s.add) }
	if q := s.q; q.Namespace != "" || q.Name != "" || q.UID != "" {
		// A minute's sums do not tell objects apart.
		q.Search, s.q.Group = "", ""
		clauses, args := matching(q, p.reach())
		args["tasks"] = true
		var r run
		err = s.d.get(`SELECT `+runColumns+clauses, named(args)...).each(func() error { return addRun(&r) }, r.columns()...)
	} else {
		err = s.d.eachMinute(p, "tasks", func(m int64, data []byte) error {
			return unpackEach(s.d, m, data, taskTallyLayout, func(t taskTally) {
				t.wall += int64(t.running) * (p.now - m)
				s.add(t)
			})
		}, addRun)
	}
	if err != nil {
		return err
	}
	return s.err
}

func (s *taskSums) add(t taskTally) {
	if t.object != 0 && s.err == nil {
		var o attribute.Object
		o, s.err = s.d.object(t.object)
		t.group, t.kind, t.object = o.Group, o.Kind, 0
	}
	q := &s.q
	if q.Kind != "" && !strings.EqualFold(q.Kind, t.kind) || q.Group != "" && t.group != groupNamed(q.Group) ||
		q.Search != "" && !strings.Contains(strings.ToLower(strings.Join([]string{t.name, t.role, t.module, t.path}, "\n")), q.Search) {
		return
	}
	if sum := s.bySpelling[t.taskKey]; sum != nil {
		sum.add(t.tally)
		return
	}
	spelled := t.taskKey
	t.kind = strings.ToLower(t.kind)
	if known, ok := s.kinds[t.kind]; ok && spelled.kind < known || !ok && len(s.tallies) < maxTasks {
		s.kinds[t.kind] = spelled.kind
	}
	s.tallies.add(t)
	if len(s.bySpelling) < maxTasks {
		s.bySpelling[spelled] = s.tallies[t.taskKey]
	}
}
