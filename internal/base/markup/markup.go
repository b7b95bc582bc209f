// Package markup holds styled text for chat services: it reads Markdown, splits the result into messages,
// and writes each as a service takes it.
//
// Styles belong to spans and never nest, so a text can be cut anywhere and both halves stay well formed.
package markup

import (
	"slices"
	"strings"
)

// Text is a message, or a text of many messages.
type Text []Block

// Kind is how a block is set.
type Kind string

// The kinds of blocks.
const (
	Paragraph Kind = ""
	Quote     Kind = "quote"
	// Listing keeps its spaces, in a font of fixed width.
	Listing Kind = "listing"
)

// Block is a run of whole lines.
type Block struct {
	Kind Kind `json:"kind,omitempty"`
	// Language is that of a listing, if it is known.
	Language string `json:"language,omitempty"`
	// Tight leaves no blank line before the block.
	Tight bool   `json:"tight,omitempty"`
	Spans []Span `json:"spans"`
}

// Span is text in one style. No character in it has a meaning to a service.
type Span struct {
	Text   string `json:"text"`
	Bold   bool   `json:"bold,omitempty"`
	Italic bool   `json:"italic,omitempty"`
	Strike bool   `json:"strike,omitempty"`
	Code   bool   `json:"code,omitempty"`
	URL    string `json:"url,omitempty"`
}

// Literal returns a text with no styles.
func Literal(text string) Text { return Text{{Spans: []Span{{Text: text}}}} }

// Plain returns the text without its styles. The address of a link follows it in brackets.
func (t Text) Plain() string { return t.join(Block.plain) }

// join puts the blocks together, each as write returns it.
func (t Text) join(write func(Block) string) string {
	var text strings.Builder
	for i, b := range t {
		if i > 0 {
			text.WriteString(b.gap())
		}
		text.WriteString(write(b))
	}
	return text.String()
}

func (b Block) gap() string {
	if b.Tight {
		return "\n"
	}
	return "\n\n"
}

func (b Block) plain() string {
	var text strings.Builder
	for i, s := range b.Spans {
		text.WriteString(s.Text)
		linkGoesOn := i+1 < len(b.Spans) && b.Spans[i+1].URL == s.URL
		if !linkGoesOn {
			text.WriteString(s.address())
		}
	}
	return text.String()
}

func (b Block) isBlank() bool {
	return !slices.ContainsFunc(b.Spans, func(s Span) bool { return strings.TrimSpace(s.Text) != "" })
}

// address returns what plain text has after a link.
func (s Span) address() string {
	if s.URL == "" || s.URL == s.Text {
		return ""
	}
	return " (" + s.URL + ")"
}

func (s Span) with(text string) Span {
	s.Text = text
	return s
}
