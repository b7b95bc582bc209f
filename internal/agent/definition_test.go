package agent_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
)

func (r *rig) resolve(spec api.AgentSpec, job *api.LifecycleSpec) (*agent.Definition, error) {
	var lifecycle *api.Lifecycle
	if job != nil {
		lifecycle = resource(&api.Lifecycle{Spec: *job}, api.KindLifecycle, "nightly")
	}
	resolver := agent.Resolver{Catalog: r.catalog, Defaults: agent.Defaults{Timeout: time.Minute}}
	return resolver.Resolve(resource(&api.Agent{Spec: spec}, api.KindAgent, "clerk"), lifecycle)
}

func TestAJobOverridesEveryTuningField(t *testing.T) {
	r := newRig(t)
	tuning := api.Tuning{
		Model: "big", Temperature: new(0.0), TopP: new(0.5), Thinking: new(false), ReasoningEffort: "low", MaxTokens: 100,
		CompletionReserve: 10,
		Timeout:           1, ToolTimeout: 2, ToolRounds: 3, Skills: []string{"desk"}, Toolsets: []string{"guarded"},
		Tools:         []string{"look"},
		OptionalTools: true,
		Tags:          []string{"t"}, Parameters: map[string]string{"p": "v"}, Cache: &api.Cache{Enabled: true},
		Hooks: api.Hooks{PreRun: "a", PostSuccess: "b", PostError: "c"},
	}
	for field, value := range reflect.ValueOf(tuning).Fields() {
		if value.IsZero() {
			t.Errorf("%s is not covered", field.Name)
		}
	}
	want, err := r.resolve(api.AgentSpec{Tuning: tuning}, nil)
	must(t, err)
	overridden, err := r.resolve(api.AgentSpec{Tuning: api.Tuning{Temperature: new(1.0), Tags: []string{"own"}}},
		&api.LifecycleSpec{Tuning: tuning})
	must(t, err)
	inherited, err := r.resolve(api.AgentSpec{Tuning: tuning}, &api.LifecycleSpec{})
	must(t, err)
	want.Name, overridden.Revision = "nightly", want.Revision
	same(t, want, overridden)
	same(t, want, inherited)
}

func TestAJobsPrompts(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		own, want []api.Turn
		job       api.LifecycleSpec
	}{
		{nil, turns("p"), api.LifecycleSpec{Prompt: "p"}},
		{turns("own"), turns("own"), api.LifecycleSpec{Prompt: "p"}},
		{turns("own"), turns("a", "b"), api.LifecycleSpec{Prompt: "p", Prompts: []string{"a", "b"}}},
	} {
		d, err := r.resolve(api.AgentSpec{Turns: c.own}, &c.job)
		must(t, err)
		same(t, c.want, d.Turns)
	}
}

func TestRevision(t *testing.T) {
	revision := func(change func(*rig, *api.AgentSpec, *api.LifecycleSpec)) string {
		r, spec, job := newRig(t), api.AgentSpec{Tuning: desk}, api.LifecycleSpec{}
		api.Lookup[*api.Skill](r.catalog, api.KindSkill, "desk").Spec.Tools = nil // Their address differs between rigs.
		change(r, &spec, &job)
		d, err := r.resolve(spec, &job)
		must(t, err)
		return d.Revision
	}
	base := revision(func(*rig, *api.AgentSpec, *api.LifecycleSpec) {})
	same(t, 12, len(base))
	same(t, base, revision(func(r *rig, a *api.AgentSpec, job *api.LifecycleSpec) {
		a.Budget.TokensPerRun, r.modelSpec().ContextWindow, job.Model, job.Toolsets = 1, 100, "big", []string{"guarded"}
	}))
	for name, change := range map[string]func(*rig, *api.AgentSpec, *api.LifecycleSpec){
		"prompt":   func(_ *rig, a *api.AgentSpec, _ *api.LifecycleSpec) { a.SystemPrompt = "new" },
		"model id": func(r *rig, _ *api.AgentSpec, _ *api.LifecycleSpec) { r.modelSpec().Model = "big" },
		"skill": func(r *rig, _ *api.AgentSpec, _ *api.LifecycleSpec) {
			api.Lookup[*api.Skill](r.catalog, api.KindSkill, "desk").Spec.SystemPromptAppend = "new"
		},
	} {
		if revision(change) == base {
			t.Errorf("a new %s keeps the revision", name)
		}
	}
}

func TestResolveSaysWhatIsWrong(t *testing.T) {
	r := newRig(t)
	r.modelSpec().Model = ""
	for want, spec := range map[string]api.AgentSpec{
		"model/big ModelNotFound": {ModelRef: "big"},
		"model/default NoModelID": {},
		"/ InvalidOutputSchema":   {OutputSchema: json.RawMessage(`{"pattern":"("}`)},
	} {
		_, err := r.resolve(spec, nil)
		u, ok := errors.AsType[*tools.Unavailable](err)
		if !ok {
			t.Fatalf("got %v, want %s", err, want)
		}
		same(t, want, u.Ref.String()+" "+u.Reason)
	}
	r.modelSpec().Provider = api.ProviderEcho
	_, err := r.resolve(api.AgentSpec{}, nil)
	must(t, err)
}

func TestCheckCoversEveryTurn(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{
		Turns:  []api.Turn{{Skills: []string{"desk", "gone"}}},
		Tuning: api.Tuning{Tools: []string{"send"}, OptionalTools: true, Parameters: map[string]string{"a": "", "b": "set"}},
	})
	names, missing, err := req.Definition.Check(r.runner.Tools)
	must(t, err)
	same(t, [][]string{{"look", "send"}, {"skill/gone"}, {"a"}}, [][]string{names, missing, req.Definition.EmptyParameters()})
	req.Definition.OptionalTools = false
	if _, _, err := req.Definition.Check(r.runner.Tools); err == nil {
		t.Error("a missing skill passed")
	}
}
