package store

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// DeadSuffix ends the name of a dead-letter queue.
const DeadSuffix = "-dlq"

// isDead is not a LIKE, which ignores case in SQLite only.
const isDead = `substr(queue, length(queue) - 3) = '` + DeadSuffix + `'`

// deadLetter moves items to the tail of a dead-letter queue, with their Attempts, Error and Run.
func (tx *txn) deadLetter(queue string, items ...*Item) error {
	for _, it := range items {
		tx.touchItem(it)
		dead := *it
		dead.DiedIn, dead.NotBefore, dead.Crashes = it.Queue, time.Time{}, 0
		if err := tx.moveItems(queue, &dead); err != nil {
			return err
		}
	}
	return nil
}

// DeadLetters returns the oldest items that wait in any dead-letter queue; with a limit of 0, all of them.
func (r Reader) DeadLetters(limit int) ([]*Item, error) {
	limit = cmp.Or(limit, math.MaxInt32)
	return r.items(`seq IN (SELECT seq FROM items WHERE `+isDead+` AND state <= 0) ORDER BY seq LIMIT ?`, limit)
}

// WithTheirGroups returns the dead letters that have one of the ids, and those that
// failed in one fan-in run with them. Alone, a member would never fill its group.
func WithTheirGroups(dead []*Item, ids []string) []*Item {
	runs := map[string]bool{}
	for _, it := range dead {
		if it.Run != "" && it.Hide != "" && slices.Contains(ids, it.ID) {
			runs[it.Run] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(dead), func(it *Item) bool {
		return !slices.Contains(ids, it.ID) && (it.Hide == "" || !runs[it.Run])
	})
}

// CountDead counts the dead letters of the selected queues.
func (r Reader) CountDead(s Selector) (n int, err error) {
	if s.Prefix == "" {
		err = r.scan(`SELECT count(*) FROM items WHERE queue = ?`, []any{s.Queue + DeadSuffix}, &n)
	} else {
		err = r.scan(`SELECT count(*) FROM items WHERE queue > ? AND queue < ? AND `+isDead, []any{s.Prefix + "/", s.Prefix + "0"}, &n)
	}
	return n, err
}

// SourceQueue returns the queue that a dead letter came from, or "" if that is unknown.
func (it *Item) SourceQueue() string {
	if queue, ok := strings.CutSuffix(it.Queue, DeadSuffix); ok && it.DiedIn == "" {
		return queue
	}
	return it.DiedIn
}

// requeue puts a dead letter at the tail of a queue for a new run, with its Attempts as given.
func (tx *txn) requeue(queue string, it *Item) error {
	fresh := *it
	fresh.Run, fresh.DiedIn, fresh.EnqueuedAt, fresh.NotBefore = "", "", tx.now, time.Time{}
	return tx.moveItems(queue, &fresh)
}

// OutboundDead is the queue of tool calls that did not get through. Nothing consumes it.
const OutboundDead = "outbound" + DeadSuffix
