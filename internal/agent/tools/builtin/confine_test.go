package builtin

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"leather/api"
	"leather/internal/base/proc/sandbox"
)

func newSandboxRig(t *testing.T) *rig {
	r := newRig(t)
	if err := CheckSandbox(r.settings.StateDir, false); err != nil {
		t.Skip(err)
	}
	t.Setenv("LC_ALL", "C")
	return r
}

func (r *rig) sh(command string) string {
	r.t.Helper()
	return r.call("shell", args{"command": command, "timeout_seconds": maxSeconds})
}

func (r *rig) lacks(part, got string) {
	r.t.Helper()
	if strings.Contains(got, part) {
		r.t.Errorf("want no %q in %.500q", part, got)
	}
}

func TestSandboxHidesSecrets(t *testing.T) {
	r := newSandboxRig(t)
	for _, name := range r.plantSecrets() {
		got := r.sh(fmt.Sprintf("cat %[1]s; ln %[1]s linked; mv %[1]s moved; cat linked moved; rm -f linked moved", name))
		r.lacks("hunter2", got)
		r.holds("secret", got)
		if name != "soft" { // That is only a link, which the program may move.
			r.same("hunter2", r.content(name))
		}
	}
	for _, command := range []string{
		"mv keys k; cat k/key", "mv state s; cat s/token", "rm current", "umount .env; cat .env", "grep -r hunt .",
	} {
		r.lacks("hunter2", r.sh(command))
	}
	r.same("hunter2", r.content("current/key"))
	r.space.Sandbox.Read = []string{".env", "state/token"}
	r.same("exit code 0\nstdout:\nhunter2", r.sh("cat .env"))
	r.lacks("hunter2", r.sh("cat state/token"))
}

func TestSandboxKeepsNothingOfACallThatChangesWhatLeatherLoads(t *testing.T) {
	r := newSandboxRig(t)
	r.approved = true // To approve a command is not to approve all that it does.
	for _, name := range r.plantLoaded() {
		before := r.content(name)
		got := r.sh(fmt.Sprintf("mkdir -p $(dirname %[1]s); echo x >>%[1]s; echo %[1]s >kept", name))
		r.holds(r.path(name)+": ", got)
		r.holds("sandbox.write", got)
		r.same([]string{before, "absent"}, []string{r.content(name), r.content("kept")})
	}
	r.save("text", manifest)
	r.save(".old/wide.yaml", manifest)
	for _, command := range []string{
		"cp text new.yaml", "ln text new.yaml", "ln -s text new.yaml", "ln -s .old new", "ln -s " + r.outside + " new",
		"rm own.yaml", "mv own.yaml own.txt", "chmod 0 own.yaml", "mv .old new",
	} {
		r.holds("needs approval", r.sh(command))
		r.same([]string{"absent", "absent", manifest},
			[]string{r.content("new.yaml"), r.content("new/wide.yaml"), r.content("own.yaml")})
	}
	r.same("exit code 0", r.sh("touch own.yaml"))
	r.space.Sandbox.Write = []string{"new.yaml"}
	r.same("exit code 0", r.sh("cp text new.yaml"))
	r.same(manifest, r.content("new.yaml"))
}

func TestSandboxInstallsAPackageWithoutItsResources(t *testing.T) {
	r := newSandboxRig(t)
	got := r.sh("mkdir -p node_modules/a; cd node_modules/a; echo x >index.js; echo x >SKILL.md")
	r.holds("exit code 0\n[sandbox: all was kept except "+r.path("node_modules/a/SKILL.md"), got)
	r.same([]string{"x\n", "absent"}, []string{r.content("node_modules/a/index.js"), r.content("node_modules/a/SKILL.md")})
}

