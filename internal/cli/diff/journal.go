package diff

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"leather/api"
	"leather/internal/agent"
)

// journal is what a past run did, and answers for the tools of its replay.
type journal struct {
	calls []*call
	final string
	// known holds the schemas of MCP tools, and offered all the tools that the model was told of.
	known   map[string]json.RawMessage
	offered []agent.ToolDefinition
	// lacked are the calls of the replay to which there was no answer.
	unanswered []string
}

type call struct {
	id, shown string
	result    *agent.Step
	used      bool
}

func (j *journal) read(s agent.Step) error {
	switch s.Kind {
	case agent.StepTools:
		j.offered = append(j.offered, s.Tools...)
	case agent.StepCache:
		j.final = s.Text
	case agent.StepReply:
		j.final = s.Reply.Message.Content
		for _, c := range s.Reply.Message.ToolCalls {
			j.calls = append(j.calls, &call{id: c.ID, shown: showCall(c.Name, c.Arguments)})
		}
	case agent.StepResult:
		// Some servers give the calls of every reply the same ids.
		for _, c := range slices.Backward(j.calls) {
			if c.id == s.CallID && c.result == nil {
				c.result = &s
				break
			}
		}
	}
	return nil
}

// answer gives the results of equal calls in their order, and then repeats the last.
func (j *journal) answer(tool string, args json.RawMessage) (string, error) {
	shown := showCall(tool, args)
	var found *call
	for _, c := range j.calls {
		if c.shown == shown && c.result != nil {
			found = c
			if !c.used {
				break
			}
		}
	}
	if found == nil {
		j.unanswered = append(j.unanswered, shown)
		return "", errNotInJournal
	}
	found.used = true
	if found.result.Error != "" {
		return "", errors.New(found.result.Error)
	}
	return found.result.Text, nil
}

// rewind forgets a replay's calls.
func (j *journal) rewind() {
	j.unanswered = nil
	for _, c := range j.calls {
		c.used = false
	}
}

// tools returns the MCP tools as the past run saw them, since no server is started to list them.
func (j *journal) tools(def *agent.Definition) (schemas map[string]json.RawMessage, descriptions map[string]string) {
	remote := map[string]string{}
	for _, skill := range def.Library.Skills {
		for _, t := range skill.Tools {
			if t.MCP != nil {
				remote[t.Name] = t.MCP.Server + "__" + t.MCP.Tool
			}
		}
	}
	descriptions = map[string]string{}
	for _, t := range j.offered {
		name := cmp.Or(remote[t.Name], t.Name)
		j.known[name], descriptions[name] = t.Schema, t.Description
	}
	return j.known, descriptions
}

func (j *journal) outcome(run *api.Run, def *agent.Definition) outcome {
	o := outcome{answer: j.final, tokens: run.Usage.Total()}
	if run.Phase == api.Failed {
		o.answer = "FAILED: " + run.Error
	} else if def != nil && len(def.OutputSchema) > 0 {
		if valid, err := agent.ValidateOutput(def.OutputSchema, o.answer); err == nil {
			o.answer = valid
		}
	}
	for _, c := range j.calls {
		o.calls = append(o.calls, c.shown)
	}
	return o
}
