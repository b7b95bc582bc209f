package store

import (
	"encoding/json"
	"errors"
	"fmt"

	"leather/api"
)

// ErrEnded means that a run has already succeeded, failed or been cancelled.
var ErrEnded = errors.New("has already ended")

// StartRun stores a new run as Running, with the definition that it must end on.
func (tx *Tx) StartRun(run *api.Run, definition Blob) error {
	tx.stamp(&run.Header, api.KindRun, "run")
	run.Phase = api.Running
	tx.touch(Records)
	err := tx.scan(`SELECT 1 FROM definitions WHERE digest = ?`, []any{definition.digest}, new(int))
	if errors.Is(err, ErrNotFound) {
		err = tx.exec(`INSERT INTO definitions VALUES (?, ?)`, definition.digest, string(definition.data))
	}
	if err != nil {
		return err
	}
	if err := tx.exec(`INSERT INTO runs (id, created_at, size, definition, agent, revision, model, owner_kind, owner_name,
		queue, hides, phase, attempts, error, artifact, prompt_tokens, completion_tokens, cost, finished_at, parent, root, subagent, git_commit, node)
		VALUES (?,?,0,?,?,?,?,?,?,?,?,?,?,'','',0,0,0,0,?,?,?,?,?)`,
		run.Name, micros(run.CreationTimestamp), definition.digest, run.Agent, run.Revision, run.Model,
		run.Owner.Kind, run.Owner.Name, run.Queue, asJSON{run.Hides}, run.Phase, run.Attempts,
		run.Parent, run.Root, asJSON{run.Subagent}, run.Commit, run.Node); err != nil {
		return err
	}
	return tx.tally(run, Tally{Started: 1})
}

// UpdateRun stores a run's phase, attempts, error, artifact, model, usage and cost,
// and adds what is new to the tallies. A run that was cancelled meanwhile stays
// so: its Phase, Error and FinishedAt are set to say that, and its usage still counts.
// A run that ends cancels its children.
func (tx *Tx) UpdateRun(run *api.Run) error {
	var before api.Run
	if err := tx.scan(`SELECT phase, error, finished_at, prompt_tokens, completion_tokens, cached_tokens FROM runs WHERE id = ?`,
		[]any{run.Name}, &before.Phase, &before.Error, moment{&before.FinishedAt},
		&before.Usage.PromptTokens, &before.Usage.CompletionTokens, &before.Usage.CachedTokens); err != nil {
		return fmt.Errorf("run %q: %w", run.Name, err)
	}
	if before.Phase == api.Cancelled {
		run.Phase, run.Error, run.FinishedAt = before.Phase, before.Error, before.FinishedAt
	} else if run.Phase.Final() {
		run.FinishedAt = tx.now
	}
	run.Usage.PromptTokens = max(run.Usage.PromptTokens, before.Usage.PromptTokens)
	run.Usage.CompletionTokens = max(run.Usage.CompletionTokens, before.Usage.CompletionTokens)
	run.Usage.CachedTokens = max(run.Usage.CachedTokens, before.Usage.CachedTokens)
	added := Tally{Usage: api.Usage{
		PromptTokens:     run.Usage.PromptTokens - before.Usage.PromptTokens,
		CompletionTokens: run.Usage.CompletionTokens - before.Usage.CompletionTokens,
	}}
	switch {
	case before.Phase.Final():
	case run.Phase == api.Succeeded:
		added.Succeeded = 1
	case run.Phase.Final():
		added.Failed = 1
	}
	tx.touch(Records)
	if err := tx.exec(`UPDATE runs SET phase = ?, attempts = ?, error = ?, artifact = ?, prompt_tokens = ?, completion_tokens = ?,
		cached_tokens = ?, model = ?, cost = ?, finished_at = ?, subagent = ?, node = ?,
		size = (SELECT coalesce(sum(octet_length(data)), 0) FROM steps WHERE run = runs.id) WHERE id = ?`,
		run.Phase, run.Attempts, run.Error, run.Artifact, run.Usage.PromptTokens, run.Usage.CompletionTokens,
		run.Usage.CachedTokens, run.Model, run.Cost, micros(run.FinishedAt), asJSON{run.Subagent}, run.Node, run.Name); err != nil {
		return err
	}
	if err := tx.tally(run, added); err != nil || !run.Phase.Final() {
		return err
	}
	children, err := values[string](tx.Reader, `SELECT id FROM runs WHERE parent <> '' AND parent = ? AND finished_at = 0`, run.Name)
	for _, child := range children {
		err = errors.Join(err, tx.CancelRun(child, "its parent ended"))
	}
	return err
}

// AdoptRun gives a run to another owner.
func (tx *Tx) AdoptRun(run *api.Run, owner api.Ref) error {
	run.Owner = owner
	tx.touch(Records)
	return tx.exec(`UPDATE runs SET owner_kind = ?, owner_name = ? WHERE id = ?`, owner.Kind, owner.Name, run.Name)
}

