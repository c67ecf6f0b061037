package store

import (
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// maxControllers bounds those whose counters a query follows.
const maxControllers = 5000

// A gain is a scrape whose counters have been replaced by what they gained since they were last read.
type gain struct {
	collect.OperatorMetrics
	// since holds, for each controller, when that was. For a first reading it is the scrape's own time.
	since []int64
	// scraped is the time since the scrape before, or zero if there was a pause between them.
	scraped int64
}

// eachGain visits the scrapes after s.from and up to s.to that a sieve with that step keeps.
// It is the one place where counters become counts.
func (d *dictionary) eachGain(s span, step int64, visit func(*gain)) error {
	recorded, err := d.recorded()
	if err != nil {
		return err
	}
	lookBack := span{s.from - 2*maxOutage, s.to}
	// Of an operator that started before the recording, earlier counts belong to no range of it.
	starts, err := d.operatorStarts(span{max(lookBack.from, recorded.from-minGap), s.to})
	if err != nil {
		return err
	}
	var base scrapeRow
	sieve := scrapeSieve{step: step, starts: starts}
	err = d.eachScrapeRow(lookBack, func(row scrapeRow) {
		if row.at > s.from {
			sieve.add(row)
		} else if !row.countOnly {
			base, sieve.previous = row, row.at
		}
	})
	rows := sieve.rows()
	if base.at != 0 {
		rows = append([]scrapeRow{base}, rows...)
	}
	c := counters{starts: starts, controllers: map[string]*reading{}, at: -forever}
	for i := 0; i < len(rows) && err == nil; i++ {
		var g gain
		if g.OperatorMetrics, err = packedAt(d, "metrics", rows[i].at, metricsLayout); !g.CountOnly {
			c.advance(&g, rows[i])
		}
		if err == nil && rows[i].at > s.from {
			visit(&g)
		}
	}
	return err
}

// counters holds the last reading of each counter.
type counters struct {
	starts      []int64
	at          int64
	operator    [3]float64
	controllers map[string]*reading
}

type reading struct {
	at     int64
	values [6]float64
}

func (c *counters) advance(g *gain, row scrapeRow) {
	start := lastStart(c.starts, row.at)
	unbroken := row.pause <= maxOutage && c.at != -forever && start <= c.at
	if !unbroken {
		clear(c.controllers)
	}
	if row.pause <= maxScrapePause && c.at != -forever {
		g.scraped = row.at - c.at
	}
	// Soon after a start, a counter that is read for the first time is known to have been zero.
	fromZero := row.at-start <= maxOutage
	if !unbroken {
		c.operator = [3]float64{}
	}
	subtract(c.operator[:], unbroken || fromZero, &g.APIRequests, &g.APIRejections, &g.RateLimitSeconds)
	g.since = make([]int64, len(g.Controllers))
	for i := range g.Controllers {
		k := &g.Controllers[i]
		last, known := c.controllers[k.Name]
		if !known {
			last = &reading{at: row.at}
			if fromZero {
				last.at = start
			}
			if len(c.controllers) < maxControllers {
				c.controllers[k.Name] = last
			}
		}
		subtract(last.values[:], known || fromZero, &k.Reconciles, &k.Errors, &k.Retries, &k.ReconcileSeconds, &k.Dequeued, &k.QueueSeconds)
		g.since[i], last.at = last.at, row.at
	}
	c.at = row.at
}

// subtract replaces counters by their gains since the last readings, which it updates. If those are not known,
// there is no gain. If the first counter has fallen, all began again from zero.
func subtract(last []float64, known bool, counters ...*float64) {
	if *counters[0] < last[0] {
		clear(last)
	}
	for i, counter := range counters {
		gained := 0.0
		if known {
			gained = max(*counter-last[i], 0)
		}
		last[i], *counter = *counter, gained
	}
}
