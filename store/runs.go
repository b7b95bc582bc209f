package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
)

// ErrEnded means that a run has already succeeded, failed or been cancelled.
var ErrEnded = errors.New("has already ended")

var insertRun = insertInto("runs", `seq, version, id, created_at, size, definition, agent, revision, model,
	owner_kind, owner_name, queue, hides, phase, attempts, error, artifact, prompt_tokens, completion_tokens, cost, finished_at,
	parent, root, subagent, git_commit, node, asked_by, step, origin`, "")

// Start stores a new run that has no items, and completes its header. It is Running unless it is given as Waiting.
func (s *Store) Start(ctx context.Context, fresh *NewRun) error {
	given := fresh.Run
	return s.update(ctx, func(tx *txn) error {
		fresh.Run = given
		return tx.startRun(fresh)
	})
}

func (tx *txn) startRun(fresh *NewRun) error {
	run, definition, origin := &fresh.Run, fresh.Definition, fresh.Origin
	if err := tx.addEffects(Effects{Hides: fresh.Hides}); err != nil {
		return err
	}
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
	err := tx.buffer.add(insertRun, run.ResourceVersion, run.ResourceVersion, run.Name, micros(run.CreationTimestamp), len(origin),
		definition.digest, run.Agent, run.Revision, run.Model, run.Owner.Kind, run.Owner.Name,
		run.Queue, jsonText(run.Hides), string(run.Phase), run.Attempts, run.Error, "", 0, 0, 0.0, 0,
		run.Parent, run.Root, jsonText(run.Subagent), run.Commit, run.Node, run.AskedBy, run.Step, string(origin))
	if err != nil {
		return err
	}
	return tx.tally(run, Tally{Started: 1})
}

func (tx *txn) addDefinition(definition Blob) error {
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
	// Usage and Cost are what they took, and are added to the stored run's.
	Usage api.Usage
	Cost  float64
	// ClearCrashes forgets the crashes counted against its items, since it has got past whatever it died on.
	ClearCrashes bool
}

// Record stores a run as it stands, with its progress. It sets cancelled if the run has been cancelled meanwhile.
// It does so before it returns, so that the answer is there too when [Store.Resolve] finds the commit.
func (s *Store) Record(ctx context.Context, run *api.Run, progress Progress, cancelled *bool) error {
	return s.update(ctx, func(tx *txn) (err error) {
		*cancelled, err = tx.saveRun(*run, progress)
		return err
	})
}

var insertStep = insertInto("steps", "run, data", "")

// saveRun stores a run's progress, and its phase, attempts, error, artifact and model.
// A run that ends cancels its children. One that has been cancelled meanwhile stays so, and only its progress counts.
func (tx *txn) saveRun(run api.Run, progress Progress) (cancelled bool, err error) {
	size, err := tx.addProgress(run, progress)
	if err != nil {
		return false, err
	}
	cancelled, hasOpenChildren, err := tx.updateRun(run, progress, size)
	if err != nil {
		return false, fmt.Errorf("run %q: %w", run.Name, err)
	}
	if err := tx.addToParent(run, progress); err != nil {
		return false, err
	}
	added := Tally{Usage: progress.Usage}
	ends := run.Phase.Final() && !cancelled
	if ends && run.Phase == api.Succeeded {
		added.Succeeded = 1
	} else if ends {
		added.Failed = 1
	}
	if err := tx.tally(&run, added); err != nil {
		return false, err
	}
	// A run that has been cancelled may have created a child before it heard of that.
	if cancelled || ends && hasOpenChildren {
		return cancelled, tx.cancelChildren(run.Name)
	}
	return cancelled, nil
}

// addToParent lets a run of steps show what its agents have spent. Budgets count that once, by the agents' own runs.
func (tx *txn) addToParent(run api.Run, added Progress) error {
	if run.Step == "" || added.Usage == (api.Usage{}) {
		return nil
	}
	return tx.updateVersioned("runs", `prompt_tokens = prompt_tokens + ?, completion_tokens = completion_tokens + ?,
		cached_tokens = cached_tokens + ?, cost = cost + ?`,
		[]any{added.Usage.PromptTokens, added.Usage.CompletionTokens, added.Usage.CachedTokens, added.Cost}, `id = ?`, run.Parent)
}

// addProgress returns how many bytes it has added to the journal.
func (tx *txn) addProgress(run api.Run, progress Progress) (size int, err error) {
	tx.touch(Records)
	for _, step := range progress.Steps {
		size += len(step)
		if err := tx.buffer.add(insertStep, run.Name, string(step)); err != nil {
			return 0, err
		}
	}
	if !progress.ClearCrashes {
		return size, nil
	}
	tx.touch(everything) // Suspects in other queues wait for this one.
	return size, tx.exec(`UPDATE items SET crashes = 0 WHERE run <> '' AND run = ?`, cmp.Or(run.Root, run.Name))
}

