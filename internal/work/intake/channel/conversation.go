package channel

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"leather/api"
	"leather/internal/work/ask"
	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/llm"
	"leather/store"
)

const (
	// In the scope chats, the store has the id of each chat's conversation. In conversations, it has the messages by that id.
	chats         = "chats"
	conversations = "conversations"
	// conversationMemory is how long a conversation is kept after its last message.
	conversationMemory = 90 * 24 * time.Hour
	// parallelChats bounds the conversations that are answered at a time. The Model's slots usually bound them first.
	parallelChats = 8
)

// Questions selects the queue in which a Channel's messages wait for its agent.
func Questions(c *api.Channel) store.Selector { return store.Selector{Queue: ask.ChannelQueue(c.Name)} }

// Want returns what the consumer of that queue takes. An item's key is its conversation, whose messages so run in turn.
func Want(c *api.Channel) store.Want {
	return store.Want{Selector: Questions(c), Concurrency: parallelChats, Flow: store.Flow{Owner: c.Ref(), Keyed: true}}
}

func chatKey(c *api.Channel, in notify.Address) string {
	return c.Name + " " + in.Chat + " " + in.Thread
}

// conversationIn returns the id of a chat's conversation. That is "" if it has had none, or if known, after /new.
func conversationIn(r store.Reader, c *api.Channel, in notify.Address) (id string, known bool, err error) {
	return r.Seen(chats, chatKey(c, in))
}

// currentConversation returns what makes id the conversation of a chat.
func currentConversation(r store.Reader, c *api.Channel, in notify.Address, id string) store.SeenKey {
	return store.SeenKey{Scope: chats, Key: chatKey(c, in), Note: id, Replace: true, Expires: r.Now().Add(conversationMemory)}
}

// origin is where a question was asked.
type origin struct {
	in           notify.Address
	conversation string
}

func originIn(details map[string]string) origin {
	return origin{notify.Address{Chat: details[detailChat], Thread: details[detailThread]}, details[detailConversation]}
}

// originOf returns that of a Channel's run. It is zero for a subagent, and if the message has been deleted.
func originOf(r store.Reader, run *api.Run) (origin, error) {
	if len(run.Hides) == 0 {
		return origin{}, nil
	}
	hide, err := r.Hide(run.Hides[0])
	if errors.Is(err, store.ErrNotFound) {
		return origin{}, nil
	}
	if err != nil {
		return origin{}, err
	}
	return originIn(hide.Details), nil
}

// Conversations remembers what a Channel's agent has been told, and sends its answers. The agent summarises what grows too long.
type Conversations struct{ Channel *api.Channel }

// Earlier implements [ask.Conversations].
func (Conversations) Earlier(r store.Reader, message *api.Item) (earlier []llm.Message, err error) {
	stored, _, err := r.Seen(conversations, originIn(ask.DetailsOf(message)).conversation)
	if stored == "" {
		return nil, err
	}
	err = json.Unmarshal([]byte(stored), &earlier)
	return earlier, err
}

// Reply implements [ask.Conversations].
func (c Conversations) Reply(to *store.Effects, reply ask.Reply) {
	asked, run := originIn(ask.DetailsOf(reply.Message)), reply.Run
	d, chat := outbox.Delivery{Agent: run.Agent, Run: run.Name}, outbox.Chat{To: asked.in}
	switch {
	case run.Phase == api.Succeeded && strings.TrimSpace(reply.Text) != "":
		d.Text, d.Markdown = reply.Text, true
		chat.Buttons = ratingButtons(run.Name)
	case run.Phase == api.Succeeded:
		d.Text = run.Agent + " has ended without an answer."
	case run.Phase == api.Failed && reply.Last:
		d.Text = run.Agent + " could not answer: " + run.Error + "\n\nSee leather logs " + run.Name
	default:
		return
	}
	to.Enqueue = append(to.Enqueue, outbox.ChatItem(c.Channel, d, chat))
	if len(reply.Conversation) == 0 {
		return
	}
	history, err := json.Marshal(reply.Conversation)
	if err != nil {
		to.AddWarning(c.Channel.Ref(), "RunWarning", run.Name+": its turn is left out of the conversation: "+err.Error())
		return
	}
	to.Seen = append(to.Seen, store.SeenKey{
		Scope: conversations, Key: asked.conversation, Note: string(history),
		Replace: true, Expires: time.Now().Add(conversationMemory),
	})
}
