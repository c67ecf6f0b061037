package store

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// carry adds the records since a time from one database to another, but for the
// process tables. It can be repeated without harm.
func carry(from, to *database, since int64) error {
	to.now = from.now
	write := func(p pending) error {
		_, err := to.write(&p)
		if err == nil {
			_, err = to.tidy()
		}
		return err
	}
	// A database in memory is small, so it takes only the latest of the large records.
	inMemory := to.readers.path == ""
	for _, rows := range []struct{ table, where string }{
		{"statuses", "true"},
		{"findings", "cleared IS NULL OR cleared >= ?1"},
		{"signals", "time >= ?1"},
		{"incidents", "rowid IN (SELECT rowid FROM incidents ORDER BY time DESC LIMIT iif(?2, 2, -1))"},
		{"captures", "NOT ?2"},
		{"profiles", "NOT ?2"},
	} {
		err := eachRow(from.session, rows.table, rows.where, []any{since, inMemory}, func(row []any) error {
			return insertRow(to.session, rows.table, row)
		})
		if err != nil {
			return err
		}
	}
	err := eachPacked(&from.dictionary, "usage", span{since, forever}, usageLayout, func(u model.Usage) error {
		return write(pending{usage: []model.Usage{u}})
	})
	if err != nil {
		return err
	}
	err = eachPacked(&from.dictionary, "metrics", span{since, forever}, metricsLayout, func(m collect.OperatorMetrics) error {
		return write(pending{metrics: []collect.OperatorMetrics{m}})
	})
	if err != nil {
		return err
	}
	var id string
	return from.get(`SELECT r.id FROM minutes m CROSS JOIN reconciles r ON `+inMinute+` WHERE m.reach >= ?1 AND coalesce(r.finish, ?1) >= ?1
		ORDER BY m.time DESC, r.start DESC LIMIT iif(?2, 1000, -1)`, since, inMemory).each(func() error {
		r, err := from.reconcile(id)
		if err != nil {
			return err
		}
		return write(pending{reconciles: []*attribute.Reconcile{&r}})
	}, &id)
}

// eachRow visits the rows of a table that meet a condition, in the order in which they were written.
func eachRow(s *session, table, where string, args []any, visit func(row []any) error) error {
	var width int
	if err := s.get(`SELECT count(*) FROM pragma_table_info(?)`, table).into(&width); err != nil {
		return err
	}
	row, columns := make([]any, width), make([]any, width)
	for i := range row {
		columns[i] = &row[i]
	}
	return s.get(`SELECT * FROM `+table+` WHERE `+where+` ORDER BY rowid`, args...).each(func() error { return visit(row) }, columns...)
}

func insertRow(s *session, table string, row []any) error {
	return s.exec(`INSERT OR REPLACE INTO `+table+` VALUES (?`+strings.Repeat(", ?", len(row)-1)+`)`, row...)
}
