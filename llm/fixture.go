package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/base/textx"
)

const maxFixtureMiB = 64

var lineEnd = textx.LazyRegexp(`\r\n?`)

// fixtureLine is one reply in a fixture or a recording.
type fixtureLine struct {
	Content          string        `json:"content,omitempty"`
	Finish           string        `json:"finish_reason"`
	PromptTokens     int64         `json:"prompt_tokens,omitempty"`
	CompletionTokens int64         `json:"completion_tokens,omitempty"`
	TotalTokens      int64         `json:"total_tokens,omitempty"`
	CachedTokens     int64         `json:"cached_tokens,omitempty"`
	Window           int           `json:"context_window,omitempty"`
	ToolCalls        []fixtureCall `json:"tool_calls,omitempty"`
}

type fixtureCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// brokenArguments is how the format holds arguments that were not JSON.
type brokenArguments struct {
	Raw string `json:"_raw"`
}

// fixtureCalls maps a fixture's path to the count of its calls, an
// *atomic.Int64. Lines are handed out across the whole process, so editing a
// Model does not rewind its fixture.
var fixtureCalls sync.Map

// fixture answers each call with the next line of a file, whatever the request.
type fixture struct {
	path  string
	lines []fixtureLine
	calls *atomic.Int64
}

func newFixture(file string, o Options) (Client, error) {
	path, err := o.path(file)
	if err != nil {
		return nil, err
	}
	data, err := fsx.ReadFile(path, maxFixtureMiB)
	if err != nil {
		return nil, fmt.Errorf("read fixture: %w", err)
	}
	data = textx.Decode(data)
	f := &fixture{path: path}
	for i, text := range bytes.Split(lineEnd().ReplaceAll(data, []byte("\n")), []byte("\n")) {
		text = bytes.TrimSpace(text)
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		if !utf8.Valid(text) {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", path, i+1)
		}
		line, err := parseFixtureLine(text)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		f.lines = append(f.lines, line)
	}
	if len(f.lines) == 0 {
		return nil, fmt.Errorf(`fixture %s is empty; write one reply a line, such as {"content":"ok"}`, path)
	}
	calls, _ := fixtureCalls.LoadOrStore(path, new(atomic.Int64))
	f.calls = calls.(*atomic.Int64)
	return f, nil
}

func parseFixtureLine(text []byte) (line fixtureLine, err error) {
	if text[0] != '{' {
		return line, errors.New(`a reply is a JSON object on one line, such as {"content":"ok"}`)
	}
	err = json.Unmarshal(text, &line)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return line, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	for i, call := range line.ToolCalls {
		if call.Name == "" {
			return line, fmt.Errorf("tool call %d has no name", i+1)
		}
	}
	return line, err
}

// Describe gives the largest window that was recorded, so that the input is paged as it was then.
// A fixture with no window that has token counts, or calls the paging tools, was made for pages of a fixed size.
func (f *fixture) Describe(context.Context, string) (Capabilities, error) {
	isPaging := func(c fixtureCall) bool { return strings.HasPrefix(c.Name, "hide_") }
	window, turnsPages := 0, false
	for _, line := range f.lines {
		window = max(window, line.Window)
		turnsPages = turnsPages || line.TotalTokens > 0 || slices.ContainsFunc(line.ToolCalls, isPaging)
	}
	return Capabilities{Window: window, MaxWindow: window, TurnsPages: turnsPages && window == 0}, nil
}

func (f *fixture) Complete(ctx context.Context, req Request) (*Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	number := f.calls.Add(1)
	if number > int64(len(f.lines)) {
		last := lastOf(req.Messages)
		return nil, fmt.Errorf("fixture %s is exhausted at call %d (it holds %d); "+
			"add a reply or record it again; last message (%s): %q",
			f.path, number, len(f.lines), last.Role, textx.Excerpt(last.Content, maxMessageBytes))
	}
	line := f.lines[number-1]
	reply := &Reply{
		Message: Message{Content: line.Content},
		Finish:  line.Finish,
		Usage: api.Usage{
			PromptTokens:     line.PromptTokens,
			CachedTokens:     line.CachedTokens,
			CompletionTokens: cmp.Or(line.CompletionTokens, max(line.TotalTokens-line.PromptTokens, 0)),
		},
	}
	for i, c := range line.ToolCalls {
		call := newCall(cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", number, i+1)), c.Name, textx.FromJSON(c.Arguments))
		var broken brokenArguments
		if json.Unmarshal(call.Arguments, &broken) == nil && broken.Raw != "" {
			call.Arguments = json.RawMessage(noArguments)
			call.Malformed = broken.Raw
		}
		reply.Message.ToolCalls = append(reply.Message.ToolCalls, call)
	}
	return reply.normalize(req), nil
}
