package config

import "leather/internal/agent"

// AgentDefaults returns the settings that an agent inherits.
func (s *Settings) AgentDefaults() agent.Defaults {
	return agent.Defaults{
		Timeout: s.LLMTimeout, ToolTimeout: s.ToolTimeout, ToolRounds: s.MaxToolRounds, Toolsets: s.DefaultToolsets,
		ResultPaging: agent.ResultPaging{Bytes: s.HidePageSize, Always: s.HideEnabled},
	}
}
