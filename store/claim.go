package store

import (
	"fmt"

	"leather/api"
)

// suspectCrashes is how many crashes make an item a suspect. Suspects run one
// at a time, so that the one that kills the process does not take its
// neighbours to the dead-letter queue with it.
const suspectCrashes = 2

// Want says what a consumer can take.
type Want struct {
	Selector
	// Concurrency is the most runs that may hold items of the selected queues.
	Concurrency int
	// Serial offers only the head of the queue, and nothing while it is parked or held back.
	Serial bool
	// StartedOnly offers only items whose run can go on from its journal.
	StartedOnly bool
	// NoRetries leaves out the items that have an Error.
	NoRetries bool
	// Collect is the size of a fan-in group; below 2 there are no groups.
	Collect int
	// CollectBy is hide_id, correlation_id or curing_name. Under a prefix, each queue is a group.
	CollectBy string
}

// Room returns how many more runs may take items of the selected queues.
func (r Reader) Room(w Want) (int, error) {
	condition, args := w.where()
	var running int
	err := r.scan(`SELECT count(DISTINCT run) FROM items WHERE `+condition+` AND state = 1`, args, &running)
	return max(w.Concurrency-running, 0), err
}

// Next returns the items of the next run, in arrival order, or none. Items
// that have been tried together stay together. Take them with [Tx.Lease].
func (tx *Tx) Next(w Want) ([]*Item, error) {
	condition, args := w.where()
	if w.Serial {
		condition = `seq = (SELECT min(seq) FROM items WHERE ` + condition + `)`
	}
	if w.NoRetries {
		condition += ` AND error = ''`
	}
	if w.StartedOnly {
		condition += ` AND run <> '' AND (SELECT phase FROM runs WHERE runs.id = items.run) = 'Waiting'`
	}
	condition += fmt.Sprintf(` AND state = 0 AND not_before <= ?
		AND (crashes < %[1]d OR NOT EXISTS (SELECT 1 FROM items WHERE state = 1 AND crashes >= %[1]d))`, suspectCrashes)
	args = append(args, micros(tx.now))
	if w.Collect > 1 {
		return tx.nextGroup(w, condition, args)
	}
	items, err := tx.items(condition+` ORDER BY seq LIMIT 1`+skipLocked, args...)
	if err != nil || len(items) == 0 || items[0].Run == "" {
		return items, err
	}
	return tx.triedTogether(items[0].Queue, items[0].Run)
}

func (tx *Tx) triedTogether(queue, run string) ([]*Item, error) {
	return tx.items(`seq IN (SELECT seq FROM items WHERE run <> '' AND run = ?) AND queue = ? AND state = 0 ORDER BY seq`+skipLocked,
		run, queue)
}

// Lease gives items to a run of a node's incarnation. They stay stored until they
// are removed, and [Tx.Rescue] or [Tx.Reclaim] takes them back if the process dies.
func (tx *Tx) Lease(holder, run string, items ...*Item) error {
	for _, it := range items {
		it.Run = run
	}
	return tx.setState(leased, holder, items)
}

// Rescue lets the items that a dead process held wait again, and counts them.
// It spends no attempt. Only the holder of an SQLite store's [Lock] may call it, before it takes any.
func (tx *Tx) Rescue() (int, error) { return tx.rescueAll(true, `TRUE`) }

const holderGone = `holder NOT IN (SELECT incarnation FROM nodes WHERE incarnation <> '')`

// Reclaim is [Tx.Rescue] for the items and tickets that no living node holds.
func (tx *Tx) Reclaim(crashed bool) (int, error) {
	if err := tx.reclaimTickets(); err != nil {
		return 0, err
	}
	return tx.rescueAll(crashed, holderGone)
}

func (tx *Tx) rescueAll(crashed bool, condition string) (int, error) {
	items, err := tx.items(`state = 1 AND ` + condition + ` ORDER BY seq`)
	if err != nil {
		return 0, err
	}
	for _, it := range items {
		if err := tx.rescue(it, crashed); err != nil {
			return 0, err
		}
	}
	return len(items), nil
}

func (tx *Tx) rescue(it *Item, crashed bool) error {
	tx.touchItem(it)
	tx.touch(Records)
	err := tx.updateVersioned("runs", `phase = ?, error = 'the server stopped during the run'`, []any{api.Waiting},
		`(id = ? OR root <> '' AND root = ?) AND phase = ?`, it.Run, it.Run, api.Running)
	if err != nil {
		return err
	}
	cancelled, err := tx.change(`DELETE FROM items WHERE seq = ? AND (SELECT phase FROM runs WHERE id = ?) = ?`, it.seq, it.Run, api.Cancelled)
	if err != nil || cancelled > 0 {
		return err
	}
	if crashed {
		it.Crashes++
	}
	if crashed && it.Crashes >= suspectCrashes {
		return tx.Move(it.Queue, it) // the others get their turn first
	}
	return tx.exec(`UPDATE items SET state = 0, holder = '', crashes = ? WHERE seq = ?`, it.Crashes, it.seq)
}

// Acquit clears the crashes counted against a run's items, once it has made progress.
func (tx *Tx) Acquit(run string) error {
	tx.touch(everything)
	return tx.exec(`UPDATE items SET crashes = 0 WHERE run <> '' AND run = ?`, run)
}
