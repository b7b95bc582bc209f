package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/store"
)

// office is a workspace with curing/job, whose agent has two HTTP tools: look,
// which only reads, and send, which does not. Notifier/pager is heard by it too.
type office struct {
	*workspace
	outside *httptest.Server
	store   *store.Store

	mu           sync.Mutex
	calls, pages []string
	onCall       func(call string)
}

// officeSpecs are further fields of an office's resources, in YAML's flow style.
type officeSpecs struct{ model, toolset, agent, queue, alerts, prompt string }

func newOffice(t *testing.T, specs officeSpecs) *office {
	t.Helper()
	t.Parallel()
	return openOffice(t, "", specs)
}

// openOffice is newOffice in a PostgreSQL database, if one is given.
func openOffice(t *testing.T, database string, specs officeSpecs) *office {
	t.Helper()
	o := &office{workspace: newWorkspace(t)}
	if database != "" {
		o.useStore(database)
	}
	o.listen()
	o.declare(specs)
	o.open()
	return o
}

func (o *office) listen() {
	o.outside = httptest.NewServer(http.HandlerFunc(o.receive))
	o.t.Cleanup(o.outside.Close)
}

func (o *office) open() {
	o.t.Helper()
	var err error
	if o.store, err = o.location().Open(o.t.Context()); err != nil {
		o.t.Fatal(err)
	}
	o.t.Cleanup(func() { _ = o.store.Close() })
}

func officeResource(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: leather/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func (o *office) declare(s officeSpecs) {
	o.t.Helper()
	url := o.outside.URL
	o.write("office.yaml", officeResource("Model", "gpu", fmt.Sprintf("endpoint: %q, model: test, %s", o.model.URL, s.model))+
		officeResource("Skill", "post", fmt.Sprintf(`tools: [{name: look, http: {url: "%s/look/{{.n}}"}},
  {name: send, http: {method: POST, url: "%[1]s/send/{{.n}}"}}]`, url))+
		officeResource("Toolset", "desk", "tools: [look, send], "+s.toolset)+
		officeResource("Agent", "clerk", "modelRef: gpu, toolsets: [desk], systemPrompt: "+cmp.Or(s.prompt, "Work")+", "+s.agent)+
		officeResource("Queue", "inbox", s.queue)+
		officeResource("Curing", "job", "agent: clerk, queue: inbox, maxAttempts: 2")+
		officeResource("Notifier", "pager", fmt.Sprintf("type: webhook, url: %q, alerts: {%s}",
			url+"/page", cmp.Or(s.alerts, "events: [DeadLetter]"))))
	o.run("apply", "-f", "office.yaml")
}

func (o *office) receive(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	call := strings.TrimPrefix(r.URL.Path, "/")
	o.mu.Lock()
	onCall := o.onCall
	if call == "page" {
		o.pages = append(o.pages, string(body))
		onCall = nil
	} else {
		o.calls = append(o.calls, call)
	}
	o.mu.Unlock()
	if onCall != nil {
		onCall(call)
	}
	fmt.Fprint(w, "did ", call)
}

func (o *office) duringCalls(f func(call string)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onCall = f
}

// called returns the tool calls so far, such as "send/1".
func (o *office) called() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.calls)
}

// paged counts the Notifier's messages that hold text.
func (o *office) paged(text string) (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, page := range o.pages {
		if strings.Contains(page, text) {
			n++
		}
	}
	return n
}

func (o *office) awaitPage(text string) {
	o.t.Helper()
	o.eventually("a message with "+text, func() bool { return o.paged(text) > 0 })
}

func (o *office) runs(phase api.Phase) []*api.Run {
	o.t.Helper()
	runs, err := o.store.Read(o.t.Context()).Runs(store.RunFilter{Phase: phase})
	if err != nil {
		o.t.Fatal(err)
	}
	return runs
}

// await returns the newest run in a phase, once n are in it.
func (o *office) await(n int, phase api.Phase) (newest *api.Run) {
	o.t.Helper()
	o.eventually(fmt.Sprint(n, " runs to be ", phase), func() bool {
		runs := o.runs(phase)
		if len(runs) != n {
			return false
		}
		newest = runs[0]
		return true
	})
	return newest
}

func (o *office) awaitRequests(n int) {
	o.t.Helper()
	o.eventually("requests to the model", func() bool { return len(o.model.Requests()) >= n })
}

func (o *office) same(what string, want, got any) {
	o.t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		o.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// errands is a model that makes each round's calls, such as "send/1", and then
// answers with what they returned. A reply costs 100 and 10 tokens.
func errands(rounds ...[]string) func(modeltest.Request) modeltest.Response {
	return func(r modeltest.Request) modeltest.Response {
		reply := modeltest.Response{Usage: api.Usage{PromptTokens: 100, CompletionTokens: 10}}
		if round := repliesIn(r); round < len(rounds) && len(r.Tools) > 0 {
			for _, call := range rounds[round] {
				tool, n, _ := strings.Cut(call, "/")
				args, _ := json.Marshal(map[string]string{"n": n})
				reply.ToolCalls = append(reply.ToolCalls, modeltest.ToolCall{Name: tool, Arguments: string(args)})
			}
			return reply
		}
		reply.Content = r.System()
		for _, m := range r.Messages {
			if m.Role == "tool" {
				reply.Content += "|" + m.Content
			}
		}
		return reply
	}
}

func repliesIn(r modeltest.Request) (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

func (o *office) answer(run *api.Run) string {
	o.t.Helper()
	artifact, err := o.store.Read(o.t.Context()).Artifact(run.Artifact)
	if err != nil {
		o.t.Fatal(err)
	}
	return artifact.Content
}
