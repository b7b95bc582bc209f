// Package page cuts a text into numbered pages that a model can read one at a time.
package page

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DefaultSize is the size of a page in bytes, unless a curing sets another.
const DefaultSize = 3800

// Book is a text in pages. Page n starts at the character that holds byte
// (n-1)*size, so a page can differ from that size by three bytes.
type Book struct {
	id, source string
	text       []byte
	size       int
}

// New pages content, which it does not copy. A size of 0 is [DefaultSize].
// Content that starts with a byte order mark is decoded first.
func New(id, source string, content []byte, size int) *Book {
	if size <= 0 {
		size = DefaultSize
	}
	return &Book{id: id, source: source, text: decode(content), size: max(size, utf8.UTFMax)}
}

func decode(content []byte) []byte {
	if !bytes.HasPrefix(content, []byte("\xff\xfe")) && !bytes.HasPrefix(content, []byte("\xfe\xff")) {
		return bytes.TrimPrefix(content, []byte("\uFEFF"))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return content
	}
	return text
}

// IsText reports whether pages would show all of content as it is meant.
func IsText(content []byte) bool { return utf8.Valid(decode(content)) }

// ID returns the id that the book's pages carry.
func (b *Book) ID() string { return b.id }

// Pages returns the number of pages. An empty text has one.
func (b *Book) Pages() int { return (max(len(b.text), 1)-1)/b.size + 1 }

// start returns the offset of page n, or the text's length past the last page.
func (b *Book) start(n int) int {
	if n > b.Pages() {
		return len(b.text)
	}
	at := (n - 1) * b.size
	for i := at; i > 0 && i > at-utf8.UTFMax; i-- {
		if utf8.RuneStart(b.text[i]) {
			return i
		}
	}
	return at
}

// Cut returns page n, counted from 1. Bytes that are not UTF-8 become U+FFFD.
func (b *Book) Cut(n int) (Cut, error) {
	total := b.Pages()
	if n < 1 || n > total {
		return Cut{}, fmt.Errorf("page %d is out of range: hide %s has pages 1 to %d", n, b.id, total)
	}
	text := b.text[b.start(n):b.start(n+1)]
	return Cut{
		HideID: b.id, Source: b.source, PageNumber: n, TotalPages: total, IsFinal: n == total,
		SizeBytes: len(text), Content: strings.ToValidUTF8(string(text), "\uFFFD"),
	}, nil
}

// Search returns the page on which query first starts, ignoring case, or 0.
func (b *Book) Search(query string) int {
	re, err := regexp.Compile("(?i)" + regexp.QuoteMeta(query))
	if err != nil {
		return 0
	}
	match := re.FindIndex(b.text)
	if match == nil {
		return 0
	}
	n := match[0]/b.size + 1
	if n < b.Pages() && match[0] >= b.start(n+1) {
		n++
	}
	return n
}

// Cut is one page. Its field names are the keys of the HTTP API's reply.
type Cut struct {
	HideID     string
	Source     string
	PageNumber int
	TotalPages int
	SizeBytes  int
	Content    string
	IsFinal    bool
	// ReflectionHint, if set, replaces the frame's advice on what to do next.
	ReflectionHint string
}

// Frame returns the page as a model sees it: a header, a line of advice, the
// content and a footer.
func (c Cut) Frame() string {
	advice := c.ReflectionHint
	switch {
	case advice != "":
	case c.TotalPages == 1:
		advice = "This is the only page; nothing is left unseen."
	case c.IsFinal:
		advice = "This is the last page. Do not guess at pages you have not seen."
	default:
		advice = "Do not guess at pages you have not seen. More remain: call hide_next to read on."
	}
	return fmt.Sprintf("[HIDE id=%s source=%s page=%d/%d bytes=%d]\n%s\n%s\n[END page %[3]d/%[4]d]",
		c.HideID, oneLine.Replace(c.Source), c.PageNumber, c.TotalPages, c.SizeBytes, advice, c.Content)
}

var oneLine = strings.NewReplacer("\n", " ", "\r", " ", "]", ")")
