package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"leather/api"
)

// ErrRunning means that an item is being worked on.
var ErrRunning = errors.New("is running")

// ItemFilter picks items. A field that is unset picks all, except those of leather's own queues.
type ItemFilter struct {
	Selector
	IDs []string
	Key string
	// Until leaves out the items that arrived later.
	Until time.Time
	// Dead picks only dead letters, of leather's own queues too.
	Dead bool
	// After leaves out the items up to that [Item.Position], whether or not the one that had it is still there.
	After int64
}

func (f ItemFilter) where() (string, []any) {
	w := where{sql: `queue NOT LIKE '@%'`}
	if f.Dead {
		w.sql = "TRUE"
	}
	if f.Selector != (Selector{}) {
		w.sql, w.args = f.Selector.where()
	}
	w.add(f.Key != "", "key = ?", f.Key)
	w.add(!f.Until.IsZero(), "enqueued_at <= ?", micros(f.Until))
	w.add(f.Dead, isDead)
	w.add(f.After > 0, "seq > ?", f.After)
	return w.sql, w.args
}

// Position orders the items of all queues by their arrival.
func (it *Item) Position() int64 { return it.seq }

// Items lists the first items of a filter that has no ids, in arrival order. A limit of 0 is all.
func (r Reader) Items(f ItemFilter, limit int) ([]*Item, error) {
	condition, args := f.where()
	return r.items(condition+` ORDER BY seq LIMIT ?`, append(args, cmp.Or(limit, math.MaxInt32))...)
}

// picked is what finds an item again.
type picked struct {
	seq     int64
	state   int
	id, run string
}

// pick returns the items of the ids, which must all be there and not running. With no ids, it returns those that wait.
func (r Reader) pick(f ItemFilter) ([]*picked, error) {
	condition, args := f.where()
	all, err := list(r, func(p *picked) []any { return []any{&p.seq, &p.state, &p.id, &p.run} },
		`SELECT seq, state, id, run FROM items WHERE `+condition+` ORDER BY seq`, args...)
	if err != nil || len(f.IDs) == 0 {
		return slices.DeleteFunc(all, func(p *picked) bool { return p.state > waiting }), err
	}
	named := map[string]*picked{}
	for _, p := range all {
		named[p.id] = p
	}
	var chosen []*picked
	for _, id := range f.IDs {
		switch p := named[id]; {
		case p == nil:
			return nil, fmt.Errorf("item %q %w", id, ErrNotFound)
		case p.state == leased:
			return nil, fmt.Errorf("item %q %w; stop it with leather cancel %s", id, ErrRunning, p.run)
		case !slices.Contains(chosen, p):
			chosen = append(chosen, p)
		}
	}
	return chosen, nil
}

// CountItems returns how many items [Store.RemoveItems] would remove, or its error.
func (r Reader) CountItems(f ItemFilter) (int, error) {
	chosen, err := r.pick(f)
	return len(chosen), err
}

// RemoveItems deletes the items of the filter's ids or, if it has none, those that wait. It cancels the runs that they had
// begun, for the given reason, and counts the items.
func (s *Store) RemoveItems(ctx context.Context, f ItemFilter, reason string) (removed int, err error) {
	return s.tend(ctx, f, func(tx *txn, it *Item) (int, error) { return 1, tx.discard(it, reason) })
}

// TransferItems picks items as [Store.RemoveItems] does, and makes them new arrivals of a queue. A dead letter that goes back to
// where it came from is requeued.
func (s *Store) TransferItems(ctx context.Context, f ItemFilter, queue, reason string) (moved int, err error) {
	return s.tend(ctx, f, func(tx *txn, it *Item) (int, error) {
		switch {
		case it.Queue == queue, it.isDelivery(), it.Queue == OutboundDead:
			return 0, nil
		case it.SourceQueue() == queue && it.Run != "" && it.state <= waiting:
			return tx.requeueRun(it)
		}
		return 1, tx.transfer(it, queue, reason)
	})
}

// tend works through the picked items in short commits. It passes over those that have started or gone meanwhile.
func (s *Store) tend(ctx context.Context, f ItemFilter, do func(*txn, *Item) (int, error)) (total int, err error) {
	chosen, err := s.Read(ctx).pick(f)
	if err != nil {
		return 0, err
	}
	for some := range slices.Chunk(chosen, expireBatch) {
		var n int
		if err := s.update(ctx, func(tx *txn) (err error) {
			n, err = tx.tendEach(some, do)
			return err
		}); err != nil {
			return total, err
		}
		total += n
	}
	return total, nil
}

func (tx *txn) tendEach(chosen []*picked, do func(*txn, *Item) (int, error)) (total int, err error) {
	for _, p := range chosen {
		items, err := tx.items(`seq = ? AND id = ? AND state <> 1`, p.seq, p.id)
		if err != nil {
			return 0, err
		}
		for _, it := range items {
			n, err := do(tx, it)
			if err != nil {
				return 0, err
			}
			total += n
		}
	}
	return total, nil
}

func (tx *txn) transfer(it *Item, queue, reason string) error {
	if err := tx.abandonRun(it, reason); err != nil {
		return err
	}
	moved := it.arrival(tx.now)
	moved.Attempts, moved.Error = 0, ""
	if strings.HasSuffix(queue, DeadSuffix) {
		moved.DiedIn, moved.Error = cmp.Or(it.SourceQueue(), it.Queue), cmp.Or(it.Error, reason)
	}
	return tx.moveItems(queue, moved)
}

// discard deletes an item whose work is not done. One that is leased goes when its run has stopped.
func (tx *txn) discard(it *Item, reason string) error {
	if err := tx.abandonRun(it, reason); err != nil || it.state == leased {
		return err
	}
	return tx.removeItems(it)
}

// abandonRun ends the run that an item had begun. The other items of that run, unless it is in flight, wait for a new one.
func (tx *txn) abandonRun(it *Item, reason string) error {
	if it.Run == "" || it.isOutput() {
		return nil
	}
	_, err := tx.advanceAfter(`UPDATE items SET run = '', state = CASE WHEN line = '' THEN 0 ELSE ? END
		WHERE run <> '' AND run = ? AND state <> 1`, behind, it.Run)
	if err != nil {
		return err
	}
	err = tx.cancelRun(it.Run, reason)
	if errors.Is(err, ErrEnded) || errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Standing returns an item as listings show it.
func (it *Item) Standing() api.QueuedItem {
	shown := api.QueuedItem{Item: it.Item, State: api.ItemWaiting, Due: it.NotBefore}
	switch {
	case it.state == leased:
		shown.State, shown.Due = api.ItemRunning, time.Time{}
	case it.state == parked:
		shown.State = api.ItemParked
	case it.state == held:
		shown.State, shown.Due = api.ItemHeld, it.due
	case it.state == behind, it.state == gathered:
		shown.State = api.ItemBehind
	case strings.HasSuffix(it.Queue, DeadSuffix):
		shown.State = api.ItemDead
	}
	return shown
}
