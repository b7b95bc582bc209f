-- The prompt tokens that the model's server had in its cache.
ALTER TABLE runs ADD COLUMN cached_tokens BIGINT NOT NULL DEFAULT 0;

-- The items that a fan-in has set aside, by what fills their groups.
CREATE INDEX items_gathered_correlation ON items (queue, state, correlation) WHERE state = -1;
CREATE INDEX items_gathered_hide ON items (queue, state, hide) WHERE state = -1;

-- What a hide's bytes are, and the name of the file that they came from.
ALTER TABLE hides ADD COLUMN media_type TEXT NOT NULL DEFAULT '';
ALTER TABLE hides ADD COLUMN file_name TEXT NOT NULL DEFAULT '';

-- The sequence of changes to records. It starts far above the numbers that the tables gave out by themselves.
CREATE TABLE counters (
  name TEXT PRIMARY KEY,
  last BIGINT NOT NULL
);
INSERT INTO counters SELECT 'records', max(seq) + 1000000 FROM (
  SELECT max(seq) AS seq FROM runs UNION ALL SELECT max(seq) FROM hides UNION ALL SELECT max(seq) FROM artifacts
  UNION ALL SELECT max(seq) FROM events UNION ALL SELECT max(seq) FROM approvals
) AS newest HAVING max(seq) IS NOT NULL;
ALTER TABLE runs ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_version ON runs (version);
ALTER TABLE approvals ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX approvals_version ON approvals (version);

-- From a hide to a run that read it, or from a run to a hide that holds its answer.
CREATE TABLE lineage (
  source  TEXT NOT NULL,
  product TEXT NOT NULL,
  PRIMARY KEY (source, product)
) WITHOUT ROWID;

-- The state directories of the processes that have written to the store.
CREATE TABLE state_dirs (
  path TEXT PRIMARY KEY
);
