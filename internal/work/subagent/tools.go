package subagent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"leather/internal/agent/tools"
	"leather/internal/base/textx"
	"leather/llm"
	"leather/store"
)

const (
	idProperty   = `"id":{"type":"string"}`
	modeProperty = `"execution_mode":{"type":"string","enum":["parallel","sequential"]}`
)

// Tools returns the six tools. They work in a context that [New] has made.
func Tools() []tools.Builtin {
	create := tool("create_subagent", (*Supervisor).create,
		"Create a subagent for one task, then start it with run_subagent. It cannot see this conversation, and ends when you answer.",
		`"required":["question"],"properties":{
			"question":{"type":"string","description":"The whole task."},
			"name":{"type":"string"},
			"agent":{"type":"string","description":"One that your instructions list, if any."},
			"allowed_tools":{"type":"array","items":{"type":"string"}},
			"timeout_seconds":{"type":"integer"},`+modeProperty+`,
			"overflow_mode":{"type":"string","enum":["wait_for_slot","fail_fast"]},
			"wait_timeout_seconds":{"type":"integer"}}`)
	create.Idempotent = false
	return []tools.Builtin{
		create,
		tool("run_subagent", (*Supervisor).start, "Start a subagent that you created. With wait, return its result.",
			`"required":["id"],"properties":{`+idProperty+`,"wait":{"type":"boolean"},
			"timeout_seconds":{"type":"integer","description":"How long it may run."},`+modeProperty+`}`),
		tool("await_subagent", (*Supervisor).await, "Wait for a started subagent to end, and return its result.",
			`"required":["id"],"properties":{`+idProperty+`,`+
				`"timeout_seconds":{"type":"integer","description":"How long to wait. Default and most: 600."}}`),
		tool("list_subagents", (*Supervisor).list, "List your subagents and their states.",
			`"properties":{"include_descendants":{"type":"boolean"}}`),
		tool("read_subagent", (*Supervisor).readMany, "Read the state and result of one subagent, or of up to 12, without waiting.",
			`"properties":{`+idProperty+`,"ids":{"type":"array","items":{"type":"string"}},`+
				`"include_output":{"type":"boolean","description":"Default true."}}`),
		tool("cancel_subagent", (*Supervisor).cancel, "Stop a subagent for good.", `"required":["id"],"properties":{`+idProperty+`}`),
	}
}

// tool makes a built-in of a method that takes and returns JSON.
func tool[Args, Result any](
	name string, method func(*Supervisor, context.Context, Args) (Result, error), description, schema string,
) tools.Builtin {
	call := func(ctx context.Context, raw json.RawMessage) (string, error) {
		s, ok := ctx.Value(supervisorKey{}).(*Supervisor)
		if !ok {
			return "", errors.New("this command cannot run subagents")
		}
		var args Args
		decoder := json.NewDecoder(bytes.NewReader(raw))
		// A misspelt allowed_tools must not hand over every tool.
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&args); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return "", fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "runOptions."), wrong.Value)
			}
			return "", errors.New(strings.TrimPrefix(err.Error(), "json: "))
		}
		result, err := method(s, ctx, args)
		if errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrCommitUnknown) {
			err = &tools.Postponed{Cause: &llm.OutageError{Reason: llm.Unreachable, Err: err}}
		}
		if err != nil {
			return "", err
		}
		text, err := textx.MarshalJSON(result)
		return string(text), err
	}
	return tools.Builtin{Name: name, Description: description, Schema: json.RawMessage(`{"type":"object",` + schema + `}`),
		Idempotent: true, Waits: true, Call: call}
}
