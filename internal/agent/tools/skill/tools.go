package skill

import (
	"encoding/json"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/base/textx"
)

// Tools returns the built-in tools for skills. builtins runs their commands.
func Tools(builtins *builtin.Provider) []tools.Builtin {
	return []tools.Builtin{listTool, readTool("read_skill", builtins), readTool("load_skill", builtins), executeTool(builtins)}
}

func decode(raw json.RawMessage, args any) error {
	if err := json.Unmarshal(raw, args); err != nil {
		return fmt.Errorf("read the arguments: %w", err)
	}
	return nil
}

func find(skills []*api.Skill, name string) (*api.Skill, error) {
	if name == "" {
		return nil, errors.New("name is required")
	}
	names := make([]string, len(skills))
	for i, s := range skills {
		names[i] = s.Name
		if s.Name == name {
			return s, nil
		}
	}
	return nil, fmt.Errorf("this agent has no skill %q%s", name, textx.Suggest(name, names))
}
