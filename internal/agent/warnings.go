package agent

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"

	"leather/internal/base/secret"
	"leather/llm"
)

const wasAltered = " was altered: " + secret.Redacted + " stands for the value of a secret. " +
	"If that is a common word, change the secret; leather doctor --check names weak ones"

// warn records, once in a run, a reason to doubt its answer.
func (r *run) warn(text string) {
	text = r.scrub(text)
	if slices.Contains(r.result.Warnings, text) {
		return
	}
	r.result.Warnings = append(r.result.Warnings, text)
	if r.journal.live() {
		r.log(slog.LevelWarn, text)
		r.journal.add(Step{Kind: StepWarning, Text: text})
	}
}

// checkAltered warns if removing secrets has changed what the model said, or asked of a tool.
func (r *run) checkAltered(said, kept llm.Message) {
	added := func(before, after string) bool {
		return strings.Count(after, secret.Redacted) > strings.Count(before, secret.Redacted)
	}
	altered := added(said.Content, kept.Content)
	for i, call := range kept.ToolCalls {
		altered = altered || added(string(said.ToolCalls[i].Arguments), string(call.Arguments))
	}
	if altered {
		r.warn("the model's reply" + wasAltered)
	}
}

// checkRedacted warns if a text that the model is given may have lost an ordinary word. It arrives with its secrets removed.
func (r *run) checkRedacted(what string, text []byte) {
	if bytes.Contains(text, []byte(secret.Redacted)) && r.runner.Secrets.HasWeak() {
		r.warn(what + wasAltered)
	}
}
