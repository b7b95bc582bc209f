package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
)

// The reasons for which [Resolver.Resolve] fails.
const (
	ReasonModelNotFound       = "ModelNotFound"
	ReasonNoModelID           = "NoModelID"
	ReasonInvalidOutputSchema = "InvalidOutputSchema"
)

const (
	defaultToolRounds = 5
	// reasoningModelReserve is the least completion reserve of a model known to think at length.
	reasoningModelReserve = 8192
)

var reasoningModel = regexp.MustCompile(`(?i)qwen3|qwq|deepseek-r1`)

// Defaults are the settings that an agent inherits.
type Defaults struct {
	// Timeout and ToolTimeout are off at 0.
	Timeout, ToolTimeout time.Duration
	ToolRounds           int
	// Toolsets go ahead of the agent's own.
	Toolsets     []string
	ResultPaging ResultPaging
}

// Resolver turns resources into the [Definition] that a run is given. Every definition is made by its Resolve.
type Resolver struct {
	Catalog  api.Catalog
	Defaults Defaults
	// View picks the revision of the agent. Nil means [Declared].
	View View
	// TeamView picks the revision of each subagent. Nil means View.
	TeamView View
	// WithoutTeam leaves the subagents out, so that the Revision is the agent's own.
	WithoutTeam bool
}

// Resolve merges job, which may be nil, over the agent, over its Model, over
// the defaults. A fault in the resources is a [*tools.Unavailable].
func (r Resolver) Resolve(a *api.Agent, job *api.Lifecycle) (*Definition, error) {
	if r.View == nil {
		r.View = Declared
	}
	if r.TeamView == nil {
		r.TeamView = r.View
	}
	var extra tools.Scope
	if job != nil {
		extra = tools.TuningScope(job.Spec.Tuning)
	}
	declared := Basis{Catalog: r.Catalog, Agent: a, Defaults: r.Defaults}
	chosen, err := r.View(declared, extra)
	if err != nil {
		return nil, err
	}
	d, err := resolveAlone(chosen, job)
	if err != nil || r.WithoutTeam {
		return d, err
	}
	if err := d.resolveTeam(declared, r.TeamView); err != nil {
		return nil, err
	}
	return d, nil
}

func resolveAlone(b Basis, job *api.Lifecycle) (*Definition, error) {
	cat, a, defaults := b.Catalog, b.Agent, b.Defaults
	ref := api.Ref{Kind: api.KindModel, Name: cmp.Or(a.Spec.ModelRef, api.DefaultModel)}
	model := api.Lookup[*api.Model](cat, ref.Kind, ref.Name)
	if model == nil {
		return nil, &tools.Unavailable{Ref: ref, Reason: ReasonModelNotFound, Message: fmt.Sprintf("model %q not found", ref.Name)}
	}
	if len(a.Spec.OutputSchema) > 0 {
		if _, err := compileSchema(a.Spec.OutputSchema); err != nil {
			return nil, &tools.Unavailable{
				Reason: ReasonInvalidOutputSchema, Message: "outputSchema is not a valid JSON Schema: " + err.Error(),
			}
		}
	}
	d := define(cat, a, model, defaults)
	revision := d.computeRevision(a.Spec)
	if job != nil {
		d = define(cat, overridden(a, job), model, defaults)
		d.Name = job.Name
		d.Schedule = job.Spec.Schedule
		d.TimeZone = job.Spec.TimeZone
	}
	d.Revision = revision
	if d.Model == "" && d.Provider != api.ProviderEcho && d.Provider != api.ProviderFixture {
		return nil, &tools.Unavailable{Ref: ref, Reason: ReasonNoModelID, Message: noModelID(ref)}
	}
	return d, nil
}

func noModelID(model api.Ref) string {
	if model.Name == api.DefaultModel {
		return "no model is chosen; start leather with --model NAME (or LEATHER_MODEL), or put \"model: NAME\" in the agent's file"
	}
	return fmt.Sprintf("no model is chosen; put \"model: NAME\" in the spec of %s, or in the agent's file", model)
}

