package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
)

// The format version is the number of migrations applied. A released
// migration never changes: add a file instead.
//
//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	// An up-to-date store opens without the write lock.
	if db.QueryRowContext(ctx, `SELECT max(version) FROM format`).Scan(&version) == nil && version == len(files) {
		return nil
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS format (version INTEGER PRIMARY KEY)`); err != nil {
		return err
	}
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM format`).Scan(&version); err != nil {
		return err
	}
	if version > len(files) {
		return fmt.Errorf("it has format %d, newer than this leather's %d; upgrade leather", version, len(files))
	}
	for ; version < len(files); version++ {
		script, err := migrations.ReadFile(files[version])
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(script)); err != nil {
			return fmt.Errorf("%s: %w", files[version], err)
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO format VALUES (?)`, version+1); err != nil {
			return err
		}
	}
	return tx.Commit()
}
