package main

import (
	"testing"

	"leather/internal/dev/modeltest"
)

// pollingWorkspace has a curing whose model calls a shell tool until it prints "done". The script counts its calls in a file.
func pollingWorkspace(t *testing.T, script string) *workspace {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/job.sh", "echo >> calls\n"+script)
	w.write("ws/shell-tools.json", `{"tools":[{"name":"job","description":"d","command":"sh","args":["job.sh"]}]}`)
	w.declare("MCPServer sh {command: shell-mcp, args: [shell-tools.json]}",
		"Agent poller {systemPrompt: S, tools: [sh__job], toolRounds: 50}", "Curing c {agent: poller, queue: q}")
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Content == "done" {
			return modeltest.Response{Content: "finished"}
		}
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "sh__job", Arguments: "{}"}}}
	})
	w.serve("-f", "ws")
	w.ingest("c", "x")
	return w
}

func TestAToolThatPollsSeesAChange(t *testing.T) {
	w := pollingWorkspace(t, `if [ $(wc -l < calls) -ge 3 ]; then printf done; else printf pending; fi`)
	wantParts(t, w.answersOf("c", 1)[0], "finished")
	w.wantModelCalls(4)
}

func TestAPollThatNeverChangesIsStopped(t *testing.T) {
	w := pollingWorkspace(t, "printf pending")
	w.shows("without progress", "dlq", "inspect")
	w.wantModelCalls(6)
}
