//go:build real

package main

import (
	"strings"
	"testing"

	"leather/internal/dev/realmodel"
)

// TestRealModelWithStrictTemplates gives llama.cpp the chat templates of other models. Some
// refuse a second system message or roles that do not alternate, and some drop what they do not expect.
func TestRealModelWithStrictTemplates(t *testing.T) {
	t.Parallel()
	stories := []struct {
		name       string
		needsTools bool
		test       func(t *testing.T, w *realWorkspace)
	}{
		{"a turn with skills", false, realTurnWithSkills},
		{"turns with clear", false, realTurnsWithClear},
		{"a turn after a tool call", true, realTurnAfterAToolCall},
		{"the wrap-up", true, realWrapUp},
	}
	for name, takesTools := range map[string]bool{"gemma3": false, "mistral_nemo": true, "qwen3": true} {
		for _, story := range stories {
			if story.needsTools && !takesTools {
				continue
			}
			t.Run(name+"/"+story.name, func(t *testing.T) {
				t.Parallel()
				w := newTemplateWorkspace(t, name)
				story.test(t, w)
				w.wantNoneRefused()
			})
		}
	}
}

func newTemplateWorkspace(t *testing.T, name string) *realWorkspace {
	t.Helper()
	install := findRealInstall(t)
	template, err := install.ChatTemplate(name)
	if err != nil {
		t.Fatal(err)
	}
	server, err := install.StartLlamaCPP(t.Context(), realmodel.Thin, template)
	if err != nil {
		t.Fatal(err)
	}
	return realWorkspaceOn(t, server, realmodel.Thin)
}

// runCuring takes one note through an agent with the given fields.
func (w *realWorkspace) runCuring(fields string) {
	w.t.Helper()
	w.declare(realAgent("writer", "You write reports.", fields), realCuring("writer", ""))
	w.serve()
	w.ingest("writer", "The disk is full.")
	w.awaitArtifacts(1)
}

func realTurnWithSkills(_ *testing.T, w *realWorkspace) {
	w.declare(officeResource("Skill", "style", "systemPromptAppend: Use short words."))

	w.runCuring("turns: [{prompt: Draft it.}, {prompt: Polish it., skills: [style]}]")

	w.wantPrompt("You write reports.", "The disk is full.", "Draft it.", "Use short words.", "Polish it.")
}

func realTurnsWithClear(t *testing.T, w *realWorkspace) {
	w.runCuring("turns: [{prompt: Draft it.}, {prompt: Start again., clear: true}, {prompt: Sign it.}]")

	w.wantPrompt("You write reports.", "The disk is full.", "Draft it.")
	last := w.wantPrompt("You write reports.", "Start again.", "Sign it.")
	if strings.Contains(last, "Draft it.") {
		t.Errorf("the first turn was not forgotten:\n%s", last)
	}
}

func realTurnAfterAToolCall(t *testing.T, w *realWorkspace) {
	w.declare(realPingSkill(t))
	w.proxy.Steer(realmodel.Steering{Calls: []realmodel.ToolCall{realPing("alpha")}})

	w.runCuring("turns: [{prompt: Check the host., skills: [network]}, {prompt: Sign it., tools: []}]")

	w.wantPrompt("Check the host.", realPingResult, "Sign it.")
}

func realWrapUp(t *testing.T, w *realWorkspace) {
	w.declare(realPingSkill(t), realAgent("operator", "You check hosts.", "skills: [network]"))
	w.proxy.Steer(realmodel.Steering{Calls: []realmodel.ToolCall{realPing("alpha")}})

	w.run("run", "--agent", "operator", "--max-iterations", "1", "Ping every host")

	w.wantPrompt("You check hosts.", "Ping every host", realPingResult, "You have used all the tool calls")
}
