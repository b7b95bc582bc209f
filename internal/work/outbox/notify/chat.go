package notify

import (
	"cmp"
	"encoding/json"

	"leather/internal/base/markup"
)

// noteRoom is what a message with buttons keeps free for the note that takes their place.
const noteRoom = 512

// Address is a chat on Telegram or Slack, or a thread in one.
type Address struct {
	Chat   string `json:"chat"`
	Thread string `json:"thread,omitempty"`
}

// Posted is a message that Telegram or Slack has taken. It is zero for other services, which name none.
type Posted struct {
	Chat string `json:"chat"`
	ID   string `json:"id"`
}

// Button stands under a message.
type Button struct {
	Label string `json:"label"`
	// Data comes back with a press on Telegram and Slack. It holds at most 64 bytes.
	Data string `json:"data"`
	// Link is what the phone posts to on ntfy. It is as good as a credential, and is never stored.
	Link string `json:"-"`
}

// ShowsStyles reports whether a type of Notifier can show [Part.Styled].
func ShowsStyles(notifierType string) bool {
	return notifierType == "telegram" || notifierType == "slack"
}

// StyledParts splits a text into parts for telegram, slack or ntfy. The last has the buttons.
func StyledParts(notifierType string, text markup.Text, buttons []Button) (parts []Part) {
	l := limits[notifierType]
	if len(buttons) > 0 {
		l.size -= noteRoom
	}
	for _, message := range text.Split(l.size, l.cost) {
		parts = append(parts, Part{Text: message.Plain(), Styled: message})
	}
	if len(parts) > 0 {
		parts[len(parts)-1].Buttons = buttons
	}
	return parts
}

// postedIn reads the reply to a message that was sent.
func postedIn(reply []byte) Posted {
	var v struct {
		Result struct {
			MessageID json.Number `json:"message_id"`
			Chat      struct{ ID json.Number }
		}
		Channel, TS string
	}
	_ = json.Unmarshal(reply, &v) // The message has arrived, whatever the reply holds.
	return Posted{Chat: cmp.Or(v.Result.Chat.ID.String(), v.Channel), ID: cmp.Or(v.Result.MessageID.String(), v.TS)}
}

// ntfyActions returns the header that puts buttons under a message.
func ntfyActions(buttons []Button) string {
	type action struct {
		Action string `json:"action"`
		Label  string `json:"label"`
		URL    string `json:"url"`
		Clear  bool   `json:"clear"`
	}
	var actions []action
	for _, b := range buttons {
		actions = append(actions, action{"http", b.Label, b.Link, true})
	}
	header, _ := json.Marshal(actions) // Strings always encode.
	return string(header)
}
