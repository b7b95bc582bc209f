package mcpserver

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
)

func TestToolNamesAreValidAndUnique(t *testing.T) {
	long := strings.Repeat("x", 200)
	names := []string{"a", "A", "a.b", "a b", "a_b", "a/b", "é", "è", "curing_a", "leather_run", long + "1", long + "2",
		toolName(api.Ref{Kind: api.KindAgent, Name: "a.b"})}
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	seen := map[string]api.Ref{"leather_run": {}}
	for _, kind := range []string{api.KindAgent, api.KindCuring} {
		for _, name := range names {
			ref := api.Ref{Kind: kind, Name: name}
			tool := toolName(ref)
			if other, taken := seen[tool]; taken || !valid.MatchString(tool) {
				t.Errorf("%s is the tool %q, which is invalid or that of %s", ref, tool, other)
			}
			seen[tool] = ref
		}
	}
	if seen["a_b"].Name != "a_b" || seen["curing_a"].Kind != api.KindCuring {
		t.Errorf("plain names are not kept: %v", seen)
	}
}

func TestAWrappedSchemaKeepsItsReferences(t *testing.T) {
	own := json.RawMessage(`{"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}`)
	schema, _ := outputSchema(own)
	listed, _ := json.Marshal(schema)
	value, err := structured(own, "[1]")
	answer, _ := json.Marshal(value)
	_, fault := agent.ValidateOutput(listed, string(answer))
	if err != nil || fault != nil || string(answer) != `{"result":[1]}` {
		t.Errorf("%s against %s: %v, %v", answer, listed, err, fault)
	}
	if _, err := agent.ValidateOutput(listed, `{"result": ["one"]}`); err == nil {
		t.Errorf("%s takes a string", listed)
	}
}
