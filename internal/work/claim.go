package work

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/store"
)

const (
	// maxCrashes is how often the process may die on an item, with no progress in between.
	maxCrashes = 5
	// holdRecheck is the pause while a model is down or the job quota is taken.
	holdRecheck = time.Second
	// smallInput is the largest hide that is read along with its lease. A larger one would hold up other writes.
	smallInput = 64 << 10
)

// claim is one transaction's worth of taking items.
type claim struct {
	*consumer
	job      *Job
	term     *cluster.Term
	attempts []*attempt
	// more says that another claim may find something at once; due is when one may otherwise.
	more bool
	due  time.Time
}

func (c *claim) abandon() {
	for range c.attempts {
		c.quota.release(false)
	}
}

// lease starts or resumes up to room runs.
func (c *claim) lease(tx *store.Tx, room int) error {
	if c.consumer.job.Load() != c.job {
		return nil // swapped or drained since; a swap pokes
	}
	if err := c.term.CheckLease(tx.Reader); err != nil {
		return err
	}
	free, err := tx.Room(c.job.want)
	if err != nil {
		return err
	}
	for range min(room, free) {
		def := c.job.recipe.Definition
		model, _ := c.Models.Serving(def.ModelRef, def.Model)
		if model == "" || !c.quota.reserve() {
			c.due = tx.Now().Add(holdRecheck)
			return nil
		}
		a, err := c.leaseOne(tx, model)
		if a == nil {
			c.quota.release(false)
			return err
		}
		if c.attempts = append(c.attempts, a); err != nil {
			return err
		}
	}
	c.more = free > room
	return nil
}

func (c *claim) leaseOne(tx *store.Tx, model string) (*attempt, error) {
	want := c.job.want
	spent, err := Spent(tx.Reader, c.Catalog, c.job.recipe.Definition.Agent, model, tx.Now())
	if err != nil {
		return nil, err
	}
	if c.notice(spent); spent != nil {
		if c.due, want.StartedOnly = spent.Lifts, true; spent.Tokens {
			return nil, nil
		}
	}
	credit, err := c.credit(tx)
	if err != nil {
		return nil, err
	}
	if credit == 0 {
		want.StartedOnly, want.NoRetries = true, true // what was interrupted goes on, and what failed waits for a firing
	}
	items, err := tx.Next(want)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		due, err := tx.NextDue(want.Selector, tx.Now())
		c.due = earliest(c.due, due)
		return nil, err
	}
	return c.begin(tx, items, model, credit)
}

// notice tells the controllers of a budget that another node may have spent.
func (c *claim) notice(spent *Exhausted) {
	was := c.heldBy
	if c.heldBy = (api.Ref{}); spent == nil || !c.Node.Shared() {
		return
	}
	if c.heldBy = spent.Of; was != spent.Of {
		c.Changed(spent.Of)
	}
}

func creditMark(lifecycle string) string { return "credit/" + lifecycle }

// credit returns how many more items the latest firing lets the job take, or -1 if there is no such limit.
func (c *claim) credit(tx *store.Tx) (credit int, err error) {
	if c.job.mode != batches {
		return -1, nil
	}
	_, err = tx.Mark(creditMark(c.job.owner.Name), &credit)
	return credit, err
}

func (c *claim) begin(tx *store.Tx, items []*store.Item, model string, credit int) (*attempt, error) {
	a := &attempt{Engine: c.Engine, job: c.job, term: c.term, items: items, cancellationsSeen: c.cancellations.Load()}
	if err := a.findRun(tx); err != nil {
		return nil, err
	}
	if crashes := items[0].Crashes; crashes >= maxCrashes {
		c.more = true
		why := fmt.Sprintf("the server died %d times while working on it", crashes)
		if err := a.dropRun(tx, why); err != nil {
			return nil, err
		}
		_, err := c.bury(tx, c.job, items, why)
		return nil, err
	}
	if credit > 0 && (a.run == nil || items[0].Error != "") {
		if err := tx.SetMark(creditMark(c.job.owner.Name), credit-1); err != nil {
			return nil, err
		}
		items[0].Error = "" // if this try is interrupted, it needs no further firing
	}
	if a.run != nil {
		a.resumed, a.run.Phase, a.run.Error, a.run.Node = true, api.Running, "", a.nodeName()
		return a, errors.Join(tx.UpdateRun(a.run), tx.Lease(c.term.ID, a.run.Name, items...))
	}
	if err := a.startRun(tx, model); err != nil {
		return nil, err
	}
	return a, tx.Lease(c.term.ID, a.run.Name, items...)
}

