package channel

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/work/ask"
	"leather/store"
)

// repliedToName is that of the document in which the agent gets what a message replies to.
const repliedToName = "the message that this replies to"

// askAgent puts the message at the end of its conversation.
func (a *arrival) askAgent(ctx context.Context, text string, files []document.File, afresh bool) error {
	m := a.message
	conversation, known, err := conversationIn(a.reader, a.channel, m.In)
	if err != nil {
		return err
	}
	if afresh || conversation == "" {
		conversation = store.NewID("conversation")
	}
	// Each message of a thread replies to its first, which the agent needs only once.
	if m.RepliesTo != m.In.Thread || !known {
		earlier, err := a.repliedTo(ctx)
		if err != nil {
			return err
		}
		if earlier != "" {
			files = append(files, document.File{Name: repliedToName, MediaType: "text/plain", Content: []byte(earlier)})
		}
	}
	question := ask.Message{Text: text, Files: files, Source: a.channel.Ref().String(), By: m.From.String(), Details: a.details()}
	question.Details[detailConversation] = conversation
	stored, err := question.Submission(Questions(a.channel).Queue)
	if err != nil {
		return err
	}
	stored.Items[0].Key = conversation
	a.effects.Hides = stored.Hides
	a.effects.Enqueue = append(a.effects.Enqueue, stored.Items...)
	a.effects.Seen = append(a.effects.Seen, currentConversation(a.reader, a.channel, m.In, conversation))
	if err := a.explainDelay(conversation); err != nil {
		return err
	}
	return a.count()
}

// explainDelay says why no answer is coming for now, if that is known.
func (a *arrival) explainDelay(conversation string) error {
	parked, err := a.reader.Runs(store.RunFilter{Owner: a.channel.Ref(), Phase: api.Parked})
	if err != nil {
		return err
	}
	for _, run := range parked {
		asked, err := originOf(a.reader, run)
		if err != nil {
			return err
		}
		if asked.conversation == conversation {
			a.say("This waits until you have approved or denied the call above. Send /new to begin a new conversation meanwhile.")
			return nil
		}
	}
	ref := api.Ref{Kind: api.KindAgent, Name: a.channel.Spec.Agent}
	agent := a.catalog.Get(ref)
	if agent == nil {
		a.say("This is kept, and waits for " + ref.String() + ", which does not exist.")
	} else if ready := agent.CommonStatus().Condition(api.Ready); ready != nil && ready.Status == metav1.ConditionFalse {
		a.say("This is kept, and waits for " + ref.String() + ": " + ready.Message)
	}
	return nil
}
