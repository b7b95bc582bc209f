//go:build real

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/dev/realmodel"
)

const (
	// realPatience bounds the wait for the server's next answer. It is long because it only ever runs out on a failure.
	realPatience = 3 * time.Minute
	// realReplyTokens is where the proxy ends a reply.
	realReplyTokens = 16
)

// The servers, by the names that their subtests have.
const (
	onLlamaCPP = "llama.cpp"
	onOllama   = "Ollama"
)

// realWorkspace is a workspace whose default Model is on a real server of its own, behind a recording proxy.
type realWorkspace struct {
	*workspace
	server *realmodel.Server
	proxy  *realmodel.Proxy
}

// onBothServers runs a test on llama.cpp and on Ollama.
func onBothServers(t *testing.T, model realmodel.Model, test func(t *testing.T, w *realWorkspace)) {
	t.Parallel()
	for _, name := range []string{onLlamaCPP, onOllama} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRealWorkspace(t, name, model))
		})
	}
}

func findRealInstall(t *testing.T) realmodel.Install {
	t.Helper()
	install, err := realmodel.Find()
	if err != nil {
		t.Fatal(err)
	}
	return install
}

func newRealWorkspace(t *testing.T, serverName string, model realmodel.Model) *realWorkspace {
	t.Helper()
	var server *realmodel.Server
	var err error
	if serverName == onOllama {
		server, err = findRealInstall(t).StartOllama(t.Context())
	} else {
		server, err = findRealInstall(t).StartLlamaCPP(t.Context(), model, "")
	}
	if err != nil {
		t.Fatal(err)
	}
	return realWorkspaceOn(t, server, model)
}

// realWorkspaceOn takes over a server. Only the endpoint and the model id are set, and all else is the default.
func realWorkspaceOn(t *testing.T, server *realmodel.Server, model realmodel.Model) *realWorkspace {
	t.Helper()
	t.Cleanup(server.Close)
	proxy := realmodel.NewProxy(server, realReplyTokens)
	t.Cleanup(proxy.Close)
	w := &realWorkspace{workspace: newWorkspace(t), server: server, proxy: proxy}
	w.env = slices.DeleteFunc(w.env, func(pair string) bool {
		return strings.HasPrefix(pair, "LEATHER_LLM_ENDPOINT=") || strings.HasPrefix(pair, "LEATHER_MODEL=")
	})
	w.env = append(w.env, "LEATHER_LLM_ENDPOINT="+proxy.URL, "LEATHER_MODEL="+string(model))
	t.Cleanup(w.logCalls)
	return w
}

// logCalls shows the calls of a test that has failed.
func (w *realWorkspace) logCalls() {
	if !w.t.Failed() {
		return
	}
	for i, call := range w.proxy.Calls() {
		w.t.Logf("call %d to %s: status %d, %d prompt tokens\n%.500s\n%.300s",
			i+1, call.Path, call.Status, call.PromptTokens(), call.Request, call.Reply)
	}
}

// declare applies resources.
func (w *realWorkspace) declare(resources ...string) {
	w.t.Helper()
	w.write("resources.yaml", strings.Join(resources, ""))
	w.run("apply", "-f", "resources.yaml")
}

// awaitArtifacts waits for n artifacts, and fails as soon as there is a dead letter.
func (w *realWorkspace) awaitArtifacts(n int) []api.Artifact {
	w.t.Helper()
	deadline := time.Now().Add(realPatience)
	accepted := 0
	for {
		if calls := slices.DeleteFunc(w.proxy.Calls(), realmodel.Call.Refused); len(calls) > accepted {
			accepted = len(calls)
			deadline = time.Now().Add(realPatience)
		}
		artifacts := items[api.Artifact](w.workspace, "artifacts")
		if len(artifacts) >= n {
			return artifacts
		}
		if letters := w.run("dlq", "inspect"); strings.Contains(letters, "-dlq") {
			w.t.Fatalf("there are dead letters:\n%s", letters)
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up with %d of %d artifacts:\n%s", len(artifacts), n, w.run("get", "runs"))
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// prompts returns what the model was given in each call that the server accepted.
func (w *realWorkspace) prompts() []string {
	w.t.Helper()
	var prompts []string
	for _, call := range w.proxy.Calls() {
		if call.Refused() {
			continue
		}
		prompt, err := w.server.Render(w.t.Context(), call)
		if err != nil {
			w.t.Fatal(err)
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}

// wantPrompt returns the last prompt that holds all of the texts, and fails if there is none.
func (w *realWorkspace) wantPrompt(texts ...string) string {
	w.t.Helper()
	for _, prompt := range slices.Backward(w.prompts()) {
		lacks := func(text string) bool { return !strings.Contains(prompt, text) }
		if !slices.ContainsFunc(texts, lacks) {
			return prompt
		}
	}
	w.t.Fatalf("no prompt holds all of %q", texts)
	return ""
}

// wantEveryLineRead checks that each line of a text was whole in some prompt that also held the task.
func (w *realWorkspace) wantEveryLineRead(task, text string) {
	w.t.Helper()
	prompts := slices.DeleteFunc(w.prompts(), func(prompt string) bool { return !strings.Contains(prompt, task) })
	read := strings.Join(prompts, "\x00")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	unread := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(read, line) })
	if len(unread) > 0 {
		w.t.Errorf("%d of %d lines never reached the model beside the task, such as %q", len(unread), len(lines), unread[0])
	}
}

// wantNoneRefused checks that the server accepted every call.
func (w *realWorkspace) wantNoneRefused() {
	w.t.Helper()
	for i, call := range w.proxy.Calls() {
		if call.Refused() {
			w.t.Errorf("call %d was refused with status %d: %.300s", i+1, call.Status, call.Reply)
		}
	}
}

// wantNoneCut checks that each prompt left room for a reply, and that Ollama had no leave to cut it.
func (w *realWorkspace) wantNoneCut() {
	w.t.Helper()
	for i, call := range w.proxy.Calls() {
		if call.PromptTokens()+realReplyTokens >= realmodel.Window {
			w.t.Errorf("call %d filled the window with %d prompt tokens", i+1, call.PromptTokens())
		}
		if w.server.IsOllama() && !strings.Contains(string(call.Request), `"truncate":false`) {
			w.t.Errorf("call %d to %s does not forbid truncation", i+1, call.Path)
		}
	}
}

// realAgent declares an Agent with a system prompt and further fields.
func realAgent(name, systemPrompt, fields string) string {
	return officeResource("Agent", name, fmt.Sprintf("systemPrompt: %q, %s", systemPrompt, fields))
}

// realCuring declares a Curing with further fields, whose agent and queue have its name.
func realCuring(name, fields string) string {
	return officeResource("Curing", name, fmt.Sprintf("agent: %s, queue: %[1]s, %s", name, fields))
}
