package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A snippet has about this many bytes, of which the first few come before its match.
const snippetBytes, leadBytes = 160, 24

// lookOnBytes is how far a better snippet is looked for, once every word has been found.
const lookOnBytes = 2000

// Part is a piece of a snippet. It has no line ends or other control characters.
type Part struct {
	Text string `json:"text"`
	// Match marks what was searched for.
	Match bool `json:"match,omitempty"`
}

// span is a range of a text's bytes.
type span struct{ start, end int }

// Snippet reports whether a text has all the words of the query, and returns a short piece that shows as many as it can.
func (q Query) Snippet(text string) (snippet []Part, found bool) {
	var matches []span
	// latest holds where each term has last been found.
	latest := map[int]int{}
	anchor, most, enough := 0, 0, len(text)
	for w := range words(text) {
		if w.start > enough {
			break
		}
		for i, term := range q.terms {
			start, ok := matchStart(term, w)
			if !ok {
				continue
			}
			matches = append(matches, span{start, w.end})
			latest[i] = start
			if first, n := within(latest, min(start, w.end-(snippetBytes-leadBytes))); n > most {
				anchor, most = first, n
			}
			if len(latest) == len(q.terms) {
				enough = min(enough, w.end+lookOnBytes)
			}
		}
	}
	if len(latest) < len(q.terms) {
		return nil, false
	}
	return cut(text, anchor, matches), true
}

// within counts the offsets that are at least from, and returns the first of them.
func within(offsets map[int]int, from int) (first, n int) {
	for _, offset := range offsets {
		if offset < from {
			continue
		}
		if n == 0 || offset < first {
			first = offset
		}
		n++
	}
	return first, n
}

// Beginning returns the snippet of a text in which nothing was searched for.
func Beginning(text string) []Part { return cut(text, 0, nil) }

// cut returns the snippet around an offset.
func cut(text string, anchor int, matches []span) []Part {
	from := max(anchor-leadBytes, 0)
	if space := strings.IndexAny(text[from:anchor], " \n"); from > 0 && space >= 0 {
		from += space + 1
	}
	from = runeStart(text, from)
	to := runeStart(text, from+snippetBytes)
	parts := []Part{}
	add := func(piece string, match bool) {
		if last := len(parts) - 1; last >= 0 && parts[last].Match == match {
			parts[last].Text += piece
		} else if piece != "" {
			parts = append(parts, Part{piece, match})
		}
	}
	if strings.TrimSpace(text[:from]) != "" {
		add("…", false)
	}
	slices.SortFunc(matches, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, m := range matches {
		if m.end > from && m.start < to && from < to {
			start, end := max(m.start, from), min(m.end, to)
			add(text[from:start], false)
			add(text[start:end], true)
			from = end
		}
	}
	add(text[from:to], false)
	if strings.TrimSpace(text[to:]) != "" {
		add("…", false)
	}
	return onOneLine(parts)
}

// runeStart returns the start of the character at an offset, or the end of the text.
func runeStart(text string, offset int) int {
	if offset >= len(text) {
		return len(text)
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

// onOneLine puts one space for each run of spaces and control characters, and none at either end.
func onOneLine(parts []Part) []Part {
	afterSpace := true
	for i := range parts {
		parts[i].Text = strings.Map(func(r rune) rune {
			wasSpace := afterSpace
			afterSpace = unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
			switch {
			case afterSpace && wasSpace:
				return -1
			case afterSpace:
				return ' '
			}
			return r
		}, parts[i].Text)
	}
	if last := len(parts) - 1; last >= 0 {
		parts[last].Text = strings.TrimSuffix(parts[last].Text, " ")
	}
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Text == "" })
}
