-- The servers that share a PostgreSQL database. incarnation names the process,
-- and is '' once the node has been given up for dead. home names its state directory.
CREATE TABLE nodes (
  name        TEXT PRIMARY KEY,
  incarnation TEXT NOT NULL,
  home        TEXT NOT NULL,
  labels      TEXT NOT NULL,
  version     TEXT NOT NULL,
  max_runs    INTEGER NOT NULL,
  guest       BOOLEAN NOT NULL,
  leader      BOOLEAN NOT NULL,
  started_at  BIGINT NOT NULL,
  renewed_at  BIGINT NOT NULL,
  expires_at  BIGINT NOT NULL,
  report      TEXT NOT NULL
);

-- Who has, or waits for, one of the places that all nodes share: a Model's slots, an outbox queue.
CREATE TABLE tickets (
  seq      INTEGER PRIMARY KEY,
  id       TEXT NOT NULL UNIQUE,
  line     TEXT NOT NULL,
  holder   TEXT NOT NULL,
  priority BIGINT NOT NULL,
  places   INTEGER NOT NULL,
  granted  BOOLEAN NOT NULL
);
CREATE INDEX tickets_line ON tickets (line);

-- The incarnation that has leased an item.
ALTER TABLE items ADD COLUMN holder TEXT NOT NULL DEFAULT '';
CREATE INDEX items_leased ON items (holder) WHERE state = 1;

-- The node that last worked on a run.
ALTER TABLE runs ADD COLUMN node TEXT NOT NULL DEFAULT '';
