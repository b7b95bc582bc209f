package store

import (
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

// SetMark keeps a small value under key, as JSON.
func (tx *Tx) SetMark(key string, v any) error {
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

// See records key in scope with a note, at least until expires or, with the
// zero time, for ever. It reports whether the key is new.
func (tx *Tx) See(scope, key, note string, expires time.Time) (isNew bool, err error) {
	n, err := tx.change(`INSERT INTO seen VALUES (?,?,?,?) ON CONFLICT DO NOTHING`, scope, key, note, micros(expires))
	return n > 0, err
}

// SetNote records key in scope for ever, and replaces any note that it has.
func (tx *Tx) SetNote(scope, key, note string) error {
	return tx.exec(`INSERT INTO seen VALUES (?,?,?,0) ON CONFLICT (scope, key) DO UPDATE SET value = excluded.value`, scope, key, note)
}

// CopySeen adds the keys of one scope to another.
func (tx *Tx) CopySeen(from, to string) error {
	return tx.exec(`INSERT INTO seen SELECT CAST(? AS TEXT), key, value, expires_at FROM seen WHERE scope = ?
		ON CONFLICT (scope, key) DO UPDATE SET value = excluded.value`, to, from)
}

// ForgetSeen removes the keys of a scope.
func (tx *Tx) ForgetSeen(scope string) error {
	return tx.exec(`DELETE FROM seen WHERE scope = ?`, scope)
}
