package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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

// Claim is a consumer's request for work.
type Claim struct {
	// Holder is the incarnation of the node that takes the leases, and Node its name. Both are empty on SQLite.
	Holder, Node string
	// Plan says what to take and for how many runs at most, by what is stored at that moment.
	Plan func(Reader) (want Want, limit int, err error)
	// Credit, if set, is the key of a mark that counts how many more items may be taken. Each claim then takes one at most.
	// An item that was only interrupted needs none.
	Credit string
	// NewRun returns the run for items that have none that can go on.
	NewRun func(r Reader, items []*Item) (NewRun, error)
}

// NewRun is a run that is yet to be stored.
type NewRun struct {
	Run api.Run
	// Definition is what the run must end on.
	Definition Blob
	// Hides are those of its inputs that are yet to be stored too.
	Hides []NewHide
}

// Claimed is the result of a [Claim].
type Claimed struct {
	Leases []*Lease
	// More says that another claim may find something at once.
	More bool
	// Due is when the first item that is held back falls due, if the claim had room for more than it found.
	Due time.Time
}

// Lease is a run with the items that it holds. They stay stored until [Store.Settle],
// and are taken back if the process dies.
type Lease struct {
	Run   *api.Run
	Items []*Item
	// Resumed says that the run has had an earlier attempt.
	Resumed bool
	// Inputs are those hides of a new run that are small enough to be read along with the lease.
	Inputs []Input
}

// Claim leases items in arrival order, and starts or resumes their runs. Items that have been tried together stay together.
// It writes the result before it returns, so that it is there too when [Store.Resolve] finds the commit.
func (s *Store) Claim(ctx context.Context, claim Claim, result *Claimed) error {
	return s.update(ctx, claim.into(result))
}

// OfferClaim prepares [Store.Claim] for the channel of [Store.Follow].
func OfferClaim(ctx context.Context, claim Claim, result *Claimed) *Write {
	return newWrite(ctx, claim.into(result))
}

func (c Claim) into(result *Claimed) func(*txn) error {
	return func(tx *txn) (err error) {
		*result, err = tx.claim(c)
		return err
	}
}

func (tx *txn) claim(c Claim) (result Claimed, err error) {
	want, limit, err := c.Plan(tx.Reader)
	if err != nil || limit == 0 {
		return result, err
	}
	room, err := tx.room(want)
	if err != nil || room == 0 {
		return result, err
	}
	credit := 0
	if c.Credit != "" {
		if _, err := tx.Mark(c.Credit, &credit); err != nil {
			return result, err
		}
		limit = 1
		want.NoRetries = credit == 0
		want.StartedOnly = want.StartedOnly || credit == 0
	}
	result.Leases, err = tx.leaseUpTo(c, want, min(limit, room))
	if err != nil {
		return result, err
	}
	if len(result.Leases) < min(limit, room) {
		result.Due, err = tx.NextDue(want.Selector)
	} else {
		result.More = room > limit
	}
	if err != nil || len(result.Leases) == 0 {
		return result, err
	}
	if credit > 0 {
		if err := tx.spendCredit(c, credit, result.Leases[0]); err != nil {
			return result, err
		}
	}
	return result, tx.readInputs(result.Leases)
}

// spendCredit counts a new run or a retry. It clears the item's error, so that an interruption of this attempt needs no credit.
func (tx *txn) spendCredit(c Claim, credit int, lease *Lease) error {
	if lease.Resumed && lease.Items[0].Error == "" {
		return nil
	}
	lease.Items[0].Error = ""
	if err := tx.setState(leased, c.Holder, lease.Items); err != nil {
		return err
	}
	return tx.setMark(c.Credit, credit-1)
}

func (tx *txn) refundCredit(key string) error {
	var credit int
	if _, err := tx.Mark(key, &credit); err != nil {
		return err
	}
	return tx.setMark(key, credit+1)
}

// room returns how many more runs may take items of the selected queues.
func (r Reader) room(w Want) (int, error) {
	condition, args := w.where()
	runs := `count(*)`
	if w.Collect > 1 {
		runs = `count(DISTINCT run)`
	}
	var running int
	err := r.scan(`SELECT `+runs+` FROM items WHERE `+condition+` AND state = 1`, args, &running)
	return max(w.Concurrency-running, 0), err
}

func (tx *txn) leaseUpTo(c Claim, want Want, limit int) (leases []*Lease, err error) {
	for more := true; more && len(leases) < limit; {
		var batches [][]*Item
		batches, more, err = tx.next(want, limit-len(leases))
		if err != nil {
			return nil, err
		}
		for _, items := range batches {
			lease, err := tx.lease(c, items)
			if err != nil {
				return nil, err
			}
			leases = append(leases, lease)
		}
	}
	return leases, nil
}

