package agent

import (
	"encoding/json"
	"maps"

	"leather/llm"
)

// describeTools writes the definitions of the bound tools, less what [Definition.Deferred] still holds back.
func (r *run) describeTools() {
	state := &r.state
	state.definitions = nil
	for _, t := range state.set.Tools {
		if r.deferred(t.Name) {
			continue
		}
		definition := ToolDefinition{Name: t.Name, Description: r.scrub(t.Description), Schema: r.shownSchema(t.Name, t.Schema)}
		state.definitions = append(state.definitions, definition)
	}
	state.checksum = newToolList(state.definitions...).checksum
}

func (r *run) deferred(name string) bool {
	after, ok := r.def.Deferred[name]
	return ok && !r.state.called[after]
}

// shownSchema returns a tool's schema without its deferred parameters.
func (r *run) shownSchema(tool string, schema json.RawMessage) json.RawMessage {
	if len(r.def.Deferred) == 0 {
		return schema
	}
	var fields, parameters map[string]json.RawMessage
	if err := json.Unmarshal(schema, &fields); err != nil {
		return schema
	}
	if err := json.Unmarshal(fields["properties"], &parameters); err != nil {
		return schema
	}
	all := len(parameters)
	maps.DeleteFunc(parameters, func(name string, _ json.RawMessage) bool { return r.deferred(tool + " " + name) })
	if len(parameters) == all {
		return schema
	}
	// Every value has just been parsed, so none fails to encode.
	fields["properties"], _ = json.Marshal(parameters)
	shown, _ := json.Marshal(fields)
	return shown
}

// recordCalls releases the tools that wait for one of a message's calls.
func (r *run) recordCalls(m llm.Message) {
	for _, call := range m.ToolCalls {
		first := !r.state.called[call.Name]
		r.state.called[call.Name] = true
		if first && len(r.def.Deferred) > 0 && r.state.set != nil {
			r.describeTools()
		}
	}
}
