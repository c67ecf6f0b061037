package store

import (
	"errors"
)

const (
	// maxIncidents bounds their number, beside their share of the size.
	maxIncidents = 100
	// sumInterval is how often stale minutes are summed up, and old samples thinned.
	sumInterval = 15 * second
)

// protectedCaptures selects those that ordinary retention leaves: the incidents',
// the baselines that those are compared with, and the latest baseline of each profile and source.
const protectedCaptures = `WITH pinned AS (SELECT value AS id FROM incidents, json_each(body, '$.captures') WHERE value IS NOT NULL)
	SELECT id FROM pinned
	UNION SELECT baseline FROM captures WHERE id IN pinned
	UNION SELECT id FROM (SELECT id, max(rowid) FROM captures WHERE cause = 'baseline' AND state = 'done' GROUP BY profile, body ->> 'source')`

const captureSize = `octet_length(body) + coalesce((SELECT length(data) FROM profiles WHERE profiles.id = captures.id), 0)`

// due reports whether the interval has passed since *last, or the clock has gone back.
func (db *database) due(last *int64, interval int64) bool {
	if *last <= db.now && db.now < *last+interval {
		return false
	}
	*last = db.now
	return true
}

// tidy does the maintenance that is due after a commit. Mostly, none is.
func (db *database) tidy() (droppedIncidents int64, err error) {
	if db.captured {
		db.captured = false
		if droppedIncidents, err = db.thinIncidents(); err == nil {
			err = db.thinCaptures()
		}
	}
	if err == nil && db.due(&db.aged, min(db.budget.age/10, 5*minute)) {
		err = db.expire()
	}
	if err == nil && db.written > min(db.budget.file/64, 256<<10) {
		db.written = 0
		if db.fullerThan(90) {
			err = db.trim(87)
		}
	}
	if err == nil && db.due(&db.summed, sumInterval) {
		if err = db.sumMinutes(20); err == nil {
			err = db.thinSamples()
		}
	}
	return droppedIncidents, err
}

// pages returns how many the file has, and how many of them are free.
func (db *database) pages() (all, free int64, err error) {
	err = errors.Join(db.get(`PRAGMA page_count`).into(&all), db.get(`PRAGMA freelist_count`).into(&free))
	return all, free, err
}

// fullerThan reports whether data takes more than that percentage of the budget.
func (db *database) fullerThan(percent int64) bool {
	all, free, err := db.pages()
	return err == nil && (all-free)*pageSize > db.budget.file/100*percent
}

// expire removes what is too old, by the clock and also by the count of minutes
// recorded since. So a clock that jumps ahead takes nothing with it.
func (db *database) expire() error {
	var byCount int64
	err := db.get(`SELECT time FROM minutes INDEXED BY minutes_reach WHERE time <= ? ORDER BY time DESC LIMIT 1 OFFSET ?`,
		db.now, (db.budget.age-1)/minute).into(&byCount)
	if err != nil {
		return optional(err)
	}
	horizon := min(db.now-db.budget.age, byCount+minute)
	for from := -forever; from < horizon; {
		s, err := db.nextToRemove(from)
		if err != nil {
			return err
		}
		s.to = min(s.to, horizon)
		if err := db.remove(s, horizon); err != nil {
			return err
		}
		from = s.to
	}
	return db.removeUnused()
}

// trim removes the least valuable records until the rest takes that percentage of the budget at most.
func (db *database) trim(percent int64) error {
	// Rows ahead of the clock were written before it was set back, and so are the oldest.
	ahead, past := db.now+60*minute, -forever
	if db.now == 0 {
		ahead = forever
	}
	for step := 1; ; step++ {
		if !db.fullerThan(percent) {
			return db.removeUnused()
		}
		if thinned, err := db.thinDetail(); err != nil {
			return err
		} else if thinned {
			continue
		}
		from := &ahead
		if ahead >= forever {
			from = &past
		}
		s, err := db.nextToRemove(*from)
		if err == nil && s.from < forever {
			err = db.remove(s, forever+1)
		}
		if err == nil && (step%16 == 0 || s.from == forever) {
			err = db.removeUnused()
		}
		if *from = s.to; err != nil || past >= forever {
			return err
		}
	}
}

// nextToRemove returns the first span after from that holds records, small enough
// for one transaction. It starts at forever if there is none.
func (db *database) nextToRemove(from int64) (s span, err error) {
	err = db.get(`SELECT coalesce(min(time), ?) FROM minutes WHERE time > ?`, forever, from-minute).into(&s.from)
	if s.to = s.from + minute; err != nil {
		return s, err
	}
	s.from = max(s.from, from)
	var cut int64
	err = db.get(`SELECT start + 1 FROM reconciles WHERE start >= ? ORDER BY start LIMIT 1 OFFSET ?`,
		s.from, min(db.budget.file>>16, 500)).into(&cut)
	if err == nil {
		s.to = min(s.to, cut)
	}
	return s, optional(err)
}

