package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/agent/tools/skill"
	"leather/internal/work/subagent"
)

func toolsPage() (string, error) {
	p := newPage("Built-in tools", "the tools' definitions")
	p.paragraph("Each is described as the model sees it. An Agent names those that it wants, and a glob needs a letter to match one.\n" +
		"For what they can reach, see [the sandbox](../tools.md).")
	provider := builtin.New(builtin.Options{})
	for _, tool := range slices.Concat(provider.Tools(), skill.Tools(provider), subagent.Tools()) {
		var schema jsonschema.Schema
		if err := json.Unmarshal(tool.Schema, &schema); err != nil {
			return "", fmt.Errorf("read the schema of %s: %w", tool.Name, err)
		}
		p.paragraph("## %s\n\n%s", prose(tool.Name), prose(tool.Description))
		if slices.Contains(tools.DefaultBuiltins(), tool.Name) {
			p.paragraph("Chat has it unasked.")
		}
		p.table([]string{"Argument", "Type", "Meaning"}, argumentRows(&schema))
	}
	return p.String(), nil
}

func argumentRows(schema *jsonschema.Schema) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		argument := schema.Properties[name]
		typ := argument.Type
		if len(argument.Enum) > 0 {
			var values []string
			for _, value := range argument.Enum {
				values = append(values, code(fmt.Sprint(value)))
			}
			typ = strings.Join(values, ", ")
		}
		if slices.Contains(schema.Required, name) {
			typ += "; required"
		}
		rows = append(rows, []string{code(name), typ, prose(argument.Description)})
	}
	return rows
}
