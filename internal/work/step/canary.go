package step

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/textx"
	"leather/internal/spec/rollout"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/store"
)

const keptFailureBytes = 300

// Ending is how an attempt has ended, with its outputs filled in.
type Ending struct {
	Attempt *Attempt
	// Serving is the definition that a new run would get.
	Serving  *agent.Definition
	Result   Result
	Err      error
	Decision retry.Decision
}

// ReviewCanaries returns what an attempt adds to the canaries that its items are part of, to be stored with its outcome.
// An item counts once, by its first attempt. If the error is not nil, it takes the place of the attempt's own.
func (s *Agent) ReviewCanaries(ctx context.Context, e Ending) (counts []store.RolloutFunc, instead error) {
	a := e.Attempt
	if len(a.Recipe.Sides) == 0 || a.Run.Attempts > 0 || a.Reopened || !e.Decision.SpendsAttempt() || isInputFault(e.Err) {
		return nil, nil
	}
	v := review{Ending: e, agents: s, reader: s.Store.Read(context.WithoutCancel(ctx))}
	counts, again, err := v.all()
	if err != nil {
		return nil, retry.Postponed(err)
	}
	if again {
		return counts, fallBack(e.Err)
	}
	return counts, nil
}

// isInputFault reports whether an error would be the same on any revision.
func isInputFault(err error) bool {
	_, unreadable := errors.AsType[*document.Error](err)
	return unreadable || errors.Is(err, scope.ErrHideMissing) || errors.Is(err, store.ErrAltered)
}

// review looks back on the first attempt at a run that has sides.
type review struct {
	Ending
	agents *Agent
	reader store.Reader
}

// all returns the counts, and whether the items should run again on the serving revisions.
func (v review) all() (counts []store.RolloutFunc, again bool, err error) {
	a := v.Attempt
	runs := []*api.Run{a.Run}
	if a.Recipe.Definition.HasSteps() {
		runs, err = v.reader.Runs(store.RunFilter{Parent: a.Run.Name})
		if err != nil {
			return nil, false, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Recipe.Sides)) {
		side := a.Recipe.Sides[name]
		item, err := v.item(name, side, runs)
		if err != nil {
			return nil, false, err
		}
		if item.Effort.Runs > 0 && side.isOpen(v.serving(name)) {
			counts = append(counts, rollout.CountItem(name, side.Trial, item))
		}
	}
	if !fails(v.Decision) || !slices.ContainsFunc(runs, v.mayBeToBlame) {
		return counts, false, nil
	}
	effect, err := v.hadEffect(runs)
	return counts, !effect, err
}

func (v review) serving(name string) *agent.Definition {
	if v.Serving.Agent == name {
		return v.Serving
	}
	return v.Serving.Agents[name]
}

// mayBeToBlame reports whether a run is on a candidate, and the failure is its own or follows its answer.
// An agent step that has failed itself has already been given to the serving revision, if it can be.
func (v review) mayBeToBlame(run *api.Run) bool {
	side := v.Attempt.Recipe.Sides[run.Agent]
	return side.Chosen && run.Revision == side.Candidate && (run == v.Attempt.Run || run.Phase == api.Succeeded)
}

// item says how one agent has done. Of several runs, as in a forEach, it has the mean effort, so that items count alike.
func (v review) item(name string, side Side, runs []*api.Run) (item rollout.CanaryItem, err error) {
	item.OnCandidate = side.Chosen
	var total api.Effort
	for _, run := range runs {
		if run.Agent != name || !v.isTrial(run, side) {
			continue
		}
		effort, err := v.effort(run)
		if err != nil {
			return item, err
		}
		total.Add(effort)
		if run != v.Attempt.Run && run.Phase != api.Succeeded {
			item.Failure = v.failure(run, run.Error)
		}
	}
	if total.Runs == 0 {
		return item, nil
	}
	if item.Failure == "" && v.Err != nil {
		item.Failure = v.failure(v.Attempt.Run, v.Err.Error())
	}
	item.Effort = api.Effort{Runs: 1, Tokens: total.Tokens / int64(total.Runs), Seconds: total.Seconds / float64(total.Runs)}
	return item, nil
}

func (v review) failure(run *api.Run, why string) string {
	return run.Name + ": " + textx.Excerpt(v.agents.Runner.Secrets.Scrub(strings.TrimPrefix(why, fellBack)), keptFailureBytes)
}

// isTrial reports whether a run tells of its side: it is on that side's revision and Model, and has come to an end of its own.
func (v review) isTrial(run *api.Run, side Side) bool {
	serving := v.serving(run.Agent)
	if serving == nil {
		return false
	}
	def := side.Pick(serving)
	if run.Revision != def.Revision || run.Model != def.ModelRef {
		return false
	}
	return run == v.Attempt.Run || run.Attempts > 0
}

// effort returns what a run has taken, with the tokens of its subagents. One that was answered from the cache is no run.
func (v review) effort(run *api.Run) (api.Effort, error) {
	journal, err := readJournal(v.reader, run.Name)
	if err != nil {
		return api.Effort{}, err
	}
	if run == v.Attempt.Run {
		for _, data := range v.Result.Unsaved.Steps {
			var s agent.Step
			if err := json.Unmarshal(data, &s); err != nil {
				return api.Effort{}, err
			}
			journal = append(journal, s)
		}
	}
	if agent.WasCached(journal) {
		return api.Effort{}, nil
	}
	effort := agent.EffortOf(journal)
	below, err := v.reader.Runs(store.RunFilter{Root: run.Name})
	for _, subagent := range below {
		effort.Tokens += subagent.Usage.Total()
	}
	return effort, err
}

// hadEffect reports whether a new run might do something to the world a second time.
func (v review) hadEffect(runs []*api.Run) (bool, error) {
	a := v.Attempt
	if !a.Recipe.Definition.HasSteps() {
		return v.agents.hadEffect(v.reader, a.Run, a.Recipe.Definition)
	}
	for _, run := range runs {
		recipe, err := ReadRecipe(v.reader, run.Name)
		if err != nil {
			return false, err
		}
		recipe.Definition.Library.Reopen(v.agents.Catalog)
		effect, err := v.agents.hadEffect(v.reader, run, recipe.Definition)
		if effect || err != nil {
			return effect, err
		}
	}
	journal, err := readJournal(v.reader, a.Run.Name)
	return slices.ContainsFunc(firstBeginnings(journal), v.beginsAnEffect), err
}

// firstBeginnings returns the entries that begin calls, without those that repeat one after a wait and so lack its plan.
func firstBeginnings(journal []agent.Step) (first []agent.Step) {
	begun := map[string]bool{}
	for _, s := range journal {
		if s.Kind == agent.StepBegin && (s.Text != "" || !begun[s.Name]) {
			begun[s.Name] = true
			first = append(first, s)
		}
	}
	return first
}

// beginsAnEffect reports whether an entry begins a command, or a tool's call or a request that is not known to only read.
func (v review) beginsAnEffect(s agent.Step) bool {
	if s.Action == api.ActionAgent {
		return false
	}
	var plan pipeline.Plan
	_ = json.Unmarshal([]byte(s.Text), &plan) // One that has been cut is not known to only read.
	if plan.Tool != "" {
		return v.Attempt.Recipe.Definition.MayChange(v.agents.Runner.Tools, plan.Tool)
	}
	return plan.Request == nil || plan.Method != http.MethodGet && plan.Method != http.MethodHead
}
