package tools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/llm"
	"leather/mcp"
)

// Tool is something that a model can call.
type Tool struct {
	// Name is what the model sees: the written name, made fit for providers.
	Name, Description string
	// Schema describes an object, and always has properties.
	Schema json.RawMessage
	// MaxRepeats is how many identical calls really run; -1 is all of them.
	// At 0, all do if MayPoll, and otherwise only those that follow another call that may have had side effects.
	MaxRepeats int
	// ReadOnly reports whether the tool is known to change nothing.
	ReadOnly bool
	// MayPoll reports whether the tool is known neither to only read nor to write, so that a repeat may be a wait for a change.
	MayPoll bool
	// Idempotent reports whether a call whose outcome is unknown may be made again.
	Idempotent    bool
	NeedsApproval bool
	// ApprovalTimeout is the shortest that a toolset sets for this tool.
	ApprovalTimeout time.Duration

	registry   *Registry
	origin     api.Ref
	spec       api.Tool
	baseDir    string
	allowedEnv []string
	builtin    *Builtin
}

// newTool makes the tool that spec defines. For an HTTP tool, remote is zero.
func (r *Registry) newTool(origin api.Ref, spec api.Tool, remote mcp.Tool) *Tool {
	schema := spec.Parameters
	if len(schema) == 0 {
		schema = remote.Schema
	}
	t := &Tool{
		Name: llm.WireName(spec.Name), Description: cmp.Or(spec.Description, remote.Description),
		Schema: objectSchema(schema), MaxRepeats: spec.MaxRepeats, ReadOnly: remote.ReadOnly,
		Idempotent: remote.ReadOnly || remote.Idempotent,
		registry:   r, origin: origin, spec: spec,
	}
	if spec.HTTP != nil {
		t.ReadOnly = t.method() == http.MethodGet || t.method() == http.MethodHead
		t.Idempotent = t.ReadOnly
	}
	t.MayPoll = spec.HTTP == nil && !t.ReadOnly
	return t
}

// objectSchema repairs what makes providers refuse a whole request.
func objectSchema(schema json.RawMessage) json.RawMessage {
	var keys map[string]json.RawMessage
	if json.Unmarshal(schema, &keys) != nil || len(keys) == 0 {
		return json.RawMessage(`{"type":"object","properties":{},"additionalProperties":true}`)
	}
	for key, fallback := range map[string]string{"type": `"object"`, "properties": `{}`} {
		if keys[key] == nil || string(keys[key]) == "null" {
			keys[key] = json.RawMessage(fallback)
		}
	}
	if string(keys["required"]) == "null" {
		delete(keys, "required")
	}
	repaired, _ := json.Marshal(keys) // Every value was just decoded.
	return repaired
}

// Call runs the tool with a JSON object of arguments. The result and the
// error's text are free of secrets. If an MCP server is down, the error wraps
// an [*mcp.DownError].
func (t *Tool) Call(ctx context.Context, args json.RawMessage) (string, error) {
	scrub := t.registry.opts.Secrets.Scrub
	result, err := t.call(ctx, args)
	if err != nil {
		return "", secret.ScrubError(err, scrub)
	}
	result = scrub(result)
	if t.spec.OutputFile != "" && t.registry.stubs == nil {
		if err := replaceFile(t.baseDir, t.spec.OutputFile, result); err != nil {
			return "", fmt.Errorf("the call succeeded, but its result could not be saved to %s: %w", t.spec.OutputFile, err)
		}
	}
	return result, nil
}

func (t *Tool) call(ctx context.Context, args json.RawMessage) (string, error) {
	var values map[string]json.RawMessage
	args = bytes.TrimSpace(args)
	if len(args) > 0 && json.Unmarshal(args, &values) != nil {
		return "", errors.New("the arguments must be a JSON object")
	}
	if r := t.registry.stubs; r != nil && (t.builtin == nil || !ReadsPrompt(t.Name, args)) {
		return r.Answer(ctx, t.Name, args)
	}
	if t.builtin != nil {
		if values == nil {
			args = json.RawMessage("{}")
		}
		return t.builtin.Call(ctx, args)
	}
	if t.spec.MCP != nil {
		return t.callMCP(ctx, args)
	}
	return t.callHTTP(ctx, args, values)
}

func (t *Tool) callMCP(ctx context.Context, args json.RawMessage) (string, error) {
	name, tool := t.spec.MCP.Server, t.spec.MCP.Tool
	if err := t.registry.WaitForRateLimit(ctx, name); err != nil {
		return "", err
	}
	var result mcp.Result
	var err error = &mcp.DownError{Err: errors.New("it is not running")}
	// A server may be replaced between being looked up and being called.
	var tried *mcp.Server
	for {
		server := t.registry.opts.Servers(name)
		if down, ok := errors.AsType[*mcp.DownError](err); !ok || down.Sent || server == nil || server == tried {
			break
		}
		tried = server
		result, err = server.Call(ctx, tool, args)
	}
	if _, down := errors.AsType[*mcp.DownError](err); down || errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("mcpserver %q: %w", name, err)
		t.registry.report(ctx, Failure{Tool: t.spec.Name, Target: name + "/" + tool, Error: err.Error(), Attempts: 1, Args: args})
	}
	if err == nil && result.IsError {
		// The agent puts its own "error: " in front.
		return "", errors.New(cmp.Or(strings.TrimPrefix(result.Text, "error: "), "the tool failed and gave no reason"))
	}
	return readResult(ctx, result), err
}

// replaceFile writes a file under dir, in one step, and through no link that leads out.
func replaceFile(dir, name, content string) error {
	root, err := os.OpenRoot(cmp.Or(dir, "."))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(name), ".leather-"+rand.Text())
	err = root.WriteFile(temp, []byte(content), 0o600)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}
