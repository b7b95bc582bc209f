package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/markup"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

const (
	// sentMessages is the scope in which the store has seen what was sent to Telegram and Slack.
	sentMessages = "sent messages"
	// ChatMemory is how long a message is remembered, whichever way it went.
	ChatMemory = 30 * 24 * time.Hour
	// maxChatPause is the longest pause before a Channel's message is tried again, as a person waits for it.
	maxChatPause = time.Minute
)

// Chat is what a Channel adds to a message.
type Chat struct {
	Channel string `json:"channel"`
	// To is zero for the Notifier's own chat.
	To notify.Address `json:"to,omitzero"`
	// Styled, if set, is sent in place of the delivery's text.
	Styled  markup.Text     `json:"styled,omitempty"`
	Buttons []notify.Button `json:"buttons,omitempty"`
	// Subject is what the buttons are about. A later delivery of that subject without buttons puts its text in their place.
	Subject string `json:"subject,omitempty"`
}

// ChatItem returns a Channel's message as an item for the outbox.
func ChatItem(c *api.Channel, d Delivery, chat Chat) api.Item {
	chat.Channel = c.Name
	d.Type, d.Notifier, d.Owner, d.Chat = api.OutputNotify, c.Spec.Notifier, c.Ref(), &chat
	return d.Item(d.Notifier)
}

// RunBehind returns the run that a notification has told of. That is "" for an alert.
func RunBehind(r store.Reader, notifier string, m notify.Posted) (run string, sent bool, err error) {
	return r.Seen(sentMessages, messageKey(notifier, m))
}

func messageKey(notifier string, m notify.Posted) string { return notifier + " " + m.Chat + " " + m.ID }

// openMessage is one that has buttons.
type openMessage struct {
	notify.Posted
	Styled markup.Text `json:"styled"`
}

func (d Delivery) subjectKey() string { return d.Notifier + " " + d.Chat.Subject }

// parts returns the messages that a delivery takes.
func (s *sender) parts(ctx context.Context, n *api.Notifier, d Delivery) (parts []notify.Part, err error) {
	if d.Chat != nil {
		return s.chatParts(ctx, n, d)
	}
	m := notify.Message{Agent: d.Agent, Tags: d.Tags, Text: d.Text}
	if d.Markdown && notify.ShowsStyles(n.Spec.Type) {
		text := append(markup.Literal(m.Header()), markup.Markdown(d.Text)...)
		return notify.StyledParts(n.Spec.Type, text, nil), nil
	}
	for _, text := range notify.Parts(n.Spec.Type, m) {
		parts = append(parts, notify.Part{Agent: d.Agent, Tags: d.Tags, Text: text})
	}
	return parts, nil
}

func (s *sender) chatParts(ctx context.Context, n *api.Notifier, d Delivery) (parts []notify.Part, err error) {
	if n.Spec.Type != "ntfy" && !notify.ShowsStyles(n.Spec.Type) {
		return nil, errNoNotifier // It has been given another type meanwhile.
	}
	text, buttons := d.Chat.Styled, slices.Clone(d.Chat.Buttons)
	switch {
	case d.Markdown:
		text = markup.Markdown(d.Text)
	case text == nil:
		text = markup.Literal(d.Text)
	}
	if n.Spec.Type == "ntfy" {
		c := api.Lookup[*api.Channel](s.catalog, api.KindChannel, d.Chat.Channel)
		buttons, err = withLinks(ctx, s.store, c, buttons)
	}
	parts = notify.StyledParts(n.Spec.Type, text, buttons)
	for i := range parts {
		parts[i].To = d.Chat.To
	}
	return parts, err
}

// closeButtons puts a delivery's text in place of the buttons of its subject. It is not done
// if there is no such message, or if the service will not change it.
func (s *sender) closeButtons(ctx context.Context, n *api.Notifier, d Delivery, effects *store.Effects) (done bool, err error) {
	if d.Chat == nil || d.Chat.Subject == "" || len(d.Chat.Buttons) > 0 {
		return false, nil
	}
	note, _, err := s.store.Read(ctx).Seen(sentMessages, d.subjectKey())
	if note == "" {
		return false, err
	}
	var open openMessage
	if err := json.Unmarshal([]byte(note), &open); err != nil {
		return false, err
	}
	s.remember(effects, d.subjectKey(), "")
	text := slices.Concat(open.Styled, markup.Text{{Spans: []markup.Span{{Text: d.Text, Bold: true}}}})
	_, err = notify.Send(ctx, n, s.secrets, notify.Part{
		Text: text.Plain(), Styled: text, To: notify.Address{Chat: open.Chat}, Replaces: open.ID,
	})
	if refused, ok := errors.AsType[*notify.Error](err); ok && refused.Permanent {
		return false, nil
	}
	return err == nil, err
}

// rememberSent keeps what a reply to one of the messages, or the end of their buttons, will need.
func (s *sender) rememberSent(effects *store.Effects, d Delivery, parts []notify.Part) {
	for i, posted := range s.posted {
		switch {
		case posted.ID == "":
		case d.Chat == nil:
			s.remember(effects, messageKey(d.Notifier, posted), d.Run)
		case d.Chat.Subject != "" && i < len(parts) && len(parts[i].Buttons) > 0:
			note, _ := json.Marshal(openMessage{posted, parts[i].Styled}) // All its fields encode.
			s.remember(effects, d.subjectKey(), string(note))
		}
	}
}

func (s *sender) remember(effects *store.Effects, key, note string) {
	seen := store.SeenKey{Scope: sentMessages, Key: key, Note: note, Replace: true, Expires: s.store.Now().Add(ChatMemory)}
	effects.Seen = append(effects.Seen, seen)
}