func (tx *txn) updateRun(run api.Run, added Progress, addedSize int) (cancelled, hasOpenChildren bool, err error) {
	version, err := tx.nextVersion()
	if err != nil {
		return false, false, err
	}
	var finished time.Time
	if run.Phase.Final() {
		finished = tx.now
	}
	const setUsage = `prompt_tokens = prompt_tokens + ?, completion_tokens = completion_tokens + ?,
		cached_tokens = cached_tokens + ?, cost = cost + ?, size = size + ?, model = ?`
	usage := []any{
		added.Usage.PromptTokens, added.Usage.CompletionTokens, added.Usage.CachedTokens, added.Cost, addedSize, run.Model,
	}
	state := []any{
		string(run.Phase), run.Attempts, run.Error, run.Artifact, micros(finished), jsonText(run.Subagent), run.Node, version,
	}
	update := `UPDATE` + orFail + ` runs SET ` + setUsage + `,
		phase = ?, attempts = ?, error = ?, artifact = ?, finished_at = ?, subagent = ?, node = ?, version = ?
		WHERE id = ? AND finished_at = 0`
	args := slices.Concat(usage, state, []any{run.Name})
	// Nearly every run is open and has no open child, and takes this one statement.
	const childless = ` AND NOT EXISTS (SELECT 1 FROM runs AS child WHERE ` + openChildOf + `)`
	changed, err := tx.change(update+childless, append(args, run.Name)...)
	if err != nil || changed > 0 {
		return false, false, err
	}
	changed, err = tx.change(update, args...)
	if err != nil || changed > 0 {
		return false, true, err
	}
	changed, err = tx.change(`UPDATE runs SET `+setUsage+` WHERE id = ?`, append(usage, run.Name)...)
	if err != nil {
		return true, false, err
	}
	if changed == 0 {
		return true, false, ErrNotFound
	}
	return true, false, tx.reindex("runs", run.Name)
}

const openChildOf = `parent <> '' AND parent = ? AND finished_at = 0`

const parentEnded = "its parent ended"

func (tx *txn) cancelChildren(parent string) error {
	children, err := values[string](tx.Reader, `SELECT id FROM runs WHERE `+openChildOf, parent)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := tx.cancelRun(child, parentEnded); err != nil {
			return err
		}
	}
	return nil
}

// AdoptRun gives a run to another owner.
func (s *Store) AdoptRun(ctx context.Context, id string, owner api.Ref) error {
	return s.update(ctx, func(tx *txn) error {
		tx.touch(Records)
		return tx.updateVersioned("runs", `owner_kind = ?, owner_name = ?`, []any{owner.Kind, owner.Name}, `id = ?`, id)
	})
}

// Redefine gives a run another definition to go on with, and the revision and commit that run has.
func (s *Store) Redefine(ctx context.Context, run *api.Run, definition Blob) error {
	return s.update(ctx, func(tx *txn) error {
		tx.touch(Records)
		if err := tx.addDefinition(definition); err != nil {
			return err
		}
		return tx.updateVersioned("runs", `definition = ?, revision = ?, git_commit = ?`,
			[]any{definition.digest, run.Revision, run.Commit}, `id = ?`, run.Name)
	})
}

// cancelRun ends a run for good, or returns [ErrEnded]. Its items are dropped:
// at once, or by the process that holds them, which [Cancellations] wakes.
func (tx *txn) cancelRun(id, reason string) error {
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
	if _, err := tx.saveRun(*run, Progress{}); err != nil {
		return err
	}
	if _, err := tx.advanceAfter(`DELETE FROM items WHERE run <> '' AND run = ? AND state <> 1`, id); err != nil {
		return err
	}
	return tx.updateVersioned("approvals", `state = ?, reason = 'the run was cancelled', decided_at = ?`,
		[]any{api.ApprovalDenied, micros(tx.now)}, `run = ? AND state = ?`, id, api.ApprovalPending)
}

const selectRuns = `SELECT id, version, created_at, agent, revision, model, owner_kind, owner_name, queue, hides, phase,
	attempts, error, artifact, prompt_tokens, completion_tokens, cached_tokens, cost, finished_at,
	parent, root, subagent, git_commit, node, asked_by, step FROM runs`

func runColumns(r *api.Run) []any {
	return recordColumns(&r.Header, api.KindRun, &r.Agent, &r.Revision, &r.Model, &r.Owner.Kind, &r.Owner.Name, &r.Queue,
		asJSON{&r.Hides}, &r.Phase, &r.Attempts, &r.Error, &r.Artifact, &r.Usage.PromptTokens, &r.Usage.CompletionTokens,
		&r.Usage.CachedTokens, &r.Cost, timeColumn{&r.FinishedAt}, &r.Parent, &r.Root, asJSON{&r.Subagent}, &r.Commit,
		&r.Node, &r.AskedBy, &r.Step)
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

// Origin returns the [NewRun.Origin] of a run.
func (r Reader) Origin(run string) (origin json.RawMessage, err error) {
	err = r.scan(`SELECT origin FROM runs WHERE id = ?`, []any{run}, (*[]byte)(&origin))
	return origin, err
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
