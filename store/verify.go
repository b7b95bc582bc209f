package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Verify reads the whole database, and returns a [*Fault] if it is damaged. From then on this
// process writes nothing more to it. PostgreSQL looks after its own files, and always passes.
// Only hides and artifacts have a checksum, so a changed letter in other text is not found.
func (s *Store) Verify(ctx context.Context) error { return s.engine.verify(ctx) }

func (*postgres) verify(context.Context) error { return nil }

// selectDamage lists what is wrong. Only the full integrity check finds a row that
// its index has lost, on which a queue stalls with no error.
const selectDamage = `SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
	UNION ALL SELECT 'a resource is unreadable' FROM resources
		WHERE NOT (json_valid(metadata) AND json_valid(spec) AND json_valid(status))
	UNION ALL SELECT 'a journal is unreadable' FROM steps WHERE NOT json_valid(data)
	UNION ALL SELECT 'a mark is unreadable' FROM marks WHERE NOT json_valid(value)
	LIMIT 1`

const selectColumns = `SELECT t.name || '.' || c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
	WHERE t.type = 'table'`

func (e *embedded) verify(ctx context.Context) error {
	r := Reader{ctx: ctx, db: e}
	found, err := missingColumns(r)
	if err == nil && len(found) == 0 {
		found, err = values[string](r, selectDamage)
	}
	if err != nil || len(found) == 0 {
		return err
	}
	fault := damaged(strings.Join(strings.Fields(found[0]), " "))
	e.damage.CompareAndSwap(nil, fault)
	return fault
}

// missingColumns compares the database's tables with those that the migrations make.
func missingColumns(r Reader) (missing []string, err error) {
	stored, err := values[string](r, selectColumns)
	if err != nil {
		return nil, err
	}
	wanted, err := migratedColumns(r.ctx)
	for _, column := range wanted {
		if !slices.Contains(stored, column) {
			missing = append(missing, "it has no column "+column)
		}
	}
	return missing, err
}

func migratedColumns(ctx context.Context) ([]string, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	tx := &embeddedTx{statements: newStatements(conn, new(damage)), conn: conn}
	defer tx.close()
	if err := upgrade(ctx, tx); err != nil {
		return nil, err
	}
	return values[string](Reader{ctx: ctx, db: tx}, selectColumns)
}

// selectContent lists one record for each digest, and counts the blobs that have it.
const selectContent = `SELECT name, digest, (SELECT count(*) FROM blobs WHERE blobs.digest = records.digest) FROM (
	SELECT 'hide/' || min(id) AS name, digest FROM hides GROUP BY digest UNION ALL
	SELECT 'hide/' || min(id) AS name, document FROM hides WHERE document <> '' GROUP BY document UNION ALL
	SELECT 'artifact/' || min(id) AS name, digest FROM artifacts GROUP BY digest) AS records`

// VerifyContent reads every hide and artifact, and returns an [ErrAltered] that names the first whose bytes have changed.
func (r Reader) VerifyContent() error {
	type record struct {
		name, digest string
		blobs        int
	}
	records, err := list(r, func(rec *record) []any { return []any{&rec.name, &rec.digest, &rec.blobs} }, selectContent)
	if err != nil {
		return err
	}
	for _, rec := range records {
		_, err := r.Content(rec.digest)
		if rec.blobs == 0 || errors.Is(err, ErrAltered) {
			return fmt.Errorf("%s: %w", rec.name, ErrAltered)
		}
		if err != nil && !errors.Is(err, ErrNotFound) { // It may have expired since it was listed.
			return err
		}
	}
	return nil
}
