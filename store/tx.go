package store

import (
	"context"
	"slices"
)

// recentTopics is how far back a repeated topic is looked for. Waking one twice does no harm.
const recentTopics = 16

// txn is one database transaction, which the writes of a batch use in turn. It reads its own writes.
type txn struct {
	Reader
	buffer  *buffer
	touched []Topic
	// lastVersion is the latest version given to a record, or 0 until one is needed.
	lastVersion int64
	// definitions holds the digests of the definitions that are known to be stored.
	definitions []string
}

func newTxn(conn transaction, at Location) *txn {
	b := &buffer{conn: conn}
	depths := &depthBounds{atStart: map[Selector]int64{}}
	return &txn{Reader: Reader{ctx: context.Background(), db: b, at: at, depths: depths}, buffer: b}
}

// touch has the watchers of a topic woken after the commit.
func (tx *txn) touch(t Topic) {
	recent := tx.touched[max(len(tx.touched)-recentTopics, 0):]
	if !slices.Contains(recent, t) {
		tx.touched = append(tx.touched, t)
	}
}
