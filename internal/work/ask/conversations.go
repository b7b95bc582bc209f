package ask

import (
	"leather/api"
	"leather/llm"
	"leather/store"
)

// Conversations is the part of a job that remembers and replies.
type Conversations interface {
	// Earlier returns the conversation that a message continues.
	// It is called in the commit that starts the run, so it must be quick and have no effect.
	Earlier(r store.Reader, message *api.Item) ([]llm.Message, error)
	// Reply adds what follows from an attempt to the commit that settles it. The run's phase says how it has ended:
	// Succeeded, Failed, Parked or Waiting. A run that has been cancelled stores no effects.
	Reply(to *store.Effects, reply Reply)
}

// Reply is what has come of one attempt at a message.
type Reply struct {
	Message *api.Item
	Run     *api.Run
	// Last says that no other attempt follows.
	Last bool
	// Text is the answer of a run that has succeeded.
	Text string
	// Conversation is what the next message continues from, also after a failure. It is nil if the agent did not start.
	Conversation []llm.Message
	// Approval is what a parked run waits for.
	Approval *api.Approval
}
