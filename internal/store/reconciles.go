package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// inMinute joins reconciles r to the minutes m in which they start. Going by way
// of a minute's reach finds a long reconcile without reading all those since.
const inMinute = `r.start >= m.time AND r.start < m.time + 60000000`

// objectFilter returns the condition that q sets on the objects table, and adds its arguments.
func objectFilter(q model.Query, args map[string]any) string {
	conditions := []string{"true"}
	for _, f := range []struct{ name, value, condition string }{
		{"kind", q.Kind, "kind = :kind"},
		{"namespace", q.Namespace, "namespace = :namespace"},
		{"name", q.Name, "name = :name"},
		{"uid", q.UID, "uid = :uid"},
		{"search", q.Search, "instr(lower(kind || ' ' || iif(namespace = '', '', namespace || '/') || iif(name = '', uid, name)), lower(:search))"},
	} {
		if f.value != "" {
			conditions, args[f.name] = append(conditions, f.condition), f.value
		}
	}
	switch group := groupNamed(q.Group); {
	case q.Group == "":
	case group == "" || isCoreKind(q.Kind):
		conditions, args["group"] = append(conditions, "api_group = :group"), group
	default:
		// A row without a group counts with the first that has its name, as in sameObject.
		conditions, args["group"] = append(conditions, `(api_group = :group OR api_group = '' AND name != '' AND :group = (SELECT min(api_group)
			FROM objects same WHERE name = objects.name AND namespace = objects.namespace AND kind = objects.kind AND api_group != ''))`), group
	}
	return strings.Join(conditions, " AND ")
}

// groupNamed returns the API group that a filter names.
func groupNamed(name string) string {
	if name == model.CoreGroup {
		return ""
	}
	return name
}

// matching returns the FROM and WHERE clauses for the reconciles r that q picks, and their arguments.
func matching(q model.Query, s span) (string, map[string]any) {
	args := map[string]any{"from": s.from, "to": s.to, "forever": forever}
	clauses := ` FROM minutes m CROSS JOIN reconciles r ON ` + inMinute + `
		WHERE m.time <= :to AND m.reach >= :from AND +r.start <= :to AND coalesce(r.finish, :forever) >= :from`
	if filter := objectFilter(q, args); filter != "true" {
		clauses += ` AND +r.object IN (SELECT id FROM objects WHERE ` + filter + `)`
	}
	return clauses, args
}

// A reconcileRow receives reconcileColumns.
type reconcileRow struct {
	attribute.Reconcile
	seq, object, start int64
	finish             sql.NullInt64
}

const reconcileColumns = `r.seq, r.id, r.reconcile_id, r.object, r.controller, r.start, r.finish,
	r.result, r.effect, r.evidence, r.cpu_seconds, r.peak_memory_bytes, r.wait_seconds, r.error_class, r.estimated`

func (r *reconcileRow) columns() []any {
	return []any{&r.seq, &r.ID, &r.ReconcileID, &r.object, &r.Controller, &r.start, &r.finish,
		&r.Result, &r.Effect, &r.Evidence, &r.CPUSeconds, &r.PeakMemoryBytes, &r.WaitSeconds, &r.ErrorClass, &r.Estimated}
}

func (r *reconcileRow) record(d *dictionary) (record attribute.Reconcile, err error) {
	record = r.Reconcile
	record.Start = timeAt(r.start)
	if r.finish.Valid {
		record.End = timeAt(r.finish.Int64)
	}
	record.Object, err = d.object(r.object)
	return record, err
}

// Reconciles lists those that overlap the range, the latest start first, without their tasks and processes.
func (r *Recording) Reconciles(ctx context.Context, q model.Query) (model.Page[attribute.Reconcile], error) {
	return listReconciles(ctx, r, q, func(record attribute.Reconcile, _ string) attribute.Reconcile { return record })
}

// ListedReconciles is Reconciles, with the task at which each failed.
func (r *Recording) ListedReconciles(ctx context.Context, q model.Query) (model.Page[model.ListedReconcile], error) {
	return listReconciles(ctx, r, q, func(record attribute.Reconcile, failedTask string) model.ListedReconcile {
		return model.ListedReconcile{Reconcile: record, FailedTask: failedTask}
	})
}

func listReconciles[T any](ctx context.Context, r *Recording, q model.Query, item func(attribute.Reconcile, string) T) (model.Page[T], error) {
	return read(ctx, r, func(d *dictionary) (model.Page[T], error) {
		p := newPager[T](q)
		after, err := parseCursor(q.Cursor, "reconciles")
		if err != nil {
			return p.page, err
		}
		s := spanOf(q.Range)
		s.to = min(s.to, after.Time)
		clauses, args := matching(q, s)
		args["time"], args["seq"], args["limit"] = after.Time, after.Row, p.limit
		var row reconcileRow
		var tasks []byte
		err = d.get(`SELECT `+reconcileColumns+`, iif(r.result = 'error', r.tasks, NULL)`+clauses+` AND (+r.start < :time OR +r.seq < :seq)
			ORDER BY m.time DESC, r.start DESC, r.seq DESC LIMIT :limit + 1`, named(args)...).each(func() error {
			record, err := row.record(d)
			var failedTask string
			if err == nil && tasks != nil {
				failedTask, err = d.failedTask(row.start, tasks)
			}
			p.add(item(record, failedTask), position{List: after.List, Time: row.start, Row: row.seq})
			return err
		}, append(row.columns(), &tasks)...)
		return p.page, err
	})
}

// Reconcile returns one, with its tasks and processes.
func (r *Recording) Reconcile(ctx context.Context, id string) (attribute.Reconcile, error) {
	return read(ctx, r, func(d *dictionary) (attribute.Reconcile, error) { return d.reconcile(id) })
}

func (d *dictionary) reconcile(id string) (attribute.Reconcile, error) {
	var row reconcileRow
	var tasks, processes []byte
	err := d.get(`SELECT `+reconcileColumns+`, r.tasks, r.processes FROM reconciles r WHERE id = ?`, id).
		into(append(row.columns(), &tasks, &processes)...)
	if err != nil {
		return attribute.Reconcile{}, fmt.Errorf("reconcile %q: %w", id, err)
	}
	record, err := row.record(d)
	if err == nil {
		record.Tasks, err = unpack(d, row.start, tasks, listOf(taskLayout))
	}
	if err == nil {
		record.Processes, err = unpack(d, row.start, processes, listOf(processRunLayout))
	}
	return record, err
}
