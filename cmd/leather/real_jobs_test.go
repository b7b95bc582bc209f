//go:build real

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/realmodel"
)

// These tests do a user's jobs with the whole model. It answers badly, so they assert what holds whatever it says.

func TestRealModelTakesAWebhookThroughTwoCurings(t *testing.T) {
	onBothServers(t, realmodel.Whole, func(t *testing.T, w *realWorkspace) {
		const body = `{"title":"The export button does nothing"}`
		w.env = append(w.env, "HOOK_SECRET=key")
		w.declare(
			officeResource("Webhook", "github", "secret: {env: HOOK_SECRET}"),
			officeResource("Route", "issues", "match: {source: github}, curing: summary"),
			realAgent("summary", "Summarise the issue.", ""),
			realCuring("summary", "output: {queue: reply}"),
			realAgent("reply", "Thank the reporter.", ""),
			realCuring("reply", ""),
		)
		server := w.serve("--webhook-addr", "127.0.0.1:0")
		w.run("wait", "webhook/github", "route/issues")

		asGitHub(t, http.StatusAccepted, server, "delivery-1", body)

		answers := map[string]string{}
		for _, artifact := range w.awaitArtifacts(2) {
			answers[artifact.Curing] = strings.TrimSpace(artifact.Content)
		}
		if answers["summary"] == "" || answers["reply"] == "" {
			t.Fatalf("an answer is missing: %q", answers)
		}
		w.wantPrompt("Summarise the issue.", body)
		w.wantPrompt("Thank the reporter.", answers["summary"])
		w.wantNoneRefused()
		for _, run := range items[api.Run](w.workspace, "runs") {
			if run.Usage.PromptTokens == 0 || run.Usage.CompletionTokens == 0 {
				t.Errorf("the run of %s counted no tokens: %+v", run.Agent, run.Usage)
			}
		}
	})
}

// realPingResult is what the tool of realPingSkill returns.
const realPingResult = "It answered in 17 ms."

// realPingSkill declares skill/network, whose tool is ping.
func realPingSkill(t *testing.T) string {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, realPingResult)
	}))
	t.Cleanup(service.Close)
	return officeResource("Skill", "network", fmt.Sprintf(`tools: [{name: ping, description: Ping a host.,
  parameters: {type: object, properties: {host: {type: string}}, required: [host]},
  http: {url: "%s/ping?host={{.host}}"}}]`, service.URL))
}

func realPing(host string) realmodel.ToolCall {
	return realmodel.ToolCall{Name: "ping", Arguments: map[string]string{"host": host}}
}

func TestRealModelCallsATool(t *testing.T) {
	onBothServers(t, realmodel.Whole, func(t *testing.T, w *realWorkspace) {
		w.declare(realPingSkill(t), realAgent("operator", "You check hosts.", "skills: [network]"))
		w.proxy.Steer(realmodel.Steering{Example: true, Calls: slices.Repeat([]realmodel.ToolCall{realPing("alpha")}, 3)})

		// What the model does with the result is its own affair, so the run may fail.
		stdout, stderr, _ := w.try("", "run", "--agent", "operator", "-o", "json", "Ping alpha")

		var result struct{ ToolCalls []struct{ Name string } }
		if err := json.Unmarshal([]byte(stdout), &result); err != nil {
			t.Fatalf("%v\n%s%s", err, stdout, stderr)
		}
		if len(result.ToolCalls) == 0 || result.ToolCalls[0].Name != "ping" {
			t.Fatalf("ping was not called:\n%s%s", stdout, stderr)
		}
		w.wantPrompt("Ping a host.", "Ping alpha", `{"name": "ping", "arguments": {"host":`, realPingResult)
		w.wantNoneRefused()
	})
}

// realLabelSchema is an outputSchema whose labels no prompt names.
const realLabelSchema = `outputSchema: {type: object, properties: {label: {enum: [defect, wish]}},
  required: [label], additionalProperties: false}`

func TestRealModelGivesStructuredOutput(t *testing.T) {
	onBothServers(t, realmodel.Whole, func(t *testing.T, w *realWorkspace) {
		w.declare(realAgent("sorter", "Label the note.", realLabelSchema), realCuring("sorter", ""))
		w.serve()
		w.ingest("sorter", "The app dies on start.")

		content := w.awaitArtifacts(1)[0].Content

		var answer struct{ Label string }
		if err := json.Unmarshal([]byte(content), &answer); err != nil {
			t.Fatalf("the answer %q is not JSON: %v", content, err)
		}
		if answer.Label != "defect" && answer.Label != "wish" {
			t.Errorf("the answer %q has no label of the schema", content)
		}
		w.wantPrompt("The app dies on start.", "defect", "wish")
		w.wantNoneRefused()
	})
}

func TestRealModelJudgesAGate(t *testing.T) {
	onBothServers(t, realmodel.Whole, func(_ *testing.T, w *realWorkspace) {
		// The schemas decide the verdicts: the first allows only the labels that the case expects, and the second none.
		w.declare(
			realAgent("sorter", "Label the note.", realLabelSchema),
			realCuring("sorter", ""),
			officeResource("Eval", "labels", `agent: sorter, gate: true,
  cases: [{name: crash, input: The app dies on start., expect: {regex: "defect|wish"}}]`),
		)
		w.serve()
		w.run("rollout", "status", "agent/sorter")
		w.wantPrompt("Label the note.", "The app dies on start.")

		w.declare(realAgent("sorter", "Name a colour.", strings.Replace(realLabelSchema, "defect, wish", "red, blue", 1)))
		w.shows("EvalFailed", "get", "agents")
		w.wantPrompt("Name a colour.", "The app dies on start.")

		w.ingest("sorter", "Export does nothing.")
		w.awaitArtifacts(1)
		w.wantPrompt("Label the note.", "Export does nothing.")
		w.wantNoneRefused()
	})
}

func TestRealModelChats(t *testing.T) {
	onBothServers(t, realmodel.Whole, func(t *testing.T, w *realWorkspace) {
		stdout, stderr, code := w.try("My name is Ada.\nWhat is my name?\n", "chat")

		if code != 0 || strings.TrimSpace(stdout) == "" {
			t.Fatalf("exit %d\n%s%s", code, stdout, stderr)
		}
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stdout), "\n")
		w.wantPrompt("My name is Ada.", firstLine, "What is my name?")
		w.wantNoneRefused()
	})
}
