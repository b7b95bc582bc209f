package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// DefaultModel names the Model that an Agent uses unless it names another.
const DefaultModel = "default"

// Agent is a prompt, a model and tools, resolved to an immutable revision.
type Agent = Resource[AgentSpec, AgentStatus]

// AgentSpec is what an agent is told and given.
type AgentSpec struct {
	Description  string          `json:"description,omitempty" doc:"What the agent is for, shown by describe."`
	SystemPrompt string          `json:"systemPrompt,omitempty" doc:"The system message. In a short file, the body's first part."`
	Turns        []Turn          `json:"turns,omitempty" doc:"User turns, run in order. The last one's answer is the output."`
	ModelRef     string          `json:"modelRef,omitempty" refers:"Model" default:"default" doc:"The Model to call."`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty" doc:"A JSON Schema that the answer must satisfy."`
	Subagents    []string        `json:"subagents,omitempty" refers:"Agent" doc:"Agents that this one may start as subagents. Listing any brings the subagent tools."`
	Budget       AgentBudget     `json:"budget,omitzero" doc:"Limits on what the agent spends."`
	Sandbox      Sandbox         `json:"sandbox,omitzero" doc:"What the programs that the agent runs may reach besides the work directory."`
	Expose       bool            `json:"expose,omitempty" doc:"Offer the agent to OpenAI clients, to tokens of the scope ask, and as an MCP tool. No part of its revision."`
	Rollout      *RolloutSpec    `json:"rollout,omitempty" doc:"How a new revision is tried on live work before it serves. No part of its revision."`
	Tuning
}

// Revised returns the spec without the fields that are no part of a revision.
func (s *AgentSpec) Revised() AgentSpec { return s.With(&AgentSpec{}) }

// With returns the spec with the fields that are no part of a revision taken from another.
func (s *AgentSpec) With(other *AgentSpec) AgentSpec {
	spec := *s
	spec.Budget, spec.Expose, spec.Rollout = other.Budget, other.Expose, other.Rollout
	return spec
}

// Turn is one user turn. If it sets any of skills, toolsets and tools, even to
// an empty list, their union replaces the agent's tools for that turn.
type Turn struct {
	Prompt   string   `json:"prompt" doc:"The user message."`
	Skills   []string `json:"skills,omitzero" refers:"Skill" doc:"Skills for this turn alone."`
	Toolsets []string `json:"toolsets,omitzero" refers:"Toolset" doc:"Toolsets for this turn alone."`
	Tools    []string `json:"tools,omitzero" refers:"Tool" doc:"Tools for this turn alone; an empty list means none."`
	Clear    bool     `json:"clear,omitempty" doc:"Forget the conversation first. Variables stay."`
}

// Scoped reports whether the turn replaces the agent's tools.
func (t Turn) Scoped() bool { return t.Skills != nil || t.Toolsets != nil || t.Tools != nil }

// Tuning holds the fields of an Agent that a Lifecycle can override. Zero means inherit.
type Tuning struct {
	Model             string            `json:"model,omitempty" doc:"A model id to use instead of the Model's. inherit is the same as none."`
	Temperature       *float64          `json:"temperature,omitempty" doc:"From 0 to 2. Sent only when set here or on the Model."`
	TopP              *float64          `json:"topP,omitempty" doc:"From 0 to 1. Sent only when set."`
	Thinking          *bool             `json:"thinking,omitempty" doc:"False asks a reasoning model not to think."`
	ReasoningEffort   string            `json:"reasoningEffort,omitempty" doc:"Passed to the model, such as low or high; none leaves it out."`
	MaxTokens         int               `json:"maxTokens,omitempty" doc:"The token budget of one request. Default: the Model's contextWindow."`
	CompletionReserve int               `json:"completionReserve,omitempty" doc:"Tokens kept free for the reply. Default: the Model's."`
	Timeout           Duration          `json:"timeout,omitempty" doc:"Bounds the whole run, waiting aside. Default: the llm_timeout setting, or else no bound."`
	ToolTimeout       Duration          `json:"toolTimeout,omitempty" doc:"Bounds one tool call. Default: the tool_timeout setting."`
	ToolRounds        int               `json:"toolRounds,omitempty" doc:"Model calls in one turn. Default: the max_tool_rounds setting."`
	Skills            []string          `json:"skills,omitempty" refers:"Skill" doc:"Skills, whose tools and prompt text the agent gets."`
	Toolsets          []string          `json:"toolsets,omitempty" refers:"Toolset" doc:"Toolsets, whose tools the agent gets."`
	Tools             []string          `json:"tools,omitempty" refers:"Tool" doc:"Single tools by name or glob; MCP tools are server__tool."`
	OptionalTools     bool              `json:"optionalTools,omitempty" doc:"Run as Degraded, instead of waiting, when a named skill, toolset or tool does not exist."`
	Tags              []string          `json:"tags,omitempty" doc:"Shown in notifications, and the value of {{tags}}."`
	Parameters        map[string]string `json:"parameters,omitempty" doc:"Values for {{name}} in prompts."`
	Cache             *Cache            `json:"cache,omitempty" doc:"Reuse the answer to an identical prompt."`
	Hooks             Hooks             `json:"hooks,omitzero" doc:"Shell commands around a run."`
}

