package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"leather/internal/agent"
	"leather/internal/base/textx"
)

var errNotInJournal = errors.New("this call was not made: it is a replay, and the recorded run has no result for it")

// Journal is what a past run did, and answers for the tools when its input is tried again.
type Journal struct {
	// Known holds the schemas of MCP tools, and may be nil.
	Known map[string]json.RawMessage
	// OnUnanswered, if set, is told of each call that it cannot answer.
	OnUnanswered func()
	// Unanswered are those calls of the last try, as [ShowCall] spells them.
	Unanswered []string

	calls []*call
	final string
	// offered are all the tools that the model was told of.
	offered []agent.ToolDefinition
}

type call struct {
	id, shown string
	result    *agent.Step
	used      bool
}

// Add takes in the past run's next step. It never fails.
func (j *Journal) Add(s agent.Step) error {
	switch s.Kind {
	case agent.StepTools:
		j.offered = append(j.offered, s.Tools...)
	case agent.StepCache:
		j.final = s.Text
	case agent.StepReply:
		j.final = s.Reply.Message.Content
		for _, c := range s.Reply.Message.ToolCalls {
			j.calls = append(j.calls, &call{id: c.ID, shown: ShowCall(c.Name, c.Arguments)})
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

// Answer returns that of the past run, which had the given definition. def may be nil.
func (j *Journal) Answer(def *agent.Definition) string {
	if def != nil && len(def.OutputSchema) > 0 {
		if valid, err := agent.ValidateOutput(def.OutputSchema, j.final); err == nil {
			return valid
		}
	}
	return j.final
}

// Calls returns those of the past run, as [ShowCall] spells them.
func (j *Journal) Calls() (shown []string) {
	for _, c := range j.calls {
		shown = append(shown, c.shown)
	}
	return shown
}

// TryAgain is [Harness.Try] with the tools answered from a journal. A try that was cut off gets a second.
func (h Harness) TryAgain(ctx context.Context, task agent.Task, past *Journal) (Outcome, error) {
	schemas, descriptions := past.tools(task.Definition)
	h.Tools = h.Tools.WithDescriptions(descriptions)
	stubs := ToolStubs{Answer: past.result, Known: schemas}
	out, err := h.Try(ctx, task, stubs)
	if err == nil && out.CutOff {
		past.rewind()
		return h.Try(ctx, task, stubs)
	}
	return out, err
}

// result gives the results of equal calls in their order, and then repeats the last.
func (j *Journal) result(tool string, args json.RawMessage) (string, error) {
	shown := ShowCall(tool, args)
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
		j.Unanswered = append(j.Unanswered, shown)
		if j.OnUnanswered != nil {
			j.OnUnanswered()
		}
		return "", errNotInJournal
	}
	found.used = true
	if found.result.Error != "" {
		return "", errors.New(found.result.Error)
	}
	return found.result.Text, nil
}

// rewind forgets the calls of a try.
func (j *Journal) rewind() {
	j.Unanswered = nil
	for _, c := range j.calls {
		c.used = false
	}
}

// tools returns the MCP tools as the past run saw them, for when no server is started to list them.
func (j *Journal) tools(def *agent.Definition) (schemas map[string]json.RawMessage, descriptions map[string]string) {
	remote := map[string]string{}
	for _, skill := range def.Library.Skills {
		for _, t := range skill.Tools {
			if t.MCP != nil {
				remote[t.Name] = t.MCP.Server + "__" + t.MCP.Tool
			}
		}
	}
	schemas, descriptions = map[string]json.RawMessage{}, map[string]string{}
	maps.Copy(schemas, j.Known)
	for _, t := range j.offered {
		name := cmp.Or(remote[t.Name], t.Name)
		schemas[name], descriptions[name] = t.Schema, t.Description
	}
	return schemas, descriptions
}

// ShowCall spells equal calls alike, whatever the order and spacing of their arguments.
func ShowCall(tool string, args []byte) string {
	if len(bytes.TrimSpace(args)) == 0 {
		return tool + " {}"
	}
	return tool + " " + textx.CanonicalJSON(args)
}
