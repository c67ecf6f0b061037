-- Format 3 packs more of the cgroup's figures, thins scrapes, and finds failures and signals without a scan.

-- A scrape that was kept when others were thinned out stands for those since this time.
ALTER TABLE metrics ADD COLUMN since INTEGER;

CREATE INDEX failures_by_object ON reconciles (object, start) WHERE result = 'error';
CREATE INDEX failures_by_start ON reconciles (start) WHERE result = 'error';
CREATE INDEX signals_by_type ON signals (body ->> 'type', time, id);
