package pipeline

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/base/textx"
	"leather/internal/work/request"
	"leather/internal/work/retry"
)

// Data is the input or the result of a step.
type Data struct {
	Content []byte
	// MediaType is empty if it is not known.
	MediaType string
	// Run is the run of the agent whose answer it is, and Warnings are that one's.
	Run      string
	Warnings []string
	// Unknown is set, and nothing else, if a dry run cannot tell the result.
	Unknown *Unknown
	// value is set if the content was written from it.
	value any
}

// Value returns the data as expressions read it.
func (d *Data) Value() any {
	if d.value != nil {
		return d.value
	}
	return expr.Parse(d.Content)
}

// DataOf returns a value as the next step reads it: a string as text, and any other as JSON.
func DataOf(value any) (Data, error) {
	if text, ok := value.(string); ok {
		return Data{Content: []byte(text), value: text}, nil
	}
	content, err := expr.JSON(value)
	return Data{Content: content, MediaType: request.JSON, value: expr.Normalize(value)}, err
}

// Call is a step, or one element of its forEach, that is about to be done.
type Call struct {
	// ID is the step's label, followed for an element by its index, as in notes[2].
	ID    string
	Step  *api.Step
	Scope expr.Scope
	// Key is the idempotency key: it is the same each time that this call is made, and no other call has it.
	Key string
	// Input returns what the step reads. For the item, its content is read only then.
	Input func() (Data, error)
	// ReadsItem says that the input is the run's own.
	ReadsItem bool
	// Approved says that a person has seen it.
	Approved bool

	isElement bool
}

// Label returns that of the call's step.
func (c *Call) Label() string { return labelOf(c.ID) }

// Key returns the [Call.Key] of a step or an element in a run, such as RUN.notes.2.
func Key(run, id string) string {
	return run + "." + strings.NewReplacer("[", ".", "]", "").Replace(id)
}

func labelOf(id string) string {
	label, _, _ := strings.Cut(id, "[")
	return label
}

func (c *Call) entry(kind string) agent.Step {
	return agent.Step{Kind: kind, Name: c.ID, Action: c.Step.Action()}
}

// setInput chooses what the call reads.
func (x *execution) setInput(call *Call) {
	last := x.last
	call.ReadsItem = call.Step.Input == "" && !call.isElement && last == nil
	call.Input = sync.OnceValues(func() (Data, error) {
		switch {
		case call.Step.Input != "":
			return fillInput(call)
		case call.isElement:
			return DataOf(call.Scope[api.ScopeEach])
		case call.ReadsItem:
			return x.Item()
		case last.Unknown != nil:
			return Data{}, last.Unknown
		}
		return Data{Content: last.Content, MediaType: last.MediaType, Run: last.Run}, nil
	})
}

func fillInput(call *Call) (Data, error) {
	text, isJSON, err := expr.Filler{Source: call.Scope}.Text(call.Step.Input)
	input := Data{Content: []byte(text)}
	if isJSON {
		input.MediaType = request.JSON
	}
	return input, inField("input", err)
}

// inField says where a template or an expression has failed, if it has.
func inField(name string, err error) error {
	if err == nil {
		return nil
	}
	if name != "" {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return retry.PermanentUnlessOutage(err)
}

// Plan is exactly what a call will run or send, with its secrets left as the file spells them.
type Plan struct {
	Agent   string   `json:"agent,omitempty"`
	Command []string `json:"command,omitempty"`
	// Script gets Values as shell variables, in the place of its placeholders.
	Script string            `json:"script,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	*request.Request
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	Set  json.RawMessage `json:"set,omitempty"`
	// Input is what an agent or a program reads.
	Input string `json:"input,omitempty"`
}

// Plan fills in the call, and does nothing. withInput also reads the input of an agent or a program.
func (c *Call) Plan(ctx context.Context, withInput bool) (p Plan, err error) {
	f := expr.Filler{Source: c.Scope}
	switch c.Step.Action() {
	case api.ActionHTTP:
		r, err := c.request(ctx, request.Builder{Values: c.Scope, Secrets: request.AsWritten{}})
		r.Body = describe([]byte(r.Body))
		return Plan{Request: &r}, err
	case api.ActionTool:
		args, err := c.arguments(f)
		return Plan{Tool: c.Step.Tool, Args: args}, err
	case api.ActionSet:
		result, err := c.set()
		return Plan{Set: result.Content}, err
	case api.ActionRun:
		p, err = planCommand(f, c.Step.Run)
	default:
		p.Agent = c.Step.Agent
	}
	if err != nil || !withInput {
		return p, err
	}
	input, err := c.Input()
	p.Input = describe(input.Content)
	return p, err
}

// describe returns text as it is, and of other bytes what identifies them.
func describe(content []byte) string {
	if IsText(content) {
		return string(content)
	}
	return fmt.Sprintf("(%d bytes that are not text, with the SHA-256 %x)", len(content), sha256.Sum256(content))
}

// IsText reports whether an input or a result is journalled and shown as text.
func IsText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }

// JSON returns the plan as approvals and journals hold it.
func (p Plan) JSON() json.RawMessage {
	data, _ := textx.MarshalJSON(p) // Its fields are strings and JSON.
	return data
}

func (c *Call) set() (Data, error) {
	values, err := Evaluate(c.Scope, c.Step.Set)
	if err != nil {
		return Data{}, inField("set", err)
	}
	result, err := DataOf(values)
	return result, inField("set", err)
}

// Evaluate returns the value of each expression of a map.
func Evaluate(scope expr.Scope, expressions map[string]string) (map[string]any, error) {
	values := make(map[string]any, len(expressions))
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		value, err := scope.Eval(expressions[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		values[name] = value
	}
	return values, nil
}
