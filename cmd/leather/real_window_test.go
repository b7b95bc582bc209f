//go:build real

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/realmodel"
)

// These tests fill the window. They use the thin model, since only the servers' handling of the prompt matters.

const realTask = "List the incidents in Lisbon."

func TestRealModelReadsALongInput(t *testing.T) {
	onBothServers(t, realmodel.Thin, func(_ *testing.T, w *realWorkspace) {
		text := realmodel.Text(1, 60<<10)
		w.declare(realAgent("reader", realTask, ""), realCuring("reader", ""))
		w.serve()
		w.ingest("reader", text)

		w.awaitArtifacts(1)

		w.wantEveryLineRead(realTask, text)
		w.wantNoneRefused()
		w.wantNoneCut()
	})
}

func TestRealModelReadsAllOfAnInputBeforeATurn(t *testing.T) {
	onBothServers(t, realmodel.Thin, func(_ *testing.T, w *realWorkspace) {
		text := realmodel.Text(1, 24<<10)
		turns := fmt.Sprintf("turns: [{prompt: %q}]", realTask)
		w.declare(realAgent("reader", "You read logs.", turns), realCuring("reader", ""))
		w.serve()
		w.ingest("reader", text)

		w.awaitArtifacts(1)

		w.wantEveryLineRead(realTask, text)
		w.wantNoneRefused()
		w.wantNoneCut()
	})
}

// Together the files are more than the 4,096 tokens that Ollama allows unless it is asked for more.
func TestRealModelReadsThreeFilesOnOllama(t *testing.T) {
	t.Parallel()
	w := newRealWorkspace(t, onOllama, realmodel.Thin)
	var texts []string
	for i := range 3 {
		name := fmt.Sprintf("log%d.txt", i)
		texts = append(texts, realmodel.Text(i, 7000))
		w.write(name, texts[i])
		read := realmodel.ToolCall{Name: "read_file", Arguments: map[string]string{"path": name}}
		w.proxy.Steer(realmodel.Steering{Calls: []realmodel.ToolCall{read}})
	}
	w.declare(realAgent("reader", "You read logs.", "tools: [read_file]"))

	w.run("run", "--agent", "reader", "--workdir", ".", realTask)

	w.wantEveryLineRead(realTask, strings.Join(texts, ""))
	w.wantNoneCut()
}

// Each item fits the window alone, but three at once do not, and nothing that llama.cpp reports says so.
func TestRealModelSharesTheContextOfLlamaCPP(t *testing.T) {
	t.Parallel()
	const count, size = 12, 13_500
	w := newRealWorkspace(t, onLlamaCPP, realmodel.Thin)
	w.declare(realAgent("reader", realTask, ""), realCuring("reader", ""), officeResource("Queue", "reader", "concurrency: 4"))
	var texts []string
	for i := range count {
		texts = append(texts, realmodel.Text(i, size))
		w.ingest("reader", texts[i])
	}
	w.serve()

	w.awaitArtifacts(count)

	w.wantEveryLineRead(realTask, strings.Join(texts, ""))
	calls := w.proxy.Calls()
	accepted := slices.DeleteFunc(slices.Clone(calls), realmodel.Call.Refused)
	t.Logf("llama.cpp refused %d of %d calls", len(calls)-len(accepted), len(calls))
	overflows := func(call realmodel.Call) bool { return 3*call.PromptTokens() > realmodel.Window }
	if !slices.ContainsFunc(accepted, overflows) {
		t.Error("no prompt was a third of the window, so the slots never competed for it")
	}
	if failed := slices.DeleteFunc(items[api.Run](w.workspace, "runs"), realSucceeded); len(failed) > 0 {
		t.Errorf("%d runs did not succeed, such as: %s", len(failed), failed[0].Error)
	}
}

func realSucceeded(run api.Run) bool { return run.Phase == api.Succeeded }
