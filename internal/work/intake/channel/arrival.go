package channel

import (
	"context"
	"maps"
	"strings"
	"unicode"

	"leather/api"
	"leather/internal/agent/document"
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
	item := outbox.ChatItem(a.channel, outbox.Delivery{Text: text}, outbox.Chat{To: a.message.In})
	a.effects.Enqueue = append(a.effects.Enqueue, item)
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
		hide := api.Hide{HideKind: a.channel.Name, Source: a.channel.Ref().String(), Details: details}
		hide.MediaType, hide.FileName = f.MediaType, f.Name
		hide.Name = store.NewID("hide_" + hide.HideKind)
		a.effects.Hides = append(a.effects.Hides, store.NewHide{Hide: hide, Content: store.NewBlob(f.Content)})
		a.effects.Enqueue = append(a.effects.Enqueue, api.Item{
			Queue: a.channel.Spec.Queue, Hide: hide.Name, HideKind: hide.HideKind, Correlation: hide.Name,
			AskedBy: a.message.From.String(),
		})
	}
	return a.count()
}

// count adds one to the Channel's messages. Only the inbox writes that number.
func (a *arrival) count() error {
	var taken int64
	key := markKey(a.channel, "messages")
	_, err := a.reader.Mark(key, &taken)
	a.effects.Marks = map[string]any{key: taken + 1}
	return err
}
