package step

import (
	"cmp"
	"encoding/json"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/budget"
	"leather/store"
)

// bill charges one attempt's model calls to its run and to the daily budgets.
type bill struct {
	budgets *budget.Budgets
	catalog api.Catalog
	owner   api.Ref
	// payer is the Agent at the root of the family.
	payer string
	// serving is the Model that took the latest call, which may be a fallback.
	serving string
}

// beforeCall makes the run wait, as it does for an outage, if the tokens of the payer or of the Model are spent.
func (b *bill) beforeCall(model string) error {
	b.serving = model
	return b.budgets.CheckTokens(b.payer, model)
}

// charge adds what steps cost to a run, under the Model that served and at its prices. It returns them as they are stored.
func (b *bill) charge(run *api.Run, steps []agent.Step) (progress store.Progress, err error) {
	for _, step := range steps {
		encoded, err := json.Marshal(step)
		if err != nil {
			return progress, err
		}
		progress.Steps = append(progress.Steps, encoded)
		if step.Reply == nil {
			continue
		}
		usage := step.Usage()
		progress.Usage.Add(usage)
		run.Usage.Add(usage)
		run.Model = cmp.Or(b.serving, run.Model)
		if m := api.Lookup[*api.Model](b.catalog, api.KindModel, run.Model); m != nil {
			cost := m.Spec.Prices.Cost(usage)
			progress.Cost += cost
			run.Cost += cost
		}
	}
	return progress, nil
}

// stored lets the controllers know that counters, and perhaps budgets, have moved.
func (b *bill) stored(model string) {
	b.budgets.Counted(b.owner)
	b.budgets.Charged(b.payer, model)
}
