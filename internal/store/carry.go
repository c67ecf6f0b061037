package store

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// carry adds the records since a time from one database to another, but for the
// process tables, and as far as they fit. It can be repeated without harm.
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
	const latest = "rowid IN (SELECT rowid FROM incidents ORDER BY time DESC LIMIT iif(?2, 2, -1))"
	inMemory := to.readers.path == ""
	for _, rows := range [][2]string{
		{"statuses", "true"},
		{"findings", "cleared IS NULL OR cleared >= ?1"},
		{"signals", "time >= ?1"},
		{"incidents", latest},
		{"captures", "NOT ?2"},
		{"profiles", "NOT ?2"},
	} {
		err := eachRow(from.session, rows[0], rows[1], []any{since, inMemory}, func(row []any) error {
			return insertRow(to.session, rows[0], row)
		})
		if err != nil {
			return err
		}
	}
	err := from.eachUsage(span{since, forever}, func(u model.Usage) { _ = write(pending{usage: []model.Usage{u}}) })
	if err != nil {
		return err
	}
	var at int64
	var data []byte
	err = from.get(`SELECT time, data FROM metrics WHERE time >= ?`, since).each(func() error {
		m, err := unpack(&from.dictionary, at, data, metricsLayout)
		if err != nil {
			return err
		}
		return write(pending{metrics: []collect.OperatorMetrics{m}})
	}, &at, &data)
	if err != nil {
		return err
	}
	ids, err := column[string](from.get(`SELECT id FROM (SELECT r.id, r.start FROM minutes m CROSS JOIN reconciles r ON `+inMinute+`
		WHERE m.reach >= ?1 AND coalesce(r.finish, ?1) >= ?1 ORDER BY r.start DESC LIMIT iif(?2, 1000, -1)) ORDER BY start`, since, inMemory))
	for _, id := range ids {
		var p pending
		r, err := from.reconcile(id)
		if p.reconciles = append(p.reconciles, r); err == nil {
			err = write(p)
		}
		if err != nil {
			return err
		}
	}
	return err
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
