package store

import (
	"encoding/json"
	"errors"
	"time"

	"leather/api"
)

// StateLifetime is how long a key is remembered after its last success.
// What a resource remembers with no key stays for as long as the resource does, and then as long as this.
const StateLifetime = 90 * 24 * time.Hour

// State is what a Curing or a Lifecycle remembers for one key.
type State struct {
	Owner api.Ref `json:"owner"`
	Key   string  `json:"key"`
	// Value is a JSON object. Storing an empty one forgets the key.
	Value     json.RawMessage `json:"value"`
	UpdatedAt time.Time       `json:"updatedAt"`
}

const ofStateOwner = `owner_kind = ? AND owner_name = ?`

func (tx *txn) remember(s State) error {
	if len(s.Value) == 0 {
		return tx.exec(`DELETE FROM states WHERE `+ofStateOwner+` AND key = ?`, s.Owner.Kind, s.Owner.Name, s.Key)
	}
	return tx.exec(`INSERT INTO states VALUES (?,?,?,?,?)
		ON CONFLICT (owner_kind, owner_name, key) DO UPDATE SET value = excluded.value, updated_at = excluded.updated_at`,
		s.Owner.Kind, s.Owner.Name, s.Key, string(s.Value), micros(tx.now))
}

// State returns what a resource remembers for a key, or nil.
func (r Reader) State(owner api.Ref, key string) (value json.RawMessage, err error) {
	err = r.scan(`SELECT value FROM states WHERE `+ofStateOwner+` AND key = ?`,
		[]any{owner.Kind, owner.Name, key}, (*[]byte)(&value))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return value, err
}

// States returns the most recently stored keys of a resource, and how many it has in all.
func (r Reader) States(owner api.Ref, limit int) (newest []*State, total int, err error) {
	if err := r.scan(`SELECT count(*) FROM states WHERE `+ofStateOwner, []any{owner.Kind, owner.Name}, &total); err != nil {
		return nil, 0, err
	}
	columns := func(s *State) []any {
		return []any{&s.Owner.Kind, &s.Owner.Name, &s.Key, (*[]byte)(&s.Value), timeColumn{&s.UpdatedAt}}
	}
	newest, err = list(r, columns, `SELECT owner_kind, owner_name, key, value, updated_at FROM states WHERE `+ofStateOwner+`
		ORDER BY updated_at DESC, key LIMIT ?`, owner.Kind, owner.Name, limit)
	return newest, total, err
}

func (tx *txn) forgetStates(owner api.Ref) error {
	if owner == (api.Ref{}) {
		return nil
	}
	return tx.exec(`DELETE FROM states WHERE `+ofStateOwner, owner.Kind, owner.Name)
}

func (tx *txn) expireStates(now time.Time) error {
	return tx.exec(`DELETE FROM states WHERE updated_at < ? AND (key <> '' OR NOT EXISTS (
		SELECT 1 FROM resources WHERE kind = owner_kind AND name = owner_name AND NOT deleted))`, micros(now.Add(-StateLifetime)))
}
