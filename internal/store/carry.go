package store

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// carry adds the records since a time from one database to another, but for the
// process tables. It can be repeated without harm.
func carry(from, to *database, since int64) error {
	to.now = from.now
	// A database in memory is small, so it takes only the latest of the large records.
	toMemory := to.readers.path == ""
	for _, t := range tables {
		if t.carried == "" {
			continue
		}
		err := eachRow(from.session, t.name, t.carried, []any{since, toMemory}, func(r row) error { return r.insert(to.session, t.name) })
		if err != nil {
			return err
		}
	}
	write := func(b model.Batch) error {
		var p pending
		p.add(&b)
		_, err := to.write(&p)
		if err == nil {
			_, err = to.tidy()
		}
		return err
	}
	for _, t := range tables {
		if t.replay == nil {
			continue
		}
		if err := t.replay(&from.dictionary, since, toMemory, write); err != nil {
			return err
		}
	}
	return nil
}

func replayPacked[T any](table string, layout func(*codec, *T), batch func(*T) model.Batch) func(*dictionary, int64, bool, func(model.Batch) error) error {
	return func(from *dictionary, since int64, _ bool, write func(model.Batch) error) error {
		return eachPacked(from, table, span{since, forever}, layout, func(value T) error { return write(batch(&value)) })
	}
}

func replayQueues(from *dictionary, since int64, _ bool, write func(model.Batch) error) error {
	var at int64
	return from.get(`SELECT time FROM queues WHERE time > ? ORDER BY time`, since).each(func() error {
		sample, err := from.queues(at)
		if err != nil {
			return err
		}
		return write(model.Batch{Queues: &sample})
	}, &at)
}

func replayReconciles(from *dictionary, since int64, toMemory bool, write func(model.Batch) error) error {
	var id string
	return from.get(`SELECT r.id FROM minutes m CROSS JOIN reconciles r ON `+inMinute+` WHERE m.reach >= ?1 AND coalesce(r.finish, ?1) >= ?1
		ORDER BY m.time DESC, r.start DESC LIMIT iif(?2, 1000, -1)`, since, toMemory).each(func() error {
		r, err := from.reconcile(id)
		if err != nil {
			return err
		}
		return write(model.Batch{Reconciles: []attribute.Reconcile{r}})
	}, &id)
}

// A row is one of any table.
type row struct {
	columns []string
	values  []any
}

// eachRow visits the rows of a table that meet a condition, in the order in which they were written.
func eachRow(s *session, table, where string, args []any, visit func(row) error) error {
	columns, err := column[string](s.get(`SELECT name FROM pragma_table_info(?) ORDER BY cid`, table))
	if err != nil {
		return err
	}
	r, targets := row{columns, make([]any, len(columns))}, make([]any, len(columns))
	for i := range targets {
		targets[i] = &r.values[i]
	}
	return s.get(`SELECT * FROM `+table+` WHERE `+where+` ORDER BY rowid`, args...).each(func() error { return visit(r) }, targets...)
}

func (r row) insert(s *session, table string) error {
	return s.exec(`INSERT OR REPLACE INTO `+table+` VALUES (?`+strings.Repeat(", ?", len(r.values)-1)+`)`, r.values...)
}
