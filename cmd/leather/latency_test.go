package main

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

// writesAFile makes the model call write_file once. The agent whose prompt is "Lead." has the agent writer do that.
func writesAFile(r modeltest.Request) modeltest.Response {
	steps := []string{`write_file {"path":"made.txt","content":"x"}`}
	if strings.HasPrefix(r.System(), "Lead.") {
		steps = []string{spawnStep("write", `,"agent":"writer"`), finishStep("1")}
	}
	if repliesIn(r) >= len(steps) {
		return modeltest.Response{Content: "done"}
	}
	name, arguments, _ := strings.Cut(steps[repliesIn(r)], " ")
	return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: name, Arguments: arguments}}}
}

// latenciesOnRecord returns, by agent or else by owner, how long each run took apart from the wait for the one approval.
func (w *workspace) latenciesOnRecord() map[string]time.Duration {
	approval := items[api.Approval](w, "approvals")[0]
	latencies := map[string]time.Duration{}
	for _, run := range items[api.Run](w, "runs") {
		name := run.Agent
		if name == "" {
			name = run.Owner.String()
		}
		latencies[name] = run.FinishedAt.Sub(run.CreationTimestamp) - approval.DecidedAt.Sub(approval.CreationTimestamp)
	}
	return latencies
}

func (w *workspace) readFigures(path string, into any) {
	w.t.Helper()
	local := http.Client{Transport: client.Socket(w.t.Context(), w.location())}
	defer local.CloseIdleConnections()
	resp, err := local.Get("http://localhost" + wire.Prefix + path)
	must(w.t, err)
	defer resp.Body.Close()
	must(w.t, json.NewDecoder(resp.Body).Decode(into))
}

func TestLatencyLeavesOutTheWaitForAPerson(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"a tool call":        "agent: writer",
		"a step":             "steps: [{run: [echo, x], approve: true}]",
		"a subagent of step": "steps: [{agent: lead}]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			w.model.Reply(writesAFile)
			w.declare("Toolset careful {tools: [write_file], requireApproval: [write_file]}", "Agent writer {toolsets: [careful]}",
				"Agent lead {systemPrompt: Lead., subagents: [writer]}", "Curing c {queue: q, "+spec+"}")
			server := w.serve(append([]string{"-f", "ws"}, onAnyPort...)...)
			w.ingest("c", "x")
			approval := w.awaitPending()
			w.run("approve", approval.Name)
			w.answersOf("c", 1)

			want := w.latenciesOnRecord()
			var rows []wire.AgentUsage
			var series wire.Series
			w.readFigures("/top", &rows)
			w.readFigures("/series", &series)
			wantEqual(t, len(rows), len(want))
			wantEqual(t, len(series.Totals) > 0, true)
			for _, row := range append(rows, series.Totals...) {
				wantEqual(t, row.P50.Std(), want[row.Agent+row.Owner])
				wantParts(t, w.run("top"), " "+row.P50.Std().Round(time.Millisecond).String()+" ")
			}

			// The metric is taken just before a run's end is stored, and counts the work before the wait too.
			_, metrics := server.scrape("text/plain")
			for _, run := range items[api.Run](w, "runs") {
				if run.Agent == "" {
					continue
				}
				sum := regexp.MustCompile(`leather_run_duration_seconds_sum\{agent="` + run.Agent + `"\} (\S+)`).FindStringSubmatch(metrics)
				seconds, err := strconv.ParseFloat(sum[1], 64)
				must(t, err)
				before := approval.CreationTimestamp.Sub(run.CreationTimestamp)
				if seconds < before.Seconds() || seconds > want[run.Agent].Seconds() {
					t.Errorf("the metric has %gs for %s, want from %s to %s", seconds, run.Agent, before, want[run.Agent])
				}
			}
		})
	}
}

func TestLatencyLeavesOutAQuestionAtATerminal(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(writesAFile)
	w.declare("Toolset careful {tools: [write_file], requireApproval: [write_file]}", "Agent writer {toolsets: [careful]}")
	c := w.atTerminal("run", "-f", "ws", "agent/writer")
	c.press("", "[y/N] ")
	asked := time.Now()
	c.leave("y\r")
	if approval := items[api.Approval](w, "approvals")[0]; approval.CreationTimestamp.After(asked) {
		t.Errorf("the question is dated %s, after it was shown", approval.CreationTimestamp)
	}
	wantParts(t, w.run("top"), " "+w.latenciesOnRecord()["writer"].Round(time.Millisecond).String()+" ")
}