// next returns the items of each of the next runs, up to limit. With more, it should be asked again once those are leased.
func (tx *txn) next(w Want, limit int) (batches [][]*Item, more bool, err error) {
	condition, args := w.claimable(tx.now)
	if w.Collect > 1 {
		group, err := tx.nextGroup(w, condition, args)
		if err != nil || len(group) == 0 {
			return nil, false, err
		}
		return [][]*Item{group}, true, nil
	}
	items, err := tx.items(condition+` ORDER BY seq LIMIT ?`+skipLocked, append(args, limit)...)
	if err != nil {
		return nil, false, err
	}
	for _, it := range items {
		if it.Run == "" && it.Crashes < suspectCrashes {
			batches = append(batches, []*Item{it})
			continue
		}
		// Leasing this one changes which of the others may be taken.
		batch := []*Item{it}
		if it.Run != "" {
			batch, err = tx.triedTogether(it.Queue, it.Run)
		}
		return append(batches, batch), true, err
	}
	return batches, false, nil
}

var noOtherSuspect = fmt.Sprintf(
	` AND (crashes < %[1]d OR NOT EXISTS (SELECT 1 FROM items WHERE state = 1 AND crashes >= %[1]d))`, suspectCrashes)

// claimable returns the condition for an item that the consumer may take now.
func (w Want) claimable(now time.Time) (condition string, args []any) {
	condition, args = w.where()
	if w.Serial {
		condition = `seq = (SELECT min(seq) FROM items WHERE ` + condition + `)`
	}
	if w.NoRetries {
		condition += ` AND error = ''`
	}
	if w.StartedOnly {
		condition += ` AND run <> '' AND (SELECT phase FROM runs WHERE runs.id = items.run) = 'Waiting'`
	}
	return condition + ` AND state = 0 AND not_before <= ?` + noOtherSuspect, append(args, micros(now))
}

func (tx *txn) triedTogether(queue, run string) ([]*Item, error) {
	return tx.items(`seq IN (SELECT seq FROM items WHERE run <> '' AND run = ?) AND queue = ? AND state = 0 ORDER BY seq`+skipLocked,
		run, queue)
}

func (tx *txn) lease(c Claim, items []*Item) (*Lease, error) {
	run, err := tx.resumeRun(items[0].Run, c.Node)
	if err != nil {
		return nil, err
	}
	lease := &Lease{Run: run, Items: items, Resumed: run != nil}
	if run == nil {
		lease.Run, err = tx.startRunFor(c, items)
		if err != nil {
			return nil, err
		}
	}
	for _, it := range items {
		it.Run = lease.Run.Name
	}
	return lease, tx.setState(leased, c.Holder, items)
}

// resumeRun returns the run of that id as Running, or nil if there is none that can go on.
func (tx *txn) resumeRun(id, node string) (*api.Run, error) {
	if id == "" {
		return nil, nil
	}
	run, err := tx.Run(id)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil || run.Phase.Final() {
		return nil, err
	}
	run.Phase, run.Error, run.Node = api.Running, "", node
	_, err = tx.saveRun(*run, Progress{})
	return run, err
}

func (tx *txn) startRunFor(c Claim, items []*Item) (*api.Run, error) {
	fresh, err := c.NewRun(tx.Reader, items)
	if err != nil {
		return nil, err
	}
	if err := tx.addEffects(Effects{Hides: fresh.Hides}); err != nil {
		return nil, err
	}
	fresh.Run.Node, fresh.Run.AskedBy = c.Node, items[0].AskedBy
	return &fresh.Run, tx.startRun(&fresh.Run, fresh.Definition)
}

// smallInput is the largest hide that is read along with its lease. A larger one would hold up other writes.
const smallInput = 64 << 10

func (tx *txn) readInputs(leases []*Lease) error {
	var ids []string
	for _, lease := range leases {
		if !lease.Resumed {
			ids = append(ids, lease.Run.Hides...)
		}
	}
	for some := range slices.Chunk(ids, maxRows) {
		inputs, err := tx.inputs(some, smallInput)
		if err != nil {
			return err
		}
		for _, lease := range leases {
			for _, in := range inputs {
				if slices.Contains(lease.Run.Hides, in.ID) && in.intact() {
					lease.Inputs = append(lease.Inputs, *in)
				}
			}
		}
	}
	return nil
}
