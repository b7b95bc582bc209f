package eval

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/textx"
)

// maxKeptBytes bounds an answer and a reason in a result, which is stored as status.
const maxKeptBytes = 2000

// stubbed runs a case on fresh stubs, and also returns the calls that had none.
func (h Harness) stubbed(
	ctx context.Context, task agent.Task, spec *api.EvalSpec, c api.Case,
) (out Outcome, missed []string, err error) {
	stubs := &stubs{all: c.Stubs, used: map[int]bool{}}
	stand := ToolStubs{Answer: stubs.answer}
	if h.InferTools && len(task.Definition.Library.Servers()) > 0 {
		stand.Known = known(spec)
	}
	out, err = h.Try(ctx, task, stand)
	return out, stubs.missed, err
}

// Case tries one case of spec. The error is as of [Harness.Try].
func (h Harness) Case(ctx context.Context, def *agent.Definition, spec *api.EvalSpec, c api.Case) (api.CaseResult, error) {
	task, err := taskOf(ctx, def, c)
	if fault, unreadable := errors.AsType[*document.Error](err); unreadable {
		return api.CaseResult{Name: c.Name, Why: fault.Message}, nil
	}
	if err != nil {
		return api.CaseResult{}, err
	}
	out, missed, err := h.stubbed(ctx, task, spec, c)
	if err == nil && out.CutOff {
		out, missed, err = h.stubbed(ctx, task, spec, c)
	}
	if err != nil {
		return api.CaseResult{}, err
	}
	faults := unmet(c.Expect, out)
	// A judge costs a call, and could not save the case.
	if len(faults) == 0 && c.Expect.Judge != nil {
		faults, err = h.judge(ctx, c, task.Inputs, out.Answer)
		if err != nil {
			return api.CaseResult{}, err
		}
	}
	if len(faults) > 0 {
		faults = append(faults, missed...)
	}
	return api.CaseResult{
		Name: c.Name, Passed: len(faults) == 0, Tokens: out.Usage.Total(),
		Why: textx.Excerpt(h.clean("%s", strings.Join(faults, "; ")), maxKeptBytes), Answer: textx.Excerpt(out.Answer, maxKeptBytes),
	}, nil
}

// taskOf gives a case to the agent in the way that a curing gives an item.
func taskOf(ctx context.Context, def *agent.Definition, c api.Case) (agent.Task, error) {
	task := agent.Task{Definition: def, Message: c.Message, Vars: c.Vars, PageSize: c.PageSizeBytes, FanIn: len(c.Inputs) > 1}
	for _, in := range inputs(c) {
		// Not the name of the case, which could give the answer away.
		source := cmp.Or(in.Source, "cli")
		d, err := documentOf(ctx, in)
		if err != nil {
			return task, err
		}
		task.Inputs = append(task.Inputs, agent.Input{ID: in.ID, Source: source, From: source}.With(d))
	}
	return task, nil
}

func documentOf(ctx context.Context, in api.CaseInput) (*document.Document, error) {
	if in.Data == "" {
		return &document.Document{Name: in.Name, Text: in.Content}, nil
	}
	content, err := base64.StdEncoding.DecodeString(in.Data)
	if err != nil {
		return nil, err
	}
	return document.Convert(ctx, document.File{Name: in.Name, Content: content})
}

func inputs(c api.Case) []api.CaseInput {
	if c.Input != "" {
		return []api.CaseInput{{Content: c.Input}}
	}
	return c.Inputs
}
