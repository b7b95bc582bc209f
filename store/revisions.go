package store

// Keep stores bytes under their digest until [Tx.Discard] has been called as often.
func (tx *Tx) Keep(b Blob) error { return tx.hold(b) }

// Discard undoes one [Tx.Keep].
func (tx *Tx) Discard(digest string) error { return tx.letGo(digest) }

// Kept returns the bytes with that digest, or [ErrNotFound].
func (r Reader) Kept(digest string) (data []byte, err error) {
	err = r.scan(`SELECT data FROM blobs WHERE digest = ?`, []any{digest}, &data)
	return r.home.adopt(data, r.home.has), err
}
