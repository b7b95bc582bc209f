package channel

import (
	"context"
	"maps"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/work/ask"
	"leather/internal/work/outbox"
	"leather/store"
)

const (
	commandNew = "/new"
	// commandStart is what Telegram sends when a person first opens the chat.
	commandStart = "/start"
)

func isCommand(word string) bool { return word == commandNew || word == commandStart }

// cutCommand returns the command that a text begins with, if any, and the rest.
func cutCommand(text string) (command, rest string) {
	words := strings.Fields(text)
	if len(words) == 0 || !isCommand(words[0]) {
		return "", text
	}
	return words[0], strings.TrimSpace(strings.TrimLeftFunc(text, unicode.IsSpace)[len(words[0]):])
}

// arrival works out what follows from one message.
type arrival struct {
	reader  store.Reader
	catalog api.Catalog
	channel *api.Channel
	message message
	effects store.Effects
}

// say answers in leather's own words.
func (a *arrival) say(text string) {
	a.effects.Enqueue = append(a.effects.Enqueue, outbox.ChatItem(a.channel, outbox.Delivery{Text: text}, outbox.Chat{To: a.message.In}))
}

func (a *arrival) handOn(ctx context.Context, files []document.File) error {
	spec := a.channel.Spec
	command, text := cutCommand(a.message.Text)
	isEmpty := text == "" && len(files) == 0
	switch {
	case takesOnlyApprovals(a.channel):
		a.say("This chat is only for notifications and approvals.")
	case command == commandStart && spec.Agent != "":
		a.say("What you write here goes to " + spec.Agent + ". Send /new to begin a new conversation.")
	case command != "" && spec.Queue != "":
		a.say("Each message here goes to the queue " + spec.Queue + ", by itself.")
	case command == commandNew && isEmpty:
		a.effects.Seen = append(a.effects.Seen, currentConversation(a.reader, a.channel, a.message.In, ""))
		a.say("The next message begins a new conversation.")
	case isEmpty:
		a.say("Only text, photos and files can be read here.")
	case spec.Queue != "":
		return a.enqueue(ctx, files)
	default:
		return a.askAgent(ctx, text, files, command == commandNew)
	}
	return nil
}

// The details of a message's hide, which a template reads from item.
const (
	detailSender       = "sender"
	detailChat         = "chat"
	detailThread       = "thread"
	detailConversation = "conversation"
	detailCaption      = "caption"
	detailRepliesTo    = "repliesTo"
)

func (a *arrival) details() map[string]string {
	return map[string]string{detailSender: a.message.From.ID, detailChat: a.message.In.Chat, detailThread: a.message.In.Thread}
}

// enqueue makes an item of each file, or else of the text.
func (a *arrival) enqueue(ctx context.Context, files []document.File) (err error) {
	details := a.details()
	details[detailRepliesTo], err = a.repliedTo(ctx)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		files = []document.File{{MediaType: "text/plain", Content: []byte(a.message.Text)}}
	} else {
		details[detailCaption] = a.message.Text
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	for _, f := range files {
		hide := api.Hide{HideKind: a.channel.Name, Source: a.channel.Ref().String(), MediaType: f.MediaType, FileName: f.Name, Details: details}
		hide.Name = store.NewID("hide_" + hide.HideKind)
		a.effects.Hides = append(a.effects.Hides, store.NewHide{Hide: hide, Content: store.NewBlob(f.Content)})
		a.effects.Enqueue = append(a.effects.Enqueue, api.Item{
			Queue: a.channel.Spec.Queue, Hide: hide.Name, HideKind: hide.HideKind, Correlation: hide.Name, AskedBy: a.message.From.String(),
		})
	}
	return a.count()
}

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
			files = append(files, document.File{Name: "the message that this replies to", MediaType: "text/plain", Content: []byte(earlier)})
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

// count adds one to the Channel's messages. Only the inbox writes that number.
func (a *arrival) count() error {
	var taken int64
	key := markKey(a.channel, "messages")
	_, err := a.reader.Mark(key, &taken)
	a.effects.Marks = map[string]any{key: taken + 1}
	return err
}
