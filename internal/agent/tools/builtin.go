package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"leather/api"
	"leather/mcp"
)

// Builtin is a tool that leather itself carries out. See [Registry.Register].
type Builtin struct {
	// Name is one of [BuiltinNames].
	Name, Description string
	Schema            json.RawMessage
	Idempotent        bool
	// MaxRepeats is how many identical calls of a run really run. 0 is all of
	// them, as it must be for a tool that reads or changes state that can change.
	MaxRepeats int
	// Waits says that the call only waits for other runs, within limits of its
	// own. The tool timeout does not apply, and the run's clock is paused.
	Waits bool
	// Risk, if set, returns why a call needs approval, or "".
	Risk func(ctx context.Context, args json.RawMessage) string
	// Call gets a JSON object. Its result and error are scrubbed of secrets afterwards.
	Call func(ctx context.Context, args json.RawMessage) (string, error)
}

var (
	readingBuiltins = []string{"list_files", "read_file", "web_search", "fetch_page", "list_skills", "read_skill", "load_skill"}
	defaultBuiltins = slices.Concat(readingBuiltins, []string{
		"create_subagent", "run_subagent", "await_subagent", "list_subagents", "read_subagent", "cancel_subagent",
	})
	guardedBuiltins = []string{"write_file", "append_file", "edit_file", "execute_program", "execute_skill", "shell"}

	builtinOrigin = api.Ref{Kind: "Builtin", Name: "leather"}
)

// BuiltinNames returns the name of every built-in tool.
func BuiltinNames() []string { return slices.Concat(defaultBuiltins, guardedBuiltins) }

// DefaultBuiltins returns the built-in tools that neither write nor execute, which chat starts with.
func DefaultBuiltins() []string { return slices.Clone(defaultBuiltins) }

// MatchBuiltins returns the built-in tools that a name or glob stands for. They
// have to be asked for, so a glob without a letter, such as *, stands for none.
func MatchBuiltins(entry string) []string {
	if !strings.ContainsFunc(entry, unicode.IsLetter) {
		return nil
	}
	return slices.DeleteFunc(BuiltinNames(), func(name string) bool { return !match(entry, name) })
}

// Register puts implementations in the registry, before its first Bind. An agent
// gets one only if its scope names it.
func (r *Registry) Register(builtins ...Builtin) {
	for _, builtin := range builtins {
		r.builtins[builtin.Name] = &builtin
	}
}

// builtinTools returns those of the named built-ins that no skill's tool shadows.
func (b *binder) builtinTools(entry string, names []string) (tools []*Tool) {
	for _, name := range names {
		switch builtin := b.registry.builtins[name]; {
		case b.lib.defines(name):
		case builtin != nil:
			spec := api.Tool{
				Name: name, Description: builtin.Description, Parameters: builtin.Schema,
				MaxRepeats: cmp.Or(builtin.MaxRepeats, -1),
			}
			t := b.registry.newTool(builtinOrigin, spec, mcp.Tool{Idempotent: builtin.Idempotent})
			t.builtin = builtin
			t.ReadOnly = slices.Contains(readingBuiltins, name)
			tools = append(tools, t)
		case !isGlob(entry):
			b.missingTool(name, "", ": this command does not offer it")
		}
	}
	return tools
}

func (l *Library) defines(tool string) bool {
	for _, skill := range l.Skills {
		if slices.ContainsFunc(skill.Tools, func(t api.Tool) bool { return t.Name == tool }) {
			return true
		}
	}
	return false
}

// Risk returns why this call needs approval whatever the toolsets say, or "".
func (t *Tool) Risk(ctx context.Context, args json.RawMessage) string {
	if t.builtin == nil || t.builtin.Risk == nil || t.registry.stubs != nil {
		return ""
	}
	return t.builtin.Risk(ctx, args)
}

// Waits reports whether the tool is a built-in that only waits.
func (t *Tool) Waits() bool { return t.builtin != nil && t.builtin.Waits }

// Postponed is a built-in's error when the call cannot end in this attempt. The
// attempt ends with the cause, and the next makes the call again.
type Postponed struct{ Cause error }

func (p *Postponed) Error() string { return p.Cause.Error() }
func (p *Postponed) Unwrap() error { return p.Cause }

// Count is an argument that is a whole number, which small models also send as "5" or 5.0.
type Count int

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Count) UnmarshalJSON(data []byte) error {
	text := strings.TrimSuffix(strings.Trim(string(data), `"`), ".0")
	n, err := strconv.Atoi(text)
	*c = Count(n)
	if err != nil && text != "" && text != "null" {
		return fmt.Errorf("%s is not a whole number", data)
	}
	return nil
}
