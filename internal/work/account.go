package work

import (
	"context"
	"errors"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/llm"
	"leather/store"
)

// Account is whose daily budgets pay for model calls that belong to no run, such as those of an Eval and its judges.
type Account struct {
	Store   *store.Store
	Catalog api.Catalog
	Owner   api.Ref
	Agent   string
	// Charged, if set, is told of the Model after each reply has been counted.
	Charged func(model string)
}

// Model returns a line whose calls wait while the tokens of the Agent or the Model are spent, and count against them.
func (a Account) Model(line *models.Client, name string) agent.Model {
	before := line.Before
	line.Before = func(model string) error {
		if before != nil {
			if err := before(model); err != nil {
				return err
			}
		}
		return checkTokens(a.Store, a.Catalog, a.Agent, model)
	}
	return accountedModel{Model: line, account: a, name: name}
}

// checkTokens returns an outage if the daily tokens of an Agent or a Model are spent, so that the call waits.
func checkTokens(st *store.Store, cat api.Catalog, agent, model string) error {
	spent, err := Spent(st.Read(context.Background()), cat, agent, model, st.Now())
	if spent != nil && spent.Tokens {
		return &llm.OutageError{Reason: api.AlertBudgetExhausted, Err: errors.New(spent.Message)}
	}
	return outage(err)
}

type accountedModel struct {
	agent.Model
	account Account
	name    string
}

// Complete implements [agent.Model].
func (m accountedModel) Complete(ctx context.Context, req llm.Request, waiting func() func()) (*llm.Reply, error) {
	reply, err := m.Model.Complete(ctx, req, waiting)
	if err != nil {
		return nil, err
	}
	usage := reply.Usage
	if usage == (api.Usage{}) {
		usage.PromptTokens = int64(agent.Tokens(req.Messages))
		usage.CompletionTokens = int64(agent.Tokens([]llm.Message{reply.Message}))
	}
	a := m.account
	err = a.Store.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.Spend(a.Owner, a.Agent, m.name, usage) })
	if err != nil {
		return nil, outage(err)
	}
	if a.Charged != nil {
		a.Charged(m.name)
	}
	return reply, nil
}
