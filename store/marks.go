package store

import (
	"context"
	"errors"
	"time"
)

// Mark reads the JSON value kept under key into v. With none kept, v is left alone.
func (r Reader) Mark(key string, v any) (found bool, err error) {
	err = r.scan(`SELECT value FROM marks WHERE key = ?`, []any{key}, asJSON{v})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// UpdateMark calls change with the value kept under key, or the zero value.
// It then stores the value if that has changed, together with the effects that change returns.
func UpdateMark[T any](ctx context.Context, s *Store, key string, change func(r Reader, mark *T) (Effects, error)) error {
	return s.update(ctx, func(tx *txn) error {
		var mark T
		if _, err := tx.Mark(key, &mark); err != nil {
			return err
		}
		before := jsonText(mark)
		effects, err := change(tx.Reader, &mark)
		if err != nil {
			return err
		}
		if jsonText(mark) != before {
			if err := tx.setMark(key, mark); err != nil {
				return err
			}
		}
		return tx.addEffects(effects)
	})
}

// setMark keeps a small value under key, as JSON.
func (tx *txn) setMark(key string, v any) error {
	return tx.exec(`INSERT INTO marks VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, key, asJSON{v})
}

// Seen returns what was noted when key was first seen in scope.
func (r Reader) Seen(scope, key string) (note string, seen bool, err error) {
	err = r.scan(`SELECT value FROM seen WHERE scope = ? AND key = ?`, []any{scope, key}, &note)
	if errors.Is(err, ErrNotFound) {
		return "", false, nil
	}
	return note, err == nil, err
}

// markSeen records key in scope with a note, at least until expires or, with the
// zero time, for ever. It reports whether the key is new.
func (tx *txn) markSeen(scope, key, note string, expires time.Time) (isNew bool, err error) {
	n, err := tx.change(`INSERT INTO seen VALUES (?,?,?,?) ON CONFLICT DO NOTHING`, scope, key, note, micros(expires))
	return n > 0, err
}

var insertSeen = insertInto("seen", "scope, key, value, expires_at", "ON CONFLICT DO NOTHING")

// addSeen replaces a key by deleting it, as PostgreSQL has no upsert for this table's constraint.
func (tx *txn) addSeen(k SeenKey) error {
	if k.Replace {
		if err := tx.exec(`DELETE FROM seen WHERE scope = ? AND key = ?`, k.Scope, k.Key); err != nil {
			return err
		}
	}
	return tx.buffer.add(insertSeen, k.Scope, k.Key, k.Note, micros(k.Expires))
}

// copySeen adds the keys of one scope to another, with their notes.
func (tx *txn) copySeen(from, to string) error {
	err := tx.exec(`DELETE FROM seen WHERE scope = ? AND key IN (SELECT key FROM seen WHERE scope = ?)`, to, from)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO seen SELECT CAST(? AS TEXT), key, value, expires_at FROM seen WHERE scope = ?`, to, from)
}

// forgetSeen removes the keys of a scope.
func (tx *txn) forgetSeen(scope string) error {
	return tx.exec(`DELETE FROM seen WHERE scope = ?`, scope)
}
