-- The values that a Route or a queue output has set, as a JSON object, or ''.
ALTER TABLE items ADD COLUMN vars TEXT NOT NULL DEFAULT '';

-- Items of one key run one at a time.
ALTER TABLE items ADD COLUMN key TEXT NOT NULL DEFAULT '';
-- The name of the token, or the sender on a channel, that brought the work.
ALTER TABLE items ADD COLUMN asked_by TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN asked_by TEXT NOT NULL DEFAULT '';

-- The digest of the text and images that have been derived from a hide, or ''.
ALTER TABLE hides ADD COLUMN document TEXT NOT NULL DEFAULT '';
-- Flow control. keyed_by is the template that gave the key, and line stands for the key, or the batch, in its queues.
-- since is when the item first arrived, and due is when its hold ends.
ALTER TABLE items ADD COLUMN keyed_by TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN line TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
CREATE INDEX items_line ON items (line, state, seq) WHERE line <> '';
CREATE INDEX items_held_queue ON items (queue, state, due) WHERE state = -3;
CREATE INDEX items_held_lane ON items (lane, state, due) WHERE state = -3 AND lane <> '';

-- The item was a dead letter, and may go on with the run that failed.
ALTER TABLE items ADD COLUMN requeued BOOLEAN NOT NULL DEFAULT FALSE;
-- The tokens that have a scope. digest is the SHA-256 of the secret, and targets a JSON list of what it may ask.
CREATE TABLE tokens (
  name       TEXT PRIMARY KEY,
  digest     TEXT NOT NULL UNIQUE,
  scope      TEXT NOT NULL,
  targets    TEXT NOT NULL,
  created_at BIGINT NOT NULL
);
-- The step of its parent that an agent's run does.
ALTER TABLE runs ADD COLUMN step TEXT NOT NULL DEFAULT '';
-- What the scope of a run is made of, as JSON, or '' if its hides tell all.
ALTER TABLE runs ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- What a Curing or a Lifecycle remembers for each key.
CREATE TABLE states (
  owner_kind TEXT NOT NULL,
  owner_name TEXT NOT NULL,
  key        TEXT NOT NULL,
  value      TEXT NOT NULL,
  updated_at BIGINT NOT NULL,
  PRIMARY KEY (owner_kind, owner_name, key)
);
CREATE INDEX states_updated ON states (updated_at);
-- What people think of runs. family is the run at the top of the rated one's, all of which retention spares.
CREATE TABLE ratings (
  run      TEXT NOT NULL,
  rater    TEXT NOT NULL,
  rated_by TEXT NOT NULL,
  verdict  TEXT NOT NULL,
  expected TEXT NOT NULL,
  note     TEXT NOT NULL,
  rated_at BIGINT NOT NULL,
  family   TEXT NOT NULL,
  PRIMARY KEY (run, rater)
);
