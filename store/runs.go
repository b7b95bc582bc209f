package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"leather/api"
)

// ErrEnded means that a run has already succeeded, failed or been cancelled.
var ErrEnded = errors.New("has already ended")

var insertRun = insertInto("runs", `seq, version, id, created_at, size, definition, agent, revision, model, owner_kind, owner_name,
	queue, hides, phase, attempts, error, artifact, prompt_tokens, completion_tokens, cost, finished_at,
	parent, root, subagent, git_commit, node`, "")

// StartRun stores a new run with the definition that it must end on. It is Running unless it has another phase.
func (tx *Tx) StartRun(run *api.Run, definition Blob) error {
	if err := tx.stamp(&run.Header, api.KindRun, "run"); err != nil {
		return err
	}
	if run.Phase != api.Waiting {
		run.Phase = api.Running
	}
	tx.touch(Records)
	if err := tx.addDefinition(definition); err != nil {
		return err
	}
	if err := tx.addLineage(run.Name, run.Hides...); err != nil {
		return err
	}
	err := tx.buffer.add(insertRun, run.ResourceVersion, run.ResourceVersion, run.Name, micros(run.CreationTimestamp), 0,
		definition.digest, run.Agent, run.Revision, run.Model, run.Owner.Kind, run.Owner.Name,
		run.Queue, jsonText(run.Hides), string(run.Phase), run.Attempts, run.Error, "", 0, 0, 0.0, 0,
		run.Parent, run.Root, jsonText(run.Subagent), run.Commit, run.Node)
	if err != nil {
		return err
	}
	return tx.tally(run, Tally{Started: 1})
}

func (tx *Tx) addDefinition(definition Blob) error {
	if slices.Contains(tx.definitions, definition.digest) {
		return nil
	}
	tx.definitions = append(tx.definitions, definition.digest)
	err := tx.scan(`SELECT 1 FROM definitions WHERE digest = ?`, []any{definition.digest}, new(int))
	if errors.Is(err, ErrNotFound) {
		return tx.exec(`INSERT INTO definitions VALUES (?, ?)`, definition.digest, string(definition.data))
	}
	return err
}

// Progress is what a run has done since it was last stored.
type Progress struct {
	// Steps are added to its journal.
	Steps []json.RawMessage
	// Usage is what they cost. The run's own Usage includes it already.
	Usage api.Usage
}

var insertStep = insertInto("steps", "run, data", "")

// saveRun stores a run's progress, and its phase, attempts, error, artifact, model, usage and cost.
// A run that ends cancels its children. One that has been cancelled meanwhile stays so: its Phase,
// Error and FinishedAt are set to say that, and its progress still counts.
func (tx *Tx) saveRun(run *api.Run, progress Progress) error {
	size := 0
	for _, step := range progress.Steps {
		size += len(step)
		if err := tx.buffer.add(insertStep, run.Name, string(step)); err != nil {
			return err
		}
	}
	version, err := tx.nextVersion()
	if err != nil {
		return err
	}
	added := Tally{Usage: progress.Usage}
	if run.Phase.Final() {
		run.FinishedAt = tx.now
	}
	tx.touch(Records)
	const setUsage = `prompt_tokens = ?, completion_tokens = ?, cached_tokens = ?, cost = ?, model = ?, size = size + ?`
	usage := []any{run.Usage.PromptTokens, run.Usage.CompletionTokens, run.Usage.CachedTokens, run.Cost, run.Model, size}
	var hasOpenChildren bool
	err = tx.scan(`UPDATE`+orFail+` runs SET `+setUsage+`, phase = ?, attempts = ?, error = ?, artifact = ?, finished_at = ?,
		subagent = ?, node = ?, version = ? WHERE id = ? AND finished_at = 0
		RETURNING EXISTS (SELECT 1 FROM runs AS child WHERE `+openChildOf+`)`,
		append(usage, string(run.Phase), run.Attempts, run.Error, run.Artifact, micros(run.FinishedAt),
			jsonText(run.Subagent), run.Node, version, run.Name, run.Name), &hasOpenChildren)
	switch {
	case errors.Is(err, ErrNotFound):
		err = tx.scan(`UPDATE runs SET `+setUsage+` WHERE id = ? RETURNING phase, error, finished_at`,
			append(usage, run.Name), &run.Phase, &run.Error, moment{&run.FinishedAt})
	case run.Phase == api.Succeeded:
		added.Succeeded = 1
	case run.Phase.Final():
		added.Failed = 1
	}
	if err != nil {
		return fmt.Errorf("run %q: %w", run.Name, err)
	}
	if err := tx.tally(run, added); err != nil {
		return err
	}
	if hasOpenChildren && run.Phase.Final() {
		return tx.cancelChildren(run.Name)
	}
	return nil
}

const openChildOf = `parent <> '' AND parent = ? AND finished_at = 0`

func (tx *Tx) cancelChildren(parent string) error {
	children, err := values[string](tx.Reader, `SELECT id FROM runs WHERE `+openChildOf, parent)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := tx.CancelRun(child, "its parent ended"); err != nil {
			return err
		}
	}
	return nil
}

// UpdateRun stores a run, and counts the tokens that are new.
func (tx *Tx) UpdateRun(run *api.Run) error {
	before, err := tx.Run(run.Name)
	if err != nil {
		return err
	}
	return tx.saveRun(run, Progress{Usage: api.Usage{
		PromptTokens:     run.Usage.PromptTokens - before.Usage.PromptTokens,
		CompletionTokens: run.Usage.CompletionTokens - before.Usage.CompletionTokens,
	}})
}

// AdoptRun gives a run to another owner.
func (tx *Tx) AdoptRun(run *api.Run, owner api.Ref) error {
	run.Owner = owner
	tx.touch(Records)
	return tx.updateVersioned("runs", `owner_kind = ?, owner_name = ?`, []any{owner.Kind, owner.Name}, `id = ?`, run.Name)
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
	if err := tx.saveRun(run, Progress{}); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM items WHERE run <> '' AND run = ? AND state <> 1`, id); err != nil {
		return err
	}
	return tx.updateVersioned("approvals", `state = ?, reason = 'the run was cancelled', decided_at = ?`,
		[]any{api.ApprovalDenied, micros(tx.now)}, `run = ? AND state = ?`, id, api.ApprovalPending)
}

const selectRuns = `SELECT id, version, created_at, agent, revision, model, owner_kind, owner_name, queue, hides, phase,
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
	return r.relocateAll(data)
}

// AppendSteps adds to a run's journal.
func (tx *Tx) AppendSteps(run string, steps ...json.RawMessage) error {
	tx.touch(Records)
	for _, step := range steps {
		if err := tx.exec(`INSERT INTO steps (run, data) VALUES (?, ?)`, run, string(step)); err != nil {
			return err
		}
		if err := tx.exec(`UPDATE runs SET size = size + ? WHERE id = ?`, len(step), run); err != nil {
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
