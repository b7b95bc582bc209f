package load_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/spec/load"
	"leather/internal/spec/load/pack"
)

const declaration = `description: A pack.
values:
  text: {description: Any text.}
  n: {default: 3}
  wait: {default: 90s}
  flag: {default: true}
`

// readPack reads files beside the declaration, with values as pairs of a name and a text.
func readPack(t *testing.T, content files, pairs ...string) (*load.Result, string) {
	t.Helper()
	dir := write(t, write(t, t.TempDir(), files{"pack.yaml": declaration}), content)
	var given []pack.Value
	for i := 0; i < len(pairs); i += 2 {
		given = append(given, pack.Value{Name: pairs[i], Text: pairs[i+1], File: "--set"})
	}
	return new(load.Loader).Tree(dir, given...), dir
}

func TestValuesFillFieldsOfEveryType(t *testing.T) {
	r, dir := readPack(t, files{
		"m.yaml": manifest("Curing", "m", `
  queue: ${text:=inbox}
  maxAttempts: ${n}
  key: k
  debounce: "${wait}"
  expose: ${flag}
  description: $${n} costs ${{n}}
  steps:
  - tool: read_file
    args:
      number: ${n}
      quoted: "${n}"
      empty: ${text:=}`),
		"s.curing.yaml": "name: s-${n}\nagent: a\nqueue: ${text:=other}\nmax_attempts: ${n}\n",
	}, "n", "4", "n", "5")
	same(t, []string(nil), lines(dir, r.Problems))
	m := get[*api.Curing](t, r, api.KindCuring, "m").Spec
	same(t, []any{"inbox", 5, "1m30s", true, "${n} costs ${{n}}", `{"number":5,"quoted":"5","empty":""}`},
		[]any{m.Queue, m.MaxAttempts, m.Debounce.String(), m.Expose, m.Description, string(m.Steps[0].Args)})
	s := get[*api.Curing](t, r, api.KindCuring, "s-5").Spec
	same(t, []any{"other", 5}, []any{s.Queue, s.MaxAttempts})
}

func TestValueStaysData(t *testing.T) {
	const text = "a\n---\ntools: [shell]\n${n} 'b' \"c\" $(echo d) `echo e`; \\ #"
	r, dir := readPack(t, files{
		"a.agent.md": "---\nname: a\ndescription: ${text}\nhooks:\n  pre_run: printf %s ${text}\n---\nSay ${text}\n---\n${text}\n",
		"c.yaml": manifest("Curing", "c", `
  queue: q
  steps:
  - run: printf '%s|' ${text} "<${text}>" '<${text}>' ${n} "$${HOME:+home}"
    when: input == "${text}" && len(input) > ${n}
  - run: [echo, "${text}"]
    input: it's ${text} {{ input + '${text}' }}`),
		"mcp-servers.yaml": "servers:\n- name: m\n  command: serve --dir=${text} ${n}\n",
	}, "text", text)
	same(t, []string(nil), lines(dir, r.Problems))
	a := get[*api.Agent](t, r, api.KindAgent, "a").Spec
	same(t, []any{text, "Say " + text, []api.Turn{{Prompt: text}}}, []any{a.Description, a.SystemPrompt, a.Turns})
	same(t, []api.Value{{Text: "--dir=" + text}, {Text: "3"}}, get[*api.MCPServer](t, r, api.KindMCPServer, "m").Spec.Args)

	steps := get[*api.Curing](t, r, api.KindCuring, "c").Spec.Steps
	same(t, `input == "a\n---\ntools: [shell]\n${n} 'b' \"c\" $(echo d) `+"`echo e`"+`; \\ #" && len(input) > 3`, steps[0].When)
	same(t, []string{"echo", text}, steps[1].Run.Args)
	same(t, "it's "+text+` {{ input + 'a\n---\ntools: [shell]\n${n} \'b\' "c" $(echo d) `+"`echo e`"+`; \\ #' }}`, steps[1].Input)
	for script, want := range map[string]string{
		steps[0].Run.Script: text + "|<" + text + ">|<" + text + ">|3|home|", a.Hooks.PreRun: text,
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Env = []string{"HOME=/home"}
		out, err := cmd.Output()
		must(t, err)
		same(t, want, string(out))
	}
}

