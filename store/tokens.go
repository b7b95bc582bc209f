package store

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
)

// Tokens is woken when a token is revoked.
const Tokens Topic = "tokens"

// ErrExists means that a name is taken.
var ErrExists = errors.New("exists already")

// tokenDigest needs no salt and no slow hash, as a secret is random and too long to be guessed.
func tokenDigest(secret string) string { return NewBlob([]byte(secret)).digest }

// AddToken stores a token with the digest of its secret, and sets its time. It fails with [ErrExists].
func (s *Store) AddToken(ctx context.Context, t *api.Token, secret string) error {
	return s.update(ctx, func(tx *txn) error {
		t.CreatedAt = tx.now
		added, err := tx.change(`INSERT INTO tokens VALUES (?,?,?,?,?) ON CONFLICT DO NOTHING`,
			t.Name, tokenDigest(secret), string(t.Scope), jsonText(t.Only), micros(t.CreatedAt))
		if err == nil && added == 0 {
			return fmt.Errorf("token %q %w", t.Name, ErrExists)
		}
		return err
	})
}

// RevokeToken removes a token, or fails with [ErrNotFound].
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	return s.update(ctx, func(tx *txn) error {
		removed, err := tx.change(`DELETE FROM tokens WHERE name = ?`, name)
		if err == nil && removed == 0 {
			return fmt.Errorf("token %q %w", name, ErrNotFound)
		}
		tx.touch(Tokens)
		return err
	})
}

const selectTokens = `SELECT name, scope, targets, created_at FROM tokens`

func tokenColumns(t *api.Token) []any {
	return []any{&t.Name, &t.Scope, asJSON{&t.Only}, timeColumn{&t.CreatedAt}}
}

// Tokens lists the tokens by name.
func (r Reader) Tokens() ([]*api.Token, error) {
	return list(r, tokenColumns, selectTokens+` ORDER BY name`)
}

// TokenWith returns the token that has a secret, or [ErrNotFound].
func (r Reader) TokenWith(secret string) (t api.Token, err error) {
	err = r.scan(selectTokens+` WHERE digest = ?`, []any{tokenDigest(secret)}, tokenColumns(&t)...)
	return t, err
}
