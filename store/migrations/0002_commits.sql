-- The git commit that a run's agent came from, or '' for one that came from none.
ALTER TABLE runs ADD COLUMN git_commit TEXT NOT NULL DEFAULT '';
ALTER TABLE artifacts ADD COLUMN git_commit TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_open_commits ON runs (git_commit) WHERE git_commit <> '' AND finished_at = 0;
