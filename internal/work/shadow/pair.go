package shadow

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/agent/eval"
	"leather/internal/base/textx"
	"leather/internal/spec/rollout"
	"leather/internal/work/scope"
	"leather/internal/work/step"
	"leather/store"
)

// What is kept of a pair that differs. The serving revision's run has the whole input and answer.
const (
	keptInputBytes  = 500
	keptAnswerBytes = 2000
	keptReasonBytes = 300
)

// pair tries the candidate on the input of a run. It returns nil for a run that is no fair match, which is not counted.
func (s *Shadow) pair(ctx context.Context, state *rollout.State, run *api.Run) (*rollout.Pair, error) {
	past, revisions, err := s.read(s.Store.Read(ctx), state, run)
	if isGone(err) {
		return nil, nil
	}
	if past == nil || err != nil {
		return nil, err
	}
	return s.try(ctx, state.Shadow().Spec, run, past, revisions)
}

func isGone(err error) bool {
	_, unreadable := errors.AsType[*document.Error](err)
	return unreadable || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) ||
		errors.Is(err, scope.ErrHideMissing) || errors.Is(err, step.ErrBadRecipe)
}

// read returns nil unless the run is work that the serving revision did as it would now.
func (s *Shadow) read(r store.Reader, state *rollout.State, run *api.Run) (past *step.PastRun, revisions Revisions, err error) {
	owner := run.Owner
	if run.Step != "" {
		parent, err := r.Run(run.Parent)
		if err != nil {
			return nil, revisions, err
		}
		owner = parent.Owner
	}
	// A subagent's run and a command's may have had any tools and options.
	if owner.Name == "" || run.Parent != "" && run.Step == "" {
		return nil, revisions, nil
	}
	if run.Step != "" {
		owner = api.Ref{Kind: api.KindAgent, Name: s.Agent} // A step runs its agent as it is.
	}
	revisions, err = s.Resolve(r, owner)
	if revisions.Candidate == nil || err != nil {
		return nil, revisions, err
	}
	serving := state.Serving
	if revisions.Serving != nil {
		serving = revisions.Serving.Revision // That covers its subagents, as a run's does.
	}
	if run.Revision != serving {
		return nil, revisions, nil
	}
	past, err = step.ReadPastRun(r, run)
	if err != nil || !isFairMatch(past, run, revisions.Serving) {
		return nil, revisions, err
	}
	return past, revisions, nil
}

// isFairMatch is false for an answer from the cache or a fallback, and if a Lifecycle's overrides have been edited since.
func isFairMatch(past *step.PastRun, run *api.Run, now *agent.Definition) bool {
	was, chat := past.Task.Definition, past.Task.Chat
	if agent.WasCached(past.Journal) || run.Model != was.ModelRef || chat != nil && chat.Compact {
		return false
	}
	return now == nil || was.Model == now.Model && maps.Equal(was.Parameters, now.Parameters) &&
		slices.EqualFunc(was.Turns, now.Turns, func(a, b api.Turn) bool { return a.Prompt == b.Prompt })
}

// try runs the candidate, and compares the answers. It stops at the first call that the journal cannot answer.
func (s *Shadow) try(ctx context.Context, spec api.ShadowSpec, run *api.Run, past *step.PastRun, with Revisions) (
	*rollout.Pair, error,
) {
	trying, stop := context.WithCancel(ctx)
	defer stop()
	journal := &eval.Journal{OnUnanswered: stop}
	for _, entry := range past.Journal {
		_ = journal.Add(entry) // It never fails.
	}
	task := past.Task
	task.Definition = candidateFor(past.Task, with)
	out, err := s.Harness.TryAgain(trying, task, journal)

	input, serving := eval.InputText(task.Inputs, task.Message), journal.Answer(past.Task.Definition)
	var found eval.Agreement
	switch {
	case len(journal.Unanswered) > 0:
		found, err = eval.Agreement{Why: "the journal has no result for " + journal.Unanswered[0], NotComparable: true}, nil
	case err != nil:
	case past.Unrecorded != "":
		found = eval.Agreement{Why: "the run kept no value for {{" + past.Unrecorded + "}}", NotComparable: true}
	case out.Failure != nil:
		found.Why = "the candidate failed: " + out.Failure.Error()
	default:
		// The answer waits for a judge that is away, so that the candidate is not asked for it again.
		err = s.retry(ctx, func() (err error) {
			found, err = s.Harness.Compare(ctx, spec, input, serving, out.Answer)
			return err
		})
	}
	keep := func(text string, most int) string { return textx.Excerpt(s.Harness.Secrets.Scrub(text), most) }
	return &rollout.Pair{
		Difference: api.Difference{
			Run: run.Name, Input: keep(input, keptInputBytes), Why: keep(found.Why, keptReasonBytes),
			Serving: keep(serving, keptAnswerBytes), Candidate: keep(out.Answer, keptAnswerBytes),
		},
		NotComparable: found.NotComparable, ServingEffort: agent.EffortOf(past.Journal), CandidateEffort: out.Effort,
	}, err
}

// candidateFor returns the candidate with what a past run was given beyond its revision: its clock, and its message's options.
func candidateFor(past agent.Task, with Revisions) *agent.Definition {
	def, was, serving := *with.Candidate, past.Definition, with.Serving
	def.Schedule, def.TimeZone = was.Schedule, was.TimeZone
	if past.Chat == nil || serving == nil {
		return &def
	}
	if !reflect.DeepEqual(was.Temperature, serving.Temperature) {
		def.Temperature = was.Temperature
	}
	if !reflect.DeepEqual(was.TopP, serving.TopP) {
		def.TopP = was.TopP
	}
	if was.ReasoningEffort != serving.ReasoningEffort {
		def.ReasoningEffort = was.ReasoningEffort
	}
	if textx.CanonicalJSON(was.OutputSchema) != textx.CanonicalJSON(serving.OutputSchema) {
		def.OutputSchema = was.OutputSchema
	}
	return &def
}
