package chat

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/serve/client"
	"leather/internal/work"
	"leather/internal/work/ask"
	"leather/llm"
)

// cancelTimeout is how long a server gets to take a cancellation.
const cancelTimeout = 5 * time.Second

// Remote is an agent on a server. The conversation is kept here, and holds only what has been said.
type Remote struct {
	Client          *client.Client
	Agent           api.Ref
	View            *View
	ReasoningEffort string

	// conversation names the current one to the server.
	conversation string
}

// Describe implements [Partner].
func (p *Remote) Describe(ctx context.Context) (Profile, error) {
	self, err := p.Client.Self(ctx)
	switch {
	case err != nil:
	case self.Scope == api.ScopeAdmin:
		_, err = p.Client.Get(ctx, p.Agent)
	case !slices.Contains(self.Offered, p.Agent):
		err = fmt.Errorf("the token %q may not ask %s; see leather token whoami", self.Name, p.Agent)
	}
	return Profile{Name: p.Agent.Name, Model: p.Client.Where()}, err
}

// Message implements [Partner].
func (p *Remote) Message(line string) (string, error) {
	if name, ok := commandIn(line); ok {
		return "", fmt.Errorf("there is no command /%s; see /help", name)
	}
	return line, nil
}

// Skills implements [Partner]. This machine's are not the server's.
func (p *Remote) Skills() []*api.Skill { return nil }

// Answer implements [Partner]. If ctx ends, the run is cancelled.
func (p *Remote) Answer(ctx context.Context, t Turn) (work.Report, error) {
	if len(t.Earlier) == 0 {
		p.conversation = rand.Text()
	}
	m := ask.Message{Text: t.Message, Earlier: t.Earlier, Conversation: p.conversation}
	m.Options = ask.Options{Stream: t.Stream != nil, Compact: t.Compact, ReasoningEffort: p.ReasoningEffort}
	for _, a := range t.Attached {
		m.Files = append(m.Files, a.File)
	}
	id, err := p.Client.Ask(ctx, p.Agent, m)
	if err != nil {
		return work.Report{}, err
	}
	outcome, err := p.follow(ctx, id, t.Stream)
	switch {
	case ctx.Err() != nil && !outcome.Ended():
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer cancel()
		if err := p.Client.CancelWork(ending, id); err != nil {
			p.View.Warn("the run goes on, as it cannot be cancelled: " + err.Error())
		}
		return work.Report{}, ctx.Err()
	case errors.Is(err, client.ErrUnfinished):
		return work.Report{}, fmt.Errorf("%w; ask again with leather answer %s --wait", err, id)
	case err != nil:
		return work.Report{}, err
	}
	return p.report(t, outcome), outcome.Err()
}

// follow shows the text of a run as it grows, and what the run waits for.
func (p *Remote) follow(ctx context.Context, id string, stream func(string)) (ask.Outcome, error) {
	told := ""
	outcome, err := p.Client.AwaitWork(ctx, id, func(o ask.Outcome) error {
		p.View.Progress.Follow(o)
		if o.Why != "" && !o.Ended() && o.Summary() != told {
			told = o.Summary()
			p.View.Note("%s", told)
		}
		if o.Draft != "" {
			stream(o.Draft)
		}
		return nil
	})
	p.View.Progress.Clear()
	if stream != nil {
		if outcome.Answer != "" {
			stream(outcome.Answer)
		}
		p.View.endReply(outcome.State == api.Succeeded)
	}
	for _, warning := range outcome.Warnings {
		p.View.Note("warning: %s", warning)
	}
	return outcome, err
}

// report leaves the conversation as it was unless there is an answer, so that a turn that has failed can be typed again.
func (p *Remote) report(t Turn, o ask.Outcome) work.Report {
	run := &api.Run{Header: api.NewHeader(api.KindRun, o.Run), Agent: p.Agent.Name}
	result := agent.Result{Output: o.Answer, Usage: o.Usage, Warnings: o.Warnings}
	if o.State != api.Succeeded {
		return work.Report{Run: run, Result: result}
	}
	earlier, question := t.Earlier, llm.Message{Role: llm.User, Content: t.Message}
	if t.Compact {
		earlier, question.Content = nil, "Summarise our conversation so far."
	}
	for _, d := range documentsOf(t.Attached) {
		question = ask.WithDocument(question, d)
	}
	result.Conversation = append(slices.Clone(earlier), question, llm.Message{Role: llm.Assistant, Content: o.Answer})
	return work.Report{Run: run, Result: result}
}