// CancelRun ends a run for good, or returns [ErrEnded]. Its items are dropped:
// at once, or by the process that holds them, which [Cancellations] wakes.
func (tx *Tx) CancelRun(id, reason string) error {
	run, err := tx.Run(id)
	if err != nil {
		return err
	}
	if run.Phase.Final() {
		return fmt.Errorf("run %q %w as %s", id, ErrEnded, run.Phase)
	}
	run.Phase, run.Error = api.Cancelled, reason
	tx.touch(Cancellations)
	tx.touch(Approvals)
	tx.touch(Selector{Queue: run.Queue}.Topic())
	return errors.Join(
		tx.UpdateRun(run),
		tx.exec(`DELETE FROM items WHERE run <> '' AND run = ? AND state <> 1`, id),
		tx.exec(`UPDATE approvals SET state = ?, reason = 'the run was cancelled', decided_at = ? WHERE run = ? AND state = ?`,
			api.ApprovalDenied, micros(tx.now), id, api.ApprovalPending))
}

const selectRuns = `SELECT id, created_at, agent, revision, model, owner_kind, owner_name, queue, hides, phase,
	attempts, error, artifact, prompt_tokens, completion_tokens, cached_tokens, cost, finished_at,
	parent, root, subagent, git_commit, node FROM runs`

func runColumns(r *api.Run) []any {
	return recordColumns(&r.Header, api.KindRun, &r.Agent, &r.Revision, &r.Model, &r.Owner.Kind, &r.Owner.Name, &r.Queue,
		asJSON{&r.Hides}, &r.Phase, &r.Attempts, &r.Error, &r.Artifact, &r.Usage.PromptTokens, &r.Usage.CompletionTokens,
		&r.Usage.CachedTokens, &r.Cost, moment{&r.FinishedAt}, &r.Parent, &r.Root, asJSON{&r.Subagent}, &r.Commit, &r.Node)
}

// RunFilter picks runs. A field that is unset picks all.
type RunFilter struct {
	Page
	Owner api.Ref
	Agent string
	Phase api.Phase
	// Parent picks the children of a run, and Root all that descend from one that has no parent.
	Parent, Root string
	// Ended picks those in a final phase, and Open the others.
	Ended, Open bool
}

// Runs lists runs.
func (r Reader) Runs(f RunFilter) ([]*api.Run, error) {
	var w where
	w.add(f.Owner.Name != "", "owner_name = ?", f.Owner.Name)
	w.add(f.Owner.Kind != "", "owner_kind = ?", f.Owner.Kind)
	w.add(f.Agent != "", "agent = ?", f.Agent)
	w.add(f.Phase != "", "phase = ?", f.Phase)
	w.add(f.Parent != "", "parent <> '' AND parent = ?", f.Parent)
	w.add(f.Root != "", "root <> '' AND root = ?", f.Root)
	w.add(f.Ended, "finished_at <> 0")
	w.add(f.Open, "finished_at = 0")
	query, args := w.newest(selectRuns, f.Page)
	return list(r, runColumns, query, args...)
}

// Run returns one run, or [ErrNotFound].
func (r Reader) Run(id string) (*api.Run, error) {
	rows, err := list(r, runColumns, selectRuns+` WHERE id = ?`, id)
	return only("run", id, rows, err)
}

// OpenCommits returns the commits of the runs that have not ended.
func (r Reader) OpenCommits() ([]string, error) {
	return values[string](r, `SELECT DISTINCT git_commit FROM runs WHERE git_commit <> '' AND finished_at = 0`)
}

// Definition returns what a run was started with.
func (r Reader) Definition(run string) (data json.RawMessage, err error) {
	if err := r.scan(`SELECT data FROM definitions WHERE digest = (SELECT definition FROM runs WHERE id = ?)`,
		[]any{run}, (*[]byte)(&data)); err != nil {
		return nil, fmt.Errorf("the definition of run %q: %w", run, err)
	}
	return r.home.adopt(data, r.home.has), nil
}

// AppendSteps adds to a run's journal.
func (tx *Tx) AppendSteps(run string, steps ...json.RawMessage) error {
	tx.touch(Records)
	for _, step := range steps {
		if err := tx.exec(`INSERT INTO steps (run, data) VALUES (?, ?)`, run, string(step)); err != nil {
			return err
		}
	}
	return nil
}

// Steps returns a run's journal, without its first skip steps.
func (r Reader) Steps(run string, skip int) ([]json.RawMessage, error) {
	rows, err := values[[]byte](r, `SELECT data FROM steps WHERE run = ? ORDER BY seq LIMIT 2147483647 OFFSET ?`, run, skip)
	steps := make([]json.RawMessage, len(rows))
	for i, row := range rows {
		steps[i] = row
	}
	return steps, err
}
