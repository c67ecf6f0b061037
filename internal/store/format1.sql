-- Format 1. Times are microseconds since 1970. BLOB columns are packed, but for profiles.data and state.value.

-- The strings of packed columns. "used" is the last minute that refers to a row.
CREATE TABLE labels (
    id    INTEGER PRIMARY KEY,
    sort  TEXT NOT NULL,
    words TEXT NOT NULL, -- a JSON array
    used  INTEGER NOT NULL,
    UNIQUE (sort, words)
);

-- One row for each way in which an object was seen. Totals merge those with the same name.
CREATE TABLE objects (
    id        INTEGER PRIMARY KEY,
    api_group TEXT NOT NULL,
    kind      TEXT NOT NULL COLLATE NOCASE,
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    uid       TEXT NOT NULL,
    used      INTEGER NOT NULL
);
CREATE INDEX objects_by_name ON objects (name, namespace, kind, api_group, uid);
CREATE INDEX objects_by_uid ON objects (uid);

CREATE TABLE usage (time INTEGER PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE metrics (time INTEGER PRIMARY KEY, queued INTEGER NOT NULL, data BLOB NOT NULL);

-- A row whose base is its own time is a whole table. Others hold the changes since the row before.
CREATE TABLE processes (time INTEGER PRIMARY KEY, base INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE reconciles (
    seq               INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    reconcile_id      TEXT NOT NULL,
    object            INTEGER NOT NULL,
    controller        TEXT NOT NULL,
    start             INTEGER NOT NULL,
    finish            INTEGER, -- NULL while it runs
    result            TEXT NOT NULL,
    effect            TEXT NOT NULL,
    evidence          TEXT NOT NULL,
    cpu_seconds       REAL NOT NULL,
    peak_memory_bytes INTEGER NOT NULL,
    wait_seconds      REAL NOT NULL,
    tasks             BLOB,
    processes         BLOB
);
CREATE INDEX reconciles_by_start ON reconciles (start, seq, object, finish);

-- A row for each minute that holds anything. Its sums are derived, and NULL until they are up to date.
CREATE TABLE minutes (
    time    INTEGER PRIMARY KEY,
    reach   INTEGER NOT NULL, -- no reconcile that starts in this minute ends later
    usage   BLOB,
    objects BLOB,
    tasks   BLOB
);
CREATE INDEX minutes_stale ON minutes (time) WHERE usage IS NULL;
CREATE INDEX minutes_reach ON minutes (time, reach);

-- In these, "body" is the record as the API gives it.
CREATE TABLE signals (id TEXT PRIMARY KEY, time INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX signals_by_time ON signals (time, id);

CREATE TABLE findings (id TEXT PRIMARY KEY, time INTEGER NOT NULL, cleared INTEGER, body TEXT NOT NULL);

CREATE TABLE captures (
    id       TEXT PRIMARY KEY,
    time     INTEGER NOT NULL,
    state    TEXT NOT NULL,
    profile  TEXT NOT NULL,
    cause    TEXT NOT NULL, -- the trigger
    baseline TEXT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX captures_by_time ON captures (time, id);

CREATE TABLE profiles (id TEXT PRIMARY KEY, data BLOB NOT NULL); -- gzipped pprof, by capture

CREATE TABLE incidents (
    id       TEXT PRIMARY KEY,
    time     INTEGER NOT NULL,
    reason   TEXT NOT NULL,
    repeated INTEGER NOT NULL, -- one with the same reason came in the hour before
    body     TEXT NOT NULL,    -- as in a list
    detail   TEXT NOT NULL     -- the fields that lists leave out
);

-- The last status of each pod that wrote here. The highest rowid is the present one.
CREATE TABLE statuses (pod TEXT NOT NULL UNIQUE, time INTEGER NOT NULL, body TEXT NOT NULL);

CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB);
INSERT INTO state VALUES ('store.salt', randomblob(16));
