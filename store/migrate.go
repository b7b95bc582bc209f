package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
)

// The format version is the number of migrations applied. A released
// migration never changes: add a file instead.
//
//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, e engine) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	// An up-to-date store opens without the write lock.
	err = Reader{ctx: ctx, db: e}.scan(`SELECT max(version) FROM format`, nil, &version)
	if err == nil && version == len(files) {
		return nil
	}
	tx := e.writing()
	if err := commitUpgrade(ctx, tx); err != nil {
		tx.rollback()
		return err
	}
	return nil
}

func commitUpgrade(ctx context.Context, tx transaction) error {
	if err := tx.begin(ctx); err != nil {
		return err
	}
	if err := upgrade(ctx, tx); err != nil {
		return err
	}
	return tx.commit(ctx, nil)
}

// upgrade applies the migrations that the database lacks.
func upgrade(ctx context.Context, tx transaction) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	if err := tx.define(ctx, `CREATE TABLE IF NOT EXISTS format (version INTEGER PRIMARY KEY)`); err != nil {
		return err
	}
	var version int
	if err := (Reader{ctx: ctx, db: tx}).scan(`SELECT coalesce(max(version), 0) FROM format`, nil, &version); err != nil {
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
		if err := tx.define(ctx, fmt.Sprintf("%s\n;INSERT INTO format VALUES (%d)", script, version+1)); err != nil {
			return fmt.Errorf("%s: %w", files[version], err)
		}
		if err := backfill(tx, version+1); err != nil {
			return fmt.Errorf("%s: %w", files[version], err)
		}
	}
	return nil
}

// backfill does the part of a migration that SQL cannot do alike on both engines.
func backfill(conn transaction, format int) error {
	fill := map[int]func(*txn) error{4: fillFormat4, 6: fillFormat6}[format]
	if fill == nil {
		return nil
	}
	tx := newTxn(conn, Location{})
	if err := fill(tx); err != nil {
		return err
	}
	return tx.buffer.flushAll()
}
