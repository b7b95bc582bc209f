package llm

import (
	"regexp"
	"strings"
)

const fence = "```"

// quotation returns the length of the Markdown code or block quote that starts at text[i], or 0.
// A fence that is never closed runs to the end.
func quotation(text string, i int) (length int, closed bool) {
	rest := text[i:]
	switch {
	case strings.HasPrefix(rest, "> ") && (i == 0 || text[i-1] == '\n'):
		line, _, _ := strings.Cut(rest, "\n")
		return len(line), true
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

var openingQuote = regexp.MustCompile(`(^|[\s(\[:])["'“]$`)

// inQuotes reports whether text[i] comes straight after an opening quotation mark.
func inQuotes(text string, i int) bool {
	return openingQuote.MatchString(text[max(i-len(" “"), 0):i])
}
