-- The values that a Route or a queue output has set, as a JSON object, or ''.
ALTER TABLE items ADD COLUMN vars TEXT NOT NULL DEFAULT '';

-- Items of one key run one at a time.
ALTER TABLE items ADD COLUMN key TEXT NOT NULL DEFAULT '';
-- The name of the token, or the sender on a channel, that brought the work.
ALTER TABLE items ADD COLUMN asked_by TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN asked_by TEXT NOT NULL DEFAULT '';

-- The digest of the text and images that have been derived from a hide, or ''.
ALTER TABLE hides ADD COLUMN document TEXT NOT NULL DEFAULT '';
