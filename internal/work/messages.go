package work

import (
	"context"
	"math"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/work/ask"
	"leather/internal/work/step"
	"leather/llm"
	"leather/store"
)

// askPriority lets a person who waits go before any pipeline.
const askPriority = math.MaxInt32

// MessageJob answers the items of [ask.Message.Submission]. conversations may be nil.
// A message is tried once, and leaves no dead letter, as its sender is told. It waits out an outage like any other item.
func MessageJob(owner api.Ref, def *agent.Definition, want store.Want, conversations ask.Conversations) *Job {
	return &Job{
		owner: owner, mode: hides, want: want, recipe: step.Recipe{Definition: def}, maxAttempts: 1, priority: askPriority,
		messages: &messages{def: def, conversations: conversations},
	}
}

// messages is what a job adds whose items are messages.
type messages struct {
	def           *agent.Definition
	conversations ask.Conversations
}

// start gives a new run its message, and the recipe that the message asks for on its side.
func (m *messages) start(r store.Reader, fresh *store.NewRun, message *api.Item, sided step.Recipe) (err error) {
	fresh.Run.Hides = []string{message.Hide}
	var earlier []llm.Message
	if m.conversations != nil {
		earlier, err = m.conversations.Earlier(r, message)
		if err != nil {
			return err
		}
	}
	recipe := ask.OptionsOf(message).Recipe(sided.Definition, earlier)
	recipe.Sides = sided.Sides
	fresh.Definition, err = recipe.Encode()
	return err
}

// stream lets followers read an attempt's text as it is written, if its message asks for that.
// The replies of an agent with several turns are not all its answer, and one that must fit a schema may be asked for again.
func (m *messages) stream(ctx context.Context, st *store.Store, secrets *secret.Resolver, a *step.Attempt) (stop func()) {
	options := ask.OptionsOf(&a.Items[0].Item)
	if !options.Stream || len(m.def.Turns) > 1 || len(m.def.OutputSchema) > 0 || len(options.OutputSchema) > 0 {
		return func() {}
	}
	draft := st.OpenDraft(ctx, a.Run.Name)
	a.Stream = func(soFar string) { draft.Set(secrets.Settled(soFar)) }
	return draft.Close
}

// reply hands the outcome of an attempt to the job's conversations.
func (m *messages) reply(to *store.Settlement, result step.Result) {
	if m.conversations == nil {
		return
	}
	m.conversations.Reply(&to.Effects, ask.Reply{
		Message: &to.Items[0].Item, Run: to.Run, Last: to.Disposition == store.Remove,
		Text: result.Output, Conversation: result.Transcript.Conversation, Approval: to.Approval,
	})
}
