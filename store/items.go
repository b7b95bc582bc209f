package store

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"leather/api"
)

// The states of an item. All that wait have a state of 0 or less.
const (
	// behind: it waits for the first of its line.
	behind = iota - 5
	// unkeyed: its key could not be filled in.
	unkeyed
	// held: it is the first of its line, and waits for its time or for its batch to fill.
	held
	// ready: flow control lets it run.
	ready
	// gathered: a fan-in has found its group short, and set it aside.
	gathered
	// waiting: it has arrived or come back, and no consumer has set it aside.
	waiting
	leased
	parked
)

// The conditions for the states of flow control. A partial index serves only a query that spells its number out.
const (
	isBehind  = `state = -5`
	isUnkeyed = `state = -4`
	isHeld    = `state = -3`
	isReady   = `state = -2`
	isFirst   = `state > -5`
)

// inEachWaitingState repeats a query, with each of those states for its %d, as the indexes are in arrival order only within one.
func inEachWaitingState(query, separator string, args []any) (string, []any) {
	var queries []string
	for state := behind; state <= waiting; state++ {
		queries = append(queries, strings.ReplaceAll(query, "%d", strconv.Itoa(state)))
	}
	return strings.Join(queries, separator), slices.Repeat(args, len(queries))
}

// Item is an item as stored.
type Item struct {
	api.Item
	// Crashes counts the processes that died holding it since its run last made progress.
	Crashes int
	seq     int64
	state   int
	// keyedBy is the template that gave its Key, and line is its place under flow control.
	keyedBy, line string
	// since is when it first arrived in its queue, or when the first of those did that it has debounced. due is when a hold ends.
	since, due time.Time
	// requeued says that it was a dead letter, and may go on with the run that failed.
	requeued bool
}

const selectItems = `SELECT seq, state, id, queue, hide, hide_kind, correlation, curing, agent, payload,
	attempts, crashes, error, run, enqueued_at, not_before, died_in, vars, key, asked_by,
	keyed_by, line, since, due, requeued FROM items`

func (it *Item) columns() []any {
	return []any{&it.seq, &it.state, &it.ID, &it.Queue, &it.Hide, &it.HideKind, &it.Correlation, &it.Curing, &it.Agent,
		(*[]byte)(&it.Payload), &it.Attempts, &it.Crashes, &it.Error, &it.Run,
		timeColumn{&it.EnqueuedAt}, timeColumn{&it.NotBefore}, &it.DiedIn, (*[]byte)(&it.Vars), &it.Key, &it.AskedBy,
		&it.keyedBy, &it.line, timeColumn{&it.since}, timeColumn{&it.due}, &it.requeued}
}

func (r Reader) items(condition string, args ...any) ([]*Item, error) {
	return list(r, (*Item).columns, selectItems+" WHERE "+condition, args...)
}

// exists reports whether any item meets a condition.
func (r Reader) exists(condition string, args ...any) (bool, error) {
	found, err := values[int](r, `SELECT 1 FROM items WHERE `+condition+` LIMIT 1`, args...)
	return len(found) > 0, err
}

// Selector picks one queue, or all queues named Prefix/anything but the dead-letter ones.
type Selector struct {
	Queue  string
	Prefix string
}

// Topic returns the topic that is woken when the selected queues may have changed.
func (s Selector) Topic() Topic {
	first, _, _ := strings.Cut(s.Queue+s.Prefix, "/")
	return Topic(queuePrefix + first)
}

func (s Selector) where() (string, []any) {
	if s.Prefix == "" {
		return `queue = ?`, []any{s.Queue}
	}
	// The lane's index is in arrival order; the substring serves a prefix that holds a slash.
	return `lane <> '' AND lane = ? AND substr(queue, 1, length(CAST(? AS TEXT))) = ?`,
		[]any{lane(s.Prefix + "/"), s.Prefix + "/", s.Prefix + "/"}
}

func lane(queue string) string {
	first, _, nested := strings.Cut(queue, "/")
	if !nested || strings.HasSuffix(queue, DeadSuffix) {
		return ""
	}
	return first + "/"
}

// enqueue adds an item at the tail of its queue. It fills in a missing id, time and payload.
func (tx *txn) enqueue(it *api.Item) error {
	if it.ID == "" {
		it.ID = NewID("item")
	}
	if it.EnqueuedAt.IsZero() {
		it.EnqueuedAt = tx.now
	}
	if len(it.Payload) == 0 {
		it.Payload = json.RawMessage(`{}`)
	}
	return tx.insert(&Item{Item: *it})
}

var insertItem = insertInto("items", `id, queue, lane, state, hide, hide_kind, correlation, curing, agent, payload,
	attempts, crashes, error, run, enqueued_at, not_before, died_in, vars, key, asked_by, keyed_by, line, since, requeued`, "")

func (tx *txn) insert(it *Item) error {
	tx.touch(Selector{Queue: it.Queue}.Topic())
	tx.depths.added++
	return tx.buffer.add(insertItem, it.ID, it.Queue, lane(it.Queue), waiting, it.Hide, it.HideKind, it.Correlation, it.Curing,
		it.Agent, string(it.Payload), it.Attempts, it.Crashes, it.Error, it.Run, micros(it.EnqueuedAt), micros(it.NotBefore), it.DiedIn,
		string(it.Vars), it.Key, it.AskedBy, it.keyedBy, it.line, micros(it.since), it.requeued)
}

