package load_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load"
)

var places = api.Directories{
	AgentDir: "agents", ToolDir: "tools", WorkerDir: "workers", MCPServersFile: "mcp-servers.yaml", Tannery: "tannery.yaml",
}

func workspace(t *testing.T) (r *load.Result, dir string) {
	t.Helper()
	dir, err := filepath.Abs("testdata/classic")
	must(t, err)
	r = new(load.Loader).Directories(places, dir)
	notifiers := load.Notifiers("config.yaml", dir)
	r.Objects = append(r.Objects, notifiers.Objects...)
	r.Problems = append(r.Problems, notifiers.Problems...)
	return r, dir
}

func TestClassicWorkspace(t *testing.T) {
	r, dir := workspace(t)
	want, err := os.ReadFile("testdata/classic.txt")
	must(t, err)
	got := append(specs(t, dir, r.Objects), lines(dir, r.Problems)...)
	same(t, strings.Split(strings.TrimSpace(string(want)), "\n"), got)
	same(t, []string{
		`warning: tools/web.skill.yaml:14: field "url": {{.id}} is an argument of which the model is not told; ` +
			"list it in the tool's parameters",
	}, lines(dir, load.Check(r, nil)))

	dirs, err := load.Tannery(dir + "/tannery.yaml")
	must(t, err)
	same(t, []string{dir + "/.state/hides", "", dir + "/curings"}, []string{dirs.HideDir, dirs.ArtifactDir, dirs.CuringDir})

	recursive := new(load.Loader).Path(dir)
	same(t, refs(new(load.Loader).Directories(places, dir)), refs(recursive))
	same(t, 2, len(recursive.Notes))
}

func TestClassicPlaces(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		"agents/a.agent.md": "---\nname: a\n---\n", "agents/old/b.agent.md": "---\nname: b\n---\n",
		"agents/c.toolset.yaml": "name: c\n",
	})
	r := new(load.Loader).Directories(places, dir)
	same(t, "agent/a", refs(r))
	same(t, []string(nil), lines(dir, r.Problems))
	same(t, api.Origin{File: dir + "/agents/a.agent.md", Line: 1, BaseDir: dir}, r.Objects[0].Head().Origin)
	if !slices.Contains(r.Dirs, dir) {
		t.Errorf("%v lacks the directory in which the absent places would appear", r.Dirs)
	}
	same(t, "agent/a toolset/c", refs(new(load.Loader).Directories(api.Directories{AgentDir: "agents", ToolDir: "agents"}, dir)))
}

func TestFrontMatterAndJobs(t *testing.T) {
	r, dir := read(t, files{
		"a.agent.md":       "---\nname: a\nschedule: once\nenabled: false\ntemprature: 1\n---\n",
		"a.lifecycle.yaml": "agent: a\nschedule: once\ninstances:\n- name: off\n- name: on\n  enabled: true\n",
		"b.agent.md":       "---\nname: b\nqueue_input: q\nenabled: false\n---\n",
		"b.lifecycle.yaml": "agent: b\nschedule: once\ndisable: true\n",
	})
	same(t, "agent/a agent/b lifecycle/b lifecycle/off lifecycle/on", refs(r))
	for name, suspended := range map[string]bool{"b": true, "off": true, "on": false} {
		same(t, suspended, get[*api.Lifecycle](t, r, api.KindLifecycle, name).Spec.Suspend)
	}
	same(t, []string{dir + `/a.agent.md:5: field "temprature": is unknown and ignored; did you mean "temperature"?`},
		get[*api.Agent](t, r, api.KindAgent, "a").Origin.Warnings)
}

func TestShortFilesSetTheToolTimeout(t *testing.T) {
	r, _ := read(t, files{
		"a.agent.md":       "---\nname: a\ntool_timeout: 30s\n---\n",
		"a.lifecycle.yaml": "agent: a\nschedule: once\ntool_timeout: 2m\n",
	})
	same(t, 30*time.Second, get[*api.Agent](t, r, api.KindAgent, "a").Spec.ToolTimeout.Std())
	same(t, 2*time.Minute, get[*api.Lifecycle](t, r, api.KindLifecycle, "a").Spec.ToolTimeout.Std())
}

func TestSloppyToolSchemaOnlyWarns(t *testing.T) {
	r, _ := read(t, files{"t.tool.yaml": "name: t\nmcp: {server: s, tool: t}\nparameters:\n  required: true\n"})
	skill := get[*api.Skill](t, r, api.KindSkill, "t")
	same(t, []api.Tool{{Name: "t", Type: "mcp", MCP: &api.MCPTool{Server: "s", Tool: "t"}}}, skill.Spec.Tools)
	same(t, 1, len(skill.Origin.Warnings))
}

