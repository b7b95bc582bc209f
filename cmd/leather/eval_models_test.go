package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"leather/internal/agent/eval"
)

func TestTestComparesModels(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	model := func(name, more string, replies ...string) string {
		var lines strings.Builder
		for _, reply := range replies {
			fmt.Fprintf(&lines, `{"content":%q,"prompt_tokens":100,"completion_tokens":10,"context_window":8192}`+"\n", reply)
		}
		w.write("ws/"+name+".jsonl", lines.String())
		return "Model " + name + " {provider: fixture, fixture: " + name + ".jsonl" + more + "}"
	}
	const agrees = `{"pass": true}`
	w.declare(model("small", "", "bug", "bug"), model("large", ", prices: {input: 10, output: 100}", "bug", "docs"),
		model("judge", "", agrees, agrees),
		"Agent sorter {systemPrompt: Sort., model: pinned}", "Curing triage {queue: inbox, steps: [{agent: sorter}]}",
		"Eval piped {curing: triage, cases: [{name: crash, input: x, expect: {equals: bug}}]}",
		`Eval labels {agent: sorter, cases: [{name: typo, input: y, expect: {regex: ., judge: {modelRef: judge, rubric: R}}},
  {name: crash, input: x, expect: {equals: docs}}]}`)

	w.tested("-f ws labels --models small,large --junit out.xml", 1, `CASE +small +large\n`, `crash +FAIL +pass\n`,
		`FAIL labels@small/crash`, `small +FAIL +1/2 +50% +100% +\S+ +220 +\S+`,
		`large +pass +2/2 +100% +100% +\S+ +220 +\S+ +0.004000`)
	junit, err := os.ReadFile(w.path("out.xml"))
	must(t, err)
	wantParts(t, string(junit), `<testsuite name="labels@small"`, `name="passRate" value="0.5000"`, `name="cost" value="0.004000"`)

	var reports struct{ Items []eval.Report }
	must(t, json.Unmarshal([]byte(w.tested("-f ws piped --models small,large -o json", 0)), &reports))
	small, large := reports.Items[0], reports.Items[1]
	wantEqual(t, []any{small.Model, small.Spent.Cost == nil, large.Model, *large.Spent.Cost}, []any{"small", true, "large", 0.002})

	w.tested("-f ws --models smal", 2, `no model "smal".*small`)
	w.tested("-f ws --models small,small", 2, `twice`)
	w.wantModelCalls(0)

	w.tested("-f ws piped --models default", 1)
	if body := string(w.model.Requests()[0].Body); strings.Contains(body, "pinned") {
		t.Errorf("the agent has kept its own model id: %s", body)
	}
	w.model.SetDown(http.StatusUnauthorized)
	w.tested("-f ws piped --models default,large", 2, `default +no verdict`, `large +pass +1/1`, `eval/piped@default has no verdict`)
}
