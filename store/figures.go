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
	// Waited is the time in which it has waited for a person to decide approvals.
	Waited time.Duration
	// family is the run at the top of its family, under which those are filed.
	family string
}

// Latency returns the time from the run's start to an end, less its waits for a person.
func (f *RunFigures) Latency(end time.Time) time.Duration { return end.Sub(f.Created) - f.Waited }

// FiguresFilter picks runs. A field that is unset picks all.
type FiguresFilter struct {
	Run, Agent                  string
	CreatedSince, FinishedSince time.Time
	// NoAgentSteps leaves out the runs of agent steps, which their parents stand for.
	NoAgentSteps bool
}

// Figures reads many runs much faster than [Reader.Runs] does, in no order.
func (r Reader) Figures(f FiguresFilter) ([]*RunFigures, error) {
	var w where
	w.add(f.Run != "", "id = ?", f.Run)
	w.add(f.Agent != "", "agent = ?", f.Agent)
	w.add(!f.CreatedSince.IsZero(), "created_at >= ?", micros(f.CreatedSince))
	w.add(!f.FinishedSince.IsZero(), "finished_at >= ?", micros(f.FinishedSince))
	w.add(f.NoAgentSteps, "step = ''")
	runs, err := list(r, func(f *RunFigures) []any {
		return []any{&f.Agent, &f.Owner.Kind, &f.Owner.Name, (*string)(&f.Phase), timeColumn{&f.Created}, timeColumn{&f.Finished},
			&f.Usage.PromptTokens, &f.Usage.CompletionTokens, &f.Usage.CachedTokens, &f.Cost, &f.family}
	}, `SELECT agent, owner_kind, owner_name, phase, created_at, finished_at, prompt_tokens, completion_tokens, cached_tokens, cost,
		`+topOfFamily+` FROM runs WHERE TRUE`+w.sql, w.args...)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	return runs, r.addWaits(runs)
}

// topOfFamily looks one level past a run's root, since that of an agent step's subagent is the step's run.
const topOfFamily = `CASE WHEN root = '' THEN id
	ELSE COALESCE((SELECT NULLIF(above.root, '') FROM runs AS above WHERE above.id = runs.root), root) END`

// question is the time from an approval's request to its decision.
type question struct {
	run            string
	asked, decided time.Time
}

// addWaits sets Waited. A family parks as a whole, so each of its runs waits for every question that begins and ends within it.
func (r Reader) addWaits(runs []*RunFigures) error {
	var w where
	w.add(len(runs) == 1, "run = ?", runs[0].family)
	questions, err := list(r, func(q *question) []any { return []any{&q.run, timeColumn{&q.asked}, timeColumn{&q.decided}} },
		`SELECT run, created_at, decided_at FROM approvals WHERE decided_at > created_at`+w.sql+` ORDER BY created_at`, w.args...)
	byFamily := map[string][]*question{}
	for _, q := range questions {
		byFamily[q.run] = append(byFamily[q.run], q)
	}
	for _, run := range runs {
		// At a terminal, a question may stand in line behind another, and that time counts once.
		var counted time.Time
		for _, q := range byFamily[run.family] {
			outlasts := !run.Finished.IsZero() && q.decided.After(run.Finished)
			if q.asked.Before(run.Created) || outlasts || !q.decided.After(counted) {
				continue
			}
			run.Waited += min(q.decided.Sub(q.asked), q.decided.Sub(counted))
			counted = q.decided
		}
	}
	return err
}
