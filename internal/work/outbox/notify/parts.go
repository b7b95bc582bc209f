package notify

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Message is an answer or an alert, of any length.
type Message struct {
	Agent string
	Tags  []string
	Text  string
}

// Header returns the line "[agent] (tag, tag)", or as much of it as there is.
func (m Message) Header() string {
	var header []string
	if m.Agent != "" {
		header = append(header, "["+m.Agent+"]")
	}
	if len(m.Tags) > 0 {
		header = append(header, "("+strings.Join(m.Tags, ", ")+")")
	}
	return strings.Join(header, " ")
}

// limit is how much one message holds, and how a service counts it.
type limit struct {
	size int
	cost func(rune) int
}

var limits = map[string]limit{
	"telegram": {4096, utf16.RuneLen},
	"signal":   {2000, utf8.RuneLen},
	"slack":    {4000, func(r rune) int { return len(slackEscaper.Replace(string(r))) }},
	"ntfy":     {4095, utf8.RuneLen}, // From 4096 bytes on, a message becomes an attachment.
}

// Parts puts the header and a blank line before the text,
// and splits the whole into pieces that the type of Notifier takes. Joined,
// they give the whole again, less any piece that is only white space, which
// services refuse.
func Parts(notifierType string, m Message) []string {
	text := m.Text
	if header := m.Header(); header != "" {
		text = header + "\n\n" + text
	}
	text = strings.ToValidUTF8(text, "\uFFFD")

	var parts []string
	for text != "" {
		end := len(text)
		if l, ok := limits[notifierType]; ok {
			end = l.cut(text)
		}
		if strings.TrimSpace(text[:end]) != "" {
			parts = append(parts, text[:end])
		}
		text = text[end:]
	}
	return parts
}

// cut returns where the first piece of text ends: after a line, else after a
// word, unless that would leave the piece less than half full.
func (l limit) cut(text string) int {
	used := 0
	for end, r := range text {
		used += l.cost(r)
		if used <= l.size {
			continue
		}
		for _, separator := range []byte{'\n', ' '} {
			if i := strings.LastIndexByte(text[:end], separator); i >= end/2 {
				return i + 1
			}
		}
		return end
	}
	return len(text)
}