func TestSandboxKeepsOrdinaryChanges(t *testing.T) {
	r := newSandboxRig(t)
	for _, name := range []string{"gone", "edited", "tree/a/b", "again/old", "again/sub/old", "to-dir", "to-file/x", "moved/x"} {
		r.save(name, "old")
	}
	must(t, os.Link(r.path("tree/a/b"), r.path("tree/a/c")))
	r.same("exit code 0", r.sh(`set -e; rm -r gone tree again to-dir to-file; echo new >>edited; chmod 640 edited
		mkdir -p again/sub to-dir empty; echo >again/sub/new; echo >to-file; mv moved there; ln -s edited link; ln -s there dirlink
		touch -d 2001-01-01 dated; echo t >/tmp/t`))
	var got []string
	must(t, filepath.Walk(r.space.Dir, func(path string, _ os.FileInfo, err error) error {
		got = append(got, strings.TrimPrefix(path, r.space.Dir))
		return err
	}))
	r.same(" /again /again/sub /again/sub/new /dated /dirlink /edited /empty /link /there /there/x /to-dir /to-file",
		strings.Join(got, " "))
	r.same("exit code 0\nstdout:\noldnew\nt\n640\n2001", r.sh("cat link /tmp/t; stat -c %a edited; date -r dated +%Y"))
}

func TestSandboxOverwritesNoChangeMadeMeanwhile(t *testing.T) {
	r := newSandboxRig(t)
	r.save("shared", "old")
	r.space.Sandbox.Read = []string{r.outside}
	must(t, syscall.Mkfifo(r.outside+"/pipe", 0o600))
	result := make(chan string)
	go func() { result <- r.sh("echo program >shared; cat " + r.outside + "/pipe") }()
	pipe, err := os.OpenFile(r.outside+"/pipe", os.O_WRONLY, 0)
	must(t, err)
	r.save("shared", "person")
	must(t, pipe.Close())
	r.holds("something else changed it", <-result)
	r.same("person", r.content("shared"))
}

func TestSandboxNamesTheFieldThatWidensIt(t *testing.T) {
	r := newSandboxRig(t)
	t.Setenv("T_COLOUR", "tan")
	r.save(r.outside+"/kept", "oak")
	r.save(r.outside+"/.env", "hunter2")
	read, write := "cat "+r.outside+"/kept", "echo x >"+r.outside+"/new"
	r.holds("sandbox.read", r.sh(read))
	r.holds("sandbox.write", r.sh(write))
	r.same("exit code 0\n[sandbox: programs do not inherit T_COLOUR; sandbox.env in the Agent would allow it]",
		r.sh("printf %s $T_COLOUR"))

	r.space.Sandbox = api.Sandbox{Read: []string{r.outside}, Env: []string{"T_COLOUR"}}
	r.same("exit code 0\nstdout:\noaktan", r.sh(read+"; echo $T_COLOUR"))
	r.lacks("hunter2", r.sh("cat "+r.outside+"/.env"))
	r.holds("sandbox.write", r.sh(write))
	r.same("absent", r.content(r.outside+"/new"))

	r.space.Sandbox = api.Sandbox{Write: []string{r.outside}}
	r.same("exit code 0", r.sh(write))
	r.same("x\n", r.content(r.outside+"/new"))

	// An entry inside the work directory is not followed, as the agent could have made the link.
	must(t, os.Symlink(r.outside, r.path("data")))
	r.space.Sandbox = api.Sandbox{Read: []string{"data"}, Write: []string{"data"}}
	r.lacks("oak", r.sh(read))
}

func TestSandboxNamesAProjectAboveTheWorkDirectory(t *testing.T) {
	r := newSandboxRig(t)
	r.same("exit code 0", r.sh("git init -q && mkdir agents"))
	top := r.space.Dir
	r.space.Dir = r.path("agents")
	r.holds("the project at "+top+" is above the work directory; sandbox.read", r.sh("git status --short"))
	r.space.Sandbox.Read = []string{".."}
	r.same("exit code 0", r.sh("git status --short"))
}

