package step

import (
	"context"
	"encoding/json"

	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/work/pipeline"
)

// StandIn takes the place of the world in a dry run. As nothing is sent, nobody is asked for approval.
type StandIn struct {
	// Step is [pipeline.Run.Instead]. It answers every step that is not an agent.
	Step func(context.Context, *pipeline.Call) (result pipeline.Data, answered bool, err error)
	// Tool answers the calls of agents.
	Tool func(agent, tool string, args json.RawMessage) (string, error)
}

// toolsOf returns the registry for an agent, which runs none of its tools.
func (s *StandIn) toolsOf(registry *tools.Registry, def *agent.Definition) *tools.Registry {
	answer := func(_ context.Context, tool string, args json.RawMessage) (string, error) {
		return s.Tool(def.Agent, tool, args)
	}
	return registry.DryRun(tools.Stubs{Answer: answer})
}
