package work

import (
	"fmt"
	"time"

	"leather/api"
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

// Spent returns the daily budget of an Agent or a Model that holds work back, or nil. Either name may be empty.
func Spent(r store.Reader, cat api.Catalog, agent, model string, now time.Time) (*Exhausted, error) {
	if a := api.Lookup[*api.Agent](cat, api.KindAgent, agent); a != nil {
		if spent, err := checkBudget(r, a.Ref(), a.Spec.Budget.DailyBudget, store.TallyFilter{Agent: agent, Day: now}); spent != nil || err != nil {
			return spent, err
		}
	}
	if m := api.Lookup[*api.Model](cat, api.KindModel, model); m != nil {
		return checkBudget(r, m.Ref(), m.Spec.Budget, store.TallyFilter{Model: model, Day: now})
	}
	return nil, nil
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
