package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

func (e *embedded) search(ctx context.Context, f SearchFilter) ([]SearchKey, error) {
	r := Reader{ctx: ctx, db: e}
	all := make([]string, len(f.Terms))
	for i, term := range f.Terms {
		choices, err := r.spellOut(term)
		if err != nil || len(choices) == 0 {
			return nil, err
		}
		all[i] = "(" + joinTerms(choices, `"`, `*`, ` OR `) + ")"
	}
	return values[SearchKey](r, `SELECT rowid FROM search_words
		WHERE search_words MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid DESC LIMIT ?`,
		strings.Join(all, " AND "), f.From, f.Before, f.Limit)
}

// mostCompletions bounds the terms that stand in for a prefix, each of which costs a seek.
const mostCompletions = 200

// selectCompletions hops from each term of the index to the next, for as long as they start with a prefix.
const selectCompletions = `WITH RECURSIVE found (word) AS (
	SELECT (SELECT term FROM search_terms WHERE term >= ?1 LIMIT 1)
	UNION ALL
	SELECT (SELECT term FROM search_terms WHERE term >= word || char(1) LIMIT 1) FROM found WHERE instr(word, ?1) = 1 LIMIT ?2
	) SELECT word FROM found WHERE instr(word, ?1) = 1`

// spellOut returns the whole terms that a prefix stands for, unless they are too many.
// SQLite stops reading a whole term once it has a page of matches, but reads every match of a prefix first.
func (r Reader) spellOut(term Term) ([]Term, error) {
	if !term.Prefix {
		return []Term{term}, nil
	}
	words, err := values[string](r, selectCompletions, term.Text, mostCompletions+1)
	if err != nil || len(words) > mostCompletions {
		return []Term{term}, err
	}
	whole := make([]Term, len(words))
	for i, word := range words {
		whole[i].Text = word
	}
	return whole, nil
}

// eraseIndex overwrites the index in a copy of the database, which then builds its own.
// The words of deleted records stay in an index until it merges them away, and must not travel in a snapshot.
func eraseIndex(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON;
		INSERT INTO search_words (search_words) VALUES ('delete-all'); DELETE FROM search_backlog; DELETE FROM search_cursor`)
	return errors.Join(err, db.Close())
}

// PostgreSQL's index gives its matches in no order, so it takes long over a common word.
// Such a word fills a page from the newest rows, which are therefore tried first.
const (
	searchNewest = `SELECT rowid FROM (
		SELECT rowid, words FROM search_words WHERE rowid >= ? AND rowid < ? ORDER BY rowid DESC LIMIT 1000
		) AS newest WHERE words @@ (SELECT CAST(? AS TEXT)::tsquery) ORDER BY rowid DESC LIMIT ?`
	// The sums keep the planner from reading every row by its key.
	searchAll = `SELECT rowid FROM search_words
		WHERE rowid + 0 >= $1 AND rowid + 0 < $2 AND words @@ (SELECT $3::text::tsquery) ORDER BY rowid + 0 DESC LIMIT $4`
)

func (p *postgres) search(ctx context.Context, f SearchFilter) ([]SearchKey, error) {
	args := []any{int64(f.From), int64(f.Before), joinTerms(f.Terms, `'`, `:*`, ` & `), f.Limit}
	keys, err := values[SearchKey](Reader{ctx: ctx, db: p}, searchNewest, args...)
	if err != nil || len(keys) == f.Limit {
		return keys, err
	}
	// The statements of a batch are one transaction, and the setting ends with it.
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('enable_bitmapscan', 'on', true)`)
	batch.Queue(searchAll, args...).Query(func(rows pgx.Rows) (err error) {
		keys, err = pgx.CollectRows(rows, pgx.RowTo[SearchKey])
		return err
	})
	p.statements.Add(int64(batch.Len()))
	err = p.call(ctx, callTimeout, func(ctx context.Context) error {
		conn, err := p.pool.Acquire(ctx)
		if err != nil {
			return unavailable(err)
		}
		defer conn.Release()
		err = conn.SendBatch(ctx, &batch).Close()
		return classify(conn.Conn(), err)
	})
	return keys, err
}
