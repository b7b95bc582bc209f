package main

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"leather/internal/dev/modeltest"
)

// fanOutWorkspace has a curing whose tool posts a part to LEATHER_INTAKE_URL, and one that works the parts.
func fanOutWorkspace(t *testing.T) *workspace {
	t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the tool needs curl")
	}
	w := newWorkspace(t)
	w.write("config.yaml", "agent_dir: agents\ntool_dir: tools\nmcp_servers_file: mcp-servers.yaml\n")
	w.write("tannery.yaml", "curing_dir: curings\nqueues:\n  plans:\n    concurrency: 1\n  parts:\n    concurrency: 2\n")
	w.write("curings/plan.curing.yaml", "name: plan\nagent: planner\nqueue: plans\n")
	w.write("curings/part.curing.yaml", "name: part\nagent: doer\nqueue: parts\n")
	w.write("agents/planner.agent.md", "---\nname: planner\nskills: [split]\n---\nPlan.\n")
	w.write("agents/doer.agent.md", "---\nname: doer\n---\nDo.\n")
	w.write("tools/split.skill.yaml",
		"name: split\ntools:\n  - name: post\n    type: mcp\n    mcp:\n      server: shell\n      tool: post\n")
	w.write("mcp-servers.yaml", "servers:\n  - name: shell\n    command: shell-mcp shell-tools.json\n")
	w.write("shell-tools.json", `{"tools":[{"name":"post","description":"Post","command":"sh",
		"args":["-c","curl -fsS -d 'the part' \"$LEATHER_INTAKE_URL?kind=part&curing=part&queue=parts\""]}]}`)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.System() == "Plan." && r.Last().Role == "user" {
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "post", Arguments: "{}"}}}
		}
		return modeltest.Response{Content: r.System() + r.Last().Content}
	})
	return w
}

func TestWorkflowToolsReachIntake(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = busy.Close() })
	for name, addr := range map[string]string{"on loopback": "127.0.0.1:0", "on a busy port": busy.Addr().String()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := fanOutWorkspace(t)
			out := w.pipe("a job", "workflow", "run", "--config", "config.yaml", "--tannery", "tannery.yaml", "--api-addr", addr,
				"--curing", "plan", "--queue", "plans", "--settle", "0s")
			if got := w.run("get", "artifacts", "-o", "content"); !strings.Contains(got, "the part") {
				t.Errorf("the part was not worked; the workflow printed:\n%s\nand the artifacts are:\n%s", out, got)
			}
		})
	}
}

func TestInterruptedRunExitsZeroBesideAServer(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("agents/slow.agent.md", "---\nname: slow\n---\nThink.\n")
	w.serve("-f", "agents")
	if got := w.run("run", "agent/slow"); !strings.HasPrefix(got, "Think.|") {
		t.Errorf("the stored agent answered %q", got)
	}
	w.model.Hold()
	p := w.spawn("run", "agent/slow")
	w.eventually("the second call", func() bool { return len(w.model.Requests()) == 2 })
	if err := p.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if code := p.wait(); code != 0 {
		t.Errorf("exit %d after an interrupt", code)
	}
	w.shows("Cancelled", "get", "runs")
}

func TestAttachFollowsUntilTheServerStops(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	if _, stderr, code := w.try("", "attach", "--api-addr", "127.0.0.1:0"); code != 1 ||
		!strings.Contains(stderr, "devtools.token") {
		t.Errorf("with no token: exit %d, %s", code, stderr)
	}
	w.write("agents/tick.agent.md", "---\nname: tick\nschedule: once\n---\nTick.\n")
	server := w.serve("--agent-dir", "agents", "--api", "--api-addr", "127.0.0.1:0")
	attach := w.spawn("attach", "--api-addr", strings.TrimPrefix(server.url(), "http://"), "--filter", "agent.response, scheduler")
	w.eventually("the answer", func() bool { return strings.Contains(attach.log(), `text="Tick.|`) })

	if err := server.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	w.eventually("the reload", func() bool { return strings.Contains(server.log(), "msg=reloading") })
	w.shows(`^tick +success .* runs=1$`, "status")

	server.stop()
	if code := attach.wait(); code != 0 {
		t.Errorf("exit %d at the end of the stream", code)
	}
	if got := attach.log(); !strings.Contains(got, "schedule.fire") || strings.Contains(got, "agent.turn") {
		t.Errorf("the filter let through:\n%s", got)
	}
}
