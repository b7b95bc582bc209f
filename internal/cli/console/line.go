package console

import (
	"slices"
	"strings"
)

// tabSpaces stands for a tab wherever widths must be known.
const tabSpaces = "        "

// span is text that is safe to print, in a style. That is ANSI parameters, or empty.
type span struct{ text, style string }

// line is styled text. It holds line ends only until it is wrapped.
type line []span

// add appends text, to the last span if that has the same style.
func (l line) add(text, style string) line {
	if last := len(l) - 1; last >= 0 && l[last].style == style {
		return append(slices.Clip(l[:last]), span{l[last].text + text, style})
	}
	return append(l, span{text, style})
}

func (l line) cells() (n int) {
	for _, s := range l {
		n += Cells(s.text)
	}
	return n
}

// String returns the line with the escape sequences of its styles, none of which outlasts it.
func (l line) String() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(paint(s.style, s.text))
	}
	return strings.TrimRight(b.String(), " ")
}

func paint(style, text string) string {
	if style == "" || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// split returns the parts between separators, of which there is at least one.
func (l line) split(separator string) []line {
	parts := []line{nil}
	for _, s := range l {
		for i, text := range strings.Split(s.text, separator) {
			if i > 0 {
				parts = append(parts, nil)
			}
			last := len(parts) - 1
			parts[last] = append(parts[last], span{text, s.style})
		}
	}
	return parts
}

// wrap breaks at line ends and at spaces. A word that is wider than a line stays whole, so that an address can be copied.
func (l line) wrap(columns int) (wrapped []line) {
	for _, whole := range l.split("\n") {
		words := whole.split(" ")
		row, used := words[0], words[0].cells()
		for _, word := range words[1:] {
			if used+1+word.cells() > columns {
				wrapped = append(wrapped, row)
				row, used = word, word.cells()
				continue
			}
			// A word's first span is empty, or the rest of the span that held the space.
			row = append(row.add(" "+word[0].text, word[0].style), word[1:]...)
			used += 1 + word.cells()
		}
		wrapped = append(wrapped, row)
	}
	return wrapped
}

// rows breaks a line wherever it reaches the width.
func (l line) rows(columns int) (rows []line) {
	var row line
	used := 0
	for _, s := range l {
		text, start := strings.ReplaceAll(s.text, "\t", tabSpaces), 0
		for i, r := range text {
			width := Cells(string(r))
			if used > 0 && used+width > columns {
				rows = append(rows, append(row, span{text[start:i], s.style}))
				row, used, start = nil, 0, i
			}
			used += width
		}
		row = append(row, span{text[start:], s.style})
	}
	return append(rows, row)
}

// hang puts first before the first of the lines, and rest before the others.
func hang(lines []line, first, rest span) []line {
	prefix := first
	for i := range lines {
		lines[i] = append(line{prefix}, lines[i]...)
		prefix = rest
	}
	return lines
}

func joinLines(lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(l.String() + "\n")
	}
	return b.String()
}
