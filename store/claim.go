package store

import (
	"context"
	"encoding/json"
	"errors"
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
	Flow      Flow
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
	// Reopens, if set, says whether a requeued dead letter can go on with its failed run. If not, it gets a new one.
	Reopens func(r Reader, failed *api.Run, first *Item) (bool, error)
}

// NewRun is a run that is yet to be stored.
type NewRun struct {
	Run api.Run
	// Definition is what the run must end on.
	Definition Blob
	// Origin is JSON that is kept with it, or nil.
	Origin json.RawMessage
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
	// Resumed says that the run has had an earlier attempt, and Reopened that it had been given up.
	Resumed, Reopened bool
	// Origin is that of a new run.
	Origin json.RawMessage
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
	result, err = tx.leaseWithinRate(c, want, limit, room)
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

// leaseWithinRate leases up to limit runs. Once the rate is spent, only the runs that have begun go on.
func (tx *txn) leaseWithinRate(c Claim, want Want, limit, room int) (result Claimed, err error) {
	rate := want.Flow.Rate
	recent, err := tx.recentStarts(want.Flow)
	if err != nil {
		return result, err
	}
	lifts := recent.lifts(rate)
	if !lifts.IsZero() {
		want.StartedOnly = true
	} else if rate.Runs > 0 {
		limit = min(limit, recent.left(rate))
	}
	result.Leases, err = tx.leaseUpTo(c, want, min(limit, room))
	if err != nil {
		return result, err
	}
	if len(result.Leases) < min(limit, room) {
		result.Due, err = tx.NextDue(want)
	} else {
		result.More = room > limit
	}
	if err != nil {
		return result, err
	}
	result.Due = earliest(result.Due, lifts)
	return result, tx.countStarts(want.Flow, recent, result.Leases)
}

// spendCredit counts a new run or a retry. It clears the item's error, so that an interruption of this attempt needs no credit.
func (tx *txn) spendCredit(c Claim, credit int, lease *Lease) error {
	if lease.Resumed && !lease.Reopened && lease.Items[0].Error == "" {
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
	blocked, err := r.runsUnderOtherKeys(w)
	if err != nil || blocked {
		return 0, err
	}
	condition, args := w.where()
	runs := `count(*)`
	if w.Collect > 1 || w.Flow.batches() {
		runs = `count(DISTINCT run)`
	}
	var running int
	err = r.scan(`SELECT `+runs+` FROM items WHERE `+condition+` AND state = 1`, args, &running)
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
			want.Flow.hideKeys(items)
			leases = append(leases, lease)
		}
	}
	return leases, nil
}

func (tx *txn) lease(c Claim, items []*Item) (*Lease, error) {
	run, reopened, err := tx.resumeRun(c, items[0])
	if err != nil {
		return nil, err
	}
	lease := &Lease{Run: run, Items: items, Resumed: run != nil, Reopened: reopened}
	if run == nil {
		lease.Run, lease.Origin, err = tx.startRunFor(c, items)
		if err != nil {
			return nil, err
		}
	}
	for _, it := range items {
		it.Run, it.requeued = lease.Run.Name, false
	}
	return lease, tx.setState(leased, c.Holder, items)
}

// resumeRun returns an item's run as Running, or nil if it has none that can go on.
func (tx *txn) resumeRun(c Claim, first *Item) (run *api.Run, reopened bool, err error) {
	if first.Run == "" {
		return nil, false, nil
	}
	run, err = tx.Run(first.Run)
	if errors.Is(err, ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	if run.Phase.Final() {
		reopened, err = tx.reopens(c, run, first)
		if err != nil || !reopened {
			return nil, false, err
		}
		if err := tx.reopen(run.Name); err != nil {
			return nil, false, err
		}
		run.Attempts, run.FinishedAt = first.Attempts, time.Time{}
	}
	run.Phase, run.Error, run.Node = api.Running, "", c.Node
	_, err = tx.saveRun(*run, Progress{})
	return run, reopened, err
}

func (tx *txn) startRunFor(c Claim, items []*Item) (run *api.Run, origin json.RawMessage, err error) {
	fresh, err := c.NewRun(tx.Reader, items)
	if err != nil {
		return nil, nil, err
	}
	fresh.Run.Node, fresh.Run.AskedBy = c.Node, items[0].AskedBy
	err = tx.startRun(&fresh)
	return &fresh.Run, fresh.Origin, err
}

// smallInput is the largest hide that is read along with its lease. A larger one, or a large batch,
// would hold up other writes.
const smallInput = 64 << 10

func (tx *txn) readInputs(leases []*Lease) error {
	var ids []string
	for _, lease := range leases {
		if !lease.Resumed && len(lease.Run.Hides) <= maxRows {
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
