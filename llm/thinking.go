package llm

import (
	"encoding/json"
	"strings"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// splitThinking separates the reasoning that opens a text from the answer. The
// opening tag may be missing, when the chat template wrote it, or the closing
// one, when the reply was cut off. Tags further into an answer are its own text.
func splitThinking(text string) (reasoning, answer string) {
	var thoughts []string
	take := func(end int) {
		thoughts = append(thoughts, strings.TrimSpace(text[:end]))
		text = strings.TrimSpace(strings.TrimPrefix(text[end:], thinkClose))
	}
	if end := unopenedThinkingEnd(text); end >= 0 {
		take(end)
	}
	for {
		rest, opened := strings.CutPrefix(strings.TrimSpace(text), thinkOpen)
		if !opened {
			return strings.TrimSpace(strings.Join(thoughts, "\n")), text
		}
		text = rest
		take(thinkingEnd(text))
	}
}

// thinkingEnd returns where a think block ends, given what follows its opening tag.
func thinkingEnd(text string) int {
	for end := 0; ; end += len(thinkClose) {
		i := strings.Index(text[end:], thinkClose)
		if i < 0 {
			return len(text)
		}
		end += i
		if !strings.HasSuffix(text[:end], "`") || !strings.HasPrefix(text[end+len(thinkClose):], "`") {
			return end
		}
	}
}

// unopenedThinkingEnd returns the place of a closing tag that ends reasoning with no opening tag, or -1.
// A tag that is quoted, or stands in a sentence as a word does, is being talked about.
func unopenedThinkingEnd(text string) int {
	if !strings.Contains(text, thinkClose) || json.Valid([]byte(text)) {
		return -1
	}
	for i := 0; i < len(text); i++ {
		length, closed := quotation(text, i)
		switch {
		case closed:
			i += length - 1
		case strings.HasPrefix(text[i:], thinkOpen):
			return -1
		case strings.HasPrefix(text[i:], thinkClose) && !mentioned(text, i):
			return i
		}
	}
	return -1
}

// mentioned reports whether the closing tag at text[i] is part of a sentence.
func mentioned(text string, i int) bool {
	before, after := text[:i], text[i+len(thinkClose):]
	sentence := strings.TrimRight(before, " ")
	switch {
	case sentence == "" || strings.HasSuffix(sentence, "\n") || strings.HasPrefix(after, "\n\n") && sentence == before:
		return false
	case sentence == before:
		return inQuotes(text, i) || strings.HasSuffix(before, "(") || strings.HasSuffix(before, "`")
	}
	return !strings.ContainsAny(sentence[len(sentence)-1:], ".!?")
}