func TestSettingsKeepWhatCanBeRead(t *testing.T) {
	settings, problems := load.Settings([]byte("model: 1.10\noops\nloop: 1\n---\nloop: 2\n"), "config.yaml")
	var got []string
	for _, n := range settings.Content {
		got = append(got, n.Value)
	}
	same(t, []string{"model", "1.10", "loop", "2"}, got)
	same(t, []string{"config.yaml:2: expected a line of the form key: value"}, lines("-", problems))
}

func TestAgentFile(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		"x.agent.md":       "---\nname: a\n---\n",
		"x.lifecycle.yaml": "agent: a\nschedule: once\ninstances:\n- name: z\n- name: m\n",
		"other.yaml":       "agent: a\nschedule: once\n", "q.yaml": manifest("Queue", "q", "{}"),
	})
	var order []string
	for _, obj := range load.AgentFile("x.agent.md", "", dir).Objects {
		order = append(order, obj.Ref().String())
	}
	same(t, []string{"agent/a", "lifecycle/z", "lifecycle/m"}, order)
	same(t, "agent/a lifecycle/a", refs(load.AgentFile("x.agent.md", "other.yaml", dir)))
	same(t, []string{"q.yaml: the file declares no agent"}, lines(dir, load.AgentFile("q.yaml", "", dir).Problems))
	same(t, []string{"no.md: cannot be read: no such file or directory"}, lines(dir, load.AgentFile("no.md", "", dir).Problems))
}

func TestLiteral(t *testing.T) {
	a, b := "  - name: a#1\n    secret: first\n", "  - path: /b\n    secret: second-{{env:SUFFIX}}\n"
	t.Setenv("SUFFIX", "half")
	r, dir := read(t, files{"tannery.yaml": "webhooks:\n" + a + b})
	for _, step := range []struct{ name, text, want string }{
		{"as loaded", "webhooks:\n" + a + b, "first second-half"},
		{"reordered", "webhooks:\n" + b + a, "first second-half"},
		{"blank", "", "first second-half"},
		{"broken", "webhooks: [\n", "first second-half"},
		{"rotated", "webhooks:\n" + b + strings.Replace(a, "first", "third", 1), "third second-half"},
	} {
		write(t, dir, files{"tannery.yaml": step.text})
		var got []string
		for _, obj := range r.Objects {
			value, err := (&secret.Resolver{At: load.Literal}).Resolve(t.Context(), obj.(*api.Webhook).Spec.Secret, "")
			must(t, err)
			got = append(got, value)
		}
		same(t, step.name+": "+step.want, step.name+": "+strings.Join(got, " "))
	}
	if _, err := load.Literal(dir + "/tannery.yaml#nothing"); err == nil {
		t.Error("a key that is not there gave no error")
	}
}

func TestEveryLiteralIsReadBack(t *testing.T) {
	r, _ := workspace(t)
	found := 0
	for _, part := range strings.Split(strings.Join(specs(t, "-", r.Objects), ""), `{"at":"`)[1:] {
		place, _, _ := strings.Cut(part, `"`)
		if value, err := load.Literal(place); err != nil || !strings.Contains(value, "literal-") {
			t.Errorf("%s is %q, %v", place, value, err)
		}
		found++
	}
	same(t, 6, found)
}

func converted(t testing.TB, dir string, objects []api.Object) *load.Result {
	t.Helper()
	out, err := load.Convert(objects)
	must(t, err)
	for name, data := range out {
		if strings.Contains(string(data), "literal-") || strings.Contains(string(data), "modelRef") {
			t.Errorf("%s holds a secret or a default:\n%s", name, data)
		}
		write(t, dir, files{name: string(data)})
	}
	return new(load.Loader).Path(dir)
}

func TestConvert(t *testing.T) {
	r, dir := workspace(t)
	back := converted(t, t.TempDir(), r.Objects)
	same(t, []string(nil), lines(dir, back.Problems))
	same(t, specs(t, dir, r.Objects), specs(t, dir, back.Objects))
}

func TestConvertKeepsAnyText(t *testing.T) {
	dir := t.TempDir()
	pieces := rapid.SampledFrom([]string{
		"a", " ", "\n", "\t", "\r", "#", ": ", "---", "\"", "'", "\\", "é", "😀", "\u2028", "\uFEFF", "{{x}}", "null", "1.10", "<<", "~",
	})
	texts := rapid.Map(rapid.SliceOfN(pieces, 1, 8), func(s []string) string { return strings.Join(s, "") })
	for seed := range 400 {
		text := texts.Example(seed)
		agent := &api.Agent{Header: api.NewHeader(api.KindAgent, "a/b")}
		agent.Spec.SystemPrompt, agent.Spec.Tags, agent.Spec.Parameters = text, []string{text}, map[string]string{text: text}
		api.Default(agent)
		same(t, agent.Spec, get[*api.Agent](t, converted(t, dir, []api.Object{agent}), api.KindAgent, "a/b").Spec)
	}
}
