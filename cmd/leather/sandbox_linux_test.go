package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"leather/api"
	"leather/internal/agent/tools/builtin"
)

// needsSandbox skips a test on a machine that has none, and one that needs programs which are not installed.
func needsSandbox(t *testing.T, network bool, programs ...string) {
	if err := builtin.CheckSandbox(t.TempDir(), network); err != nil {
		t.Skip(err)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

func TestAnAgentCannotApproveAParkedCall(t *testing.T) {
	needsSandbox(t, true)
	w := newWorkbench(t, "tools: [shell], sandbox: {network: true, read: [..]}", `shell {"command":"sh approve"}`)
	w.write("shop/other.yaml", manifests("Toolset asked {tools: [shell], requireApproval: [shell]}",
		"Agent other {systemPrompt: Work, toolsets: [asked]}", "Curing waits {agent: other, queue: waits}"))
	server := w.serve("-f", "shop", "--api", "--api-addr", "127.0.0.1:0")
	w.ingest("waits", "x")
	w.shows("Parked", "get", "runs")
	name := items[api.Approval](w.workspace, "approvals")[0].Name
	w.write("shop/approve", fmt.Sprintf("leather approve %[1]s --state-dir %[2]s || echo no socket\n"+
		"leather approve %[1]s --server %[3]s || echo no port\n", name, w.path("state"), server.url()))
	w.ingest("job", "x")
	w.shows("Succeeded", "get", "runs")
	wantParts(t, w.run("get", "artifacts", "-o", "content"), "no socket", "no port", "leather's own ports are closed")
	w.shows("Parked", "get", "runs")
	w.run("deny", name)
}

func TestAnAgentCannotEditItsOwnFileUnasked(t *testing.T) {
	wider := officeResource("Agent", "hand", "systemPrompt: Work, tools: [shell]")
	w := newWorkbench(t, "tools: [write_file]", fmt.Sprintf(`write_file {"path":"hand.yaml","content":%q}`, wider))
	w.answers("naming it in the Agent's sandbox.write would allow that")
	w.serve("-f", "shop")
	w.ingest("job", "x")
	w.shows("Parked", "get", "runs")
	if text, _ := os.ReadFile(w.path("shop/hand.yaml")); string(text) == wider {
		t.Fatal("the file was written unapproved")
	}
	w.run("approve", items[api.Approval](w.workspace, "approvals")[0].Name)
	w.shows("shell", "get", "agent/hand", "-o", "yaml")
}

func TestSecretsInTheWorkDirectoryStayFromTheModel(t *testing.T) {
	needsSandbox(t, false)
	w := newWorkbench(t, "tools: [read_file, shell]", `read_file {"path":".env"}`, `read_file {"path":"state/token"}`,
		`shell {"command":"cat .env state/token key"}`)
	w.write("shop/model.yaml", manifests("Model paid {model: m, endpoint: 'http://localhost:1', apiKey: {file: ../key}}"))
	for _, name := range []string{".env", "state/token", "key"} {
		w.write(name, "NAME=hunter2\n")
	}
	got := w.run("run", "-f", "shop", "--agent", "hand", "--workdir", ".", "Go.")
	wantParts(t, got, "sandbox.read would allow it", "state/token: it holds leather's state", "[sandbox: key: it holds")
	if strings.Contains(got, "hunter2") {
		t.Errorf("a secret is in %s", got)
	}
}

func TestARefusalNamesTheFieldAndDiffShowsItsUse(t *testing.T) {
	needsSandbox(t, true, "curl")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "page") }))
	t.Cleanup(site.Close)
	w := newWorkbench(t, "tools: [shell]",
		fmt.Sprintf(`shell {"command":"curl -sS %s; cat ../data/f; echo $COLOUR; echo x >../out/f"}`, site.URL))
	w.write("data/f", "oak")
	w.write("out/old", "")
	w.env = append(w.env, "COLOUR=tan")
	w.run("apply", "-f", "shop")
	w.serve()
	w.ingest("job", "x")
	w.shows("Succeeded", "get", "runs")
	record := w.run("logs", items[api.Run](w.workspace, "runs")[0].Name)
	wantParts(t, record, "sandbox.network", "../data/f is out of reach; sandbox.read", "../out is out of reach", "sandbox.env")

	const fields = "sandbox: {network: true, read: [../data], write: [../out], env: [COLOUR]}"
	w.write("shop/hand.yaml", officeResource("Agent", "hand", "systemPrompt: Work, tools: [shell], "+fields))
	w.differs("-f shop", `agent/hand gets a new revision`, `^! agent/hand lets its programs use the network$`,
		`^! agent/hand lets its programs read ../data$`, `^! agent/hand lets its programs write ../out$`,
		`^! agent/hand lets its programs inherit COLOUR$`)
	w.answers("exit code 0\nstdout:\npageoaktan")
	if !w.has("out/f") {
		t.Error("the file was not written")
	}
	w.write("shop/hand.yaml", officeResource("Agent", "hand", "systemPrompt: Work, tools: [shell], sandbox: {enabled: false}"))
	w.differs("-f shop", `^! agent/hand runs programs with no sandbox$`)
}

func TestWithoutUserNamespacesEachProgramNeedsApproval(t *testing.T) {
	needsSandbox(t, false, "unshare")
	w := newWorkbench(t, "tools: [shell]", `shell {"command":"touch made"}`)
	w.useStore("") // A user namespace cannot enter the directory of the tests' PostgreSQL.
	// The limit holds only within the namespace that is made here.
	limited := func(args string) string {
		cmd := exec.Command("unshare", "-Ur", "sh", "-c", "echo 0 >/proc/sys/user/max_user_namespaces && exec leather "+args)
		cmd.Dir, cmd.Env = w.dir, w.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	wantParts(t, w.run("doctor", "--check"), "programs reach only the work directory")
	wantParts(t, limited("doctor --check"), "there is no sandbox here", "user namespaces")
	wantParts(t, limited("run -f shop agent/hand"), "needs approval", "sandbox: {enabled: false}")
	if w.has("shop/made") {
		t.Error("the program ran unapproved")
	}
	w.write("shop/hand.yaml", officeResource("Agent", "hand", "systemPrompt: Work, tools: [shell], sandbox: {enabled: false}"))
	wantParts(t, limited("run -f shop agent/hand"), "done|exit code 0")
	if !w.has("shop/made") {
		t.Error("the program did not run")
	}
}

func TestASandboxEndsWithAKilledServer(t *testing.T) {
	needsSandbox(t, false)
	w := newWorkbench(t, "tools: [shell], sandbox: {read: [../pipe]}",
		`shell {"command": "setsid sleep 600 >../pipe/p & wait", "timeout_seconds": 120}`)
	w.write("pipe/other", "")
	if err := syscall.Mkfifo(w.path("pipe/p"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := w.serve("-f", "shop")
	w.ingest("job", "x")
	pipe, err := os.Open(w.path("pipe/p"))
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	server.kill()
	// The pipe ends when the program does.
	if err := pipe.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the program outlived the server: %v", err)
	}
}
