package store

import (
	"time"

	"leather/api"
)

// RunFigures is as much of a run as statistics need.
type RunFigures struct {
	// Agent is empty for a run of steps, whose usage is that of its agents' runs.
	Agent             string
	Owner             api.Ref
	Phase             api.Phase
	Created, Finished time.Time
	Usage             api.Usage
	Cost              float64
}

// FiguresFilter picks runs. A field that is unset picks all.
type FiguresFilter struct {
	Agent                       string
	CreatedSince, FinishedSince time.Time
	// NoAgentSteps leaves out the runs of agent steps, which their parents stand for.
	NoAgentSteps bool
}

// Figures reads many runs much faster than [Reader.Runs] does, in no order.
func (r Reader) Figures(f FiguresFilter) ([]*RunFigures, error) {
	var w where
	w.add(f.Agent != "", "agent = ?", f.Agent)
	w.add(!f.CreatedSince.IsZero(), "created_at >= ?", micros(f.CreatedSince))
	w.add(!f.FinishedSince.IsZero(), "finished_at >= ?", micros(f.FinishedSince))
	w.add(f.NoAgentSteps, "step = ''")
	return list(r, func(f *RunFigures) []any {
		return []any{&f.Agent, &f.Owner.Kind, &f.Owner.Name, (*string)(&f.Phase), timeColumn{&f.Created}, timeColumn{&f.Finished},
			&f.Usage.PromptTokens, &f.Usage.CompletionTokens, &f.Usage.CachedTokens, &f.Cost}
	}, `SELECT agent, owner_kind, owner_name, phase, created_at, finished_at, prompt_tokens, completion_tokens, cached_tokens, cost
		FROM runs WHERE TRUE`+w.sql, w.args...)
}
