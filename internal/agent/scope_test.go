package agent_test

import (
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
)

func TestPromptsReadTheScope(t *testing.T) {
	input := expr.Parse([]byte(`{"title":"{{vars.team}}","tags":["a","b"]}`))
	scope := expr.Scope{"input": input, "vars": map[string]any{"team": "core"}}
	for prompt, want := range map[string]string{
		"{{input.title}} for {{ vars.team }} {{.vars.team}}":            "{{vars.team}} for core core",
		`{{input.no ?? "none"}} {{len(input.tags)}}`:                    "none 2",
		"{{if .vars.no}}{{vars.no}}{{else}}{{vars.team}}{{end}}":        "core",
		"{{range .input.tags}}<{{.}} {{vars.team}}>{{end}}":             "<a core><b core>",
		"${{ vars.team }} `{{ item.name }}` `{{item.name}}` {{state}}.": "${{ vars.team }} `{{ item.name }}` `{{item.name}}` mine.",
	} {
		r := newRig(t)
		req := r.request(api.AgentSpec{SystemPrompt: prompt, Tuning: api.Tuning{Parameters: map[string]string{"state": "mine"}}})
		req.Scope = scope
		same(t, want, r.run(req).SystemPrompt)
	}
}

func TestAMissingValueFailsBeforeAnyCall(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{SystemPrompt: "S", Turns: turns("first", "{{input.title}}")})
	req.Inputs = []agent.Input{{Content: []byte(`{}`)}}
	same(t, true, agent.IsPermanent(r.fail(req, "{{input.title}} has no value")))

	req = r.request(api.AgentSpec{SystemPrompt: "{{customer}}"})
	req.Strict = true
	same(t, true, agent.IsPermanent(r.fail(req, "{{customer}} has no value")))
	same(t, 0, len(r.model.Requests()))
}

func TestAnInputThatAPromptHoldsIsReadOnce(t *testing.T) {
	for _, text := range []string{"a short note", strings.Repeat("a long note ", 800)} {
		r := newRig(t)
		req := r.request(api.AgentSpec{SystemPrompt: "Sum up: {{input}}"})
		req.Inputs = []agent.Input{{Content: []byte(text)}}
		r.run(req)
		same(t, 1, strings.Count(strings.Join(lines(r.lastRequest()), "\n"), strings.TrimSpace(text)))
	}
}
