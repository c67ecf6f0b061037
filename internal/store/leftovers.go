package store

// closeLeftovers ends what an earlier sidecar left open, as of its last record. Findings are left to the next diagnosis.
func (db *database) closeLeftovers() error {
	var last int64
	if err := db.get(`SELECT coalesce(max(time), 0) FROM usage`).into(&last); err != nil {
		return err
	}
	minutes, err := column[int64](db.get(`SELECT time FROM minutes WHERE reach = ?`, forever))
	if err != nil {
		return err
	}
	for _, m := range minutes {
		err := db.change(func() error {
			return db.script(`UPDATE reconciles SET finish = coalesce(finish, max(start, ?3)), result = 'unknown'
				WHERE start >= ?1 AND start < ?2 AND result = 'running';
				UPDATE minutes SET reach = max(?2, ?3), usage = NULL, objects = NULL, tasks = NULL WHERE time = ?1`, m, m+minute, last)
		})
		if err != nil {
			return err
		}
	}
	return db.change(func() error {
		return db.script(`UPDATE captures SET state = 'failed',
				body = json_set(body, '$.state', 'failed', '$.error', 'the profiler stopped before it was done') WHERE state = 'running'`)
	})
}
