package agent

import (
	"context"
	"hash/crc32"
	"slices"
	"strings"

	"leather/internal/agent/tools"
	"leather/internal/base/textx"
	"leather/llm"
)

// toolList is the tools of a request.
type toolList struct {
	tools    []llm.Tool
	tokens   int
	checksum uint32
}

var pagingToolLists = func() (offers []toolList) {
	for _, tool := range pagingTools {
		offers = append(offers, newToolList(tool))
	}
	return offers
}()

func newToolList(definitions ...ToolDefinition) (o toolList) {
	const toolFraming = 80 // bytes of JSON around a definition
	for _, d := range definitions {
		text := d.Name + d.Description + textx.CanonicalJSON(d.Schema)
		o.tools = append(o.tools, llm.Tool(d))
		o.tokens += estimate(len(text) + toolFraming)
		o.checksum = o.checksum*31 + crc32.ChecksumIEEE([]byte(text))
	}
	return o
}

func (o toolList) has(name string) bool {
	return slices.ContainsFunc(o.tools, func(t llm.Tool) bool { return t.Name == name })
}

// toolState is the state of a run's tools.
type toolState struct {
	// listed is what the journal last said that the scope holds. Requests are built
	// from it and not from set, so that a resumed run retraces the same ones.
	listed toolList
	// offered is what the newest request held, paging tools aside.
	offered toolList

	// set is scope, bound to the servers as they are in this attempt.
	scope       *tools.Scope
	set         *tools.Set
	definitions []ToolDefinition
	checksum    uint32
	// called holds the names of the tools that the conversation has called.
	called map[string]bool

	calls int
	// succeeded holds the successful calls, by tool and arguments.
	succeeded map[string]callHistory
	// executed names the tool of each call that was really made, in order.
	executed []string
}

type callHistory struct {
	count int
	last  string
	// at is the length of [toolState.executed] after the latest of them.
	at int
}

// replays reports whether a call gets the result of an identical one. Unless the tool has a limit of its own,
// it does so only if the tool cannot be polling, and nothing that may have had side effects has been called since.
func (b *toolState) replays(tool *tools.Tool, done callHistory, set *tools.Set) bool {
	if tool.MaxRepeats != 0 {
		return tool.MaxRepeats > 0 && done.count >= tool.MaxRepeats
	}
	return done.count > 0 && !tool.MayPoll && !mayChange(b.executed[done.at:], set)
}

// mayChange reports whether any of the named tools is not known to be read-only.
func mayChange(names []string, set *tools.Set) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		tool := set.Find(name)
		return tool == nil || !tool.ReadOnly
	})
}

// bind returns the tools that can really be called in a scope, which may be nil.
func (r *run) bind(scope *tools.Scope) (*tools.Set, error) {
	if scope == nil || scope.Empty() {
		return &tools.Set{}, nil
	}
	if state := &r.state; state.scope != scope {
		set, err := r.runner.Tools.Bind(r.def.Library, *scope, r.def.OptionalTools)
		if err != nil {
			return nil, err
		}
		r.def.filterTools(set)
		state.scope, state.set = scope, set
		r.describeTools()
	}
	return r.state.set, nil
}

// allTools returns the tools of every turn.
func (d *Definition) allTools(registry *tools.Registry) (all []*tools.Tool, err error) {
	for _, scope := range d.scopes() {
		if scope.Empty() {
			continue
		}
		set, err := registry.Bind(d.Library, scope, d.OptionalTools)
		if err != nil {
			return nil, err
		}
		d.filterTools(set)
		all = append(all, set.Tools...)
	}
	return all, nil
}

// toolsFor returns the tools for a turn's next request.
func (r *run) toolsFor(t *turn) (toolList, error) {
	var o toolList
	state := &r.state
	if t.scope != nil && !t.scope.Empty() {
		for step := r.journal.take(StepTools); step != nil; step = r.journal.take(StepTools) {
			state.listed = newToolList(step.Tools...)
		}
		if r.journal.live() {
			if _, err := r.bind(t.scope); err != nil {
				return o, err
			}
			if state.checksum != state.listed.checksum {
				r.journal.add(Step{Kind: StepTools, Tools: state.definitions})
				state.listed = newToolList(state.definitions...)
			}
		}
		o = state.listed
	}
	state.offered = o
	if r.hasPagingTools(t) {
		for _, p := range pagingToolLists {
			if !state.offered.has(p.tools[0].Name) {
				o = toolList{slices.Concat(o.tools, p.tools), o.tokens + p.tokens, o.checksum*31 + p.checksum}
			}
		}
	}
	return o, nil
}

// hasPagingTools reports whether the turn has the paging tools.
func (r *run) hasPagingTools(t *turn) bool {
	return t.scope != nil && (r.inputState.byTools || r.inputState.lookUp || r.paged.results > 0)
}

// isPaging reports whether a call goes to a paging tool, which a skill's tool of that name shadows.
func (r *run) isPaging(t *turn, name string) bool {
	return IsPagingTool(name) && r.hasPagingTools(t) && !r.state.offered.has(name)
}

// skillText returns what the skills add to the system prompt.
func (r *run) skillText(names []string) (text string) {
	for i, name := range names {
		skill, _ := r.def.Library.Skill(name)
		if added := strings.TrimSpace(r.render(skill.SystemPromptAppend)); added != "" && !slices.Contains(names[:i], name) {
			r.observe(Event{Kind: EventSkill, Name: name, Text: added})
			text = paragraphs(text, added)
		}
	}
	return text
}

// Caller is what a run may use on the turn in which it calls a tool.
type Caller struct {
	Scope tools.Scope
	// Tools are named as the model sees them.
	Tools []string
}

type callerKey struct{}

// CallerOf returns the maker of the tool call that was given ctx.
func CallerOf(ctx context.Context) Caller {
	state, ok := ctx.Value(callerKey{}).(*toolState)
	if !ok {
		return Caller{}
	}
	c := Caller{Scope: *state.scope}
	for _, t := range state.set.Tools {
		c.Tools = append(c.Tools, t.Name)
	}
	return c
}
