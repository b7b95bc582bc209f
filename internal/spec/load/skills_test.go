package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

func skillTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func skillNamed(name string) string { return "---\nname: " + name + "\ndescription: d\n---\nbody\n" }

func TestSkillFile(t *testing.T) {
	const clean = "---\nname: pdf\ndescription: Fill forms\nlicense: MIT\n---\n# Do\nit\n"
	for _, c := range []struct {
		behaviour, text, description, body, warning string
		commands                                    []string
	}{
		{behaviour: "clean", text: clean},
		{behaviour: "BOM and CRLF", text: "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")},
		{behaviour: "UTF-16", text: "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"},
		{behaviour: "blank lines first", text: "\n\n" + clean},
		{behaviour: "a rule in the body", text: clean + "---\nmore", body: "# Do\nit\n---\nmore"},
		{behaviour: "an unquoted colon",
			text:        "---\nname: pdf\ndescription: Use when: a form\n  is due\ncommands:\n  - jq\n---\n# Do\nit",
			description: "Use when: a form is due", commands: []string{"jq"}, warning: "SKILL.md:3: the front matter is not valid YAML"},
		{behaviour: "no front matter", text: "# Do\nit", description: "Do", warning: `field "description": is missing`},
		{behaviour: "front matter that never closes", text: "---\nname: pdf\ndescription: Fill forms\n\nit",
			body: "---\nname: pdf\ndescription: Fill forms\n\nit", warning: "no closing ---"},
		{behaviour: "a name with spaces", text: strings.Replace(clean, "pdf", "PDF Tools", 1), warning: `SKILL.md:2: field "name"`},
		{behaviour: "no body", text: "---\nname: pdf\ndescription: Fill forms\n---", body: "Fill forms", warning: "no instructions"},
		{behaviour: "allowed-tools",
			text:     strings.Replace(clean, "license: MIT", "allowed-tools: Bash(git log:*) Read Bash Bash(npm test) Bash(*)", 1),
			commands: []string{"git log *", "npm test"}, warning: "allows nothing"},
	} {
		t.Run(c.behaviour, func(t *testing.T) {
			r := new(Loader).Skills([]string{skillTree(t, map[string]string{"pdf/SKILL.md": c.text})})
			if len(r.Objects) != 1 || r.Objects[0].Ref().Name != "pdf" {
				t.Fatalf("objects %v, problems %v", r.Objects, r.Problems)
			}
			want := api.SkillSpec{Description: "Fill forms", Instructions: "# Do\nit", Directory: "pdf", Commands: c.commands}
			if c.description != "" {
				want.Description = c.description
			}
			if c.body != "" {
				want.Instructions = c.body
			}
			s := r.Objects[0].(*api.Skill)
			if diff := cmp.Diff(want, s.Spec); diff != "" {
				t.Error(diff)
			}
			if got := strings.Join(s.Origin.Warnings, "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
				t.Errorf("warnings = %q, want %q", got, c.warning)
			}
		})
	}
}

// skillSummary returns each resource with its label and file, and then each problem.
func skillSummary(r *Result, dir string) (lines []string) {
	for _, obj := range r.Objects {
		lines = append(lines, obj.Ref().String()+" "+obj.Head().Labels[api.SourceLabel]+" "+obj.Head().Origin.File)
	}
	for _, p := range r.Problems {
		lines = append(lines, p.String())
	}
	return strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), dir+"/", ""), "\n")
}

func TestSkillPlaces(t *testing.T) {
	dir := skillTree(t, map[string]string{
		"p/.agents/skills/a/SKILL.md": skillNamed("a"),
		"h/.agents/skills/a/SKILL.md": skillNamed("a"), "h/.agents/skills/b/SKILL.md": skillNamed("b"),
		"pack/skills/c/SKILL.md": skillNamed("c"), "pack/a/copy/c/SKILL.md": skillNamed("c"),
		"pack/skills/.curated/d/SKILL.md": skillNamed("d"),
		"pack/skills/RESOLVER.md":         "r", "pack/skills/conventions/tone.md": "t", "pack/skills/c/conventions/own.md": "bundled",
		"pack/.git/e/SKILL.md": skillNamed("e"), "pack/x.agent.md": "prompt", "pack/empty/SKILL.md": "",
		"pack/server.yaml": "apiVersion: leather/v1\nkind: MCPServer\nmetadata: {name: x}\nspec: {command: x}",
	})
	t.Setenv("HOME", dir+"/h")
	r := new(Loader).Skills([]string{
		dir + "/p/.agents/skills", dir + "/h/.agents/skills", dir + "/none/.agents/skills", dir + "/pack", dir + "/typo",
	})
	want := []string{
		"skill/a project p/.agents/skills/a/SKILL.md", "skill/b home h/.agents/skills/b/SKILL.md",
		"skill/d pack pack/skills/.curated/d/SKILL.md", "skill/c pack pack/skills/c/SKILL.md",
		"skill/pack.RESOLVER pack pack/skills/RESOLVER.md", "skill/pack.conventions.tone pack pack/skills/conventions/tone.md",
		"h/.agents/skills/a/SKILL.md:1: skill/a is not loaded: it is shadowed by p/.agents/skills/a/SKILL.md",
		"pack/a/copy/c/SKILL.md:1: skill/c is not loaded: it is shadowed by pack/skills/c/SKILL.md",
		"pack/empty/SKILL.md:1: the file is empty", "typo: cannot be read: no such file or directory",
	}
	if diff := cmp.Diff(want, skillSummary(r, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestSkillsAmongResources(t *testing.T) {
	dir := skillTree(t, map[string]string{
		"ws/.agents/skills/a/SKILL.md": skillNamed("a"), "ws/.other/z/SKILL.md": skillNamed("z"), "ws/a/SKILL.md": skillNamed("a"),
		"ws/b/SKILL.md":               skillNamed("b"),
		"ws/m.yaml":                   "apiVersion: leather/v1\nkind: Skill\nmetadata: {name: b}\nspec: {instructions: x}",
		"ws/docs/conventions/code.md": "no skill lies below",
	})
	want := []string{
		"skill/a project ws/.agents/skills/a/SKILL.md", "skill/b  ws/m.yaml",
		"ws/a/SKILL.md:1: skill/a is not loaded: it is shadowed by ws/.agents/skills/a/SKILL.md",
		"ws/b/SKILL.md:1: skill/b is not loaded: it is shadowed by ws/m.yaml",
	}
	if diff := cmp.Diff(want, skillSummary(new(Loader).Path(dir+"/ws"), dir)); diff != "" {
		t.Error(diff)
	}
}
