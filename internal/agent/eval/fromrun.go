package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/prompt"
	"leather/internal/agent/tools"
	"leather/internal/base/expr"
	"leather/internal/base/textx"
)

// FromRun makes a case of a run that has ended: its inputs, its tools' results
// as stubs, and its answer and calls as what is expected. req holds its journal.
// own is its Agent, or nil if that is not at hand. The notes say what the case cannot keep.
func FromRun(ctx context.Context, run *api.Run, req agent.Request, own *api.Agent) (c api.Case, notes []string, err error) {
	if req.Chat != nil && req.Chat.Compact {
		return c, nil, errors.New("it only summarises a conversation")
	}
	result, err := agent.Replay(ctx, req)
	if err != nil && run.Phase == api.Succeeded {
		return c, nil, err
	}
	c = api.Case{Name: run.Name, Message: req.Message, Scope: scopeRead(req)}
	c.History, notes = historyOf(req.Chat)
	if vars := pinned(req); vars != nil {
		c.Vars, _ = textx.MarshalJSON(vars) // Strings always encode.
	}
	c.PageSizeBytes = req.PageSize
	for _, in := range req.Inputs {
		c.Inputs = append(c.Inputs, api.CaseInput{
			ID: in.ID, Source: in.Source, Name: in.Name, Content: strings.ToValidUTF8(string(in.Content), "\uFFFD"),
		})
		if len(in.Images) > 0 {
			notes = append(notes, "the case lacks the pictures of "+cmp.Or(in.Name, in.ID)+"; give the file as its inputFile")
		}
	}
	switch def := req.Definition; {
	case !forJob(def) || len(def.Turns) == 0 || own != nil && reflect.DeepEqual(own.Spec.Turns, def.Turns):
	case own != nil && len(own.Spec.Turns) == 0 && len(def.Turns) == 1:
		asked, _ := prompt.Render(def.Turns[0].Prompt, req.Variables()) // past a limit, it stays as written
		c.Message = strings.TrimSpace(c.Message + "\n\n" + asked)
	case own == nil:
		notes = append(notes, "if the run's prompt is its Lifecycle's, the case lacks it; give the agent's files with -f")
	default:
		notes = append(notes, "the run had its Lifecycle's prompts, and the case will have the agent's own")
	}
	StubCalls(&c, result)
	if run.Phase == api.Succeeded {
		c.Expect.Equals = new(strings.TrimSpace(result.Output))
	} else {
		c.Expect = api.Expectation{Regex: `\S`}
		notes = append(notes, "the run gave no answer, so the case expects only that there is one")
	}
	return c, notes, nil
}

// scopeRead returns the values that the prompts took from the run's scope, by their expressions, or nil if they took none.
func scopeRead(req agent.Request) json.RawMessage {
	values, _ := req.Scope.(expr.Recording)
	if scope, ok := req.Scope.(expr.Scope); ok {
		values = req.Definition.RecordScope(scope)
	}
	if len(values) == 0 {
		return nil
	}
	data, _ := textx.MarshalJSON(values) // They are JSON already.
	return data
}

// forJob reports whether a Lifecycle had a part in the definition.
func forJob(def *agent.Definition) bool { return def.Schedule != "" || def.Name != def.Agent }

// pinned returns the variables that the agent would not have by itself, or not with the same value.
func pinned(req agent.Request) map[string]string {
	def := req.Definition
	texts := append(slices.Collect(maps.Values(def.Parameters)), def.SystemPrompt)
	for _, turn := range def.Turns {
		texts = append(texts, turn.Prompt)
	}
	for _, member := range def.Library.Members() {
		skill, _ := def.Library.Skill(member.Name)
		texts = append(texts, skill.SystemPromptAppend)
	}
	text := strings.Join(texts, "\n")
	vars := req.Variables()
	maps.DeleteFunc(vars, func(name, _ string) bool {
		_, given := req.Vars[name]
		with, _ := prompt.Render(text, map[string]string{name: "\x00"})
		without, _ := prompt.Render(text, nil)
		used := with != without
		return !given && (!used || name != "now" && !forJob(def))
	})
	if len(vars) == 0 {
		return nil
	}
	return vars
}

// StubCalls gives a case the results of the tools that a run has called, and expects those calls.
func StubCalls(c *api.Case, result agent.Result) {
	for _, turn := range result.Turns {
		for _, call := range turn.ToolCalls {
			if agent.IsPagingTool(call.Name) || call.Replayed || call.Invalid {
				continue
			}
			if !slices.Contains(c.Expect.ToolCalled, call.Name) {
				c.Expect.ToolCalled = append(c.Expect.ToolCalled, call.Name)
			}
			stub := api.Stub{Tool: call.Name, Result: call.Content, Error: call.Error}
			if args := json.RawMessage(call.Args); len(arguments(args)) > 0 {
				stub.Args = args
			}
			if !tools.ReadsPrompt(call.Name, json.RawMessage(call.Args)) {
				c.Stubs = append(c.Stubs, stub)
			}
		}
	}
}