// remove deletes the records of s, which lies within one minute, but for the
// reconciles that last until spared or longer.
func (db *database) remove(s span, spared int64) error {
	if s.from >= s.to {
		return nil
	}
	m := floor(s.from, minute)
	delete(db.stale, m)
	// The last whole process table stays, since those that follow are built on it. It goes with a later span.
	tablesFrom := -forever
	if db.now != 0 && s.from > db.now {
		tablesFrom = db.now + minute
	}
	return db.change(func() error {
		for _, t := range tables {
			if !t.byMinute {
				continue
			}
			if err := db.script(`DELETE FROM `+t.name+` WHERE time >= ? AND time < ?`, s.from, s.to); err != nil {
				return err
			}
		}
		return db.script(`DELETE FROM reconciles WHERE start >= ?1 AND start < ?2 AND coalesce(finish, ?5) < ?3;
			DELETE FROM processes WHERE time >= ?7 AND time < (SELECT base FROM processes WHERE time < ?2 ORDER BY time DESC LIMIT 1);
			UPDATE minutes SET usage = NULL, objects = NULL, tasks = NULL WHERE time = ?4;
			DELETE FROM minutes WHERE time = ?4 AND ?2 = ?6 AND NOT EXISTS (SELECT 1 FROM reconciles WHERE start >= ?4 AND start < ?6)`,
			s.from, s.to, spared, m, forever, m+minute, tablesFrom)
	})
}

// removeUnused deletes what only removed records needed, and gives back the pages beyond the budget.
func (db *database) removeUnused() error {
	var oldest, newest, referred int64
	err := db.get(`SELECT first, coalesce((SELECT max(time) FROM minutes), first), min(first, coalesce((SELECT min(time) FROM processes), first))
		FROM (SELECT coalesce(min(time), ?) AS first FROM minutes)`, db.now).into(&oldest, &newest, &referred)
	if err != nil {
		return err
	}
	db.forget()
	err = db.change(func() error {
		return db.script(`DELETE FROM labels WHERE used < ?2 AND id < (SELECT max(id) FROM labels); -- so that no key is used again
			DELETE FROM objects WHERE used < ?2 AND id < (SELECT max(id) FROM objects);
			-- Those last used before the clock went back would stay until it caught up.
			UPDATE labels SET used = ?4 WHERE used > ?4 + ?5;
			UPDATE objects SET used = ?4 WHERE used > ?4;
			DELETE FROM findings WHERE cleared < ?1;
			DELETE FROM statuses WHERE time < ?1 AND rowid < (SELECT max(rowid) FROM statuses)
				AND NOT EXISTS (SELECT 1 FROM incidents WHERE incidents.time <= statuses.time + ?3);
			DELETE FROM captures WHERE time < ?1 AND id NOT IN (`+protectedCaptures+`);
			DELETE FROM profiles WHERE id NOT IN (SELECT id FROM captures)`, oldest, floor(referred, minute), minute, newest, labelLease)
	})
	if err != nil {
		return err
	}
	return db.shrink()
}

// shrink cuts a file that was written under a larger budget.
func (db *database) shrink() error {
	for {
		pages, free, err := db.pages()
		if err != nil {
			return err
		}
		if pages*pageSize <= db.budget.file || free == 0 {
			return db.capSize()
		}
		if err := db.exec(`PRAGMA incremental_vacuum(64)`); err != nil {
			return err
		}
	}
}

// thinDetail removes some detail that is older than an hour, and reports whether any was left.
func (db *database) thinDetail() (bool, error) {
	if thinned, err := db.thinProcesses(); thinned || err != nil {
		return thinned, err
	}
	return db.coarsenSamples()
}

// thinProcesses removes some of the changes between whole process tables, older than an hour.
func (db *database) thinProcesses() (thinned bool, err error) {
	var last int64
	err = db.get(`SELECT coalesce(max(base), 0) FROM (SELECT base FROM processes WHERE time > ? AND time < ? AND time != base ORDER BY time LIMIT 200)`,
		db.thinned, db.now-60*minute).into(&last)
	if err != nil || last <= db.thinned {
		return false, err
	}
	// Whole chains go, since a change means nothing without those before it.
	err = db.exec(`DELETE FROM processes WHERE time > ?1 AND time <= ?2 + ?3 AND base <= ?2 AND time != base`, db.thinned, last, maxChainAge)
	db.thinned = last
	return true, err
}

// thinIncidents keeps incidents and their captures within a third of the budget.
// Repeats go first, so that a crash loop keeps its first incident and its latest ones.
func (db *database) thinIncidents() (dropped int64, err error) {
	for ; ; dropped++ {
		var count, size int64
		err := db.get(`SELECT count(*), coalesce(sum(octet_length(body) + octet_length(detail)), 0) +
			(SELECT coalesce(sum(`+captureSize+`), 0) FROM captures WHERE id IN (`+protectedCaptures+`)) FROM incidents`).into(&count, &size)
		if err != nil || count <= 2 || count <= maxIncidents && size <= db.budget.file/3 {
			return dropped, err
		}
		err = db.script(`DELETE FROM incidents WHERE id = (SELECT id FROM incidents
			WHERE id != (SELECT id FROM incidents ORDER BY time LIMIT 1) AND rowid != (SELECT max(rowid) FROM incidents)
			ORDER BY repeated DESC, time LIMIT 1)`)
		if err != nil {
			return dropped, err
		}
	}
}

// thinCaptures keeps the newest of the other captures, within a quarter of the budget.
func (db *database) thinCaptures() error {
	return db.change(func() error {
		return db.script(`DELETE FROM captures WHERE id IN (SELECT id FROM (
				SELECT id, sum(`+captureSize+`) OVER (ORDER BY rowid DESC) AS newer FROM captures WHERE id NOT IN (`+protectedCaptures+`)
			) WHERE newer > ?);
			DELETE FROM profiles WHERE id NOT IN (SELECT id FROM captures)`, db.budget.file/4)
	})
}
