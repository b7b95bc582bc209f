package load_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"leather/api"
	"leather/internal/spec/load"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, name := range []string{
		"manifests.yaml", "classic/agents/digest.agent.md", "classic/tools/web.skill.yaml", "classic/mcp-servers.yaml",
	} {
		data, err := os.ReadFile("testdata/" + name)
		must(t, err)
		clean := string(data)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		must(t, err)
		want, wantDir := read(t, files{name: clean})
		if len(want.Objects) == 0 {
			t.Fatalf("%s: %v", name, want.Problems)
		}
		for how, text := range map[string]string{
			"BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
			"no final newline": strings.TrimSuffix(clean, "\n"), "empty documents": clean + "---\n---\n",
			"spaces after a separator": strings.ReplaceAll(clean, "---\n", "--- \n"),
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				got, dir := read(t, files{name: text})
				same(t, specs(t, wantDir, want.Objects), specs(t, dir, got.Objects))
			})
		}
	}
}

func TestManifestForms(t *testing.T) {
	r, dir := read(t, files{
		"raw.yml": manifest("Notifier", "0123", "{type: signal, from: +15550001, to: 1.10, groupId: no, headers: {A: {{env:X}}}}"),
		"merge.yaml": `{apiVersion: v1, kind: List, items: [
			&q {apiVersion: leather/v1, kind: Queue, metadata: {name: a}, spec: &s {concurrency: 2, maxDepth: 5}},
			{<<: *q, metadata: {name: b}, spec: {maxDepth: 7, <<: *s}}]}`,
		"a.json": "{\n\t\"apiVersion\": \"leather\\/v1\", \"kind\": \"Agent\",\n\t\"metadata\": {\"name\": " +
			"\"j\"}, \"spec\": {\"systemPrompt\": \"\\ud83d\\ude00\"}}",
		"q.curing.yaml": manifest("Queue", "named-short", "{}"),
	})
	same(t, []string(nil), lines(dir, r.Problems))
	same(t, []string{
		`agent/j {"systemPrompt":"😀","modelRef":"default"}`,
		`notifier/0123 {"type":"signal","from":"+15550001","to":"1.10","groupId":"no","headers":{"A":"{{env:X}}"}}`,
		`queue/a {"concurrency":2,"maxDepth":5}`, `queue/b {"concurrency":2,"maxDepth":7}`, `queue/named-short {"concurrency":1}`,
	}, specs(t, dir, r.Objects))
}

func TestStoredFormAppliesBack(t *testing.T) {
	first, dir := read(t, files{
		"a.yaml": manifest("Agent", "a", "{turns: [{prompt: hi, tools: []}], skills: [], outputSchema: {type: object}}"),
	})
	stored := first.Objects[0].Copy()
	stored.Head().Generation, stored.Head().ResourceVersion, stored.Head().Suspended = 3, 9, true
	stored.CommonStatus().ObservedGeneration = 3
	for _, marshal := range []func(any) ([]byte, error){json.Marshal, yaml.Marshal} {
		data, err := marshal(map[string]any{"items": []any{stored}})
		must(t, err)
		r := load.Reader("stdin", strings.NewReader(string(data)), dir)
		got := get[*api.Agent](t, r, api.KindAgent, "a")
		same(t, first.Objects[0].SpecValue(), got.SpecValue())
		got.Origin.Line = 0
		same(t, api.Metadata{Name: "a", Origin: api.Origin{File: "stdin", BaseDir: dir}}, got.Metadata)
	}
}

func TestOtherPeoplesFilesArePassedOver(t *testing.T) {
	r, dir := read(t, files{
		"ci.yml": "on: push\nrun: grep leather/v1 x\n", "chart.yaml": "kind: {{ if }}\nspec: [\n", "README.md": "leather/v1",
		"route.yaml": "apiVersion: route.openshift.io/v1\nkind: Route\nspec: {}\n", "data.json": "[1,", "blank.yaml": "",
		"config.yaml": "model: x\n", ".hidden.curing.yaml": "?", "a.curing.yaml~": "?", "#a.curing.yaml": "?",
		"node_modules/a.curing.yaml": "?", ".git/a.curing.yaml": "?", "big.json": strings.Repeat(" ", 5<<20),
	})
	same(t, []string(nil), lines(dir, r.Problems))
	same(t, []int{0, 0, 0, 2}, []int{len(r.Objects), len(r.Files), len(r.Empty), len(r.Notes)})
}

