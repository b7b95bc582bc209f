package textx

import "strings"

// Head returns at most n bytes from the start of text, as valid UTF-8.
func Head(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }

// Excerpt returns text or, if it is longer than n bytes, its [Head] and an ellipsis.
func Excerpt(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Head(text, n) + "…"
}
