package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work/request"
	"leather/internal/work/retry"
)

// DefaultTimeout bounds a step that has no timeout, unless it is an agent.
const DefaultTimeout = 5 * time.Minute

// Actions does the steps that reach the world with no model: run, http and tool.
type Actions struct {
	Secrets *secret.Resolver
	Tools   *tools.Registry
	// Guarded is the client for an address that data has chosen.
	Guarded *http.Client
	// Env returns the environment of a program, given the text of its command.
	Env func(command string) []string
}

// Perform does a call. def has the directory and the tools of the pipeline, and timeout is for a step that has none, or 0.
func (a Actions) Perform(ctx context.Context, def *agent.Definition, call *Call, timeout time.Duration) (result Data, err error) {
	timeout = cmp.Or(call.Step.Timeout.Std(), timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch call.Step.Action() {
	case api.ActionRun:
		result, err = a.run(limited, def.BaseDir, call)
	case api.ActionHTTP:
		result, err = a.send(limited, def.BaseDir, call)
	default:
		result, err = a.callTool(limited, def, call)
	}
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case limited.Err() != nil:
		return result, fmt.Errorf("it timed out after %s", api.Duration(timeout))
	}
	return result, secret.ScrubError(err, a.Secrets.Scrub)
}

func (a Actions) callTool(ctx context.Context, def *agent.Definition, call *Call) (Data, error) {
	args, err := call.arguments(request.Filler(ctx, call.Scope, request.Resolved{Resolver: a.Secrets}))
	if err != nil {
		return Data{}, err
	}
	tool, err := a.findTool(def, call.Step.Tool)
	if err != nil {
		return Data{}, err
	}
	ctx = tools.WithApproval(tools.WithRun(tools.WithAgent(ctx, def.Name), def.Library, def.Workspace), call.Approved)
	if risk := tool.Risk(ctx, args); risk != "" && !call.Approved {
		return Data{}, &NeedsApproval{risk}
	}
	text, err := tool.Call(tools.WithIdempotencyKey(ctx, call.Key), args)
	if agent.IsOutage(err) {
		return Data{}, &Outage{Err: err}
	}
	return Data{Content: []byte(text)}, err
}

func (a Actions) findTool(def *agent.Definition, name string) (*tools.Tool, error) {
	set, err := a.Tools.Bind(def.Library, tools.Scope{Tools: []string{name}}, false)
	if agent.IsOutage(err) {
		return nil, &Outage{Err: err}
	}
	if err != nil {
		return nil, err
	}
	tool := set.Find(name)
	if tool == nil {
		return nil, retry.Permanent(fmt.Errorf("tool %q not found", name))
	}
	return tool, nil
}

// arguments returns a tool's. They are the step's input only if it spells one out, so that no item is passed on by accident.
func (c *Call) arguments(f expr.Filler) (json.RawMessage, error) {
	var value any = map[string]any{}
	if c.Step.Input != "" {
		input, err := c.Input()
		if err != nil {
			return nil, err
		}
		value = input.Value()
	}
	var err error
	if c.Step.Args != nil {
		value, err = f.JSON(json.RawMessage(c.Step.Args))
	}
	if _, isMap := value.(map[string]any); err == nil && !isMap {
		err = errors.New("they must be a map of names to values")
	}
	if err != nil {
		return nil, inField("args", err)
	}
	args, err := expr.JSON(value)
	return args, inField("args", err)
}
