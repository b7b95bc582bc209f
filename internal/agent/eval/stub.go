package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
)

const maxQuotedBytes = 200

// Stubs answers the calls of tools in one run of a case.
type Stubs struct {
	spec *api.EvalSpec
	all  []api.Stub
	used map[int]bool
	// missed tells of the calls that had no stub.
	missed []string
}

func newStubs(spec *api.EvalSpec, c api.Case) *Stubs {
	return &Stubs{spec: spec, all: ofTools(c.Stubs), used: map[int]bool{}}
}

func ofTools(stubs []api.Stub) []api.Stub {
	return slices.DeleteFunc(slices.Clone(stubs), func(stub api.Stub) bool { return stub.Tool == "" })
}

func (s *Stubs) answer(tool string, args json.RawMessage) (string, error) {
	chosen := -1
	for i, stub := range s.all {
		if tools.Match(stub.Tool, tool) && includes(args, stub.Args) {
			chosen = i
			if !s.used[i] {
				break
			}
		}
	}
	if chosen < 0 {
		note := fmt.Sprintf("no stub answered %s %s", tool, textx.Excerpt(string(args), maxQuotedBytes))
		if !slices.Contains(s.missed, note) {
			s.missed = append(s.missed, note)
		}
		return "", errors.New("the tool has no answer to this call")
	}
	s.used[chosen] = true
	if stub := s.all[chosen]; stub.Error != "" {
		return "", errors.New(stub.Error)
	}
	return s.all[chosen].Result, nil
}

// arguments decodes a JSON object; anything else has no arguments.
func arguments(raw json.RawMessage) (values map[string]any) {
	_ = json.Unmarshal(raw, &values)
	return values
}

func includes(args, wanted json.RawMessage) bool {
	have := arguments(args)
	for name, want := range arguments(wanted) {
		if got, ok := have[name]; !ok || !reflect.DeepEqual(got, want) {
			return false
		}
	}
	return true
}

// known returns the tools that any case names, each with the arguments that
// its stubs name. All cases get the same, so that the list gives nothing away.
func known(spec *api.EvalSpec) map[string]json.RawMessage {
	type property struct {
		Type string `json:"type,omitempty"`
	}
	types := map[reflect.Kind]string{
		reflect.String: "string", reflect.Float64: "number", reflect.Bool: "boolean", reflect.Map: "object",
	}
	schemas, properties := map[string]json.RawMessage{}, map[string]map[string]property{}
	for _, c := range spec.Cases {
		for _, name := range slices.Concat(c.Expect.ToolCalled, c.Expect.ToolNotCalled) {
			schemas[name] = nil
		}
		for _, stub := range ofTools(c.Stubs) {
			if properties[stub.Tool] == nil {
				properties[stub.Tool] = map[string]property{}
			}
			for name, value := range arguments(stub.Args) {
				properties[stub.Tool][name] = property{types[reflect.ValueOf(value).Kind()]}
			}
		}
	}
	for tool, named := range properties {
		schemas[tool], _ = json.Marshal(map[string]map[string]property{"properties": named}) // Strings always encode.
	}
	return schemas
}
