package store

import "github.com/operator-profiler/operator-profiler/pkg/attribute"

// A run is as much of a reconcile as totals need.
type run struct {
	part
	object int64
	effect string
	tasks  []byte
}

const runColumns = `r.seq, r.object, r.start, coalesce(r.finish, :forever), r.peak_memory_bytes, r.cpu_seconds, r.result = 'error', r.effect, iif(:tasks, r.tasks, NULL)`

func (r *run) columns() []any {
	return []any{&r.seq, &r.object, &r.start, &r.finish, &r.memory, &r.cpu, &r.failed, &r.effect, &r.tasks}
}

// eachRun visits the reconciles that start in minute m and overlap s.
func (d *dictionary) eachRun(m int64, s span, withTasks bool, visit func(*run) error) error {
	var r run
	return d.get(`SELECT `+runColumns+` FROM reconciles r
		WHERE r.start BETWEEN :first AND :last AND coalesce(r.finish, :forever) >= :from`,
		named(map[string]any{"forever": forever, "tasks": withTasks, "first": m, "last": min(m+minute-1, s.to), "from": s.from})...).
		each(func() error { return visit(&r) }, r.columns()...)
}

func (r *run) eachTask(d *dictionary, visit func(*attribute.Task, part)) error {
	index := 0
	return unpackEach(d, r.start, r.tasks, taskLayout, func(t attribute.Task) {
		a := part{partID{r.seq, index}, t.Start.UnixMicro(), r.finish, t.PeakMemoryBytes, t.CPUSeconds, t.Failed}
		if !t.End.IsZero() {
			a.finish = t.End.UnixMicro()
		}
		if t.Start.IsZero() {
			a.start, a.finish = r.start, r.start
		}
		visit(&t, a)
		index++
	})
}

// eachCost visits the parts that used CPU. Theirs adds up to the reconcile's.
func (r *run) eachCost(d *dictionary, visit func(part)) error {
	outside := r.part
	outside.task = outsideTasks
	err := r.eachTask(d, func(_ *attribute.Task, a part) {
		if a.cpu = min(a.cpu, outside.cpu); a.cpu > 0 {
			outside.cpu -= a.cpu
			visit(a)
		}
	})
	if outside.cpu > 1e-7 { // more than the rounding of packed figures
		visit(outside)
	}
	return err
}
