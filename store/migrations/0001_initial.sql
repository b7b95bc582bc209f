-- Times are Unix microseconds, and 0 means never. Text columns hold '' for unset.

-- A deleted resource stays as a row, so that a reader of changes sees it go.
CREATE TABLE resources (
  kind     TEXT NOT NULL,
  name     TEXT NOT NULL,
  version  BIGINT NOT NULL,
  deleted  BOOLEAN NOT NULL,
  owner    TEXT NOT NULL,
  metadata TEXT NOT NULL,
  spec     TEXT NOT NULL,
  status   TEXT NOT NULL,
  PRIMARY KEY (kind, name)
);
CREATE INDEX resources_version ON resources (version);

-- lane is the queue's name up to its first slash, for consumers of a prefix.
CREATE TABLE items (
  seq         INTEGER PRIMARY KEY,
  id          TEXT NOT NULL,
  queue       TEXT NOT NULL,
  lane        TEXT NOT NULL,
  state       INTEGER NOT NULL,
  hide        TEXT NOT NULL,
  hide_kind   TEXT NOT NULL,
  correlation TEXT NOT NULL,
  curing      TEXT NOT NULL,
  agent       TEXT NOT NULL,
  payload     TEXT NOT NULL,
  attempts    INTEGER NOT NULL,
  crashes     INTEGER NOT NULL,
  error       TEXT NOT NULL,
  run         TEXT NOT NULL,
  enqueued_at BIGINT NOT NULL,
  not_before  BIGINT NOT NULL,
  died_in     TEXT NOT NULL
);
CREATE INDEX items_queue ON items (queue, state, seq);
CREATE INDEX items_lane ON items (lane, state, seq) WHERE lane <> '';
CREATE INDEX items_run ON items (run) WHERE run <> '';

-- refs counts the hides and artifacts that hold the bytes.
CREATE TABLE blobs (
  digest TEXT PRIMARY KEY,
  refs   INTEGER NOT NULL,
  data   BLOB NOT NULL
);

CREATE TABLE hides (
  seq        INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  created_at BIGINT NOT NULL,
  size       BIGINT NOT NULL,
  digest     TEXT NOT NULL,
  kind       TEXT NOT NULL,
  source     TEXT NOT NULL,
  details    TEXT NOT NULL
);

CREATE TABLE artifacts (
  seq        INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  created_at BIGINT NOT NULL,
  size       BIGINT NOT NULL,
  digest     TEXT NOT NULL,
  curing     TEXT NOT NULL,
  agent      TEXT NOT NULL,
  revision   TEXT NOT NULL,
  run        TEXT NOT NULL,
  queue      TEXT NOT NULL,
  hides      TEXT NOT NULL,
  hide_kind  TEXT NOT NULL
);
CREATE INDEX artifacts_curing ON artifacts (curing, seq);

-- What a run was started with, so that it ends on the same revision.
CREATE TABLE definitions (
  digest TEXT PRIMARY KEY,
  data   TEXT NOT NULL
);

-- size is the length of the run's journal.
CREATE TABLE runs (
  seq               INTEGER PRIMARY KEY,
  id                TEXT NOT NULL UNIQUE,
  created_at        BIGINT NOT NULL,
  size              BIGINT NOT NULL,
  definition        TEXT NOT NULL,
  agent             TEXT NOT NULL,
  revision          TEXT NOT NULL,
  model             TEXT NOT NULL,
  owner_kind        TEXT NOT NULL,
  owner_name        TEXT NOT NULL,
  queue             TEXT NOT NULL,
  hides             TEXT NOT NULL,
  phase             TEXT NOT NULL,
  attempts          INTEGER NOT NULL,
  error             TEXT NOT NULL,
  artifact          TEXT NOT NULL,
  prompt_tokens     BIGINT NOT NULL,
  completion_tokens BIGINT NOT NULL,
  cost              DOUBLE PRECISION NOT NULL,
  finished_at       BIGINT NOT NULL,
  parent            TEXT NOT NULL,
  root              TEXT NOT NULL,
  subagent          TEXT NOT NULL
);
CREATE INDEX runs_owner ON runs (owner_name, seq);
CREATE INDEX runs_parent ON runs (parent, seq) WHERE parent <> '';
CREATE INDEX runs_root ON runs (root, seq) WHERE root <> '';

CREATE TABLE steps (
  seq  INTEGER PRIMARY KEY,
  run  TEXT NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX steps_run ON steps (run, seq);

CREATE TABLE approvals (
  seq        INTEGER PRIMARY KEY,
  id         TEXT NOT NULL UNIQUE,
  created_at BIGINT NOT NULL,
  run        TEXT NOT NULL,
  call_key   TEXT NOT NULL,
  agent      TEXT NOT NULL,
  tool       TEXT NOT NULL,
  arguments  TEXT NOT NULL,
  state      TEXT NOT NULL,
  reason     TEXT NOT NULL,
  decided_by TEXT NOT NULL,
  decided_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  UNIQUE (run, call_key)
);

CREATE TABLE events (
  seq        INTEGER PRIMARY KEY,
  id         TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  size       BIGINT NOT NULL,
  kind       TEXT NOT NULL,
  name       TEXT NOT NULL,
  type       TEXT NOT NULL,
  reason     TEXT NOT NULL,
  message    TEXT NOT NULL
);
CREATE INDEX events_object ON events (name, seq);

-- Totals outlive the runs that they count. day is the local date.
CREATE TABLE tallies (
  owner_name        TEXT NOT NULL,
  owner_kind        TEXT NOT NULL,
  day               TEXT NOT NULL,
  agent             TEXT NOT NULL,
  model             TEXT NOT NULL,
  started           BIGINT NOT NULL,
  succeeded         BIGINT NOT NULL,
  failed            BIGINT NOT NULL,
  prompt_tokens     BIGINT NOT NULL,
  completion_tokens BIGINT NOT NULL,
  PRIMARY KEY (owner_name, owner_kind, day, agent, model)
);
CREATE INDEX tallies_day ON tallies (day);

-- Delivery ids and item keys that must not be taken twice.
CREATE TABLE seen (
  scope      TEXT NOT NULL,
  key        TEXT NOT NULL,
  value      TEXT NOT NULL,
  expires_at BIGINT NOT NULL,
  PRIMARY KEY (scope, key)
);

-- Small JSON values that running things keep: a schedule's slot, a poller's ETag.
CREATE TABLE marks (
  key   TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