// overridden returns a copy of the agent with what the job sets.
func overridden(a *api.Agent, job *api.Lifecycle) *api.Agent {
	merged := *a
	merged.Origin.BaseDir = cmp.Or(job.Origin.BaseDir, a.Origin.BaseDir)
	merged.Origin.Commit = cmp.Or(job.Origin.Commit, a.Origin.Commit)
	s, j := &merged.Spec, job.Spec
	switch {
	case len(j.Prompts) > 0:
		s.Turns = make([]api.Turn, len(j.Prompts))
		for i, text := range j.Prompts {
			s.Turns[i].Prompt = text
		}
	case j.Prompt != "" && len(s.Turns) == 0:
		s.Turns = []api.Turn{{Prompt: j.Prompt}}
	}
	list := func(job, agent []string) []string {
		if len(job) > 0 {
			return job
		}
		return agent
	}
	parameters := map[string]string{}
	maps.Copy(parameters, s.Parameters)
	maps.Copy(parameters, j.Parameters)
	s.Tuning = api.Tuning{
		Model: cmp.Or(j.Model, s.Model), Temperature: cmp.Or(j.Temperature, s.Temperature), TopP: cmp.Or(j.TopP, s.TopP),
		Thinking: cmp.Or(j.Thinking, s.Thinking), ReasoningEffort: cmp.Or(j.ReasoningEffort, s.ReasoningEffort),
		MaxTokens: cmp.Or(j.MaxTokens, s.MaxTokens), CompletionReserve: cmp.Or(j.CompletionReserve, s.CompletionReserve),
		Timeout: cmp.Or(j.Timeout, s.Timeout), ToolTimeout: cmp.Or(j.ToolTimeout, s.ToolTimeout),
		ToolRounds: cmp.Or(j.ToolRounds, s.ToolRounds),
		Skills:     list(j.Skills, s.Skills), Toolsets: list(j.Toolsets, s.Toolsets), Tools: list(j.Tools, s.Tools),
		Tags:          list(j.Tags, s.Tags),
		OptionalTools: j.OptionalTools || s.OptionalTools, Parameters: parameters, Cache: cmp.Or(j.Cache, s.Cache),
		Hooks: api.Hooks{
			PreRun:      cmp.Or(j.Hooks.PreRun, s.Hooks.PreRun),
			PostSuccess: cmp.Or(j.Hooks.PostSuccess, s.Hooks.PostSuccess),
			PostError:   cmp.Or(j.Hooks.PostError, s.Hooks.PostError),
		},
	}
	return &merged
}

func define(cat api.Catalog, a *api.Agent, model *api.Model, defaults Defaults) *Definition {
	defaulted := *model
	api.Default(&defaulted)
	s, m := a.Spec, defaulted.Spec
	d := &Definition{
		Layout: currentLayout,
		Name:   a.Name, Agent: a.Name, ModelRef: model.Name, Provider: m.Provider, Model: cmp.Or(s.Model, m.Model),
		BaseDir: a.Origin.BaseDir, Commit: a.Origin.Commit, Tags: s.Tags, ResultPaging: defaults.ResultPaging, Recorded: m.Record != "",
		SystemPrompt: s.SystemPrompt, Turns: s.Turns, Parameters: map[string]string{}, OutputSchema: s.OutputSchema,
		Temperature: cmp.Or(s.Temperature, m.Temperature), TopP: s.TopP, Thinking: s.Thinking, ReasoningEffort: s.ReasoningEffort,
		MaxTokens: s.MaxTokens, ContextWindow: m.ContextWindow,
		SummarizeThreshold: m.SummarizeThreshold, TokensPerRun: s.Budget.TokensPerRun,
		Timeout:       cmp.Or(s.Timeout, api.Duration(defaults.Timeout)),
		ToolTimeout:   cmp.Or(s.ToolTimeout, api.Duration(defaults.ToolTimeout)),
		ToolRounds:    cmp.Or(s.ToolRounds, defaults.ToolRounds, defaultToolRounds),
		Scope:         tools.Scope{Skills: s.Skills, Toolsets: slices.Concat(defaults.Toolsets, s.Toolsets), Tools: s.Tools},
		OptionalTools: s.OptionalTools, Cache: *cmp.Or(s.Cache, &api.Cache{}), Hooks: s.Hooks,
		Workspace: tools.Workspace{Dir: a.Origin.BaseDir, Sandbox: s.Sandbox},
	}
	if reasoningModel.MatchString(d.Model) {
		m.CompletionReserve = max(m.CompletionReserve, reasoningModelReserve)
	}
	d.Reserve = cmp.Or(s.CompletionReserve, m.CompletionReserve) + m.ReasoningReserve
	d.Subagents = s.Subagents
	if len(d.Subagents) > 0 {
		d.Scope.Tools = append(slices.Clone(d.Scope.Tools), SubagentTools...)
	}
	scopes := d.scopes()
	d.Library = tools.Collect(cat, scopes...)
	d.Library.WriteIndex(d.DeclaredWindow())
	// Backward, so that the agent's own skills win over a turn's.
	for _, scope := range slices.Backward(scopes) {
		for _, name := range scope.Skills {
			skill, _ := d.Library.Skill(name)
			maps.Copy(d.Parameters, skill.Parameters)
		}
	}
	maps.Copy(d.Parameters, s.Parameters)
	return d
}

func (d *Definition) computeRevision(spec api.AgentSpec) string {
	// Nothing in a spec that was read from a file fails to encode.
	encoded, _ := json.Marshal(spec.Revised())
	return shortHash(fmt.Appendf(nil, "%s %q %q %q", textx.CanonicalJSON(encoded), d.Library.Hash(), d.Provider, d.Model))
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:6])
}
