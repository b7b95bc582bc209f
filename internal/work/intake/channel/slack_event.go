package channel

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"leather/internal/base/textx"
	"leather/internal/work/outbox/notify"
)

// slackPayload has the fields of an event, of a slash command and of a press.
type slackPayload struct {
	Type  string     `json:"type"`
	Event slackEvent `json:"event"`

	Command   string `json:"command"`
	Text      string `json:"text"`
	UserID    string `json:"user_id"`
	UserName  string `json:"user_name"`
	ChannelID string `json:"channel_id"`
	TriggerID string `json:"trigger_id"`

	User    struct{ ID, Username string }
	Channel struct{ ID string }
	Message slackEvent
	Actions []struct{ Value string }
}

type slackEvent struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype"`
	BotID       string `json:"bot_id"`
	User        string `json:"user"`
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type"`
	TS          string `json:"ts"`
	Thread      string `json:"thread_ts"`
	Text        string `json:"text"`
	// Edited is set when an edit brings a mention again.
	Edited *struct{} `json:"edited"`
	Files  []struct {
		Name      string `json:"name"`
		MediaType string `json:"mimetype"`
		URL       string `json:"url_private"`
	} `json:"files"`
}

// message returns what a person has said to the bot with the user id self, or in a thread that may be the bot's.
// A mention outside a direct message begins a thread.
func (p slackPayload) message(self string) (m message, ok bool) {
	if p.Command == commandNew {
		in, from := notify.Address{Chat: p.ChannelID}, newSender(p.UserID, p.UserName)
		return message{Bot: self, ID: p.TriggerID, In: in, From: from, Text: p.Command + " " + slackText(p.Text, self)}, true
	}
	e := p.Event
	if !e.isFromAPerson() {
		return m, false
	}
	direct := e.ChannelType == "im" || strings.HasPrefix(e.Channel, "D")
	addressed := direct || e.Type == "app_mention" || strings.Contains(e.Text, "<@"+self+">")
	m = message{
		Bot: self, ID: e.TS, In: notify.Address{Chat: e.Channel, Thread: e.Thread}, From: newSender(e.User, ""),
		Text: slackText(e.Text, self), RepliesTo: e.Thread, Overheard: !addressed,
	}
	if !direct {
		m.In.Thread = cmp.Or(e.Thread, e.TS)
	}
	for _, f := range e.Files {
		m.Files = append(m.Files, attachment{Place: f.URL, Name: cmp.Or(f.Name, "file"), MediaType: f.MediaType})
	}
	return m, addressed || e.Thread != ""
}

// isFromAPerson is false for what bots say, for edits, and for notices such as that someone has joined.
func (e slackEvent) isFromAPerson() bool {
	isNew := slices.Contains([]string{"", "file_share", "thread_broadcast"}, e.Subtype) && e.Edited == nil
	return (e.Type == "message" || e.Type == "app_mention") && isNew && e.BotID == "" && e.User != ""
}

// slackLink matches what Slack makes of an address, a mention or a channel's name: its target, and maybe a label.
var slackLink = textx.LazyRegexp(`<([^<>|]*)(?:\|([^<>]*))?>`)

// slackText returns a text as it was typed, less the mentions of the bot.
func slackText(text, self string) string {
	text = slackLink().ReplaceAllStringFunc(text, func(link string) string {
		target, label, _ := strings.Cut(link[1:len(link)-1], "|")
		switch {
		case target == "@"+self:
			return ""
		case label == "":
			return target
		case strings.HasSuffix(target, label):
			return label
		}
		return label + " (" + target + ")"
	})
	return strings.TrimSpace(html.UnescapeString(text))
}
