// Package budget holds work back once an Agent or a Model has spent its runs or tokens for the day.
package budget

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/work/retry"
	"leather/llm"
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

// Spent returns the daily budget of an Agent or a Model that holds work back, or nil.
// Spent tokens come first, as they hold more. Either name may be empty.
func Spent(r store.Reader, cat api.Catalog, agent, model string, now time.Time) (*Exhausted, error) {
	own, err := check(r, agentBudget(cat, agent), api.Ref{Kind: api.KindAgent, Name: agent},
		store.TallyFilter{Agent: agent, Day: now})
	if err != nil || own != nil && own.Tokens {
		return own, err
	}
	shared, err := check(r, modelBudget(cat, model), api.Ref{Kind: api.KindModel, Name: model},
		store.TallyFilter{Model: model, Day: now})
	if err != nil || own == nil || shared != nil && shared.Tokens {
		return shared, err
	}
	return own, nil
}

// CountsRuns reports whether the Agent or the Model has a limit on its runs.
func CountsRuns(cat api.Catalog, agent, model string) bool {
	return agentBudget(cat, agent).RunsPerDay > 0 || modelBudget(cat, model).RunsPerDay > 0
}

func agentBudget(cat api.Catalog, name string) api.DailyBudget {
	if a := api.Lookup[*api.Agent](cat, api.KindAgent, name); a != nil {
		return a.Spec.Budget.DailyBudget
	}
	return api.DailyBudget{}
}

func modelBudget(cat api.Catalog, name string) api.DailyBudget {
	if m := api.Lookup[*api.Model](cat, api.KindModel, name); m != nil {
		return m.Spec.Budget
	}
	return api.DailyBudget{}
}

func check(r store.Reader, budget api.DailyBudget, of api.Ref, today store.TallyFilter) (*Exhausted, error) {
	if budget == (api.DailyBudget{}) {
		return nil, nil
	}
	used, err := r.Tally(today)
	if err != nil {
		return nil, err
	}
	year, month, day := today.Day.Local().Date()
	spent := &Exhausted{Of: of, Lifts: time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)}
	var amount string
	switch {
	case budget.TokensPerDay > 0 && used.Usage.Total() >= budget.TokensPerDay:
		spent.Tokens = true
		amount = fmt.Sprintf("%d tokens of its tokensPerDay of %d", used.Usage.Total(), budget.TokensPerDay)
	case budget.RunsPerDay > 0 && used.Started >= budget.RunsPerDay:
		amount = fmt.Sprintf("%d runs of its runsPerDay of %d", used.Started, budget.RunsPerDay)
	default:
		return nil, nil
	}
	spent.Message = fmt.Sprintf("%s has used %s; work waits until %s, or until the budget is raised",
		of, amount, spent.Lifts.Format(time.RFC3339))
	return spent, nil
}

// Budgets checks the daily budgets of a catalog against the store's tallies.
type Budgets struct {
	Store   *store.Store
	Catalog api.Catalog
	// Counted is told of a Model whose counters have moved, and Changed of a resource whose budget is spent.
	Counted, Changed func(api.Ref)
}

// CheckTokens returns an outage if the daily tokens of an Agent or a Model are spent, so that the call waits.
func (b *Budgets) CheckTokens(agent, model string) error {
	r := b.Store.Read(context.Background())
	spent, err := Spent(r, b.Catalog, agent, model, r.Now())
	if spent != nil && spent.Tokens {
		return &llm.OutageError{Reason: api.AlertBudgetExhausted, Err: errors.New(spent.Message)}
	}
	return retry.AsOutage(err)
}

// Charged lets the controllers know that an Agent and a Model have spent something, and perhaps their budgets.
func (b *Budgets) Charged(agent, model string) {
	b.Counted(api.Ref{Kind: api.KindModel, Name: model})
	b.reportIfSpent(agent, "")
	b.reportIfSpent("", model)
}

func (b *Budgets) reportIfSpent(agent, model string) {
	r := b.Store.Read(context.Background())
	spent, _ := Spent(r, b.Catalog, agent, model, r.Now()) // The next claim or call reports a store that cannot be read.
	if spent != nil {
		b.Changed(spent.Of)
	}
}
