-- Adds version tags, checksums, and the inputs, outputs and size of each job. The functions are
-- defined in daemon/store/database/checksum.c.

ALTER TABLE parts ADD COLUMN checksum INTEGER;     -- of block_checksums
ALTER TABLE parts ADD COLUMN block_checksums BLOB; -- 8 bytes for each 16 KiB of the blob

UPDATE parts SET block_checksums =
    (SELECT block_checksums(data) FROM (SELECT data FROM pieces WHERE part = parts.id ORDER BY start));
UPDATE parts SET checksum = checksum(block_checksums);

ALTER TABLE resources ADD COLUMN version_tag INTEGER; -- random and positive; new at each commit
ALTER TABLE resources ADD COLUMN checksum INTEGER;    -- of the key, size and checksum of each blob

UPDATE resources SET version_tag = abs(random() | 1), checksum =
    (SELECT checksum_sum(checksum(key, size, parts.checksum)) FROM parts
     WHERE resource = resources.id AND died IS NULL);

-- One row for each append to a catalogue, for safe retries and stable paging.
CREATE TABLE appends (
    id INTEGER PRIMARY KEY,
    resource INTEGER NOT NULL REFERENCES resources ON DELETE CASCADE,
    key TEXT,                          -- the Idempotency-Key, if any
    request_checksum INTEGER NOT NULL, -- of the query and the body
    base_tag INTEGER NOT NULL,         -- the version_tag before the append
    base_row_count INTEGER NOT NULL,
    row_count INTEGER NOT NULL         -- the appended rows
) STRICT;

CREATE INDEX appends_by_resource ON appends (resource);

ALTER TABLE jobs ADD COLUMN inputs TEXT;  -- JSON: [{"id", "version", ...}], the pinned resources
ALTER TABLE jobs ADD COLUMN outputs TEXT; -- JSON
ALTER TABLE jobs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0; -- of the record and its log

UPDATE jobs SET bytes = length(CAST(printf('%s%s%s%s', request, status, result, warnings) AS BLOB)) +
    (SELECT ifnull(sum(length(message)), 0) FROM job_log WHERE job = jobs.id);

CREATE INDEX job_bytes_by_owner ON jobs (owner, bytes);

-- The checksum of each row of the tables other than parts, pieces and the two below. An entry
-- without its row reveals a lost row. See daemon/store/database/row_checksums.h.
CREATE TABLE row_checksums (
    table_name TEXT NOT NULL,
    row_id INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (table_name, row_id)
) STRICT, WITHOUT ROWID;

-- The number of durable commits. See daemon/store/database/commit_marker.h.
CREATE TABLE commits (count INTEGER NOT NULL) STRICT;
INSERT INTO commits VALUES (0);
