package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/store"
)

// approvals decides the calls of one member of a family that need a person's consent.
type approvals struct {
	store  *store.Store
	member *member
}

// approver returns [agent.Guards.Approve] for a member.
func approver(st *store.Store, m *member) func(context.Context, agent.Call) (agent.Decision, error) {
	a, terminal := approvals{st, m}, m.attempt.Terminal
	switch {
	case terminal == nil:
		return a.fromStore
	case terminal.StandIn != nil:
		return pipeline.ApproveAll
	case terminal.Ask == nil:
		return nil
	case m.parent == nil:
		return a.fromTerminal
	}
	return a.fromTerminalInTurn
}

// fromStore answers from the recorded decision, and parks the run if there is none.
func (a approvals) fromStore(ctx context.Context, call agent.Call) (agent.Decision, error) {
	approval := a.approvalOf(call)
	found, err := a.store.Read(ctx).Approvals(store.ApprovalFilter{Run: approval.Run, Call: approval.Call})
	if err != nil {
		return agent.Decision{}, retry.AsOutage(err)
	}
	if len(found) == 0 {
		return agent.Decision{}, &ParkedError{approval}
	}
	return agent.Decision{Approved: found[0].State == api.ApprovalApproved, Reason: found[0].Reason}, nil
}

func (a approvals) fromTerminal(ctx context.Context, call agent.Call) (agent.Decision, error) {
	asked := a.store.Now()
	decision, by, err := a.member.attempt.Terminal.Ask(ctx, call)
	if err != nil {
		return decision, err
	}
	record := store.Decision{State: api.ApprovalDenied, Reason: decision.Reason, By: by}
	if decision.Approved {
		record.State = api.ApprovalApproved
	}
	approval := a.approvalOf(call)
	approval.CreationTimestamp = asked
	return decision, a.store.AddDecidedApproval(ctx, *approval, record)
}

// fromTerminalInTurn asks for a subagent, once the root waits and no other subagent is asking.
func (a approvals) fromTerminalInTurn(ctx context.Context, call agent.Call) (agent.Decision, error) {
	root, run := a.member.root(), a.member.attempt.Run
	select {
	case <-root.terminalFree:
	case <-ctx.Done():
		return agent.Decision{}, context.Cause(ctx)
	}
	defer func() { root.terminalFree <- struct{}{} }()
	risk := fmt.Sprintf("%s (%s) asks: %s", run.Subagent.ID, cmp.Or(run.Subagent.Name, run.Agent), call.Risk)
	call.Risk = strings.TrimSuffix(risk, ": ")
	return a.fromTerminal(root.terminalCtx, call)
}

// approvalOf files the call of a subagent or an agent step under the run at the top, which is the
// one that the decision lets go on.
func (a approvals) approvalOf(call agent.Call) *api.Approval {
	run := a.member.attempt.Run
	if a.member.parent != nil {
		call.Key = run.Subagent.ID + "/" + call.Key
	}
	root := a.member.root().attempt
	parks := root.Run
	if root.parent != nil {
		parks, call.Key = root.parent, root.Run.Name+"/"+call.Key
	}
	return &api.Approval{
		Run: parks.Name, Call: call.Key, Agent: cmp.Or(run.Agent, root.Recipe.Definition.Name), Tool: call.Tool,
		Arguments: call.Arguments, ExpiresAt: a.store.Now().Add(call.Timeout),
	}
}
