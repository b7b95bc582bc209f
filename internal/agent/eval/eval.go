// Package eval runs agents with no effect on the world, and judges their answers.
//
// [Harness.Try] is one such run. [Harness.Case] puts a case of an Eval through it.
package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
)

// Harness is what runs need from the process. It is safe for concurrent use.
type Harness struct {
	// Tools says which tools there are. None of them is called.
	Tools *tools.Registry
	// Model returns the way to the Model with a name: an agent's or a judge's.
	Model func(name string) agent.Model
	// Judges, if set, stands for Model where a judge is asked.
	Judges func(name string) agent.Model
	// Secrets, if set, are removed from answers and errors.
	Secrets *secret.Resolver
	// InferTools lets a run go on while an MCP server is down, with the tools that
	// the agent and the stubs name. Without it that is an outage.
	InferTools bool
	// OnRun, if set, is told what the run of each case has taken, before a judge is asked.
	OnRun func(api.Usage, time.Duration)
}

// ToolStubs stand in for an agent's tools.
type ToolStubs struct {
	// Answer gets the tool's name as the model sees it. The model is told of an error, and goes on.
	Answer func(tool string, args json.RawMessage) (string, error)
	// Known names MCP tools, as server__tool, for [Harness.InferTools]. The values are their schemas, or nil.
	Known map[string]json.RawMessage
}

// Outcome is what a run came to.
type Outcome struct {
	Answer string
	// Calls are all that the model asked for, in order.
	Calls  []agent.ToolRecord
	Usage  api.Usage
	Effort api.Effort
	// Inputs are what a judge is shown, and Sent what the steps and outputs of a Curing would have sent.
	Inputs []agent.Input
	Sent   []Sending
	// Failure is why the run gave no answer, or nil.
	Failure error
	// CutOff says that it timed out while it waited for the model. That has answered a probe
	// since, but may have been down or loading until then, so a second try is fair.
	CutOff bool
}

// Try runs a task. No tool, hook or subagent runs, no cache is used, and a call that needs approval has it.
//
// The error says that nothing was learnt about the agent: ctx has ended, or
// there is an outage, as [agent.IsOutage] tells.
func (h Harness) Try(ctx context.Context, task agent.Task, stand ToolStubs) (Outcome, error) {
	def := *task.Definition
	def.Hooks, def.Cache = api.Hooks{}, api.Cache{}
	registry := h.Tools.DryRun(tools.Stubs{
		InferTools: h.InferTools, Known: stand.Known,
		Answer: func(_ context.Context, tool string, args json.RawMessage) (string, error) {
			if stand.Answer == nil {
				return "", errors.New("the tool is not available")
			}
			return stand.Answer(tool, args)
		},
	})
	task.Definition = &def
	approveAll := func(context.Context, agent.Call) (agent.Decision, error) { return agent.Decision{Approved: true}, nil }
	runner := agent.Runner{Tools: registry, Secrets: h.Secrets}
	var journal memoryJournal
	result, err := runner.Run(ctx, agent.Request{
		Task: task, Model: h.Model(def.ModelRef), Guards: agent.Guards{Approve: approveAll}, History: agent.History{Journal: &journal},
	})
	out := Outcome{Answer: result.Output, Usage: result.Usage, Effort: agent.EffortOf(journal)}
	for _, turn := range result.Turns {
		out.Calls = append(out.Calls, turn.ToolCalls...)
	}
	if err != nil && (ctx.Err() != nil || agent.IsOutage(err)) {
		return out, err
	}
	out.Failure = err
	out.CutOff = errors.Is(err, agent.ErrTimedOut)
	return out, nil
}

type memoryJournal []agent.Step

// Append implements [agent.Journal].
func (j *memoryJournal) Append(_ context.Context, steps ...agent.Step) error {
	*j = append(*j, steps...)
	return nil
}

func (h Harness) clean(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if h.Secrets != nil {
		return h.Secrets.Scrub(text)
	}
	return text
}
