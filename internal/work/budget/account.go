package budget

import (
	"context"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/work/retry"
	"leather/llm"
)

// Account is whose budgets pay for model calls that belong to no run, such as those of an Eval and its judges.
type Account struct {
	Budgets *Budgets
	Owner   api.Ref
	Agent   string
}

// Model returns a model whose calls wait while the tokens of the Agent or the Model are spent, and count against them.
func (a Account) Model(client *models.Client, name string) agent.Model {
	before := client.Before
	client.Before = func(model string) error {
		if before != nil {
			if err := before(model); err != nil {
				return err
			}
		}
		return a.Budgets.CheckTokens(a.Agent, model)
	}
	return accountedModel{Model: client, account: a, name: name}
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
	if err := a.Budgets.Store.Spend(context.WithoutCancel(ctx), a.Owner, a.Agent, m.name, usage); err != nil {
		return nil, retry.AsOutage(err)
	}
	a.Budgets.Charged(a.Agent, m.name)
	return reply, nil
}
