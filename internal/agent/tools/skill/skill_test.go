package skill

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
)

func newSkill(name string, spec api.SkillSpec) *api.Skill {
	return &api.Skill{Header: api.NewHeader(api.KindSkill, name), Spec: spec}
}

// setup returns the context of an agent that has the skill pdf, in dir, and 30 more, but not the skill other.
func setup(t *testing.T) (ctx context.Context, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "pdf")
	for name, text := range map[string]string{
		"SKILL.md": "", "refs/a.md": "\uFEFFone\r\ntwo", "scripts/x.py": "", "run.py": "", ".env": "KEY=1", "logo.png": "\x00",
		"../outside": "x",
		"long.md":    "x" + strings.Repeat("é", partBytes/2), "x.log": strings.Repeat("x", maxFileBytes+1),
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../outside", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	all := []api.Object{newSkill("other", api.SkillSpec{Instructions: "x"}), newSkill("pdf", api.SkillSpec{
		Description: "Fill in a form.", Instructions: "Fill.", Directory: dir,
		Commands: []string{"jq", "git status", "git log *", "python3 run.py *", "scripts/x.py", "scripts/gone.sh"},
	})}
	for i := range 30 {
		all = append(all, newSkill(fmt.Sprintf("job-%02d", i), api.SkillSpec{Description: "Do a job in time.", Instructions: "x"}))
	}
	library := tools.Collect(api.NewSet(all...), tools.Scope{Skills: []string{"pdf", "job-*"}})
	return tools.WithRun(t.Context(), library, tools.Workspace{}), dir
}

func TestReadAndList(t *testing.T) {
	ctx, dir := setup(t)
	settings := func() builtin.Settings {
		return builtin.Settings{Guarded: builtin.Guarded{SecretPaths: []string{dir + "/run.py"}}}
	}
	read := readTool("read_skill", builtin.New(builtin.Options{Settings: settings, Catalog: api.Set{}})).Call
	for _, c := range []struct {
		behaviour  string
		call       func(context.Context, json.RawMessage) (string, error)
		args, want string
	}{
		{
			"instructions name the files", read, `{"name":"pdf"}`,
			"given as file: link, logo.png, long.md, refs/a.md, run.py, scripts/x.py, x.log\n",
		},
		{"a file is decoded", read, `{"name":"pdf","file":"./refs/a.md"}`, "<one\ntwo>"},
		{"a directory is listed", read, `{"name":"pdf","file":"refs/"}`, "<refs/a.md>"},
		{
			"a long file is cut between characters", read, `{"name":"pdf","file":"long.md"}`,
			"é\n[2 more bytes; call again with offset 23999]>",
		},
		{"an offset goes on", read, `{"name":"pdf","file":"long.md","offset":"23999"}`, "<é>"},
		{"an offset past the end", read, `{"name":"pdf","offset":9}`, "offset 9 is outside"},
		{"a path out", read, `{"name":"pdf","file":"../outside"}`, "escapes"},
		{"a link out", read, `{"name":"pdf","file":"link"}`, "escapes"},
		{"a dot file", read, `{"name":"pdf","file":".env"}`, "starts with a dot"},
		{"a secret's file", read, `{"name":"pdf","file":"run.py"}`, "holds leather's state or a secret"},
		{"a binary file", read, `{"name":"pdf","file":"logo.png"}`, "not text"},
		{"a huge file", read, `{"name":"pdf","file":"x.log"}`, "limit of 4 MiB"},
		{"no directory", read, `{"name":"job-01","file":"skill.go"}`, "no bundled files"},
		{"a skill that the agent lacks", read, `{"name":"other"}`, `no skill "other"`},
		{"a sentence finds the rare word", list, `{"query":"I need forms in a hurry"}`, "<- pdf: Fill in a form.\n"},
		{"the last page", list, `{"page":3}`, "- pdf: Fill in a form.\nPage 3 of 3; 31 skills.\n>"},
		{"a page too far", list, `{"page":4}`, "the last is 3"},
		{"no match", list, `{"source":"home"}`, "None of the 31"},
	} {
		t.Run(c.behaviour, func(t *testing.T) {
			text, err := c.call(ctx, json.RawMessage(c.args))
			if got := fmt.Sprintf("<%s> %v", text, err); !strings.Contains(got, c.want) {
				t.Errorf("got %.300q, want %q in it", got, c.want)
			}
		})
	}
}

func TestOnlyDeclaredCommandsRun(t *testing.T) {
	ctx, dir := setup(t)
	for line, want := range map[string]string{
		"jq . a": "jq . a", "git status": "git status", "git log -1": "git log -1", "git log": "git log",
		"python3 run.py run.py refs/a.md": "python3 DIR/run.py run.py DIR/refs/a.md", "./scripts/x.py a": "DIR/scripts/x.py a",
		"git status -s": "", "git": "", "git logs": "", "./jq": "", "/bin/jq": "", "python3 -c x": "", "scripts/gone.sh": "",
	} {
		words := strings.Fields(line)
		args, _ := json.Marshal(map[string]any{"name": "pdf", "command": words[0], "args": words[1:]})
		p, err := program(ctx, args)
		got := strings.ReplaceAll(strings.Join(append([]string{p.Command}, p.Args...), " "), dir, "DIR")
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s: runs %q, error %v; want %q", line, got, err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	cat := api.NewSet(newSkill("pdf", api.SkillSpec{Instructions: "Fill."}), newSkill("git", api.SkillSpec{SystemPromptAppend: "x"}))
	for line, want := range map[string]string{
		"/pdf": "Fill.", "/pdf  a\nb": "Fill.\n\nArguments: a\nb", "pdf": "", "/git": "", "/pdfs": "", "/": "",
	} {
		got, ok := Expand(cat, line)
		if diff := cmp.Diff(want, got); diff != "" || ok != (want != "") {
			t.Errorf("%q: ok = %v\n%s", line, ok, diff)
		}
	}
}
