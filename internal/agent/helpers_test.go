package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/dev/modeltest"
	"leather/llm"
)

type response = modeltest.Response

// rig is a scripted model, a service behind the HTTP tools look (GET) and send (POST), and a catalog.
type rig struct {
	t       *testing.T
	model   *modeltest.Server
	catalog api.Set
	env     tools.Options
	runner  agent.Runner
	dir     string

	mu     sync.Mutex
	served []string
	// serve answers a tool; by default it gives back its name and argument.
	serve func(w http.ResponseWriter, r *http.Request)
}

func resource[T api.Object](obj T, kind, name string) T {
	obj.Head().Kind, obj.Head().Name = kind, name
	api.Default(obj)
	return obj
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, model: modeltest.New(t), dir: t.TempDir()}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		call := req.URL.Path[1:] + " " + req.FormValue("q")
		r.mu.Lock()
		r.served = append(r.served, call)
		serve := r.serve
		r.mu.Unlock()
		if serve != nil {
			serve(w, req)
			return
		}
		fmt.Fprint(w, "did "+call)
	}))
	t.Cleanup(service.Close)
	tool := func(name, method string) api.Tool {
		return api.Tool{
			Name: name,
			HTTP: &api.HTTPTool{
				Method: method, URL: api.Value{Text: service.URL + "/" + name},
				Query: map[string]api.Value{"q": {Text: "{{.q}}"}},
			},
		}
	}
	r.catalog = api.NewSet(
		resource(&api.Model{Spec: api.ModelSpec{Endpoint: api.Value{Text: r.model.URL}, Model: "small"}}, api.KindModel, "default"),
		resource(&api.Skill{Spec: api.SkillSpec{
			SystemPromptAppend: "Use the desk.", Tools: []api.Tool{tool("look", "GET"), tool("send", "POST")},
			Extract: []api.Extract{{Tool: "look", Pattern: `^did look (.*)$`, Store: "found"}},
		}}, api.KindSkill, "desk"),
		resource(&api.Toolset{
			Spec: api.ToolsetSpec{Tools: []string{"look", "send"}, RequireApproval: []string{"send"}},
		}, api.KindToolset, "guarded"),
	)
	return r
}

var desk = api.Tuning{Skills: []string{"desk"}}

func (r *rig) modelSpec() *api.ModelSpec {
	return &api.Lookup[*api.Model](r.catalog, api.KindModel, "default").Spec
}

func (r *rig) calls() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.served)
}

func (r *rig) onTool(serve http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serve = serve
}

// request resolves an agent, and passes the definition through JSON as the store does.
func (r *rig) request(spec api.AgentSpec) agent.Request {
	r.t.Helper()
	a := resource(&api.Agent{Spec: spec}, api.KindAgent, "clerk")
	a.Origin.BaseDir = r.dir
	def, err := agent.Resolver{Catalog: r.catalog}.Resolve(a, nil)
	must(r.t, err)
	client, err := llm.New(*r.modelSpec(), llm.Options{})
	must(r.t, err)
	r.runner.Tools, err = tools.NewRegistry(r.env)
	must(r.t, err)
	return agent.Request{
		Task: agent.Task{Definition: stored(def)}, Model: agent.Direct(client),
		History: agent.History{Journal: &journal{}},
	}
}

// script answers the requests in order, and repeats its last response.
func (r *rig) script(responses ...response) {
	start := len(r.model.Requests())
	r.model.Reply(func(modeltest.Request) response {
		return responses[min(len(r.model.Requests())-start, len(responses))-1]
	})
}

func (r *rig) run(req agent.Request) agent.Result {
	r.t.Helper()
	result, err := r.runner.Run(r.t.Context(), req)
	must(r.t, err)
	return result
}

func (r *rig) fail(req agent.Request, text string) error {
	r.t.Helper()
	_, err := r.runner.Run(r.t.Context(), req)
	if err == nil || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("error is %v, want %q", err, text)
	}
	return err
}

func (r *rig) lastRequest() modeltest.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// results returns the tool messages of the last request.
func (r *rig) results() (texts []string) {
	for _, m := range r.lastRequest().Messages {
		if m.Role == "tool" {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

func say(text string) response { return response{Content: text} }

func call(name, args string) response {
	return response{ToolCalls: []modeltest.ToolCall{{Name: name, Arguments: args}}}
}

func use(name, q string) response { return call(name, fmt.Sprintf(`{"q": %q}`, q)) }

func turns(prompts ...string) (turns []api.Turn) {
	for _, p := range prompts {
		turns = append(turns, api.Turn{Prompt: p})
	}
	return turns
}

func lines(req modeltest.Request) (lines []string) {
	for _, m := range req.Messages {
		lines = append(lines, m.Role+": "+m.Content)
	}
	return lines
}

func offered(req modeltest.Request) string {
	var names []string
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

var errPowerCut = errors.New("power cut")

// journal keeps steps as JSON does. With a limit, it fails once it holds that many.
type journal struct {
	steps   []agent.Step
	appends int
	limit   int
}

func (j *journal) Append(_ context.Context, steps ...agent.Step) error {
	j.appends++
	j.steps = append(j.steps, stored(steps)...)
	if j.limit > 0 && len(j.steps) >= j.limit {
		j.steps = j.steps[:j.limit]
		return errPowerCut
	}
	return nil
}

func journalOf(req agent.Request) *journal { return req.History.Journal.(*journal) }

func resumed(req agent.Request) agent.Request {
	req.History.Past = slices.Clone(journalOf(req).steps)
	return req
}

func stored[T any](v T) (back T) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		panic(err)
	}
	return back
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// verdict names what a caller would do about an error.
func verdict(err error) string {
	switch {
	case agent.IsOutage(err):
		return "wait"
	case agent.IsPermanent(err):
		return "give up"
	case agent.Resumable(err):
		return "resume"
	}
	return "start again"
}
