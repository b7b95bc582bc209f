package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/work/pipeline"
	"leather/internal/work/step"
)

// DryRun is a run in which only the models are real.
type DryRun struct {
	// Stubs stand in for steps, and for the tools of agents.
	Stubs []api.Stub
}

// standIn returns what takes the place of the world in one run of def.
func (d *DryRun) standIn(def *agent.Definition, tell func(Unsent)) *step.StandIn {
	stubs := pipeline.NewStubs(d.Stubs)
	return &step.StandIn{
		Step: func(ctx context.Context, call *pipeline.Call) (result pipeline.Data, answered bool, err error) {
			if call.Step.Action() == api.ActionAgent && !stubs.Has(call) {
				err = call.CheckKnown(def.Agents[call.Step.Agent])
				return result, err != nil, err
			}
			unsent, err := Describe(ctx, call)
			_, unknown := errors.AsType[*pipeline.Unknown](err)
			if err != nil && (!unknown || !stubs.Has(call)) {
				return result, true, err
			}
			tell(unsent)
			result, err = stubs.Answer(call)
			if errors.Is(err, pipeline.ErrNoStub) {
				return result, true, &pipeline.Unknown{Step: call.Label()}
			}
			result.Warnings = []string{"a dry run did not send it, and its result is a stub"}
			return result, true, err
		},
		Tool: func(agentName, tool string, args json.RawMessage) (string, error) {
			tell(Unsent{Agent: agentName, Text: tool + " " + string(args)})
			for _, stub := range d.Stubs {
				if stub.Tool != "" && tools.Match(stub.Tool, tool) {
					return stub.Result, nil
				}
			}
			return "", errors.New("this is a dry run, so the tool was not called; go on without its result")
		},
	}
}

// Describe returns what a call would send. If only the input of its program is unknown, it tells the rest.
func Describe(ctx context.Context, call *pipeline.Call) (Unsent, error) {
	unsent := Unsent{Step: call.ID}
	if call.Step.Approve {
		unsent.Note = "it would wait for approval"
	}
	plan, err := call.Plan(ctx, true)
	unknown, isUnknown := errors.AsType[*pipeline.Unknown](err)
	if isUnknown && call.Step.Action() == api.ActionRun {
		plan, err = call.Plan(ctx, false)
		unsent.Note = strings.TrimPrefix(unsent.Note+"; for its input, "+unknown.Error(), "; ")
	}
	if err != nil {
		unsent.Note = err.Error()
		return unsent, err
	}
	unsent.Text = plan.Text()
	return unsent, nil
}

// withoutHooks returns a copy of a definition in which no agent has a hook, and tells of each that is left out.
func withoutHooks(def *agent.Definition, tell func(Unsent)) *agent.Definition {
	for _, hook := range [][2]string{
		{"preRun", def.Hooks.PreRun}, {"postSuccess", def.Hooks.PostSuccess}, {"postError", def.Hooks.PostError},
	} {
		if hook[1] != "" {
			tell(Unsent{Agent: def.Agent, Note: fmt.Sprintf("its %s hook does not run: %s", hook[0], hook[1])})
		}
	}
	bare := *def
	bare.Hooks, bare.Agents = api.Hooks{}, maps.Clone(def.Agents)
	// Subagents are started by tools, so none of them runs.
	for _, member := range def.StepAgents() {
		if member != def {
			bare.Agents[member.Agent] = withoutHooks(member, tell)
		}
	}
	return &bare
}
