package llm

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"leather/internal/base/textx"
)

const fence = "```"

// quotedLine matches the start of a line of a block quote or of indented code.
var quotedLine = textx.LazyRegexp(`^(> |    |\t)`)

// quotation returns the length of the Markdown or HTML code, or the block quote, that starts at text[i], or 0.
// A fence that is never closed runs to the end.
func quotation(text string, i int) (length int, closed bool) {
	rest := text[i:]
	switch {
	case (i == 0 || text[i-1] == '\n') && quotedLine().MatchString(rest):
		line, _, _ := strings.Cut(rest, "\n")
		return len(line), true
	case rest[0] == '<':
		length = htmlCodeLength(rest)
		return length, length > 0
	case rest[0] != '`' && !strings.HasPrefix(rest, "~~~"):
		return 0, false
	}
	inside := strings.TrimLeft(rest, rest[:1])
	mark := rest[:len(rest)-len(inside)]
	end := strings.Index(inside, mark)
	inline := len(mark) < len(fence)
	switch {
	case inline && (end < 0 || strings.Contains(inside[:end], "\n")):
		return len(mark), true
	case end < 0:
		return len(rest), false
	}
	return end + 2*len(mark), true
}

var htmlCodeStart = textx.LazyRegexp(`^<(code|pre)[ >]`)

// htmlCodeLength returns the length of the whole code or pre element that a text starts with, or 0.
func htmlCodeLength(text string) int {
	m := htmlCodeStart().FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	closing := "</" + m[1] + ">"
	end := strings.Index(text, closing)
	if end < 0 {
		return 0
	}
	return end + len(closing)
}

// Each of these matches a paragraph that ends inside a quotation. The key is the mark that would close it.
var openQuotations = map[string]*regexp.Regexp{
	`"`: regexp.MustCompile(`(^|[\s(\[:])"[^"\s][^"]*$`),
	`”`: regexp.MustCompile(`“[^”]*$`),
	`'`: regexp.MustCompile(`(^|[\s(\[:])'[^'\s]([^']|\b'\b)*$`),
}

// quotationEnd returns how far into after a quotation goes that is open at the end of before, or -1.
// A mark that its paragraph does not close opens none.
func quotationEnd(before, after string) int {
	before = before[strings.LastIndex(before, "\n\n")+1:]
	after, _, _ = strings.Cut(after, "\n\n")
	end := -1
	for closing, open := range openQuotations {
		if open.MatchString(before) {
			end = max(end, closingMark(after, closing))
		}
	}
	return end
}

// closingMark returns the place of the first mark that is neither in a JSON object nor before a letter, or -1.
func closingMark(text, mark string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '{' {
			object, _ := cutJSON(text[i:])
			i += max(len(object)-1, 0)
		}
		rest, found := strings.CutPrefix(text[i:], mark)
		next, _ := utf8.DecodeRuneInString(rest)
		if found && !unicode.IsLetter(next) {
			return i
		}
	}
	return -1
}

var openingQuote = textx.LazyRegexp(`(^|[\s(\[:])["'“]$`)

// inQuotes reports whether text[i] comes straight after an opening quotation mark.
func inQuotes(text string, i int) bool {
	return openingQuote().MatchString(text[max(i-len(" “"), 0):i])
}
