package markup

// SlackElement is Slack's block of the type rich_text, or one of its parts.
type SlackElement struct {
	Type     string         `json:"type"`
	Elements []SlackElement `json:"elements,omitempty"`
	Text     string         `json:"text,omitempty"`
	URL      string         `json:"url,omitempty"`
	Style    slackStyle     `json:"style,omitzero"`
}

type slackStyle struct {
	Bold   bool `json:"bold,omitempty"`
	Italic bool `json:"italic,omitempty"`
	Strike bool `json:"strike,omitempty"`
	Code   bool `json:"code,omitempty"`
}

// SlackBlock returns the text as rich text. Slack shows that as it is, whereas its mrkdwn cannot escape a backtick or a star.
func (t Text) SlackBlock() SlackElement {
	types := map[Kind]string{Paragraph: "rich_text_section", Quote: "rich_text_quote", Listing: "rich_text_preformatted"}
	var parts []SlackElement
	for i, b := range t {
		if i > 0 && b.Kind == t[i-1].Kind && b.Kind != Listing {
			b.Spans = append([]Span{{Text: b.gap()}}, b.Spans...)
		} else {
			parts = append(parts, SlackElement{Type: types[b.Kind]})
		}
		part := &parts[len(parts)-1]
		for _, s := range b.Spans {
			part.Elements = append(part.Elements, s.slackElement())
		}
	}
	return SlackElement{Type: "rich_text", Elements: parts}
}

func (s Span) slackElement() SlackElement {
	e := SlackElement{Type: "text", Text: s.Text, URL: s.URL, Style: slackStyle{s.Bold, s.Italic, s.Strike, s.Code}}
	if s.URL != "" {
		e.Type = "link"
	}
	return e
}
