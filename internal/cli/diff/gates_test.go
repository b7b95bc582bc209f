package diff

import (
	"strings"
	"testing"

	"leather/api"
	"leather/internal/serve/wire"
)

func TestAGateSaysWhenWorkPauses(t *testing.T) {
	t.Parallel()
	model := func(name, provider, endpoint, id string) *api.Model {
		return &api.Model{
			Header: api.NewHeader(api.KindModel, name),
			Spec:   api.ModelSpec{Provider: provider, Endpoint: api.Value{Text: endpoint}, Model: id},
		}
	}
	sorter := func(modelRef string, tools ...string) *api.Agent {
		a := &api.Agent{Header: api.NewHeader(api.KindAgent, "sorter")}
		a.Spec.ModelRef, a.Spec.Tools, a.Status.Revision = modelRef, tools, "serving"
		return a
	}
	const here, there, works = "http://here.invalid", "http://there.invalid", "the serving revision keeps working"
	old, other := model("old", "", here, "small"), model("other", "", there, "big")
	git := &api.MCPServer{Header: api.NewHeader(api.KindMCPServer, "git"), Spec: api.MCPServerSpec{Command: "git-mcp"}}
	gate := &api.Eval{Header: api.NewHeader(api.KindEval, "sorts"), Spec: api.EvalSpec{Agent: "sorter", Gate: true}}
	for name, c := range map[string]struct {
		put    []api.Object
		remove api.Object
		want   string
	}{
		"a new id":               {put: []api.Object{model("old", "", here, "big")}, want: works},
		"a second Model":         {put: []api.Object{sorter("other", "git__log")}, want: works},
		"an endpoint and a tool": {put: []api.Object{model("old", "", there, "small"), sorter("old", "git__diff")}, want: works},
		"a tool less":            {put: []api.Object{sorter("old")}, want: works},
		"an endpoint and an id": {
			put:  []api.Object{model("old", "", there, "big")},
			want: "as model/old moves to another endpoint while the model id changes, work waits",
		},
		"a provider": {
			put: []api.Object{model("old", api.ProviderEcho, "", "small")}, want: "as model/old changes its provider, work waits",
		},
		"the Model goes": {
			put: []api.Object{sorter("other", "git__log")}, remove: old, want: "as model/old is removed, work waits",
		},
		"the MCPServer goes": {put: []api.Object{sorter("old")}, remove: git, want: "as mcpserver/git is removed, work waits"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := Input{
				Stored: api.NewSet(old, other, git, gate, sorter("old", "git__log")),
				Model:  model(api.DefaultModel, api.ProviderEcho, "", ""),
			}
			for _, obj := range c.put {
				in.Changes = append(in.Changes, wire.Change{
					Ref: obj.Ref(), Verb: "configured", Before: encode(in.Stored[obj.Ref()]), After: encode(obj),
				})
			}
			if c.remove != nil {
				in.Changes = append(in.Changes, wire.Change{Ref: c.remove.Ref(), Verb: "pruned", Before: encode(c.remove)})
			}
			r, err := Assess(in)
			if err != nil {
				t.Fatal(err)
			}
			if text := r.Text(0, asIs); !strings.Contains(text, "agent/sorter is gated by eval/sorts: "+c.want) {
				t.Errorf("no %q in:\n%s", c.want, text)
			}
		})
	}
}
