package console

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Plain spells out whatever could steer a terminal or reorder a line, other
// than tabs and line ends. The spelling is JSON's, so JSON keeps its meaning.
func Plain(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

// OneLine keeps text from starting a line of its own.
func OneLine(text string) string { return lineBreaks.Replace(Plain(text)) }

// Cells is the width of text in a terminal.
func Cells(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// Fit cuts a line to a width, and marks the cut.
func Fit(line string, columns int) string {
	if columns < narrowest || Cells(line) <= columns {
		return line
	}
	used := 0
	for i, r := range line {
		used += Cells(string(r))
		if used >= columns {
			return line[:i] + "…"
		}
	}
	return line
}

// narrowest is the width below which wrapping would not help.
const narrowest = 10

// Wrap returns the lines of text, broken to fit a width.
func Wrap(text string, columns int) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, wrap(line, columns)...)
	}
	return lines
}

// wrap breaks a line at spaces, or inside a word that is longer than the width.
func wrap(line string, columns int) (parts []string) {
	if columns < narrowest {
		return []string{line}
	}
	line = strings.ReplaceAll(line, "\t", "    ")
	start, space, used := 0, 0, 0
	for i, r := range line {
		if r == ' ' {
			space = i
		}
		used += Cells(string(r))
		if used <= columns {
			continue
		}
		end, next := i, i
		if space > start {
			end, next = space, space+1
		}
		parts = append(parts, line[start:end])
		start = next
		used = Cells(line[start : i+len(string(r))])
	}
	return append(parts, line[start:])
}
