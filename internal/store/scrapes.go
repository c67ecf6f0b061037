package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// maxScrapePause is the longest between two scrapes that follow each other. They are 15 s apart.
	maxScrapePause = 35 * second
	// maxOutage is the longest pause across which a counter's gain is still counted.
	maxOutage = 5 * minute
	// maxControllerRows bounds the controllers in all the scrapes that OperatorMetrics returns.
	maxControllerRows = 15_000
)

// OperatorMetrics returns at most that many of the scrapes in the range, oldest first, and fewer where they have
// many controllers. Where there are more, each interval keeps its last scrape with the deepest queues.
func (r *Recording) OperatorMetrics(ctx context.Context, within model.Range, points int) ([]collect.OperatorMetrics, error) {
	page, err := r.Scrapes(ctx, within, points)
	return page.Items, err
}

// Scrapes is OperatorMetrics, with a note if it gives fewer points than there was room for.
func (r *Recording) Scrapes(ctx context.Context, within model.Range, points int) (model.Page[collect.OperatorMetrics], error) {
	return read(ctx, r, func(d *dictionary) (page model.Page[collect.OperatorMetrics], err error) {
		s := spanOf(within)
		var count, widest int
		var at int64
		err = d.get(`SELECT count(*), coalesce(time, 0), coalesce(max(length(data)), 0) FROM metrics WHERE time BETWEEN ? AND ?`, s.from, s.to).into(&count, &at, &widest)
		if err != nil {
			return page, err
		}
		if count > 0 {
			m, err := packedAt(d, "metrics", at, metricsLayout)
			if err != nil {
				return page, err
			}
			if most := max(maxControllerRows/max(len(m.Controllers), 1), 2); most < min(count, pointsOf(points)) {
				points = most
				page.Notes = []string{fmt.Sprintf("With %d controllers, a range has at most %d points. Narrow it for more detail.", len(m.Controllers), most)}
			}
		}
		page.Items, err = peaks(d, "metrics", "queued", within, points, metricsLayout, func(m *collect.OperatorMetrics) { fill(&m.Controllers) })
		return page, err
	})
}

// OperatorTotals is OperatorMetrics without the controllers, whose number then matters little.
func (r *Recording) OperatorTotals(ctx context.Context, within model.Range, points int) ([]collect.OperatorMetrics, error) {
	return read(ctx, r, func(d *dictionary) ([]collect.OperatorMetrics, error) {
		return peaks(d, "metrics", "queued", within, points, summary(metricsLayout), func(m *collect.OperatorMetrics) { m.Controllers = nil })
	})
}

// A scrapeRow is a row of the metrics table, which stands for the scrapes from since to at.
type scrapeRow struct {
	since, at, queued int64
	countOnly         bool
	// pause is the time from the scrape before to since, or forever without one.
	pause int64
}

// eachScrapeRow visits the rows in s without unpacking any that is large. Counts of goroutines have no pause.
func (d *dictionary) eachScrapeRow(s span, visit func(scrapeRow)) error {
	var row scrapeRow
	var small []byte
	last := -forever
	return d.get(`SELECT coalesce(since, time), time, queued, iif(length(data) < 32, data, NULL) FROM metrics
		WHERE time > ? AND time <= ? ORDER BY time`, s.from, s.to).each(func() error {
		if row.countOnly, row.pause = false, 0; small != nil {
			m, err := unpack(d, row.at, small, metricsLayout)
			if err != nil {
				return err
			}
			row.countOnly = m.CountOnly
		}
		if !row.countOnly {
			row.pause, last = min(row.since-last, forever), row.at
		}
		visit(row)
		return nil
	}, &row.since, &row.at, &row.queued, &small)
}

// A scrapeSieve keeps the few rows that give the same gains as all: those on both sides of a pause or
// of the operator's start, and in each step the last and the one with the deepest queues.
type scrapeSieve struct {
	step int64
	// starts are the operator's, in order.
	starts []int64
	kept   []scrapeRow
	// last and deepest are the step's so far, if pending. previous is the time of the scrape before.
	last, deepest scrapeRow
	pending       bool
	previous      int64
	counted       int64
}

func (s *scrapeSieve) add(row scrapeRow) {
	if row.countOnly {
		if s.counted == 0 || !sameStep(s.counted, row.at, s.step) {
			s.kept, s.counted = append(s.kept, row), row.at
		}
		return
	}
	follows := row.pause <= maxScrapePause && lastStart(s.starts, row.at) <= s.previous
	if !follows || !sameStep(s.previous, row.at, s.step) {
		s.flush()
	}
	if s.previous = row.at; !follows {
		s.kept = append(s.kept, row)
		return
	}
	if !s.pending || row.queued >= s.deepest.queued {
		s.deepest = row
	}
	s.last, s.pending = row, true
}

func (s *scrapeSieve) flush() {
	if s.pending && s.deepest.at != s.last.at {
		s.kept = append(s.kept, s.deepest)
	}
	if s.pending {
		s.kept = append(s.kept, s.last)
	}
	s.pending = false
}

// rows returns what was kept, oldest first.
func (s *scrapeSieve) rows() []scrapeRow {
	s.flush()
	slices.SortFunc(s.kept, func(a, b scrapeRow) int { return cmp.Compare(a.at, b.at) })
	return s.kept
}

// operatorStarts returns the times at which the operator started in s, in order.
func (d *dictionary) operatorStarts(s span) ([]int64, error) {
	return column[int64](d.get(`SELECT time FROM signals WHERE body ->> 'type' = ? AND time BETWEEN ? AND ? ORDER BY time`,
		string(model.SignalOperatorStarted), s.from, s.to))
}

// lastStart returns the latest start up to a time, or -forever.
func lastStart(starts []int64, at int64) int64 {
	if i, _ := slices.BinarySearch(starts, at+1); i > 0 {
		return starts[i-1]
	}
	return -forever
}

// thinScrapes removes the scrapes in s that no gain needs.
func (db *database) thinScrapes(s span) error {
	starts, err := db.operatorStarts(s)
	if err != nil {
		return err
	}
	sieve := scrapeSieve{step: wholeRange, starts: starts}
	if err := db.eachScrapeRow(span{s.from - 1, s.to}, sieve.add); err != nil {
		return err
	}
	rows := slices.DeleteFunc(sieve.rows(), func(row scrapeRow) bool { return row.countOnly })
	for i := 1; i < len(rows) && err == nil; i++ {
		if before, row := rows[i-1], rows[i]; row.pause <= maxScrapePause {
			err = db.script(`DELETE FROM metrics WHERE time > ?1 AND time < ?2; UPDATE metrics SET since = ?1 WHERE time = ?2`, before.at, row.at)
		}
	}
	return err
}
