package app

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"leather/api"
)

// Whatever these kinds start and Shutdown forgets, TestMain finds.
func TestShutdownEndsEverythingAndLosesNoWork(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	self, err := os.Executable()
	r.must(err)
	r.save("w/tools.json", `{"tools":[{"name":"today","description":"The date.","command":"date"}]}`)
	r.save("w/mcp-servers.yaml",
		fmt.Sprintf("servers:\n  - name: shell\n    command: %q\n    args: [shell-mcp, tools.json]\n", self))
	r.save("w/host.toolset.yaml", "name: host\ntools: [shell__today]\n")
	r.save("w/a.agent.md", "---\nname: a\ntoolsets: [host]\n---\none\n")
	// A firing would be a second run, so the slot is half a day away.
	r.save("w/a.lifecycle.yaml", fmt.Sprintf("agent: a\nschedule: '0 %d * * *'\nprompt: hello\n", (time.Now().Hour()+12)%24))
	r.save("w/c.curing.yaml", "name: c\nagent: a\nqueue: q\n")
	r.save("w/in.worker.yaml", "name: in\npath: inbox\noutput: {queue: q, hide_kind: note}\n")
	r.save("w/inbox/note.txt", "text")
	r.model.Hold()
	r.start("w")
	await(r, 1, func() int { return len(r.model.Requests()) })
	var pid int
	await(r, true, func() bool { // a run can begin before the server's status is stored
		pid = r.stored(api.KindMCPServer)[0].(*api.MCPServer).Status.PID
		return pid != 0
	})

	r.stopWithin(0)
	if syscall.Kill(pid, 0) == nil {
		t.Errorf("the MCP server, pid %d, outlived the shutdown", pid)
	}

	r.model.Release()
	r.start("w")
	await(r, 1, func() int { return len(r.artifacts()) })
}