var deleteItem = deleteFrom("items", `seq = ? AND id = ?`)

// removeItems deletes items whose work is done. One that is already gone is no error.
func (tx *txn) removeItems(items ...*Item) error {
	for _, it := range items {
		tx.touchItem(it)
		if err := tx.buffer.add(deleteItem, it.seq, it.ID); err != nil {
			return err
		}
	}
	return tx.advance(linesOf(items)...)
}

func (tx *txn) touchItem(it *Item) {
	tx.touch(Selector{Queue: it.Queue}.Topic())
	if it.Crashes >= suspectCrashes {
		tx.touch(everything) // suspects in other queues wait for this one
	}
}

// setState stores items in their old places, with their Attempts, Error, Run and NotBefore as given.
func (tx *txn) setState(state int, holder string, items []*Item) error {
	for _, it := range items {
		if state != leased {
			tx.touchItem(it)
		}
		if err := tx.exec(`UPDATE`+orFail+` items SET state = ?, holder = ?, attempts = ?, error = ?, run = ?, not_before = ?,
			requeued = FALSE WHERE seq = ? AND id = ?`,
			state, holder, it.Attempts, it.Error, it.Run, micros(it.NotBefore), it.seq, it.ID); err != nil {
			return err
		}
	}
	return nil
}

// moveItems puts items, with their fields as given, at the tail of a queue.
// One that stays in its queue stays the first of its line.
func (tx *txn) moveItems(queue string, items ...*Item) error {
	for _, it := range items {
		tx.touchItem(it)
		found, err := tx.change(`DELETE FROM items WHERE seq = ? AND id = ?`, it.seq, it.ID)
		if err != nil {
			return err
		}
		if found == 0 {
			continue
		}
		moved := *it
		if queue != it.Queue {
			moved.Queue, moved.line = queue, ""
		}
		if err := tx.insert(&moved); err != nil {
			return err
		}
	}
	return tx.advance(linesOf(items)...)
}

// moveToBack puts each item at the tail of its own queue.
func (tx *txn) moveToBack(items []*Item) error {
	for _, it := range items {
		if err := tx.moveItems(it.Queue, it); err != nil {
			return err
		}
	}
	return nil
}

// arrival returns a copy of an item that is new to whatever queue it is moved to.
func (it *Item) arrival(now time.Time) *Item {
	fresh := &Item{Item: it.Item, seq: it.seq, line: it.line}
	fresh.Run, fresh.DiedIn, fresh.EnqueuedAt, fresh.NotBefore = "", "", now, time.Time{}
	if it.keyedBy != "" {
		fresh.Key = ""
	}
	return fresh
}

// Waiting returns the first items that wait in a queue, due or not.
func (r Reader) Waiting(queue string, limit int) ([]*Item, error) {
	firsts, args := inEachWaitingState(
		`SELECT seq FROM (SELECT seq FROM items WHERE queue = ? AND state = %d ORDER BY seq LIMIT ?) AS firsts`, ` UNION ALL `,
		[]any{queue, limit})
	return r.items(`seq IN (`+firsts+`) ORDER BY seq LIMIT ?`, append(args, limit)...)
}

// Counts is what one or more queues hold.
type Counts struct {
	// Queue is set by [Reader.Queues].
	Queue string
	// Waiting counts items; Running and Parked count runs.
	Waiting, Running, Parked int
}

// Count adds up the selected queues.
func (r Reader) Count(s Selector) (c Counts, err error) {
	condition, args := s.where()
	// Three counts, so that the many that wait are only stepped over.
	from := ` FROM items WHERE ` + condition + ` AND state `
	err = r.scan(`SELECT (SELECT count(*)`+from+`<= 0),
		(SELECT count(DISTINCT run)`+from+`= 1), (SELECT count(DISTINCT run)`+from+`= 2)`,
		slices.Repeat(args, 3), &c.Waiting, &c.Running, &c.Parked)
	return c, err
}

// Queues lists the queues that hold anything, by name, without leather's own.
func (r Reader) Queues() ([]*Counts, error) {
	return list(r, func(c *Counts) []any { return []any{&c.Queue, &c.Waiting, &c.Running, &c.Parked} },
		`SELECT queue, count(*) FILTER (WHERE state <= 0), count(DISTINCT CASE WHEN state = 1 THEN run END),
		count(DISTINCT CASE WHEN state = 2 THEN run END) FROM items WHERE queue NOT LIKE '@%' GROUP BY queue ORDER BY queue`)
}

// QueueNames lists the queues under a prefix that hold anything, in a time that does not grow with their depth.
func (r Reader) QueueNames(prefix string) ([]string, error) {
	var names []string
	for name := prefix + "/"; ; names = append(names, name) {
		err := r.scan(`SELECT queue FROM items WHERE queue > ? AND queue < ? ORDER BY queue LIMIT 1`, []any{name, prefix + "0"}, &name)
		if errors.Is(err, ErrNotFound) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
	}
}
