-- Format 2 adds what is read from the operator's memory. Packed rows of format 1 stay as they are: see codec.format.

CREATE TABLE caches (time INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, data BLOB NOT NULL);

-- "data" is the queues' state at that time, and "work" is what their workers did in the seconds before it.
CREATE TABLE queues (
    time    INTEGER PRIMARY KEY,
    seconds REAL NOT NULL,
    queued  INTEGER NOT NULL,
    work    BLOB NOT NULL,
    data    BLOB NOT NULL
);

CREATE TABLE loop_causes (id TEXT PRIMARY KEY, time INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX loop_causes_by_time ON loop_causes (time, id);

ALTER TABLE reconciles ADD COLUMN error_class TEXT NOT NULL DEFAULT '';
ALTER TABLE reconciles ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;

UPDATE captures SET body = json_set(body, '$.source', 'pprof');
