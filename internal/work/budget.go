package work

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent/models"
	"leather/store"
)

// Exhausted is a daily budget that is spent.
type Exhausted struct {
	Of api.Ref
	// Tokens is set for tokensPerDay, which also holds the runs that have begun.
	Tokens  bool
	Lifts   time.Time
	Message string
}

// line returns the run's way to its Model. Each call first looks at the daily
// tokens of the root's Agent and of the Model that takes it. If they are spent, the run
// waits as it does for an outage.
func (a *attempt) line(who models.Caller) *models.Client {
	who.Run = a.run.Name
	line := a.Models.Client(a.recipe.Definition.ModelRef, who)
	line.Before = func(model string) error {
		a.serving = model
		return checkTokens(a.Store, a.Catalog, a.root().run.Agent, model)
	}
	return line
}

// charge adds a reply to a run, under the Model that gave it and at that Model's prices.
func (a *attempt) charge(run *api.Run, usage api.Usage) {
	run.Model = cmp.Or(a.serving, run.Model)
	run.Usage.Add(usage)
	if m := api.Lookup[*api.Model](a.Catalog, api.KindModel, run.Model); m != nil {
		run.Cost += m.Spec.Prices.Cost(usage)
	}
}

// Charged lets the controllers know that an Agent and a Model have spent tokens, and perhaps their budgets.
func (e *Engine) Charged(agent, model string) {
	e.Counted(api.Ref{Kind: api.KindModel, Name: model})
	for _, of := range []struct{ agent, model string }{{agent: agent}, {model: model}} {
		if spent, _ := Spent(e.Store.Read(context.Background()), e.Catalog, of.agent, of.model, e.Store.Now()); spent != nil {
			e.Changed(spent.Of)
		}
	}
}

// Spent returns the daily budget of an Agent or a Model that holds work back, or nil.
// Spent tokens come first, as they hold more. Either name may be empty.
func Spent(r store.Reader, cat api.Catalog, agent, model string, now time.Time) (spent *Exhausted, err error) {
	if a := api.Lookup[*api.Agent](cat, api.KindAgent, agent); a != nil {
		spent, err = checkBudget(r, a.Ref(), a.Spec.Budget.DailyBudget, store.TallyFilter{Agent: agent, Day: now})
		if err != nil || spent != nil && spent.Tokens {
			return spent, err
		}
	}
	if m := api.Lookup[*api.Model](cat, api.KindModel, model); m != nil {
		shared, err := checkBudget(r, m.Ref(), m.Spec.Budget, store.TallyFilter{Model: model, Day: now})
		if err != nil || spent == nil || shared != nil && shared.Tokens {
			return shared, err
		}
	}
	return spent, nil
}

func checkBudget(r store.Reader, of api.Ref, budget api.DailyBudget, today store.TallyFilter) (*Exhausted, error) {
	if budget == (api.DailyBudget{}) {
		return nil, nil
	}
	used, err := r.Tally(today)
	if err != nil {
		return nil, err
	}
	year, month, day := today.Day.Local().Date()
	spent := &Exhausted{Of: of, Lifts: time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)}
	switch {
	case budget.TokensPerDay > 0 && used.Usage.Total() >= budget.TokensPerDay:
		spent.Tokens, spent.Message = true, fmt.Sprintf("%d tokens of its tokensPerDay of %d", used.Usage.Total(), budget.TokensPerDay)
	case budget.RunsPerDay > 0 && used.Started >= budget.RunsPerDay:
		spent.Message = fmt.Sprintf("%d runs of its runsPerDay of %d", used.Started, budget.RunsPerDay)
	default:
		return nil, nil
	}
	spent.Message = fmt.Sprintf("%s has used %s; work waits until %s, or until the budget is raised", of, spent.Message, spent.Lifts.Format(time.RFC3339))
	return spent, nil
}
