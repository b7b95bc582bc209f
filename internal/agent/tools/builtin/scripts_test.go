package builtin

import (
	"strings"
	"testing"

	"leather/api"
)

func TestWritingWhatAHookLoadsNeedsApproval(t *testing.T) {
	files := map[string]string{
		"hooks/hk.py":     "import json\nfrom lib import util\n",
		"hooks/plain":     "#!/usr/bin/env python3\n",
		"hooks/run.sh":    ". \"$(dirname \"$0\")/common.sh\"\nif test -f x; then make -C build; fi\n",
		"hooks/common.sh": "./tools/send report.md\n",
		"Makefile": "include rules\nout/report.md: notes.md\n\t@tools/render notes.md\n" +
			"notify: out/report.md\n\t$(MAKE) send\nsend: ; tools/mail\nbuild:\n\tgo build\n",
		"package.json":    `{"scripts": {"notify": "node js/notify.js", "prenotify": "tools/pre", "start": "node js/app.js"}}`,
		"js/notify.js":    "const a = require('./util')\nimport b from '../shared/b.js'\n",
		"venv/pyvenv.cfg": "",
		"venv/bin/python": "\x00",
	}
	for _, c := range []struct{ hook, guarded, free string }{
		{"python3 -m srv.main", "srv.py srv/main.py srv/deep/x.py json.py re/__init__.py", "srv/data.txt app/main.py"},
		{"python3 -u hooks/hk.py", "hooks/json.py hooks/re.py hooks/lib/util.py hooks/__pycache__/a.pyc", "main.py hooks/log.txt"},
		{"timeout 5 hooks/plain", "hooks/plain hooks/json.py", "main.py"},
		{"python3 -c 'import json'", "json.py", "app/main.py"},
		{"python3 -m pytest", "tests/test_a.py conftest.py", "notes.md"},
		{"venv/bin/python hooks/hk.py", "venv/lib/site-packages/a.pth", "main.py"},
		{"uv --directory app run python main.py", "app/pyproject.toml app/main.py app/json.py", "main.py"},
		{"make -s notify", "Makefile GNUmakefile rules tools/render tools/mail", "out/report.md notes.md main.py main.go"},
		{"make", "tools/render main.go", "notes.md"},
		{"sh -c 'make -f other'", "other", "main.py"},
		{"sh hooks/run.sh", "hooks/common.sh tools/send build/Makefile", "report.md test/a.py Makefile"},
		{"npm run notify", "package.json .npmrc node_modules/a/b tools/pre js/notify.js", "js/app.js"},
		{"node js/notify.js", "js/util.js js/util/index.js shared/b.js node_modules/a/b", "js/app.js"},
		{"go run ./cmd/notify", "cmd/notify/main.go go.mod", "notes.md"},
		{"echo make python3 >>log.txt", "", "log.txt Makefile main.py"},
	} {
		t.Run(c.hook, func(t *testing.T) {
			r := newRig(t)
			for name, content := range files {
				r.save(name, content)
			}
			agent := &api.Agent{Header: api.NewHeader(api.KindAgent, "a")}
			agent.Spec.Hooks.PostSuccess = c.hook
			r.declare(agent)
			for name := range strings.FieldsSeq(c.guarded) {
				r.refuses("needs approval", "write_file", args{"path": name, "content": "x"})
			}
			for name := range strings.FieldsSeq(c.free) {
				r.same("", r.risk("write_file", args{"path": name, "content": "x"}))
			}
		})
	}
}

func TestSandboxGuardsWhatAServerImports(t *testing.T) {
	r := newSandboxRig(t)
	server := api.MCPServerSpec{Command: "python3", Args: []api.Value{{Text: "-m"}, {Text: "srv"}}}
	r.declare(&api.MCPServer{Header: api.NewHeader(api.KindMCPServer, "s"), Spec: server})
	for _, command := range []string{"echo >srv.py", "echo >json.py", "mkdir -p a/b; echo >a/b/__init__.py; ln -s a/b json"} {
		r.holds("needs approval", r.sh(command))
	}
	r.space.Sandbox.Write = []string{"."}
	r.same("exit code 0", r.sh("echo >json.py"))
}
