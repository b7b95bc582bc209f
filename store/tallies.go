package store

import (
	"context"
	"time"

	"leather/api"
)

// Tally counts runs and their tokens. It outlives the runs' retention.
type Tally struct {
	// Failed includes cancelled runs.
	Started, Succeeded, Failed int64
	Usage                      api.Usage
}

// TallyFilter picks what to count. A field that is unset picks all.
type TallyFilter struct {
	Owner api.Ref
	Agent string
	Model string
	// Day picks the local day that holds this time.
	Day time.Time
}

func day(t time.Time) string { return t.Local().Format(time.DateOnly) }

const tallyKeyColumns = 5

var insertTally = insertInto("tallies",
	"owner_name, owner_kind, day, agent, model, started, succeeded, failed, prompt_tokens, completion_tokens",
	`ON CONFLICT (owner_name, owner_kind, day, agent, model) DO UPDATE SET
		started = tallies.started + excluded.started,
		succeeded = tallies.succeeded + excluded.succeeded,
		failed = tallies.failed + excluded.failed,
		prompt_tokens = tallies.prompt_tokens + excluded.prompt_tokens,
		completion_tokens = tallies.completion_tokens + excluded.completion_tokens`).
	merging(tallyKeyColumns, func(into, row []any) {
		for i := tallyKeyColumns; i < len(row); i++ {
			into[i] = into[i].(int64) + row[i].(int64)
		}
	})

// tally counts a subagent as a part of its root: its tokens are the root's, and it is no further run.
// The run of an agent step is a run of its agent, and only its tokens are its parent's owner's.
func (tx *txn) tally(run *api.Run, add Tally) error {
	if run.Root == "" || add == (Tally{}) {
		return tx.addTally(run, run.Model, add)
	}
	payer, err := tx.Run(run.Root)
	if err != nil {
		return err
	}
	if run.Step != "" {
		payer.Agent = run.Agent
		counts := Tally{Started: add.Started, Succeeded: add.Succeeded, Failed: add.Failed}
		if err := tx.addTally(run, run.Model, counts); err != nil {
			return err
		}
	}
	return tx.addTally(payer, run.Model, Tally{Usage: add.Usage})
}

func (tx *txn) addTally(payer *api.Run, model string, add Tally) error {
	if add == (Tally{}) {
		return nil
	}
	return tx.buffer.add(insertTally, payer.Owner.Name, payer.Owner.Kind, day(tx.now), payer.Agent, model,
		add.Started, add.Succeeded, add.Failed, add.Usage.PromptTokens, add.Usage.CompletionTokens)
}

// Spend counts the tokens of a call that belongs to no run.
func (s *Store) Spend(ctx context.Context, owner api.Ref, agent, model string, usage api.Usage) error {
	return s.update(ctx, func(tx *txn) error {
		return tx.tally(&api.Run{Owner: owner, Agent: agent, Model: model}, Tally{Usage: usage})
	})
}

// Tally adds up runs.
func (r Reader) Tally(f TallyFilter) (t Tally, err error) {
	var w where
	w.add(f.Owner.Name != "", "owner_name = ? AND owner_kind = ?", f.Owner.Name, f.Owner.Kind)
	w.add(f.Agent != "", "agent = ?", f.Agent)
	w.add(f.Model != "", "model = ?", f.Model)
	w.add(!f.Day.IsZero(), "day = ?", day(f.Day))
	err = r.scan(`SELECT coalesce(sum(started), 0), coalesce(sum(succeeded), 0), coalesce(sum(failed), 0),
		coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0) FROM tallies WHERE TRUE`+w.sql, w.args,
		&t.Started, &t.Succeeded, &t.Failed, &t.Usage.PromptTokens, &t.Usage.CompletionTokens)
	return t, err
}
