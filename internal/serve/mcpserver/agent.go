package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
)

// runKey is where a result's _meta names its run.
const runKey = "leather/run"

// runAgent runs an agent once, as leather run does.
func (s *Service) runAgent(ctx context.Context, o offer, args arguments, tell func(string)) (*mcp.CallToolResult, error) {
	tell("starting revision " + o.def.Revision)
	var denials denials
	once := work.Once{Definition: o.def, Message: args.Text, Vars: map[string]string{}, Ask: denials.deny}
	once.AskedBy = callerIn(ctx).Name
	once.Watch = func(run *api.Run, e agent.Event) { reportEvent(run, e, tell) }
	// That many bytes are about a quarter of the window. More than that is an input, which can be read in pages.
	if len(args.Text) > o.def.DeclaredWindow() {
		once.Message, once.Stdin = "", args.Text
	}
	for name, value := range args.Parameters {
		once.Vars[name] = s.opts.Secrets.Scrub(value)
	}
	report, err := s.opts.RunAgent(ctx, o.catalog, once)
	if err != nil && report.Run != nil {
		return nil, fmt.Errorf("%s failed: %w", report.Run.Name, err)
	}
	if err != nil {
		return nil, err
	}
	result := textResult(report.Result.Output)
	result.Meta = mcp.Meta{runKey: report.Run.Name}
	if denials.tool != "" {
		note := fmt.Sprintf("Note: the agent's call of %s was denied: %s.", denials.tool, whyDenied)
		result.Content = append(result.Content, &mcp.TextContent{Text: note})
	}
	if len(o.def.OutputSchema) > 0 {
		result.StructuredContent, err = structured(o.def.OutputSchema, report.Result.Output)
	}
	return result, err
}

func structured(schema json.RawMessage, answer string) (any, error) {
	value, err := agent.ValidateOutput(schema, answer)
	if err != nil {
		return nil, fmt.Errorf("the answer does not satisfy outputSchema: %w", err)
	}
	if _, wrapped := outputSchema(schema); wrapped {
		return map[string]json.RawMessage{wrapper: json.RawMessage(value)}, nil
	}
	return json.RawMessage(value), nil
}

func reportEvent(run *api.Run, e agent.Event, tell func(string)) {
	switch e.Kind {
	case agent.EventContext:
		tell(fmt.Sprintf("%s: asking the model, in turn %d", run.Name, e.Turn))
	case agent.EventToolCall:
		tell(run.Name + ": calling " + e.Name)
	case agent.EventAnswer:
		tell(fmt.Sprintf("%s: turn %d is answered", run.Name, e.Turn))
	}
}

const whyDenied = "it needs a person's approval, which only the run of a Curing or a Lifecycle can wait for"

// denials refuses each call that needs approval: the caller is a model, and is not to give it.
type denials struct {
	once sync.Once
	// tool is the first that was denied.
	tool string
}

func (d *denials) deny(_ context.Context, call agent.Call) (agent.Decision, string, error) {
	d.once.Do(func() { d.tool = call.Tool })
	return agent.Decision{Reason: whyDenied}, "leather", nil
}
