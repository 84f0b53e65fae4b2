-- Times are Unix timestamps. AUTOINCREMENT prevents the reuse of an id.

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    admin INTEGER NOT NULL,
    disabled INTEGER NOT NULL,
    uid INTEGER NOT NULL,           -- authenticates this user on the Unix socket; -1 for none
    storage_quota INTEGER NOT NULL, -- bytes; -1 for the configured default
    job_quota INTEGER NOT NULL,     -- unfinished jobs; -1 for the configured default
    created REAL NOT NULL
) STRICT;

CREATE UNIQUE INDEX users_by_uid ON users (uid) WHERE uid >= 0;

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    hash BLOB NOT NULL UNIQUE, -- BLAKE2b-256 of the token's text
    label TEXT NOT NULL,
    read_only INTEGER NOT NULL,
    job INTEGER NOT NULL,      -- the job of a task token; 0 for a user's token
    created REAL NOT NULL
) STRICT;

-- Catalogues (kind 1), models (2) and chains (3).
CREATE TABLE resources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind INTEGER NOT NULL,
    owner INTEGER NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    job INTEGER NOT NULL,  -- the job that created it; 0 for an upload
    bytes INTEGER NOT NULL,
    summary TEXT NOT NULL, -- a small JSON object, shown in lists
    created REAL NOT NULL,
    UNIQUE (owner, kind, name)
) STRICT;

CREATE TABLE readers (
    resource INTEGER NOT NULL REFERENCES resources ON DELETE CASCADE,
    reader INTEGER NOT NULL, -- a user, or 0 for everyone
    PRIMARY KEY (resource, reader)
) STRICT;

-- The blobs of resources. A blob belongs to versions born <= v < died, so a snapshot stays
-- consistent while its resource is updated or deleted. `draft` is the id of the write transaction
-- of an uncommitted blob, which has no resource yet.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    resource INTEGER,
    draft INTEGER,
    key TEXT NOT NULL,
    size INTEGER NOT NULL, -- -1 in a write transaction that removes the key
    born INTEGER,
    died INTEGER
) STRICT;

CREATE INDEX parts_by_key ON parts (resource, key);
CREATE INDEX parts_by_draft ON parts (draft) WHERE draft IS NOT NULL;
CREATE INDEX dead_parts ON parts (id) WHERE died IS NOT NULL;

-- The chunks of each blob, which bound the size of an SQLite transaction.
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY,
    part INTEGER NOT NULL REFERENCES parts,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (part, start)
) STRICT;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    kind TEXT NOT NULL,
    executor TEXT NOT NULL,
    output_kind INTEGER NOT NULL, -- 0 if the job stores no resource
    output_name TEXT NOT NULL,
    replace_output INTEGER NOT NULL,
    memory INTEGER NOT NULL,      -- bytes reserved while it runs
    created REAL NOT NULL,
    phase TEXT NOT NULL,
    attempts INTEGER NOT NULL,    -- starts since it last stopped cleanly or saved progress
    started REAL NOT NULL,
    finished REAL NOT NULL,
    error TEXT NOT NULL,
    request TEXT NOT NULL,        -- JSON, without secrets
    status TEXT,                  -- JSON
    result TEXT,                  -- JSON
    executor_state TEXT           -- JSON: the state for recovering the job after a restart
) STRICT;

-- A covering index, so that searches do not read the large rows.
CREATE INDEX jobs_in_brief ON jobs (id, owner, kind, phase);

CREATE TABLE job_log (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    time REAL NOT NULL,
    message TEXT NOT NULL
) STRICT;

CREATE INDEX job_log_by_job ON job_log (job, id);
