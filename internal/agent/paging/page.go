// Package paging cuts a text into numbered pages that a model can read one at a time.
package paging

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"leather/internal/base/textx"
)

// DefaultSize is the size of a page in bytes, where neither a setting nor a window decides it.
const DefaultSize = 3800

// Document is a text in pages.
type Document struct {
	// FileName, if set, is shown in the frame of each page.
	FileName string

	id, source string
	text       []byte
	// starts holds the offset of each page. An empty text has one page.
	starts []int
	// full pages are cut at their size, and not at the line end before it.
	full bool
}

// New cuts content into pages of at most size bytes that end with a line where they can.
// Content that starts with a byte order mark is decoded first.
func New(id, source string, content []byte, size int) *Document {
	b := &Document{id: id, source: source, text: textx.Decode(content), starts: []int{0}}
	b.Recut(1, size)
	return b
}

// NewFull is [New] with pages that are filled to the last character.
func NewFull(id, source string, content []byte, size int) *Document {
	b := &Document{id: id, source: source, text: textx.Decode(content), starts: []int{0}, full: true}
	b.Recut(1, size)
	return b
}

// ID returns the id that the document's pages carry.
func (b *Document) ID() string { return b.id }

// Pages returns the number of pages.
func (b *Document) Pages() int { return len(b.starts) }

// BytesFrom returns the size of page n and all those after it.
func (b *Document) BytesFrom(n int) int { return len(b.text) - b.start(n) }

// Recut cuts the text from page n on into pages of at most size bytes. The pages before n stay as they are.
func (b *Document) Recut(n, size int) {
	if n > b.Pages() {
		return
	}
	size = max(size, utf8.UTFMax)
	b.starts = b.starts[:n]
	for start := b.starts[n-1]; len(b.text)-start > size; {
		start += b.pageLength(b.text[start:], size)
		b.starts = append(b.starts, start)
	}
}

// pageLength returns where to cut a text that is longer than size: after a line, else after a word, else between characters.
func (b *Document) pageLength(text []byte, size int) int {
	if !b.full {
		for _, separator := range []byte("\n ") {
			// A page that is less than half full would cost more calls than a split line is worth.
			end := bytes.LastIndexByte(text[:size], separator) + 1
			if end > size/2 {
				return end
			}
		}
	}
	for end := size; end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return size
}

// start returns the offset of page n, or the text's length past the last page.
func (b *Document) start(n int) int {
	if n > b.Pages() {
		return len(b.text)
	}
	return b.starts[n-1]
}

// Cut returns page n, counted from 1. Bytes that are not UTF-8 become U+FFFD.
func (b *Document) Cut(n int) (Cut, error) {
	total := b.Pages()
	if n < 1 || n > total {
		return Cut{}, fmt.Errorf("page %d is out of range: hide %s has pages 1 to %d", n, b.id, total)
	}
	text := b.text[b.start(n):b.start(n+1)]
	return Cut{
		HideID: b.id, Source: b.source, FileName: b.FileName, PageNumber: n, TotalPages: total, IsFinal: n == total,
		SizeBytes: len(text), Content: strings.ToValidUTF8(string(text), "\uFFFD"),
	}, nil
}

// Search returns the page on which query first starts, ignoring case, or 0.
func (b *Document) Search(query string) int {
	re, err := regexp.Compile("(?i)" + regexp.QuoteMeta(query))
	if err != nil {
		return 0
	}
	match := re.FindIndex(b.text)
	if match == nil {
		return 0
	}
	startsUpToMatch, _ := slices.BinarySearch(b.starts, match[0]+1)
	return startsUpToMatch
}

// Cut is one page. Its field names are the keys of the HTTP API's reply.
type Cut struct {
	HideID     string
	Source     string
	FileName   string `json:",omitempty"`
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
	origin := c.Source
	if c.FileName != "" {
		origin += fmt.Sprintf(" file=%q", c.FileName)
	}
	return fmt.Sprintf("[HIDE id=%s source=%s page=%d/%d bytes=%d]\n%s\n%s\n[END page %[3]d/%[4]d]",
		c.HideID, oneLine.Replace(origin), c.PageNumber, c.TotalPages, c.SizeBytes, advice, c.Content)
}

var frameLines = textx.LazyRegexp(`(?m)^\[HIDE id=.*\]\n.*\n|^\[END page \d+/\d+\]$`)

// Unframed returns a text without the lines that [Cut.Frame] has put around the pages in it.
func Unframed(text string) string {
	if !strings.Contains(text, "[HIDE id=") {
		return text
	}
	return frameLines().ReplaceAllString(text, "")
}

var oneLine = strings.NewReplacer("\n", " ", "\r", " ", "]", ")")
