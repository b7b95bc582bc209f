package load_test

import (
	"strings"
	"testing"

	"leather/internal/spec/load"
)

func TestAPlaceholderThatNothingFillsIsAnError(t *testing.T) {
	const noEnv = "{{env:X}} is not filled in here, as only addresses, headers, arguments and secrets read the environment; " +
		"write the value"
	tool := func(parameters, request string) string {
		return "{tools: [{name: t, parameters: " + parameters + ", http: " + request + "}]}"
	}
	const issue = "{properties: {issue_number: {type: integer}}}"
	for _, c := range []struct{ kind, spec, want string }{
		{"Model", `{model: "{{env:X}}"}`, `field "model": ` + noEnv},
		{"Agent", `{model: "{{model}}"}`, `field "model": {{model}} is not filled in here; write the value`},
		{"Agent", `{model: "${MODEL}"}`, `field "model": ${MODEL} is not filled in here; write the value`},
		{"Skill", tool(issue, `{url: "http://h", headers: {A: "${FOO}"}, body: {b: "${FOO}"}}`),
			`field "A": ${FOO} is not filled in here; did you mean {{env:FOO}}?`},
		{"Notifier", `{type: telegram, token: {env: T}, chatId: "{{env:X}}"}`, `field "chatId": ` + noEnv},
		{
			"Worker", `{url: "http://h/{{REPO}}", output: {queue: q}}`,
			`field "url": {{REPO}} is not filled in here; did you mean {{env:REPO}}?`,
		},
		{"Lifecycle", `{agent: a, schedule: once, output: [{type: file, path: "{{dat}}.md"}]}`,
			`field "path": expression "dat": unknown name dat; did you mean "date"?`},
		{"Skill", tool(issue, `{url: "http://h/{{number}}"}`),
			`field "url": {{number}} is no parameter of this tool; did you mean "issue_number"?`},
		{"Skill", tool(issue, `{url: "http://h", body: {a: "{{.text}}"}}`),
			`field "a": {{.text}} is no parameter of this tool; there are: issue_number`},
		{"Skill", tool(issue, `{url: "{{env:BASE}}/{{.issue_number}}"}`), ""},
		{"Skill", tool("{type: object}", `{url: "http://h/{{number}}"}`), ""},
		{"Skill", tool("{properties: {}, additionalProperties: true}", `{url: "http://h/{{number}}"}`), ""},
		{"MCPServer", `{command: docker, args: [ps, --format, "{{.Names}}"]}`, ""},
		{"Eval", `{agent: a, cases: [{name: c, input: "{{x}}", expect: {contains: ["{{x}}"]}}]}`, ""},
	} {
		r, dir := read(t, files{"a.yaml": manifest(c.kind, "a", c.spec)})
		same(t, c.want, strings.TrimPrefix(strings.Join(lines(dir, r.Problems), "\n"), "a.yaml:4: "))
	}
}

func TestCheckFindsUnknownVariablesAtTheirLine(t *testing.T) {
	r, dir := read(t, files{
		"a.agent.md": "---\nname: a\nskills: [git]\nparameters: {branch: main}\nhooks: {post_error: " +
			"'echo {{eror}} {{.Names}}'}\n---\n\n" +
			"On {{branch}} of {{repo}} at {{now}}, for {{team}}.\nNot {{brnach}}.\n---\nSince {{tag}},\nfor {{reader}}.\n",
		"a.lifecycle.yaml": "agent: a\nschedule: once\nparameters: {team: x}\n",
		"b.agent.md":       "---\nname: b\nqueue_input: q\n---\nRead {{title}} in {{env:HOME}}.\n",
		"git.skill.yaml": "name: git\nparameters: {repo: r}\nsystem_prompt_append: Use {{rpeo}} on {{branch}}.\n" +
			"tools: [{name: t, http: {url: 'http://h'}}]\nextract: [{tool: t, pattern: (.), store: tag}]\n",
	})
	same(t, []string{
		`a.agent.md:5: field "post_error": {{eror}} is no variable; did you mean {{error}}?`,
		`a.agent.md:9: field "system_prompt": {{brnach}} is no variable; did you mean {{branch}}?`,
		`warning: a.agent.md:12: field "prompt": {{reader}} has no value, and is sent as typed; ` +
			"give it one in parameters, or put it in `backticks` if it is text",
		`b.agent.md:5: field "system_prompt": {{env:HOME}} is not filled in here, ` +
			"as only addresses, headers, arguments and secrets read the environment",
		`git.skill.yaml:3: field "system_prompt_append": {{rpeo}} is no variable; did you mean {{repo}}?`,
	}, lines(dir, load.Check(r, nil)))
}

func TestCheckWarnsOfAnArgumentThatTheModelIsNotToldOf(t *testing.T) {
	r, dir := read(t, files{"a.yaml": manifest("Skill", "a", `{tools: [{name: t, http: {url: "http://h/?n={{number}}"}}]}`)})
	same(t, []string{
		`warning: a.yaml:4: field "url": {{number}} is an argument of which the model is not told; list it in the tool's parameters`,
	}, lines(dir, load.Check(r, nil)))
}
