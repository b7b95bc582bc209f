package store

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"leather/api"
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
		dead.DiedIn, dead.NotBefore, dead.Crashes, dead.requeued = it.Queue, time.Time{}, 0, false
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
// failed in one run with them, as a fan-in or a batch. That run cannot go on with only some of its items.
func WithTheirGroups(dead []*Item, ids []string) []*Item {
	runs := map[string]bool{}
	for _, it := range dead {
		if it.Run != "" && slices.Contains(ids, it.ID) {
			runs[it.Run] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(dead), func(it *Item) bool {
		return !slices.Contains(ids, it.ID) && !runs[it.Run]
	})
}

// whereDead returns the condition for the dead letters of the selected queues.
func (s Selector) whereDead() (string, []any) {
	if s.Prefix == "" {
		return `queue = ?`, []any{s.Queue + DeadSuffix}
	}
	return `queue > ? AND queue < ? AND ` + isDead, []any{s.Prefix + "/", s.Prefix + "0"}
}

// CountDead counts the dead letters of the selected queues.
func (r Reader) CountDead(s Selector) (n int, err error) {
	condition, args := s.whereDead()
	err = r.scan(`SELECT count(*) FROM items WHERE `+condition, args, &n)
	return n, err
}

// LastDead returns the newest dead letter of the selected queues, or nil.
func (r Reader) LastDead(s Selector) (*Item, error) {
	condition, args := s.whereDead()
	return r.lastItem(condition, args...)
}

// lastItem returns the newest item that meets a condition, or nil.
func (r Reader) lastItem(condition string, args ...any) (*Item, error) {
	items, err := r.items(`seq = (SELECT max(seq) FROM items WHERE `+condition+`)`, args...)
	if len(items) == 0 {
		return nil, err
	}
	return items[0], nil
}

// SourceQueue returns the queue that a dead letter came from, or "" if that is unknown.
func (it *Item) SourceQueue() string {
	if queue, ok := strings.CutSuffix(it.Queue, DeadSuffix); ok && it.DiedIn == "" {
		return queue
	}
	return it.DiedIn
}

// isDelivery reports whether an item belongs in one of leather's own queues.
func (it *Item) isDelivery() bool { return strings.HasPrefix(cmp.Or(it.DiedIn, it.Queue), "@") }

// requeue puts a dead letter at the tail of a queue, with its Attempts as given.
// In the queue that it came from it keeps its run, and flow control knows that it has been there before.
func (tx *txn) requeue(r Requeueing) error {
	dead, fresh := r.Item, r.Item.arrival(tx.now)
	if r.Queue != dead.SourceQueue() {
		return tx.moveItems(r.Queue, fresh)
	}
	fresh.since = dead.since
	if !r.FromStart && dead.Run != "" {
		fresh.Run, fresh.requeued = dead.Run, true
	}
	return tx.moveItems(r.Queue, fresh)
}

// requeueRun sends a dead letter back with the others of its run, with no attempts spent, and counts them.
func (tx *txn) requeueRun(it *Item) (int, error) {
	group, err := tx.triedTogether(Selector{Queue: it.Queue}, it.Run)
	if err != nil {
		return 0, err
	}
	for _, member := range group {
		member.Attempts, member.Error = 0, ""
		if err := tx.requeue(Requeueing{Item: member, Queue: member.SourceQueue()}); err != nil {
			return 0, err
		}
	}
	return len(group), nil
}

// OutboundDead is the queue of tool calls that did not get through. Nothing consumes it.
const OutboundDead = "outbound" + DeadSuffix

// Outbox is the prefix of the queues of deliveries.
const Outbox = "@outbox"

// isOutput reports whether an item carries what its run has made, and so is no part of that run's work.
func (it *Item) isOutput() bool { return strings.HasPrefix(cmp.Or(it.DiedIn, it.Queue), Outbox+"/") }

// FailedDelivery returns one of a run's deliveries whose last try has failed, or nil.
func (r Reader) FailedDelivery(run string) (*Item, error) {
	items, err := r.items(`run <> '' AND run = ? AND error <> ''`, run)
	if i := slices.IndexFunc(items, (*Item).isOutput); i >= 0 {
		return items[i], nil
	}
	return nil, err
}

// LastOfOwner returns the newest item of a queue that belongs to one of an owner's runs, or nil.
func (r Reader) LastOfOwner(queue string, owner api.Ref) (*Item, error) {
	return r.lastItem(`queue = ? AND (SELECT owner_kind || '/' || owner_name FROM runs WHERE runs.id = items.run) = ?`,
		queue, owner.Kind+"/"+owner.Name)
}
