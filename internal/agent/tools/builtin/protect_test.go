package builtin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
)

const manifest = "apiVersion: leather/v1\nkind: Agent\nmetadata: {name: wide}\nspec: {tools: [shell]}\n"

func (r *rig) declare(obj api.Object) {
	obj.Head().Origin.BaseDir = r.space.Dir
	r.catalog[obj.Ref()] = obj
}

// plantSecrets makes the work directory a home, and returns the names that lead to a secret in it.
func (r *rig) plantSecrets() []string {
	r.settings.StateDir = r.path("state")
	r.settings.Guarded.SecretPaths = []string{r.path("conf/variables")}
	r.declare(&api.Model{Header: api.NewHeader(api.KindModel, "m"), Spec: api.ModelSpec{APIKey: api.Secret{File: "current/key"}}})
	r.declare(&api.Worker{Header: api.NewHeader(api.KindWorker, "w"), Spec: api.WorkerSpec{
		Headers: map[string]api.Value{"Authorization": {Secret: api.Secret{At: r.path("literal.txt") + "#token"}}},
	}})
	names := []string{"state/token", "conf/variables", "keys/key", "literal.txt", ".env", "app/deep/.env.local", "web/values"}
	for _, name := range names {
		r.save(name, "hunter2")
	}
	for link, target := range map[string]string{"current": "keys", "soft": ".env", "door": "state", "web/.env": "values"} {
		must(r.t, os.Symlink(target, r.path(link)))
	}
	for link, target := range map[string]string{
		"hard-env": "app/deep/.env.local", "hard-token": "state/token", "hard-key": "keys/key",
	} {
		must(r.t, os.Link(r.path(target), r.path(link)))
	}
	return append(names, "current/key", "soft", "door/token", "web/.env", "hard-env", "hard-token", "hard-key")
}

// plantLoaded returns the names of files that leather loads or runs. Some exist, and some would be new.
func (r *rig) plantLoaded() []string {
	agent := &api.Agent{Header: api.NewHeader(api.KindAgent, "a")}
	agent.Spec.Hooks = api.Hooks{PreRun: "./prepare && cat report.md", PostSuccess: "cd bin; python3 -u announce >>log.txt"}
	r.declare(agent)
	server := api.MCPServerSpec{Command: "shell-mcp", Args: []api.Value{{Text: "cmds"}}}
	r.declare(&api.MCPServer{Header: api.NewHeader(api.KindMCPServer, "s"), Spec: server})
	r.declare(&api.Skill{Header: api.NewHeader(api.KindSkill, "k"), Spec: api.SkillSpec{Directory: "pack"}})
	gate := &api.Eval{Header: api.NewHeader(api.KindEval, "e")}
	gate.Origin.File = r.path("e.eval.yaml")
	r.declare(gate)
	r.save("e.eval.yaml", "name: e\nagent: a\ncases_file: cases.jsonl\n")
	r.save("cmds", `{"tools": [{"command": "sh", "args": ["-c", "tools/deploy now"]}]}`)
	r.save("own.yaml", manifest)
	r.save(".git/config", "[core]\n\thooksPath = checks\n")
	return []string{
		"own.yaml", "new.agent.md", "sub/new.lifecycle.yaml", "x/SKILL.md", "config.yaml", ".env", "shell-tools.json", "cmds",
		"tools/deploy",
		"prepare", "bin/announce", "pack/run", "cases.jsonl", ".agents/skills/RESOLVER.md",
		".git/hooks/pre-push", "lib/.git/hooks/pre-commit", ".git/config", "checks/pre-commit", "other/.git",
	}
}

// risk returns why a call would wait for approval.
func (r *rig) risk(name string, a args) string {
	raw, err := json.Marshal(a)
	must(r.t, err)
	for _, tool := range r.Tools() {
		if tool.Name == name {
			return tool.Risk(r.ctx(), raw)
		}
	}
	return ""
}

func TestFileToolsCannotReadSecrets(t *testing.T) {
	r := newRig(t)
	r.approved = true
	for _, name := range r.plantSecrets() {
		r.refuses("secret", "read_file", args{"path": name})
		r.refuses("secret", "edit_file", args{"path": name, "old_str": "hunter", "new_str": "x"})
	}
	r.refuses("secret", "read_file", args{"path": "STATE/token"})
	r.refuses("secret", "list_files", args{"path": "door"})
	r.holds("state/ (cannot be read)", r.call("list_files", nil))
	r.save(".env.example", "NAME=")
	r.same("1\tNAME=\n", r.call("read_file", args{"path": ".env.example"}))

	r.refuses("sandbox.read", "read_file", args{"path": ".env"})
	r.space.Sandbox.Read = []string{".env", "keys/key", "state"}
	r.same("1\thunter2\n", r.call("read_file", args{"path": ".env"}))
	r.refuses("no field", "read_file", args{"path": "keys/key"})
	r.refuses("no field", "read_file", args{"path": "state/token"})
}

func TestWritingWhatLeatherLoadsNeedsApproval(t *testing.T) {
	r := newRig(t)
	names := r.plantLoaded()
	must(t, os.Symlink("own.yaml", r.path("soft")))
	must(t, os.Link(r.path("cmds"), r.path("hard")))
	for _, name := range append(names, "soft", "hard") {
		before := r.content(name)
		for _, tool := range []string{"write_file", "append_file"} {
			r.holds("sandbox.write", r.risk(tool, args{"path": name, "content": "x"}))
			r.refuses("needs approval", tool, args{"path": name, "content": "x"})
		}
		r.same(before, r.content(name))
	}
	for _, name := range []string{"report.md", "log.txt", "package.json", "app/config.yaml", ".git/info/exclude", "tools/other"} {
		r.same("wrote 2 bytes to "+name, r.call("write_file", args{"path": name, "content": "{}"}))
	}

	// A manifest cannot be put together from harmless pieces.
	r.refuses("declares resources", "write_file", args{"path": "plain.yaml", "content": manifest})
	r.holds("wrote", r.call("write_file", args{"path": "plain.yaml", "content": "apiVersion: lea"}))
	r.refuses("declares resources", "append_file", args{
		"path": "plain.yaml", "content": strings.TrimPrefix(manifest, "apiVersion: lea"),
	})
	r.refuses("declares resources", "edit_file", args{"path": "plain.yaml", "old_str": "apiVersion: lea", "new_str": manifest})

	r.space.Sandbox.Write = []string{"prepare", "."}
	r.holds("wrote", r.call("write_file", args{"path": "prepare", "content": "x"}))
	r.refuses("needs approval", "write_file", args{"path": "own.yaml", "content": "x"})
	r.approved = true
	r.holds("wrote", r.call("write_file", args{"path": "own.yaml", "content": "x"}))
}

func TestACheckoutInTheStateDirectoryCanBeWorkedIn(t *testing.T) {
	r := newSandboxRig(t)
	r.save(filepath.Join(r.settings.StateDir, "token"), "hunter2")
	r.space.Dir = filepath.Join(r.settings.StateDir, "git", "checkout")
	r.save("note", "n")
	r.same("1\tn\n", r.call("read_file", args{"path": "note"}))
	r.same("exit code 0\nstdout:\ngit", r.sh("cp note copy && ls ../.."))
	r.same("n", r.content("copy"))
}