func TestAShortFileSavedAsTextIsPointedOut(t *testing.T) {
	r, dir := read(t, files{"a.agent.md.txt": "?", "notes.txt": "?", "b.agent.md.bak": "?"})
	same(t, []string{dir + "/a.agent.md.txt is passed over: rename it to a.agent.md"}, r.Notes)
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for _, c := range []struct{ name, file, text, want string }{
		{
			"unknown key", "x.yaml", manifest("Curing", "c", "\n  agent: a\n  queue: q\n  max_attempts: 2"),
			`x.yaml:7: field "max_attempts": is unknown; did you mean "maxAttempts"?`,
		},
		{"unknown kind", "x.yaml", manifest("Curring", "c", "{}"), `did you mean "Curing"?`},
		{"record", "x.yaml", manifest("Run", "c", "{}"), `x.yaml:2: field "kind": Run is a record`},
		{"no apiVersion", "x.yaml", "kind: Queue\nspec: {}\n", `x.yaml:1: field "apiVersion": must be leather/v1`},
		{"misspelt apiVersion", "x.yaml", "kind: Queue\napiVersion: lether/v1\nspec: {}\n", `x.yaml:2: field "apiVersion"`},
		{"cut before the spec", "x.yaml", manifest("Agent", "a", ""), `field "spec": is required`},
		{"cut in a later document", "x.yaml", manifest("Queue", "q", "{}") + "---\napiVer", `x.yaml:6: this is no manifest`},
		{"syntax", "x.yaml", manifest("Lifecycle", "l", "\n  schedule: */5 * * * *"), `x.yaml:5: not valid YAML`},
		{"open bracket", "x.yaml", manifest("Agent", "l", "\n  tags: [a\n  model: b"), `x.yaml:5: not valid YAML`},
		{"JSON with a comment", "x.json", "// mine\n{\"apiVersion\": \"leather/v1\"}", `x.json:1: not valid JSON`},
		{"repeated key", "x.yaml", manifest("Queue", "q", "{}") + "kind: Queue\n", `x.yaml:5: field "kind": is also set on line 2`},
		{"wrong type", "x.yaml", manifest("Queue", "q", "{concurrency: many}"), `field "concurrency": "many" is not a whole number`},
		{"cron range", "x.yaml", manifest("Lifecycle", "l", "{agent: a, schedule: 61 * * * *}"), `x.yaml:4: field "schedule"`},
		{"time zone", "x.yaml", manifest("Lifecycle", "l", "{agent: a, schedule: once, timeZone: Mars/X}"), `field "timeZone"`},
		{"runaway path", "x.yaml", manifest("Lifecycle", "l", "{agent: a, schedule: once, output: [{type: file, "+
			"path: '{{range 2000000000}}{{end}}'}]}"), `x.yaml:4: field "path": the template takes more steps`},
		{"condition", "x.yaml", manifest("Route", "r", "{curing: c, match: {source: s, when: 'body.a =='}}"), `field "when"`},
		{
			"stub's glob", "x.yaml", manifest("Eval", "e", "{agent: a, cases: [{name: c, stubs: [{tool: '['}], expect: {regex: x}}]}"),
			`field "tool": "[" is neither`,
		},
		{"schema", "x.yaml", manifest("Agent", "a", "{outputSchema: {properties: {a: {type: strng}}}}"), `did you mean "string"?`},
		{
			"literal secret", "x.yaml", manifest("Model", "m", "{apiKey: hunter2}"),
			`field "apiKey": a manifest cannot hold a secret's value`,
		},
		{"secret as a key", "x.yaml", manifest("Model", "m", "{apiKey: {hunter2}}"), `field "apiKey": must be {env: NAME}`},
		{
			"secret as an alias", "x.yaml", manifest("Model", "m", "\n  apiKey: *hunter2"),
			`x.yaml:5: not valid YAML: an alias names no anchor`,
		},
		{"alias bomb", "x.yaml", manifest("Queue", "q", "{}") + bomb, "aliases expand past the limit"},
		{"alias bomb in a short file", "x.curing.yaml", bomb, "aliases expand past the limit"},
		{"alias loop", "x.yaml", manifest("Queue", "q", "&a {x: *a}"), "nested deeper than the limit"},
		{"a fence", "x.yaml", "```yaml\n" + manifest("Queue", "q", "{}") + "```\n", "remove the Markdown fence"},
		{
			"a fence in a short file", "x.toolset.yaml", "```yaml\nname: a\ntools: [b]\n",
			"x.toolset.yaml:1: this is not YAML; remove the Markdown fence",
		},
		{"a no-break space", "x.yaml", "apiVersion: leather/v1\nkind:\u00a0Queue\nspec: {}\n", "line 2 has a no-break space"},
		{"too large", "x.yaml", manifest("Queue", "q", "{}") + strings.Repeat("#", 4<<20), "larger than the limit of 4 MiB"},
		{"Latin-1", "x.agent.md", "---\nname: a\n---\ncaf\xe9\n", "x.agent.md:4: this is not UTF-8"},
		{"no front matter", "x.agent.md", "Hello.\n", "x.agent.md:1: an agent file starts with front matter"},
		{"open front matter", "x.agent.md", "---\nname: a\n", "never closed"},
		{"no name", "x.agent.md", "---\n---\nHello.\n", `x.agent.md:1: field "name": is required`},
		{
			"short spelling in messages", "x.curing.yaml", "name: c\nagent: a\n", `field "queue": is required, unless queue_prefix is set`,
		},
		{
			"short open bracket", "x.curing.yaml", "name: c\nagent: a\nqueue: [q\n",
			`x.curing.yaml:3: field "queue": the bracket is never closed`,
		},
		{
			"short open quote", "x.curing.yaml", "name: c\nagent: a\nqueue: \"q\n",
			`x.curing.yaml:3: field "queue": the quote is never closed`,
		},
		{
			"short stray line", "x.curing.yaml", "name: c\nagent: a\nqueue: q\n<<<<<<< HEAD\n",
			`x.curing.yaml:4: expected a line of the form key: value`,
		},
		{"nameless instance", "x.lifecycle.yaml", "agent: a\ninstances:\n  - schedule: once\n", `x.lifecycle.yaml:3: field "name"`},
		{"worker type", "x.worker.yaml", "name: w\ntype: ftp\nurl: http://h\noutput:\n  queue: q\n", `x.worker.yaml:2: field "type"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, dir := read(t, files{c.file: c.text, "good.yaml": manifest("Queue", "good", "{}")})
			got := lines(dir, r.Errors())
			if len(got) != 1 || !strings.Contains(got[0], c.want) || strings.Contains(got[0], "hunter2") {
				t.Fatalf("errors are %q, want one with %q", got, c.want)
			}
			same(t, "queue/good", refs(r))
			same(t, files{dir + "/" + c.file: r.Errors()[0].String()}, r.Broken)
		})
	}
}
