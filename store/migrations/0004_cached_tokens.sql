-- The prompt tokens that the model's server had in its cache.
ALTER TABLE runs ADD COLUMN cached_tokens BIGINT NOT NULL DEFAULT 0;

-- The items that a fan-in has set aside, by what fills their groups.
CREATE INDEX items_gathered_correlation ON items (queue, state, correlation) WHERE state = -1;
CREATE INDEX items_gathered_hide ON items (queue, state, hide) WHERE state = -1;