// Cache configures the response cache.
type Cache struct {
	Enabled bool     `json:"enabled,omitempty" doc:"Turn the cache on."`
	TTL     Duration `json:"ttl,omitempty" doc:"How long an answer is reused; 0 is for ever."`
	Key     string   `json:"key,omitempty" doc:"A template that stands for the prompts in the cache key."`
}

// Hooks are run with sh -c. A failure only warns.
type Hooks struct {
	PreRun      string `json:"preRun,omitempty" doc:"Before the run."`
	PostSuccess string `json:"postSuccess,omitempty" doc:"After a run that succeeded."`
	PostError   string `json:"postError,omitempty" doc:"After a run that failed; {{error}} is the reason."`
}

// DailyBudget limits spending from one local midnight to the next. Zero is no limit.
type DailyBudget struct {
	TokensPerDay int64 `json:"tokensPerDay,omitempty" doc:"Once this many tokens are spent, work waits for the next day."`
	RunsPerDay   int64 `json:"runsPerDay,omitempty" doc:"Once this many runs have started, work waits for the next day."`
}

// AgentBudget limits an agent's spending.
type AgentBudget struct {
	TokensPerRun int64 `json:"tokensPerRun,omitempty" doc:"A run that spends more, its subagents included, fails."`
	DailyBudget
}

// AgentStatus is what the agent resolved to.
type AgentStatus struct {
	Status
	Revision  string   `json:"revision,omitempty" doc:"The revision that serves: the hash of the agent, its skills and toolsets, and its provider and model id."`
	Candidate string   `json:"candidate,omitempty" doc:"The revision that is declared, while a gate, a rollout or an undo keeps it from serving."`
	Stage     string   `json:"stage,omitempty" doc:"The stage of its rollout that the candidate is in, and how far it has come."`
	Model     string   `json:"model,omitempty" doc:"The model id in use."`
	Tools     []string `json:"tools,omitempty" doc:"Every tool that some turn can call."`
}

func (s *AgentSpec) validate(c *checker) {
	s.check(c)
	s.Sandbox.check(c)
	s.Rollout.check(c)
}

// normalize takes model: inherit, which other tools' agent files have, for what leaving it out means.
func (t *Tuning) normalize() {
	if strings.EqualFold(t.Model, "inherit") {
		t.Model = ""
	}
}

func (t *Tuning) check(c *checker) {
	c.temperature(t.Temperature)
	if t.TopP != nil && *t.TopP > 1 {
		c.fail("spec.topP", "must be from 0 to 1")
	}
	c.globs("spec.tools", t.Tools)
}

// TuningOf returns the part of obj's spec that tunes an agent, or nil.
func TuningOf(obj Object) *Tuning {
	if spec, ok := obj.SpecValue().(interface{ tuning() *Tuning }); ok {
		return spec.tuning()
	}
	return nil
}

func (t *Tuning) tuning() *Tuning { return t }

// addTools adds the three lists under a path that give an agent tools.
func (l *referenceList) addTools(path string, skills, toolsets, tools []string, optional bool) {
	l.each(path+".skills", KindSkill, skills, optional)
	l.each(path+".toolsets", KindToolset, toolsets, optional)
	l.each(path+".tools", KindTool, tools, optional)
}

func (s *AgentSpec) references(refs *referenceList) {
	for i, turn := range s.Turns {
		refs.addTools(fmt.Sprintf("spec.turns[%d]", i), turn.Skills, turn.Toolsets, turn.Tools, s.OptionalTools)
	}
	refs.need("spec.modelRef", KindModel, s.ModelRef)
	if judge := s.Rollout.shadow().Judge; judge != nil {
		refs.need("spec.rollout.shadow.judge.modelRef", KindModel, judge.ModelRef)
	}
	refs.each("spec.subagents", KindAgent, s.Subagents, false)
	refs.addTools("spec", s.Skills, s.Toolsets, s.Tools, s.OptionalTools)
}

func (s *AgentSpec) expressions() []Expression {
	return []Expression{
		{Path: "spec.outputSchema", Language: JSONSchema, Text: string(s.OutputSchema)},
		{Path: "spec.rollout.shadow.compare", Language: ExprValue, Text: s.Rollout.shadow().Compare, Variables: []string{ScopeOutput}},
	}
}

var agentKind = &Kind{
	Name: KindAgent, make: func() Named { return new(Agent) },
	Doc:  "A prompt, a model and tools, resolved to an immutable revision.",
	Runs: func(a Object) (agent, lifecycle string) { return a.Head().Name, "" },
	Columns: []Column{
		column("MODEL", func(a *Agent) string { return cmp.Or(a.Status.Model, a.Spec.Model) }),
		countColumn("TOOLS", func(a *Agent) int { return len(a.Status.Tools) }),
		column("REVISION", func(a *Agent) string { return a.Status.Revision }),
		wide(column("CANDIDATE", func(a *Agent) string { return a.Status.Candidate })),
		wide(column("STAGE", func(a *Agent) string { return a.Status.Stage })),
		wide(column("SKILLS", func(a *Agent) string { return strings.Join(a.Spec.Skills, ",") })),
		wide(column("TOOLSETS", func(a *Agent) string { return strings.Join(a.Spec.Toolsets, ",") })),
	},
}