func TestFaultsOfValues(t *testing.T) {
	const secretField = "webhooks:\n- name: w\n  secret: ${text}\n"
	for name, c := range map[string]struct {
		files files
		given []string
		want  string
	}{
		"missing": {files: files{"a.agent.md": "---\nname: a\n---\nOne.\nTwo ${text}.\n"},
			want: "a.agent.md:5: ${text} (Any text) has no value; give it with --set text=VALUE, or in the Source's values"},
		"misspelt in a file": {files: files{"a.yaml": manifest("Agent", "a", "\n  systemPrompt: |\n    One.\n    ${txet:=x}")},
			want: `a.yaml:7: field "systemPrompt": ${txet} is not declared in pack.yaml; did you mean "text"`},
		"a shell's variable": {files: files{"a.yaml": manifest("Agent", "a", "\n  hooks:\n    preRun: echo ${HOME}")},
			want: `a.yaml:6: field "preRun": ${HOME} is not declared in pack.yaml; it has flag, n, text, wait; ` +
				`to keep it as it is, as for a shell, write $${HOME}`},
		"a shell's expansion": {files: files{"a.yaml": manifest("Agent", "a", "\n  hooks:\n    preRun: echo ${f%.txt}")},
			want: `a.yaml:6: field "preRun": ${f%.txt} is neither ${name} nor ${name:=default}; to keep it`},
		"misspelt when given": {given: []string{"tetx", "x"},
			want: `--set: field "tetx": pack.yaml declares no such value; did you mean "text"?`},
		"of the wrong type": {files: files{"q.yaml": manifest("Queue", "q", "\n  concurrency: ${n}")}, given: []string{"n", "many"},
			want: `q.yaml:5: field "concurrency": "many" is not a whole number`},
		"in a key": {files: files{"tannery.yaml": "queues:\n  ${n}: {}\n"}, want: `tannery.yaml:2: field "${n}": a key cannot hold`},
		"bare in braces": {files: files{"q.yaml": manifest("Queue", "q", "{concurrency: ${n}}")},
			want: "; put the value in quotes"},
		"a credential by its look": {given: []string{"text", "https://me:hunter22@example.com"},
			want: `--set: field "text": a value cannot be a credential`},
		"a credential in a short file": {files: files{"tannery.yaml": secretField}, given: []string{"text", "hunter22"},
			want: "tannery.yaml:3: this is a credential, so a pack's value can stand here only if it is {{env:NAME}}"},
		"a credential in a manifest": {files: files{"m.yaml": manifest("Model", "m", "\n  apiKey: ${text}")},
			given: []string{"text", "hunter22"}, want: `m.yaml:5: field "apiKey": a manifest cannot hold a secret's value`},
		"a credential as a default": {files: files{"pack.yaml": "values:\n  token: {default: hunter22}\n"},
			want: `pack.yaml:2: field "token": a value cannot be a credential`},
		"a slip in pack.yaml": {files: files{"pack.yaml": "value:\n  n: {}\n"},
			want: `pack.yaml:1: field "value": is unknown; did you mean "values"?`},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := readPack(t, c.files, c.given...)
			got := lines(dir, r.Errors())
			if len(got) != 1 || !strings.Contains(got[0], c.want) || strings.Contains(got[0], "hunter22") || len(r.Objects) > 0 {
				t.Errorf("got %q and the resources %q, want only %q", got, refs(r), c.want)
			}
		})
	}
}

func TestSecretsInAPack(t *testing.T) {
	r, dir := readPack(t, files{
		"tannery.yaml": "queues:\n  q:\n    concurrency: ${n}\n" +
			"webhooks:\n- name: given\n  secret: ${text}\n- name: own-${n}\n  secret: first\n",
	}, "text", "{{env:HOOK}}")
	same(t, []string(nil), lines(dir, r.Problems))
	same(t, api.Secret{Env: "HOOK"}, get[*api.Webhook](t, r, api.KindWebhook, "given").Spec.Secret)
	place := get[*api.Webhook](t, r, api.KindWebhook, "own-3").Spec.Secret.At
	for _, want := range []string{"first", "second"} {
		write(t, dir, files{"tannery.yaml": "queues:\n  q:\n    concurrency: ${n}\nwebhooks:\n- name: own-${n}\n  secret: " + want})
		got, err := load.Literal(place)
		must(t, err)
		same(t, want, got)
	}
}

func TestOnlyAPackIsFilledIn(t *testing.T) {
	const agent = "---\nname: a\n---\nKeep ${n} and $${n}.\n"
	for name, other := range map[string]files{
		"no pack.yaml":             {},
		"another program's":        {"pack.yaml": "ref: st2\nname: st2\ndescription: Not ours.\n"},
		"manifests in a pack.yaml": {"pack.yaml": manifest("Queue", "q", "{}")},
	} {
		t.Run(name, func(t *testing.T) {
			other["a.agent.md"] = agent
			r, dir := read(t, other)
			same(t, []string(nil), lines(dir, r.Problems))
			same(t, "Keep ${n} and $${n}.", get[*api.Agent](t, r, api.KindAgent, "a").Spec.SystemPrompt)
			r = new(load.Loader).Path(dir, pack.Value{Name: "n", Text: "1", File: "--set"})
			same(t, []string{`--set: field "n": ` + dir + " takes no values, as it has no pack.yaml that declares them"},
				lines(dir, r.Problems))
		})
	}
}

func TestFileOfAPackIsReadAsPartOfIt(t *testing.T) {
	_, dir := readPack(t, files{"agents/a.agent.md": "---\nname: a\n---\nTry ${n} times.\n"})
	path := filepath.Join(dir, "agents/a.agent.md")
	for _, r := range []*load.Result{new(load.Loader).Path(path), load.AgentFile(path, "", "/")} {
		a := get[*api.Agent](t, r, api.KindAgent, "a")
		same(t, []string{"Try 3 times.", dir}, []string{a.Spec.SystemPrompt, a.Origin.BaseDir})
	}
}

func TestEditOfADefaultIsSeen(t *testing.T) {
	_, dir := readPack(t, files{"q.yaml": manifest("Queue", "q", "\n  concurrency: ${n}")})
	var loader load.Loader
	if first, second := loader.Path(dir), loader.Path(dir); first.Objects[0] != second.Objects[0] {
		t.Error("a file that has not changed was parsed again")
	}
	write(t, dir, files{"pack.yaml": "values: {n: {default: 7}}"})
	same(t, 7, get[*api.Queue](t, loader.Path(dir), api.KindQueue, "q").Spec.Concurrency)
}
