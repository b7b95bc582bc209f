package llm

import (
	"encoding/json"
	"strings"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// thinkTags says which tags in a reply's text can stand around reasoning.
type thinkTags int

const (
	// noTags is for a server that sent the reasoning in a field of its own.
	noTags thinkTags = iota
	// openedTags is for a request with thinking off. No template opens a block then, but some models still do.
	openedTags
	anyTags
)

func thinkTagsOf(req Request, sentApart bool) thinkTags {
	switch {
	case sentApart:
		return noTags
	case isFalse(req.Thinking):
		return openedTags
	}
	return anyTags
}

// splitThinking separates the reasoning that opens a text from the answer. The
// opening tag may be missing, when the chat template wrote it, or the closing
// one, when the reply was cut off. Tags further into an answer are its own text.
func splitThinking(text string, tags thinkTags) (reasoning, answer string) {
	if tags == noTags {
		return "", text
	}
	var thoughts []string
	take := func(end int) {
		thoughts = append(thoughts, strings.TrimSpace(text[:end]))
		text = strings.TrimSpace(strings.TrimPrefix(text[end:], thinkClose))
	}
	if end := unopenedThinkingEnd(text); end >= 0 && tags == anyTags {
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
// A tag that is quoted, does not end its line, or stands in a sentence as a word does, is being talked about.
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
	before := text[:i]
	after := text[i+len(thinkClose):]
	sentence := strings.TrimRight(before, " ")
	opensLine := sentence == "" || strings.HasSuffix(sentence, "\n")
	endsLine := strings.HasPrefix(strings.TrimLeft(after, " \r"), "\n")
	switch {
	case opensLine:
		return !endsLine && after != ""
	case !endsLine:
		return true
	case sentence == before:
		return false
	}
	return !strings.ContainsAny(sentence[len(sentence)-1:], ".!?")
}
