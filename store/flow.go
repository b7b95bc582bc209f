package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"leather/api"
)

// Flow is the flow control of a [Want]. The zero Flow takes items as they come.
//
// With keys or batches, each item that waits is sorted into a line: that of its key, or of its batch. Only the first
// of a line can be claimed, and each place has a state of its own, so that no claim looks at an item that cannot run.
type Flow struct {
	// Owner is told what is dropped, and has the rate.
	Owner api.Ref
	// Keyed runs the items of one key one at a time, in order.
	Keyed bool
	// Template names what gives the keys, which [Store.Admit] is then told. Without one, an item has the key that it came with.
	Template         string
	Dedupe, Debounce time.Duration
	Supersede        bool
	Batch            api.Batch
	Rate             api.Rate
}

func (f Flow) sorts() bool   { return f.Keyed || f.batches() }
func (f Flow) batches() bool { return f.Batch != api.Batch{} }

// Pools reports whether batches take items of any key. Dedupe leaves a key no items to make a batch of.
func (f Flow) Pools() bool { return f.batches() && (!f.Keyed || f.Dedupe > 0) }

// LacksKey reports whether the template has yet to be filled in for an item.
func (f Flow) LacksKey(it *Item) bool { return f.Template != "" && it.keyedBy != f.Template }

// refuses reports whether an item cannot start, as the template has given it no key.
func (f Flow) refuses(it *Item) bool { return f.Template != "" && it.Key == "" && it.Run == "" }

// hideKeys takes from leased items the keys that are not their run's: those of an earlier template, or of a batch of many keys.
func (f Flow) hideKeys(items []*Item) {
	for _, it := range items {
		if it.keyedBy != "" && (it.keyedBy != f.Template || f.Pools()) {
			it.Key, it.keyedBy = "", ""
		}
	}
}

// lineOf returns the line that an item belongs in, or "" if it waits for no other.
func (w Want) lineOf(it *Item) string {
	switch {
	case w.Flow.refuses(it):
		return ""
	case w.Flow.Pools() && it.Run != "":
		return "" // A batch that has begun does not hold up the next.
	case w.Flow.Pools():
		return w.digest("")
	case it.Key == "" || it.keyedBy != w.Flow.Template:
		return ""
	}
	return w.digest(it.Key)
}

// digest names a key of the selected queues in a few bytes.
func (s Selector) digest(key string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", s.Queue, s.Prefix, key))
	return hex.EncodeToString(sum[:16])
}

// sortBatch is the most items that one commit sorts, so that a backlog does not hold up other writes.
const sortBatch = 256

// Unsorted returns the next items for [Store.Admit]: those that have arrived or come back, and before them
// those that are parked under the key of another template.
func (r Reader) Unsorted(w Want) ([]*Item, error) {
	arrived, err := r.arrivals(w, sortBatch)
	if err != nil || w.Flow.Template == "" {
		return arrived, err
	}
	condition, args := w.where()
	stale, err := r.items(condition+` AND state = 2 AND keyed_by <> ? ORDER BY seq LIMIT ?`,
		append(args, w.Flow.Template, sortBatch)...)
	return slices.Concat(stale, arrived), err
}

func (r Reader) arrivals(w Want, limit int) ([]*Item, error) {
	condition, args := w.where()
	return r.items(condition+` AND state = 0 ORDER BY seq LIMIT ?`, append(args, limit)...)
}

// Key is what a template has given for an item, or else the reason why it gave nothing.
type Key struct{ Value, Fault string }

// Admit applies flow control to the [Reader.Unsorted] items, in their order, up to the first that lacks a key and has none
// among keys, which are by item id. It can do so while nothing can be claimed.
func (s *Store) Admit(ctx context.Context, w Want, keys map[string]Key) error {
	return s.update(ctx, func(tx *txn) error {
		items, err := tx.Unsorted(w)
		if err != nil {
			return err
		}
		return tx.sortAll(w, items, keys)
	})
}

// Unkeyed returns the first items whose key could not be filled in. Each has the reason as its Error.
func (r Reader) Unkeyed(w Want, limit int) ([]*Item, error) {
	condition, args := w.where()
	return r.items(condition+` AND `+isUnkeyed+` ORDER BY seq LIMIT ?`, append(args, limit)...)
}

// makeReady sorts what needs no key, and lets the items whose time has come be claimed.
func (tx *txn) makeReady(w Want) error {
	first, err := tx.arrivals(w, 1)
	if err != nil {
		return err
	}
	if len(first) > 0 && !w.Flow.LacksKey(first[0]) {
		if first, err = tx.sortKeyed(w); err != nil {
			return err
		}
	}
	// Time has come only as far as the arrivals are sorted, since the next of them may replace an item or join its batch.
	horizon := tx.now
	if len(first) > 0 && first[0].EnqueuedAt.Before(horizon) {
		horizon = first[0].EnqueuedAt
	}
	condition, args := w.where()
	const firstDue = ` AND ` + isHeld + ` AND due BETWEEN 1 AND ? ORDER BY due LIMIT ?`
	due, err := values[int64](tx.Reader, `SELECT seq FROM items WHERE `+condition+firstDue,
		append(args, micros(horizon), sortBatch)...)
	if err != nil {
		return err
	}
	for _, seq := range due {
		if err := tx.exec(`UPDATE items SET state = ? WHERE seq = ?`, ready, seq); err != nil {
			return err
		}
	}
	return nil
}

// sortKeyed sorts the first arrivals that have their keys, and returns the first that is left, if any.
func (tx *txn) sortKeyed(w Want) ([]*Item, error) {
	items, err := tx.arrivals(w, sortBatch)
	if err != nil {
		return nil, err
	}
	if err := tx.sortAll(w, items, nil); err != nil {
		return nil, err
	}
	return tx.arrivals(w, 1)
}

// runsUnderOtherKeys reports whether a run is in flight whose key is not the template's. Any item may share its key.
func (r Reader) runsUnderOtherKeys(w Want) (bool, error) {
	if w.Flow.Template == "" {
		return false, nil
	}
	condition, args := w.where()
	return r.exists(condition+` AND state = 1 AND keyed_by <> ?`, append(args, w.Flow.Template)...)
}

// nextHeld returns when the first item that flow control holds falls due, or the zero time.
func (r Reader) nextHeld(s Selector) (due time.Time, err error) {
	condition, args := s.where()
	err = r.scan(`SELECT (SELECT due FROM items WHERE `+condition+` AND `+isHeld+` AND due > ? ORDER BY due LIMIT 1)`,
		append(args, micros(r.now)), timeColumn{&due})
	return due, err
}

// HeldBack is what flow control makes wait.
type HeldBack struct {
	// Held counts the first items of lines that wait for their time or their batch, and Behind the items after the first.
	Held, Behind int
	// Due is when the next that is held falls due, and RateLifts when a rate that is spent lets a run start. Each may be zero.
	Due, RateLifts time.Time
}

// HeldBack says what the items of a consumer wait for.
func (r Reader) HeldBack(w Want) (h HeldBack, err error) {
	starts, err := r.recentStarts(w.Flow)
	if err != nil {
		return h, err
	}
	h.RateLifts = starts.lifts(w.Flow.Rate)
	if !w.Flow.sorts() {
		return h, nil
	}
	condition, args := w.where()
	count := `(SELECT count(*) FROM items WHERE ` + condition + ` AND `
	if err := r.scan(`SELECT `+count+isHeld+`), `+count+isBehind+`)`, slices.Repeat(args, 2), &h.Held, &h.Behind); err != nil {
		return h, err
	}
	h.Due, err = r.nextHeld(w.Selector)
	return h, err
}