// findRun sets a.run and a.recipe if the items have a run that can go on.
func (a *attempt) findRun(tx *store.Tx) error {
	if a.items[0].Run == "" {
		return nil
	}
	run, err := tx.Run(a.items[0].Run)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.Phase.Final() {
		return nil
	} else if err != nil {
		return err
	}
	a.run = run
	if a.recipe, err = recipeOf(tx.Reader, run.Name); err != nil {
		return a.dropRun(tx, err.Error())
	}
	def := a.recipe.Definition
	// The job's skills come before the catalog's, which may hold a candidate that is refused.
	for _, member := range def.Members() {
		for _, serving := range a.job.recipe.Definition.Members() {
			member.Library.Share(serving.Library)
		}
	}
	def.Library.Reopen(a.Catalog)
	current := a.job.recipe.Definition
	if gone := missingFor(a.Catalog, run, a.recipe, a.job.owner, current.Agent); gone != (api.Ref{}) {
		return a.dropRun(tx, gone.String()+" was deleted; its item starts again on the current revision")
	}
	a.repoint(def, current)
	if a.lacksTools(def) && !a.lacksTools(current) {
		return a.dropRun(tx, "its model takes no tools; its item starts again on the current revision")
	}
	if run.Owner != a.job.owner && a.Catalog.Get(run.Owner) == nil {
		return tx.AdoptRun(run, a.job.owner)
	}
	return nil
}

// dropRun ends a run that cannot go on. Its items stay.
func (a *attempt) dropRun(tx *store.Tx, why string) error {
	run := a.run
	if a.run = nil; run == nil {
		return nil
	}
	run.Phase, run.Error = api.Failed, why
	return tx.UpdateRun(run)
}

func (a *attempt) startRun(tx *store.Tx, model string) (err error) {
	first, def := a.items[0], a.job.recipe.Definition
	a.recipe = a.job.recipe
	a.run = &api.Run{Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: model, Owner: a.job.owner, Queue: first.Queue, Attempts: first.Attempts, Node: a.nodeName()}
	stored := a.job.stored
	switch a.job.mode {
	case hides:
		for _, it := range a.items {
			if err := a.addInput(tx, it); err != nil {
				return err
			}
		}
	case payloads, batches:
		a.recipe.Vars = variables(first.Payload)
		// A payload that only points at its hide would tell the agent nothing.
		if first.Hide != "" && cmp.Or(a.recipe.Vars["hide_id"], a.recipe.Vars["artifact_id"]) != "" {
			a.run.Hides = []string{first.Hide}
		}
		if stored, err = a.recipe.blob(); err != nil {
			return err
		}
	}
	return tx.StartRun(a.run, stored)
}

// addInput gives the run an item's hide. An item that has only a payload gets one made of it.
func (a *attempt) addInput(tx *store.Tx, it *store.Item) error {
	hide := api.Hide{Header: api.NewHeader(api.KindHide, it.Hide), HideKind: "payload", Source: it.Queue}
	if it.Hide == "" {
		if err := tx.AddHide(&hide, store.NewBlob(it.Payload)); err != nil {
			return err
		}
	}
	a.run.Hides = append(a.run.Hides, hide.Name)
	in, err := input(tx.Reader, hide.Name, smallInput)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) {
		return nil // the run reads it again, and fails if it cannot
	}
	a.inputs = append(a.inputs, in)
	return err
}

// variables returns a payload's fields: strings as they are, and the rest as JSON.
func variables(payload json.RawMessage) map[string]string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(payload, &fields) // what is no object has no fields
	vars := make(map[string]string, len(fields))
	for name, raw := range fields {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		vars[name] = text
	}
	return vars
}
