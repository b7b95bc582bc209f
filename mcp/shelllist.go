package mcp

import (
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// find returns the index of the first tool with the name, or -1.
func (f *shellFile) find(name string) int {
	return slices.IndexFunc(f.Tools, func(t shellTool) bool { return t.Name == name })
}

func (f *shellFile) listing() map[string][]*sdk.Tool {
	tools := []*sdk.Tool{}
	for i, t := range f.Tools {
		if f.find(t.Name) == i {
			tools = append(tools, &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.schema()})
		}
	}
	return map[string][]*sdk.Tool{"tools": tools}
}

type shellSchema struct {
	Type       string                   `json:"type"`
	Properties map[string]shellProperty `json:"properties"`
	// Required is never null, which grammar back ends refuse.
	Required []string `json:"required"`
}

type shellProperty struct {
	Type    string `json:"type"`
	Pattern string `json:"pattern,omitempty"`
}

func (t *shellTool) schema() shellSchema {
	schema := shellSchema{Type: "object", Properties: map[string]shellProperty{}, Required: []string{}}
	for _, name := range t.Required {
		schema.Properties[name] = shellProperty{Type: "string"}
		if _, ok := t.Defaults[name]; !ok {
			schema.Required = append(schema.Required, name)
		}
	}
	for name := range t.Defaults {
		schema.Properties[name] = shellProperty{Type: "string"}
	}
	for name, pattern := range t.Patterns {
		schema.Properties[name] = shellProperty{Type: "string", Pattern: pattern}
	}
	return schema
}
