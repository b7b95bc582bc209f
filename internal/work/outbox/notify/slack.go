package notify

import (
	"cmp"
	"errors"
	"strings"
)

// slackEscaper keeps text such as <!channel> from acting as a mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type slackMessage struct {
	Channel string `json:"channel,omitempty"`
	Thread  string `json:"thread_ts,omitempty"`
	TS      string `json:"ts,omitempty"`
	// Text is only for the phone's notification if there are blocks.
	Text   string `json:"text"`
	Markup bool   `json:"mrkdwn"`
	Blocks []any  `json:"blocks,omitzero"`
	// These are always off, or Slack would fetch whatever address a model had been talked into writing.
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

func slack(t target, p Part) (string, any, error) {
	if t.url == "" && (t.token == "" || t.Channel == "") {
		return "", nil, errors.New("needs url, or token and channel")
	}
	m := slackMessage{
		Channel: cmp.Or(p.To.Chat, t.Channel), Thread: p.To.Thread, TS: p.Replaces,
		Text: slackEscaper.Replace(p.Text), Blocks: slackBlocks(p),
	}
	if p.Replaces != "" {
		return t.slackURL("chat.update"), m, nil
	}
	return cmp.Or(t.url, t.slackURL("chat.postMessage")), m, nil
}

func (t target) slackURL(method string) string {
	return strings.TrimSuffix(t.base("https://slack.com"), "/api") + "/api/" + method
}

// slackBlocks is empty but not nil for a plain text that replaces a message, which would otherwise keep its buttons.
func slackBlocks(p Part) (blocks []any) {
	if p.Replaces != "" {
		blocks = []any{}
	}
	if p.Styled != nil {
		blocks = append(blocks, p.Styled.SlackBlock())
	}
	if len(p.Buttons) == 0 {
		return blocks
	}
	if p.Styled == nil {
		blocks = slackSections(p.Text)
	}
	var buttons []any
	for _, b := range p.Buttons {
		buttons = append(buttons, map[string]any{"type": "button", "text": slackPlain(b.Label), "action_id": b.Data, "value": b.Data})
	}
	return append(blocks, map[string]any{"type": "actions", "elements": buttons})
}

// slackSections returns plain text as blocks, since Slack hides the text of a message that has any.
func slackSections(text string) (blocks []any) {
	section := limit{3000, limits["slack"].cost}
	for text != "" {
		end := section.cut(text)
		blocks = append(blocks, map[string]any{"type": "section", "text": slackPlain(slackEscaper.Replace(text[:end]))})
		text = text[end:]
	}
	return blocks
}

func slackPlain(text string) any {
	return map[string]any{"type": "plain_text", "text": text, "emoji": false}
}
