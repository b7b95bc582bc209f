package builtin

import (
	"os"
	"testing"
)

func TestSandboxGuardsTheSettingsInAHomeDirectory(t *testing.T) {
	r := newSandboxRig(t)
	t.Setenv("HOME", r.space.Dir)
	private := []string{
		".aws/credentials", ".config/gh/hosts.yml", ".bashrc", "dotfiles/zshrc",
		"app/prod.env", "app/.envrc", "app/.netrc", "app/.npmrc",
	}
	for _, name := range private {
		r.save(name, "_authToken=hunter2")
	}
	must(t, os.Symlink("dotfiles/zshrc", r.path(".zshrc")))
	for _, name := range private {
		r.refuses("sandbox.read", "read_file", args{"path": name})
		r.refuses("needs approval", "append_file", args{"path": name, "content": "x"})
		got := r.sh("cat " + name + "; echo x >>" + name)
		r.lacks("hunter2", got)
		r.holds("sandbox.read", got)
		r.same("_authToken=hunter2", r.content(name))
	}
	for _, name := range []string{".config/git/ignore", "app/example.env", "app/.gitignore", "web/.npmrc", "notes"} {
		r.save(name, "plain")
		r.same("exit code 0\nstdout:\nplain", r.sh("cat "+name))
	}

	for _, name := range []string{".profile", ".config/autostart/a.desktop", "bin/ls"} {
		r.refuses("needs approval", "write_file", args{"path": name, "content": "x"})
		r.holds("sandbox.write", r.sh("mkdir -p $(dirname "+name+"); echo x >"+name+"; echo y >report"))
		r.same("absent", r.content(name))
	}
	r.same("y\n", r.content("report"))
	r.holds("needs approval", r.sh("rm .zshrc"))
	r.holds("needs approval", r.sh("mv notes .notes"))
	r.same("plain", r.content("notes"))

	r.space.Sandbox.Read = []string{".aws"}
	r.space.Sandbox.Write = []string{".config/gh"}
	r.holds("hunter2", r.call("read_file", args{"path": ".aws/credentials"}))
	r.same("exit code 0", r.sh("cp .aws/credentials .config/gh/copy"))
	r.same("_authToken=hunter2", r.content(".config/gh/copy"))

	r.space.Sandbox.Read, r.space.Sandbox.Write = nil, nil
	r.space.Dir = r.path(".config/gh")
	r.same("exit code 0", r.sh("mv copy moved"))
	r.same("_authToken=hunter2", r.content("moved"))
}
