package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
)

// ErrAltered means that stored bytes no longer match their digest.
var ErrAltered = errors.New("its stored bytes have changed, so they are not used; check the disk, " +
	"then store the same bytes again, or " + restoreCommand)

// Blob is bytes with their digest. Make it before the transaction, so that hashing holds up no other write.
type Blob struct {
	data   []byte
	digest string
}

// NewBlob hashes data, which must not change afterwards.
func NewBlob(data []byte) Blob {
	if data == nil {
		data = []byte{}
	}
	sum := sha256.Sum256(data)
	return Blob{data: data, digest: hex.EncodeToString(sum[:])}
}

// Bytes returns the data, which must not be changed.
func (b Blob) Bytes() []byte { return b.data }

// Digest returns the SHA-256 in hex.
func (b Blob) Digest() string { return b.digest }

var insertBlob = insertInto("blobs", "digest, refs, data", `ON CONFLICT (digest) DO UPDATE SET refs = blobs.refs + excluded.refs,
	data = CASE WHEN blobs.data = excluded.data THEN blobs.data ELSE excluded.data END`).
	merging(1, func(into, _ []any) { into[1] = into[1].(int64) + 1 })

// keepBlob stores bytes under their digest until [txn.discardBlob] has been called as often.
// It repairs a copy that has been altered.
func (tx *txn) keepBlob(b Blob) error { return tx.buffer.add(insertBlob, b.digest, int64(1), b.data) }

// discardBlob undoes one [txn.keepBlob].
func (tx *txn) discardBlob(digest string) error {
	if n, err := tx.change(`DELETE FROM blobs WHERE digest = ? AND refs = 1`, digest); err != nil || n > 0 {
		return err
	}
	return tx.exec(`UPDATE blobs SET refs = refs - 1 WHERE digest = ?`, digest)
}

// Content returns the bytes with that digest, or [ErrAltered].
func (r Reader) Content(digest string) (data []byte, err error) {
	if err := r.scan(`SELECT data FROM blobs WHERE digest = ?`, []any{digest}, &data); err != nil {
		return nil, fmt.Errorf("content %s: %w", digest, err)
	}
	if NewBlob(data).digest != digest {
		return nil, fmt.Errorf("content %s: %w", digest, ErrAltered)
	}
	return data, nil
}

// ContentHead returns at most the first n bytes with that digest, unchecked.
func (r Reader) ContentHead(digest string, n int) (data []byte, err error) {
	err = r.scan(`SELECT substr(data, 1, ?) FROM blobs WHERE digest = ?`, []any{n, digest}, &data)
	return data, err
}

// Kept is [Reader.Content] for JSON, whose paths into a git checkout it makes this machine's.
func (r Reader) Kept(digest string) ([]byte, error) {
	data, err := r.Content(digest)
	if err != nil {
		return nil, err
	}
	return r.relocateAll(data)
}
