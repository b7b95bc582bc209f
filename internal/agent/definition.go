package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
)

// ResultPaging says how tool results are paged. One that would crowd the context always is.
type ResultPaging struct {
	// Bytes is the most that a page holds; 0 leaves it to the context.
	Bytes int `json:"bytes,omitempty"`
	// Always pages every result longer than a page, which then defaults to [paging.DefaultSize].
	Always bool `json:"always,omitempty"`
}

// The values of [Definition.Layout].
const (
	// notesLayout puts the inputs last in a prompt, and reads long ones by taking notes.
	notesLayout = 1
	// currentLayout also names each input's file.
	currentLayout = 2
)

// Definition is all that a run needs from resources. A run is stored with it,
// as JSON, and resumes on it. Runs share it, and do not change it.
type Definition struct {
	// Layout numbers the way in which prompts are put together. It is 0 in the runs that store format 3 holds.
	Layout int `json:"layout,omitempty"`
	// Name is the job's, or else the agent's.
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Revision string `json:"revision"`
	// Commit is the git commit that the agent came from, if any. It is no part of the revision.
	Commit   string `json:"commit,omitempty"`
	ModelRef string `json:"modelRef"`
	Provider string `json:"provider"`
	// Model is the model id.
	Model    string   `json:"model,omitempty"`
	BaseDir  string   `json:"baseDir,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	TimeZone string   `json:"timeZone,omitempty"`

	SystemPrompt string            `json:"systemPrompt,omitempty"`
	Turns        []api.Turn        `json:"turns,omitempty"`
	Parameters   map[string]string `json:"parameters,omitempty"`
	OutputSchema json.RawMessage   `json:"outputSchema,omitempty"`

	Temperature     *float64 `json:"temperature,omitempty"`
	TopP            *float64 `json:"topP,omitempty"`
	Thinking        *bool    `json:"thinking,omitempty"`
	ReasoningEffort string   `json:"reasoningEffort,omitempty"`

	// MaxTokens is the agent's budget for a request, and ContextWindow its Model's. Each is 0 unless the user set it.
	MaxTokens     int `json:"maxTokens"`
	ContextWindow int `json:"contextWindow,omitempty"`
	// Reserve is the completion and reasoning reserves together.
	Reserve            int          `json:"reserve"`
	SummarizeThreshold float64      `json:"summarizeThreshold"`
	TokensPerRun       int64        `json:"tokensPerRun,omitempty"`
	Timeout            api.Duration `json:"timeout,omitempty"`
	ToolTimeout        api.Duration `json:"toolTimeout,omitempty"`
	ToolRounds         int          `json:"toolRounds"`
	ResultPaging       ResultPaging `json:"resultPaging,omitzero"`
	// WrapUp asks for an answer without tools when the rounds are used up, instead of failing.
	WrapUp bool `json:"wrapUp,omitempty"`
	// Recorded says that the model's replies are being written to a fixture.
	Recorded bool `json:"recorded,omitempty"`

	Scope         tools.Scope    `json:"scope"`
	OptionalTools bool           `json:"optionalTools,omitempty"`
	Library       *tools.Library `json:"library"`
	// Deferred maps a tool, or "TOOL PARAMETER", to another tool: the model is told of the first once it has called the second.
	// That changes the tool list, and so suits only tools that most runs never use.
	Deferred map[string]string `json:"deferred,omitempty"`
	// Workspace starts as the agent's base directory.
	Workspace tools.Workspace `json:"workspace,omitzero"`

	// Subagents names the Agents that the run may start. Team holds those, and the ones that they list.
	Subagents []string               `json:"subagents,omitempty"`
	Team      map[string]*Definition `json:"team,omitempty"`
	// Description is set for a member of a team.
	Description string `json:"description,omitempty"`
	// Only, unless nil, names all the tools that a subagent keeps of its scopes.
	Only []string `json:"only,omitzero"`

	// Steps are set in the definition of a pipeline, and Agents holds those that they run, by name.
	Steps  []api.Step             `json:"steps,omitempty"`
	Agents map[string]*Definition `json:"agents,omitempty"`

	Cache api.Cache `json:"cache,omitzero"`
	Hooks api.Hooks `json:"hooks,omitzero"`

	// Canary is set in a serving definition while a candidate takes some of its items.
	Canary *Canary `json:"-"`
}

// DeclaredWindow returns the tokens that a request may hold, as far as is known without asking the server.
func (d *Definition) DeclaredWindow() int {
	return cmp.Or(d.MaxTokens, d.ContextWindow, api.DefaultContextWindow)
}

// scopes returns the agent's scope, then those of its turns.
func (d *Definition) scopes() []tools.Scope {
	scopes := []tools.Scope{d.Scope}
	for _, t := range d.Turns {
		if t.Scoped() {
			scopes = append(scopes, tools.TurnScope(t))
		}
	}
	return scopes
}

// Check binds every scope. It returns, sorted, the tools that some turn can
// call and what optional tools go without. The error is a [*tools.Unavailable].
func (d *Definition) Check(b *tools.Registry) (toolNames, missing []string, err error) {
	for _, scope := range d.scopes() {
		set, err := b.Bind(d.Library, scope, d.OptionalTools)
		if err != nil {
			return nil, nil, err
		}
		for _, tool := range set.Tools {
			toolNames = append(toolNames, tool.Name)
		}
		missing = append(missing, set.Missing...)
	}
	slices.Sort(toolNames)
	slices.Sort(missing)
	return slices.Compact(toolNames), slices.Compact(missing), d.checkTeam(b)
}

// Servers returns the names of the MCPServers that the run and its team need, sorted.
func (d *Definition) Servers() (names []string) {
	for _, member := range d.Members() {
		names = append(names, member.Library.Servers()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Zone returns the job's time zone, or else the local one.
func (d *Definition) Zone() *time.Location {
	if zone, err := time.LoadLocation(d.TimeZone); d.TimeZone != "" && err == nil {
		return zone
	}
	return time.Local
}

// EmptyParameters returns the names of the parameters that have no value, sorted.
func (d *Definition) EmptyParameters() []string {
	names := slices.Sorted(maps.Keys(d.Parameters))
	return slices.DeleteFunc(names, func(name string) bool { return d.Parameters[name] != "" })
}
