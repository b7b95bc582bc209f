-- The values that a Route or a queue output has set, as a JSON object, or ''.
ALTER TABLE items ADD COLUMN vars TEXT NOT NULL DEFAULT '';

-- Items of one key run one at a time.
ALTER TABLE items ADD COLUMN key TEXT NOT NULL DEFAULT '';
