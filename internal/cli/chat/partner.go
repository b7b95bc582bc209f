package chat

import (
	"cmp"
	"context"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
	"leather/llm"
)

// Partner is the agent's side of a conversation: an [Assistant] in this process, or a [Remote] one.
type Partner interface {
	// Describe readies the agent, and says what it is.
	Describe(ctx context.Context) (Profile, error)
	// Message returns what the agent is sent for a line that is no command.
	Message(line string) (string, error)
	// Skills returns those that /NAME can send.
	Skills() []*api.Skill
	// Answer carries out one run. The report has no run if none has started.
	Answer(ctx context.Context, t Turn) (work.Report, error)
}

// Profile is what a person is told of an agent.
type Profile struct {
	Name, Model string
	// SystemPrompt, WorkDir and Window are zero if they are not known.
	SystemPrompt, WorkDir string
	Window                int
}

// Turn is one message of a conversation.
type Turn struct {
	Message  string
	Attached []Attachment
	// Earlier and Compact are those of [agent.Chat].
	Earlier []llm.Message
	Compact bool
	// Stream and Approve are Stream and Ask of [work.Once].
	Stream  func(soFar string)
	Approve func(context.Context, agent.Call) (d agent.Decision, by string, err error)
}

// Describe implements [Partner].
func (p *Assistant) Describe(ctx context.Context) (Profile, error) {
	def, err := p.Ready(ctx)
	if err != nil {
		return Profile{}, err
	}
	return Profile{
		Name: def.Name, Model: cmp.Or(def.Model, def.Provider),
		SystemPrompt: def.SystemPrompt, WorkDir: def.Workspace.Dir, Window: def.DeclaredWindow(),
	}, nil
}

// Skills implements [Partner].
func (p *Assistant) Skills() (skills []*api.Skill) {
	for _, obj := range p.Catalog().List(api.KindSkill) {
		if skill := obj.(*api.Skill); skill.Spec.OnDemand() {
			skills = append(skills, skill)
		}
	}
	return skills
}

// Answer implements [Partner].
func (p *Assistant) Answer(ctx context.Context, t Turn) (work.Report, error) {
	def, err := p.Ready(ctx)
	if err != nil {
		return work.Report{}, err
	}
	once := p.Turn(def, t.Message)
	once.Chat.Earlier, once.Chat.Compact = t.Earlier, t.Compact
	once.Ask, once.Stream, once.Documents = t.Approve, t.Stream, documentsOf(t.Attached)
	return p.Runtime.Run(ctx, once)
}
