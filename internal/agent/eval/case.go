package eval

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/base/textx"
)

// maxKeptBytes bounds an answer and a reason in a result, which is stored as status.
const maxKeptBytes = 2000

// Subject is what the cases of an Eval are put to: an agent, or a Curing.
type Subject interface {
	// Revision changes with all that could change a verdict.
	Revision() string
	// Case tries one case of spec. harness returns that of an agent, or with "" of none. The error is as of [Harness.Try].
	Case(ctx context.Context, harness func(agent string) Harness, spec *api.EvalSpec, c api.Case) (api.CaseResult, error)
}

// Agent is the [Subject] of an agent's own Eval.
type Agent struct{ Definition *agent.Definition }

// Revision implements [Subject].
func (a Agent) Revision() string { return a.Definition.Revision }

// Case implements [Subject].
func (a Agent) Case(ctx context.Context, harness func(string) Harness, spec *api.EvalSpec, c api.Case) (api.CaseResult, error) {
	return harness(a.Definition.Agent).Case(ctx, a.Definition, spec, c)
}

// Case tries one case of spec on an agent. The error is as of [Harness.Try].
func (h Harness) Case(ctx context.Context, def *agent.Definition, spec *api.EvalSpec, c api.Case) (api.CaseResult, error) {
	task, err := taskOf(ctx, def, c)
	if fault, unreadable := errors.AsType[*document.Error](err); unreadable {
		return api.CaseResult{Name: c.Name, Why: fault.Message}, nil
	}
	if err != nil {
		return api.CaseResult{}, err
	}
	return h.Score(ctx, spec, c, func(stubs *Stubs) (Outcome, error) {
		out, err := h.TryWith(ctx, task, stubs)
		out.Inputs = task.Inputs
		return out, err
	})
}

// TryWith is [Harness.Try] with the stubs of a case.
func (h Harness) TryWith(ctx context.Context, task agent.Task, stubs *Stubs) (Outcome, error) {
	stand := ToolStubs{Answer: stubs.answer}
	if h.InferTools && len(task.Definition.Library.Servers()) > 0 {
		stand.Known = known(stubs.spec)
	}
	return h.Try(ctx, task, stand)
}

// Score has a case run on fresh stubs, and holds the outcome against what is expected.
func (h Harness) Score(
	ctx context.Context, spec *api.EvalSpec, c api.Case, run func(*Stubs) (Outcome, error),
) (api.CaseResult, error) {
	stubs, began := newStubs(spec, c), time.Now()
	out, err := run(stubs)
	if err == nil && out.CutOff {
		stubs, began = newStubs(spec, c), time.Now()
		out, err = run(stubs)
	}
	if err != nil {
		return api.CaseResult{}, err
	}
	if h.OnRun != nil {
		h.OnRun(out.Usage, time.Since(began))
	}
	faults := unmet(c.Expect, out)
	// A judge costs a call, and could not save the case.
	if len(faults) == 0 && c.Expect.Judge != nil {
		faults, err = h.judge(ctx, c, out.Inputs, out.Answer)
		if err != nil {
			return api.CaseResult{}, err
		}
	}
	if len(faults) > 0 {
		faults = append(faults, stubs.missed...)
	}
	return api.CaseResult{
		Name: c.Name, Passed: len(faults) == 0, Tokens: out.Usage.Total(),
		Why: textx.Excerpt(h.clean("%s", strings.Join(faults, "; ")), maxKeptBytes), Answer: textx.Excerpt(out.Answer, maxKeptBytes),
	}, nil
}

// taskOf gives a case to the agent in the way that a curing gives an item.
func taskOf(ctx context.Context, def *agent.Definition, c api.Case) (agent.Task, error) {
	task := agent.Task{Definition: def, Message: c.Message, Vars: TextsOf(c.Vars), Chat: chatOf(c)}
	task.PageSize, task.FanIn = c.PageSizeBytes, len(c.Inputs) > 1
	for _, in := range InputsOf(c) {
		// Not the name of the case, which could give the answer away.
		source := cmp.Or(in.Source, "cli")
		d, err := documentOf(ctx, in)
		if err != nil {
			return task, err
		}
		task.Inputs = append(task.Inputs, agent.Input{ID: in.ID, Source: source, From: source}.With(d))
	}
	if def.MayReadScope() {
		task.Scope = scopeOf(c, task.Inputs)
	}
	return task, nil
}

// scopeOf returns what the prompts of an agent read in a case.
func scopeOf(c api.Case, inputs []agent.Input) expr.Recording {
	var values []any
	for _, in := range inputs {
		values = append(values, expr.Parse(in.Content))
	}
	scope := expr.Recording{api.ScopeVars: c.Vars, api.ScopeState: c.State}
	// What has been parsed encodes.
	if len(values) == 1 {
		scope[api.ScopeInput], _ = expr.JSON(values[0])
	} else if len(values) > 1 {
		scope[api.ScopeInput], _ = expr.JSON(values)
	}
	maps.DeleteFunc(scope, func(_ string, value json.RawMessage) bool { return len(value) == 0 })
	maps.Copy(scope, api.ObjectFields(c.Scope))
	return scope
}

// TextsOf returns the fields of a JSON object as a prompt spells them.
func TextsOf(object json.RawMessage) map[string]string {
	texts := map[string]string{}
	for name, value := range api.ObjectFields(object) {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		texts[name] = text
	}
	return texts
}

func documentOf(ctx context.Context, in api.CaseInput) (*document.Document, error) {
	if in.Data == "" {
		return &document.Document{Name: in.Name, Text: in.Content}, nil
	}
	return document.Convert(ctx, FileOf(in))
}

// FileOf returns the bytes of an input.
func FileOf(in api.CaseInput) document.File {
	data, _ := base64.StdEncoding.DecodeString(in.Data) // Validation refuses any other.
	return document.File{Name: in.Name, Content: append(data, in.Content...)}
}

// InputsOf returns the items of a case, however it spells them.
func InputsOf(c api.Case) []api.CaseInput {
	if c.Input != "" {
		return []api.CaseInput{{Content: c.Input}}
	}
	return c.Inputs
}
