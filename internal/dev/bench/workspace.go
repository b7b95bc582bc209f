package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	webhookPath   = "/webhooks/bench"
	webhookSecret = "bench-signing-key"
	firstStage    = "first"
	finalStage    = "final"
	echoTool      = "echo_item"
)

// A workspace describes a project of short files. Each stage is a curing, an
// agent and a queue of one name, and the webhook feeds the first.
type workspace struct {
	// chained puts a stage before the final one.
	chained bool
	// spares are stages that nothing feeds.
	spares int
	// shellMCP, if set, is the program that serves each agent one tool.
	shellMCP string
	// flow is the flow control of the final stage, as lines of its file.
	flow string
	// steps, if set, replace the agent of the final stage.
	steps string
}

// depth is the number of stages that an item goes through.
func (w workspace) depth() int {
	if w.chained {
		return 2
	}
	return 1
}

func (w workspace) files(apiAddr, modelURL string) map[string]string {
	files := map[string]string{"config.yaml": fmt.Sprintf(configText, modelURL, apiAddr)}
	stages := []string{firstStage, finalStage}[2-w.depth():]
	for i := range w.spares {
		stages = append(stages, fmt.Sprint("spare", i))
	}
	var queues strings.Builder
	for _, name := range stages {
		fmt.Fprintf(&queues, "  %s:\n    concurrency: 8\n    max_attempts: 3\n    max_depth: 10000000\n", name)
		files[agentFile(name)] = w.agent(name, 0)
		files["curings/"+name+".curing.yaml"] = fmt.Sprintf(curingText, name)
	}
	files["tannery.yaml"] = fmt.Sprintf(tanneryText, stages[0], &queues)
	if w.steps != "" {
		files["curings/"+finalStage+".curing.yaml"] = fmt.Sprintf("name: %s\nqueue: %[1]s\nsteps:\n%s", finalStage, w.steps)
	}
	files["curings/"+finalStage+".curing.yaml"] += w.flow
	if w.chained {
		files["curings/"+firstStage+".curing.yaml"] += "output:\n  queue: " + finalStage + "\n"
	}
	if w.shellMCP != "" {
		files["config.yaml"] += "tool_dir: tools\nmcp_servers_file: mcp-servers.yaml\n"
		files["mcp-servers.yaml"] = fmt.Sprintf(mcpText, w.shellMCP)
		files["shell-tools.json"] = shellToolsText
		files["tools/echo.skill.yaml"] = skillText
	}
	return files
}

func agentFile(stage string) string { return "agents/" + stage + ".agent.md" }

// agent returns a file whose prompt tells the model its stage and revision.
func (w workspace) agent(stage string, revision int) string {
	skills := ""
	if w.shellMCP != "" {
		skills = "skills: [echo]\n"
	}
	return fmt.Sprintf("---\nname: %s\n%s---\n\nYou are bench-stage-%[1]s at bench-rev-%[3]d. Name the item you were given.\n",
		stage, skills, revision)
}

// writeFiles saves each file as editors do, by renaming it into place.
func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path+".tmp", []byte(text), 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".tmp", path); err != nil {
			return err
		}
	}
	return nil
}

const configText = `agent_dir: agents
state_dir: .state
log_level: warn
model: bench-model
llm_endpoint: %s
llm_timeout: 900s
max_tokens: 8192
max_concurrent_jobs: 32
api: true
api_addr: %s
`

const curingText = `name: %s
agent: %[1]s
queue: %[1]s
page_size_bytes: 4000
max_attempts: 3
timeout_seconds: 900
`

const tanneryText = `curing_dir: curings

webhooks:
  - name: bench
    source: bench
    path: ` + webhookPath + `
    secret: "{{env:BENCH_SECRET}}"

routes:
  - name: %s
    match:
      source: bench
    hide_kind: bench.item
    curing: %[1]s
    queue: %[1]s

queues:
%s`

const mcpText = `servers:
  - name: local
    transport: stdio
    command: %s shell-tools.json
`

const shellToolsText = `{"tools": [{
  "name": "` + echoTool + `",
  "description": "Repeats an item name.",
  "command": "echo",
  "args": ["echoed", "{{item}}"],
  "required": ["item"]
}]}
`

const skillText = `name: echo
tools:
  - name: ` + echoTool + `
    description: Repeats an item name.
    type: mcp
    mcp:
      server: local
      tool: ` + echoTool + `
`
