-- The search index. It is derived from runs, hides and artifacts, and a snapshot leaves it out.
-- rowid is a record's key, and words holds its terms, which are not stored a second time as text.
CREATE VIRTUAL TABLE search_words USING fts5(words, content='', contentless_delete=1, detail=none, tokenize=ascii);
CREATE VIRTUAL TABLE search_terms USING fts5vocab(search_words, instance);

-- The records whose terms are missing or out of date. version tells one such change from the next.
CREATE TABLE search_backlog (
  key     BIGINT PRIMARY KEY,
  version BIGINT NOT NULL
);

-- Changes up to this number of the records' sequence are in the index or in its backlog. With no row, none is.
CREATE TABLE search_cursor (
  last BIGINT NOT NULL
);
