package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

var errHideMissing = errors.New("hide missing")

// journal keeps an attempt's steps in the store.
type journal struct {
	*attempt
	// ctx is the attempt's, without the run's deadline: a full disk is waited out.
	ctx context.Context
	// cutOff says that the last attempt ended during a tool call.
	cutOff bool
}

func newJournal(ctx context.Context, a *attempt, past []agent.Step) *journal {
	return &journal{attempt: a, ctx: ctx, cutOff: len(past) > 0 && past[len(past)-1].Kind == agent.StepStart}
}

// isProgress reports whether a step shows that the run has got past whatever it died on.
// After a death in a tool call a reply does not, as it may only ask for the same call again.
func (j *journal) isProgress(s agent.Step) bool {
	if s.Kind == agent.StepResult {
		return s.Duration > 0
	}
	return s.Reply != nil && !j.cutOff
}

// Append implements [agent.Journal]. What the steps cost is counted in the same transaction.
func (j *journal) Append(_ context.Context, steps ...agent.Step) error {
	run := *j.run
	encoded, err := j.encode(&run, steps)
	if err != nil {
		return err
	}
	acquit := len(j.items) > 0 && j.items[0].Crashes > 0 && slices.ContainsFunc(steps, j.isProgress)
	write := func(tx *store.Tx) error {
		if err := errors.Join(tx.AppendSteps(run.Name, encoded...), tx.UpdateRun(&run)); err != nil || !acquit {
			return err
		}
		return tx.Acquit(run.Name)
	}
	err = j.Store.Update(context.WithoutCancel(j.ctx), write)
	if err != nil && !j.ownOutbox {
		j.stalled = true
		err = j.persistAfter(j.ctx, err, "a run's journal", write)
	}
	if err != nil {
		return err
	}
	if acquit {
		for _, it := range j.items {
			it.Crashes = 0
		}
	}
	if run.Phase == api.Cancelled {
		j.stop(errCancelled) // now, so that the call that these steps announce is not made
	}
	if run.Usage != j.run.Usage {
		j.run.Model, j.run.Usage, j.run.Cost = run.Model, run.Usage, run.Cost
		j.tell()
	}
	return nil
}

// encode returns steps as they are stored, and charges run for them.
func (a *attempt) encode(run *api.Run, steps []agent.Step) (encoded []json.RawMessage, err error) {
	encoded = make([]json.RawMessage, len(steps))
	for i, step := range steps {
		if encoded[i], err = json.Marshal(step); err != nil {
			return nil, err
		}
		if step.Reply != nil {
			a.charge(run, step.Usage())
		}
	}
	return encoded, nil
}

func recipeOf(r store.Reader, run string) (recipe Recipe, err error) {
	data, err := r.Definition(run)
	if err == nil {
		err = json.Unmarshal(data, &recipe)
	}
	return recipe, err
}

// request reads back what a run was given and, if asked, what it has journalled. known are inputs that need no reading.
func request(r store.Reader, run *api.Run, recipe Recipe, withPast bool, known ...agent.Input) (agent.Request, error) {
	req := agent.Request{
		Definition: recipe.Definition, PageSize: recipe.PageSize, FanIn: recipe.FanIn,
		Message: cmp.Or(run.Subagent.Question, recipe.Message), Vars: recipe.Vars, Started: run.CreationTimestamp, Chat: recipe.Chat,
	}
	if recipe.Stdin != "" {
		req.Inputs = []agent.Input{{ID: "stdin", Source: "stdin", Content: []byte(recipe.Stdin)}}
	}
	for _, id := range run.Hides {
		if i := slices.IndexFunc(known, func(in agent.Input) bool { return in.ID == id }); i >= 0 {
			req.Inputs = append(req.Inputs, known[i])
			continue
		}
		in, err := input(r, id, math.MaxInt64)
		if errors.Is(err, store.ErrNotFound) {
			return req, fmt.Errorf("%w: %s has been deleted", errHideMissing, id)
		} else if err != nil {
			return req, err
		}
		req.Inputs = append(req.Inputs, in)
	}
	if !withPast {
		return req, nil
	}
	steps, err := r.Steps(run.Name, 0)
	req.Past = make([]agent.Step, len(steps))
	for i, step := range steps {
		err = errors.Join(err, json.Unmarshal(step, &req.Past[i]))
	}
	return req, err
}

// input reads a hide of up to maxBytes.
func input(r store.Reader, id string, maxBytes int64) (agent.Input, error) {
	kind, source, content, err := r.HideContent(id, maxBytes)
	return agent.Input{ID: id, Kind: kind, Source: source, From: source, Content: content}, err
}

// Replay executes a stored run again from its journal, with no model and no tool. See [agent.Replay].
func Replay(ctx context.Context, r store.Reader, id string) (*api.Run, agent.Result, error) {
	run, req, err := Journalled(r, id)
	if err != nil {
		return nil, agent.Result{}, err
	}
	result, err := agent.Replay(ctx, req)
	return run, result, err
}