func TestSandboxKeepsProgramsFromThisProcess(t *testing.T) {
	r := newSandboxRig(t)
	r.space.Sandbox.Network = true
	if err := CheckSandbox(r.settings.StateDir, true); err != nil {
		t.Skip(err)
	}
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	r.settings.StateDir = r.path("s")
	must(t, os.Mkdir(r.settings.StateDir, 0o700))
	listen := func(network, address string) net.Addr {
		l, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l.Addr()
	}
	port := listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port
	listen("unix", r.path("s/sock"))
	listen("unix", fmt.Sprint("@leather-test-", port))
	r.save("try.py", fmt.Sprintf(`from socket import *
import os
own = ("127.0.0.1", %d)
for name, attempt in dict(
    tcp=lambda: socket().connect(own),
    multipath=lambda: socket(AF_INET, SOCK_STREAM, 262).connect(own),
    fastopen=lambda: socket().sendto(b"x", MSG_FASTOPEN, own),
    path=lambda: socket(AF_UNIX).connect("s/sock"),
    abstract=lambda: socket(AF_UNIX).connect("\0leather-test-%[1]d"),
    signal=lambda: os.kill(%d, 0),
    environment=lambda: open("/proc/%[2]d/environ"),
    supervisor=lambda: open("/proc/1/mem"),
    itself=lambda: create_connection((server := create_server(("127.0.0.1", 0))).getsockname()),
).items():
    try:
        attempt()
        print(name)
    except OSError:
        pass
`, port, os.Getpid()))
	for _, r.space.Sandbox.Network = range []bool{true, false} {
		r.same("exit code 0\nstdout:\nitself", r.sh("python3 try.py"))
	}
	r.holds("CapEff:\t0000000000000000", r.sh("grep CapEff /proc/self/status"))
}

func TestSandboxRunsOrdinaryJobs(t *testing.T) {
	for program, job := range map[string]string{
		"go": `go mod init m && printf 'package m\nimport "testing"\nfunc TestA(t *testing.T) {}' >a_test.go && go list -test . >list`,
		"git": "git init -q && git config user.name A && git config user.email a@example.com && echo a >a && git add -A && " +
			"git commit -qm first && git checkout -qb topic && git status --short >list",
		"python3": "python3 -m venv --without-pip venv && venv/bin/python -c 'import json, tempfile; tempfile.mkstemp()' >list",
		"npm":     "npm init -y && npm pkg set scripts.test='node -p 1' && npm install --offline && npm test >list",
	} {
		t.Run(program, func(t *testing.T) {
			r := newSandboxRig(t)
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
			r.save(".env", "hunter2")
			got := r.sh(job)
			if !strings.HasPrefix(got, "exit code 0") || strings.Contains(got, "[sandbox") || r.content("list") == "absent" {
				t.Error(got)
			}
			r.same("hunter2", r.content(".env"))
		})
	}
}

func TestWithNoSandboxEachProgramNeedsApproval(t *testing.T) {
	r := newRig(t)
	t.Setenv("T_COLOUR", "tan")
	r.programs.checkSandbox = func(sandbox.Policy, string) error { return errors.New("no user namespaces") }
	call := args{"command": "echo [$T_COLOUR]"}
	r.holds("no user namespaces; sandbox: {enabled: false}", r.risk("shell", call))
	r.refuses("needs approval", "shell", call)
	r.approved = true
	r.same("exit code 0\nstdout:\n[]", r.call("shell", call))
	r.approved, r.space.Sandbox.Enabled = false, new(false)
	r.same("", r.risk("shell", call))
	r.same("exit code 0\nstdout:\n[tan]", r.call("shell", call))
}

// Root passes checks that others do not, and the other way round.
func TestAsAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests run as an ordinary user already")
	}
	const nobody = 65534
	home, err := os.MkdirTemp("", "nobody") //nolint:usetesting // Another user cannot enter a test's own directory.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	must(t, os.Chown(home, nobody, nobody))
	binary, err := os.ReadFile(os.Args[0])
	must(t, err)
	must(t, os.WriteFile(home+"/test", binary, 0o755))
	cmd := exec.Command(home+"/test", "-test.v", "-test.run", "Sandbox|Checkout|Programs|Outlives")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if !strings.Contains(string(out), "PASS: TestSandboxHidesSecrets") {
		t.Skipf("an ordinary user has no sandbox here:\n%s", out)
	}
}
