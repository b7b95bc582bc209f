package console

import (
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
	"leather/llm"
)

var clock = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `)

// show plays one run with a tool call, and returns what the console wrote without the times.
func show(o Options) string {
	var out strings.Builder
	o.Width = func() int { return 0 }
	c, run, usage := New(&out, o), &api.Run{Agent: "a"}, api.Usage{PromptTokens: 3, CompletionTokens: 1}
	for _, e := range []agent.Event{
		{Kind: agent.EventTurn, Turn: 1, Text: "hi", Vars: map[string]string{"k": "v"}},
		{Kind: agent.EventContext, Tokens: 3, Request: &llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "hi"}}}},
		{Kind: agent.EventToolCall, Name: "ls", Text: "{}"},
		{Kind: agent.EventToolResult, Name: "ls", Text: "x"},
		{Kind: agent.EventExtract, Name: "file", Text: "x"},
		{Kind: agent.EventAnswer, Turn: 1, Text: "\x1b[2Jyo", Usage: usage},
	} {
		c.Watch(run, e)
	}
	c.Report(work.Report{Run: run, Result: agent.Result{Usage: usage}})
	return clock.ReplaceAllString(out.String(), "")
}

func TestEachOptionShowsItsPart(t *testing.T) {
	const user, answer = "a  user\n  hi\n", "a  assistant\n  \\u001b[2Jyo\n"
	for name, c := range map[string]struct {
		opts Options
		want string
	}{
		"all":      {Options{}, user + "a  tool ls\na  ls answered in 0s\n  x\n" + answer + "a  done in 0s\n"},
		"messages": {Options{MessagesOnly: true}, user + answer},
		"stats":    {Options{MessagesOnly: true, Stats: true}, user + answer + "a  done in 0s, tokens: prompt=3 response=1 total=4\n"},
		"per turn": {
			Options{MessagesOnly: true, TokensPerTurn: true}, user + answer + "a  turn 1 tokens: prompt=3 response=1 total=4\n",
		},
		"vars": {Options{MessagesOnly: true, ShowVars: true}, user + "a  variables\n  k = v\na  extracted\n  file = x\n" + answer},
		"context": {
			Options{MessagesOnly: true, ShowContext: true}, user + "a  context: 1 messages, about 3 tokens\n  [user] hi\n" + answer,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, show(c.opts)); diff != "" {
				t.Error(diff)
			}
		})
	}
	if got := show(Options{Color: true}); !strings.Contains(got, "\x1b[32massistant\x1b[0m") || strings.Contains(got, "\x1b[2J") {
		t.Errorf("with colour: %q", got)
	}
}

func TestWrapKeepsToTheWidth(t *testing.T) {
	for line, want := range map[string][]string{
		"one two three four": {"one two", "three four"},
		"0123456789 x":       {"0123456789", "x"},
		"0123456789abc":      {"0123456789", "abc"},
		"日本語日本語日":            {"日本語日本", "語日"},
	} {
		if diff := cmp.Diff(want, wrap(line, 10)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWarningsAreShownWithoutSecrets(t *testing.T) {
	var out strings.Builder
	c := New(&out, Options{Width: func() int { return 0 }, Scrub: strings.NewReplacer("hunter2", "***").Replace})
	log := slog.New(c.Warnings())
	log.Info("serving")
	log.Error("tool execution failed", "tool", "ls")
	log.Warn("problem in a file", "problem", "a.yaml:1: hunter2")
	diff := cmp.Diff("leather  problem in a file\n  problem: a.yaml:1: ***\n", clock.ReplaceAllString(out.String(), ""))
	if diff != "" {
		t.Error(diff)
	}
}

func TestTotalsCountAResumedRunOnce(t *testing.T) {
	var totals Totals
	report := func(run string, phase api.Phase, tokens int64, err error) {
		totals.Report(work.Report{Run: &api.Run{Header: api.NewHeader(api.KindRun, run), Phase: phase}, Err: err,
			Definition: &agent.Definition{Name: "a"}, Result: agent.Result{Usage: api.Usage{PromptTokens: tokens}}})
	}
	report("1", api.Waiting, 10, errors.New("once"))
	report("1", api.Succeeded, 25, nil)
	report("2", api.Failed, 5, errors.New("for good"))
	const sum = "runs=2 failed=1 tokens: prompt=30 response=0 total=30\n"
	if diff := cmp.Diff("a: "+sum+"total: "+sum, totals.String()); diff != "" {
		t.Error(diff)
	}
}
