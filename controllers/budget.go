package controllers

import (
	"time"

	"leather/internal/work/budget"
	"leather/reconciler"
	"leather/store"
)

// checkBudget says which daily budget holds the work, if one does. Either name may be empty.
func checkBudget(p *reconciler.Pass, st *store.Store, agentName, model string) error {
	now := st.Now()
	spent, err := budget.Spent(st.Read(p.Context()), p, agentName, model, now)
	if spent == nil {
		return err
	}
	p.RequeueAfter(min(spent.Lifts.Sub(now), time.Minute))
	why := &reconciler.NotReady{Reason: "BudgetExhausted", Message: spent.Message}
	if spent.Of != p.Ref() {
		why.On = &spent.Of
	}
	return why
}
