package store

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// failuresRead is how many of the latest failed reconciles give tasks their classes of error.
const failuresRead = 200

// failedIn is the condition on the reconciles whose errors count for q, beside the arguments that it adds.
func failedIn(q model.Query, args map[string]any) string {
	s := spanOf(q.Range)
	args["from"], args["to"], args["end"] = s.from, s.to, forever
	if q.Clip {
		args["end"] = s.to
	}
	return `result = 'error' AND start <= :to AND finish BETWEEN :from AND :end`
}

// addLastFailure says why an object failed last.
func (d *dictionary) addLastFailure(q model.Query, t *model.ObjectTotal) error {
	if t.Errors == 0 {
		return nil
	}
	args := map[string]any{"group": t.Group, "kind": t.Kind, "namespace": t.Namespace, "name": t.Name, "uid": t.UID}
	var start int64
	var tasks []byte
	err := d.get(`SELECT r.start, r.error_class, r.tasks FROM objects o INDEXED BY objects_by_name CROSS JOIN reconciles r ON r.seq =
			(SELECT seq FROM reconciles INDEXED BY failures_by_object WHERE object = o.id AND `+failedIn(q, args)+` ORDER BY start DESC LIMIT 1)
		WHERE name = :name AND namespace = :namespace AND kind = :kind AND api_group IN ('', :group) AND `+sameUID(t.Name)+`
		ORDER BY r.start DESC LIMIT 1`, named(args)...).into(&start, &t.ErrorClass, &tasks)
	if err != nil {
		return optional(err)
	}
	t.FailedTask, err = d.failedTask(start, tasks)
	return err
}

// sameUID is the condition that tells apart objects without a name.
func sameUID(name string) string {
	if name == "" {
		return `uid = :uid`
	}
	return `:uid IS NOT NULL`
}

// failedTask names the last that failed in a reconcile's packed tasks.
func (d *dictionary) failedTask(start int64, tasks []byte) (name string, err error) {
	err = unpackEach(d, start, tasks, taskLayout, func(t attribute.Task) {
		if t.Failed {
			name = t.Name
		}
	})
	return name, err
}

// taskErrorClasses gives the class of each task's latest failure, by its key with the kind in lower case.
func (d *dictionary) taskErrorClasses(q model.Query) (map[taskKey]attribute.ErrorClass, error) {
	classes, args := map[taskKey]attribute.ErrorClass{}, map[string]any{"limit": failuresRead}
	counts := func(t *attribute.Task) bool { return t.Failed && (!q.Clip || q.To.IsZero() || !t.End.After(q.To)) }
	overlapping := q
	overlapping.Search, overlapping.Clip = "", false // a task can fail in the range, and its reconcile end after it
	var o attribute.Object
	var start int64
	var tasks []byte
	err := d.get(`SELECT api_group, kind, start, tasks FROM reconciles INDEXED BY failures_by_start CROSS JOIN objects ON objects.id = object
		WHERE `+failedIn(overlapping, args)+` AND `+objectFilter(overlapping, args)+` ORDER BY start DESC LIMIT :limit`, named(args)...).each(func() error {
		return unpackEach(d, start, tasks, taskLayout, func(t attribute.Task) {
			key := taskKey{o.Group, strings.ToLower(o.Kind), 0, t.Name, t.Role, t.Module, t.Path}
			if counts(&t) && classes[key] == "" {
				classes[key] = t.ErrorClass
			}
		})
	}, &o.Group, &o.Kind, &start, &tasks)
	return classes, err
}
