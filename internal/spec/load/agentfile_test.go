package load_test

import (
	"strings"
	"testing"

	"leather/api"
)

func TestAnAgentFileIsSplitOutsideCodeFences(t *testing.T) {
	for name, want := range map[string][]string{
		"a fence":                  {"Write:\n```yaml\n---\na: b\n---\n```\nand stop.", "Go."},
		"tildes":                   {"~~~\n---\n```\n~~~", "Go."},
		"a longer fence":           {"````\n```\n---\n```\n---\n````", "Go."},
		"a fence within a fence":   {"```markdown\n```sh\nls\n```\n---\n```", "Go."},
		"a fence in a list":        {"- ```\n---\n  ```", "Go."},
		"a fence in a turn":        {"S", "```\n---\n```", "Go."},
		"a fence that is unclosed": {"Answer in\n```json", "Go."},
		"code within a line":       {"```a``` is code.", "```b``` too."},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := read(t, files{"a.agent.md": "---\nname: a\n---\n" + strings.Join(want, "\n---\n") + "\n"})
			same(t, []string(nil), lines(dir, r.Problems))
			spec := get[*api.Agent](t, r, api.KindAgent, "a").Spec
			got := []string{spec.SystemPrompt}
			for _, turn := range spec.Turns {
				got = append(got, turn.Prompt)
			}
			same(t, want, got)
		})
	}
}

func TestAMarkdownRuleThatStartsATurnIsPointedOut(t *testing.T) {
	for text, want := range map[string]string{
		"You review.\n\n---\n\n## Style\nBe brief.\n\n---\n\n## More\n": "warning: a.agent.md:6",
		"# Reviewer\nYou review.\n\n---\n\n**Remember** to be kind.\n":  "warning: a.agent.md:7",
		"You review.\nBe kind.\n\nStyle\n---\n\nBe brief.\n":            "warning: a.agent.md:8",
		"You review.\n\n---\n\nReview the change.\n":                    "",
		"# Reviewer\nYou review.\n---\nReview the change.\n":            "",
		"# Reviewer\n\n---\nclear: false\n## Task\n":                    "",
		"# Reviewer\n\n***\n\n## Style\n\n---\n":                        "",
	} {
		r, dir := read(t, files{"a.agent.md": "---\nname: a\n---\n" + text})
		got, _, _ := strings.Cut(strings.Join(lines(dir, r.Problems), "\n"), ": this --- looks like Markdown")
		if got != want || len(r.Problems) > 1 {
			t.Errorf("%q: got %q, want %q", text, lines(dir, r.Problems), want)
		}
	}
}

func TestModelInheritIsTheDefault(t *testing.T) {
	r, _ := read(t, files{
		"a.agent.md": "---\nname: a\nmodel: inherit\n---\n",
		"job.yaml":   manifest("Lifecycle", "job", "{agent: a, schedule: once, model: inherit}"),
	})
	same(t, "", get[*api.Agent](t, r, api.KindAgent, "a").Spec.Model)
	same(t, "", get[*api.Lifecycle](t, r, api.KindLifecycle, "job").Spec.Model)
}
