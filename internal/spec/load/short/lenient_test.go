package short_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// plain returns n with every scalar as its text.
func plain(n *yaml.Node) any {
	switch {
	case node.IsMap(n):
		m := map[string]any{}
		for key, value := range node.Pairs(n) {
			m[key.Value] = plain(value)
		}
		return m
	case node.IsList(n):
		list := []any{}
		for _, item := range n.Content {
			list = append(list, plain(item))
		}
		return list
	}
	return node.String(n)
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		warns            bool
	}{
		{"cron", "a: */5 * * * * # often\nb: * * * * *\nc: @daily", `{"a":"*/5 * * * *","b":"* * * * *","c":"@daily"}`, true},
		{"placeholder", "a: {{env:V}}\nb: {{.x}}/y", `{"a":"{{env:V}}","b":"{{.x}}/y"}`, true},
		{"colon in a value", "a: x: y\nb: ends:", `{"a":"x: y","b":"ends:"}`, true},
		{"regular expression", `a: "\d+\n"` + "\n" + `b: "\bx"`, `{"a":"\\d+\\n","b":"\\bx"}`, true},
		{"usual escapes", `a: "x\ny\\d"`, `{"a":"x\ny\\d"}`, false},
		{"no space", "a:b\nc:http://h:1\nd:\u00a0e", `{"a":"b","c":"http://h:1","d":"e"}`, true},
		{"tabs", "s:\n\t- m:\n\t\t\tx: 1\n\t\tb:\t2\n\t- c: |\n\t\t\ttext", `{"s":[{"b":"2","m":{"x":"1"}},{"c":"text\n"}]}`, true},
		{"repeated key", "a: 1\na: 2", `{"a":"2"}`, true},
		{"raw scalars", "a: [+15550001, 0123, 1.10, no]", `{"a":["+15550001","0123","1.10","no"]}`, false},
		{
			"quotes in quotes", `a: "say "hi" now"` + "\nb: 'it's'\nc: \"x\" or y",
			`{"a":"say \"hi\" now","b":"it's","c":"\"x\" or y"}`, true,
		},
		{"leading bracket", "a: [URGENT] do it\nb: [don't] stop", `{"a":"[URGENT] do it","b":"[don't] stop"}`, true},
		{"uneven indentation", "a:\n    b: 1\n  c: 2\n     d: 3\ne: 4", `{"a":{"b":"1","c":"2","d":"3"},"e":"4"}`, true},
		{
			"hash in prose", "description: a (b; # c)\nqueue: q # note\nx: \"a # b\" # note",
			`{"description":"a (b; # c)","queue":"q","x":"a # b"}`, false,
		},
		{"anchors", "a: &x\n  k: 1\nb:\n  <<: *x\nc: [*x]", `{"a":{"k":"1"},"b":{"k":"1"},"c":[{"k":"1"}]}`, false},
		{
			"several lines", "a: one\n  two\nb: \"x\n  y\"\nc: [\n  p, # it's\n  q\n]\nd:\n  http://h",
			`{"a":"one two","b":"x y","c":["p","q"],"d":"http://h"}`, false,
		},
		{"JSON", "{\n\"a\": {\"b\": 1}\n}", `{"a":{"b":"1"}}`, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var r node.Report
			docs := short.Parse(c.text, short.Skill, &r)
			if r.Failed() || len(docs) != 1 || len(r.Problems) > 0 != c.warns {
				t.Fatalf("%d documents, problems %v", len(docs), r.Problems)
			}
			var want any
			if err := json.Unmarshal([]byte(c.want), &want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, plain(docs[0])); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func joined(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
}

func tree(depth int) *rapid.Generator[any] {
	text := joined(6, "a", "b c", " ", "\n", "#", ": ", ":", "- ", "\"", "'", "[", "}", "*", "&", "|", "é", "1.10", "---").AsAny()
	if depth == 0 {
		return text
	}
	return rapid.OneOf(text, rapid.SliceOfN(tree(depth-1), 0, 3).AsAny(),
		rapid.MapOfN(joined(2, "k", "x-y", "_"), tree(depth-1), 0, 3).AsAny())
}

func TestRealYAMLKeepsItsMeaning(t *testing.T) {
	values := tree(3)
	for seed := range 3000 {
		want := any(map[string]any{"top": values.Example(seed), "z": "end"})
		var back any
		data, err := yaml.Marshal(want)
		if err != nil || yaml.Unmarshal(data, &back) != nil || !cmp.Equal(want, back) {
			continue // the library cannot read back every block that it writes
		}
		var lenient node.Report
		got := short.Parse(string(data), short.Lifecycle, &lenient)
		if len(lenient.Problems) > 0 {
			t.Fatalf("%s\n%v", data, lenient.Problems)
		}
		if diff := cmp.Diff(want, plain(got[0])); diff != "" {
			t.Fatalf("%s\n%s", data, diff)
		}
	}
}

func TestNoiseGivesProblemsWithinTheFile(t *testing.T) {
	noise := joined(40, "\n", "\n", "\n  ", "\n\t", "- ", "-", "---\n", ": ", ":", "name: x", "tools:",
		"output:", "instances:", "servers:", "env:",
		"queues:", "routes:", "webhooks:", "disable:", "secret:", "a", " ", "#", "\"", "'", "\\", "[",
		"]", "{", "}", ",", "|", ">2", "&a ", "*a", "<<", "!!str ", "?", "\u2028")
	for seed := range 3000 {
		text := noise.Example(seed)
		for form := short.Agent; form <= short.Config; form <<= 1 {
			source := text
			if form == short.Agent {
				source = "---\n" + text + "\n---\n" + text
			}
			var r node.Report
			short.Read(form, source, nil, &r)
			for _, p := range r.Problems {
				if p.Line < 1 || p.Line > strings.Count(source, "\n")+strings.Count(source, "\u2028")+1 {
					t.Fatalf("%q: %v", source, p)
				}
			}
		}
	}
}
