package llm

import (
	"regexp"
	"strconv"
	"strings"

	"leather/internal/base/textx"
)

// tokenCount captures a whole number, with or without commas. It takes no part of "128k".
const tokenCount = `(\d{1,3}(?:,\d{3})+|\d{2,})\b`

var (
	// An overflow is known by its two parts: it speaks of the context or the prompt's size, and of too much.
	aboutSize = textx.LazyRegexp(`(?i)context[ _-]?(length|size|window|limit)|\bn_ctx\b|model[ _](len|token limit)|` +
		`\b(prompt|inputs?|messages)\W+(length|tokens?)|length of the (prompt|input|messages)|` +
		`tokens in (the |your )?(prompt|input|messages|request)|\b(prompt|input|conversation) (is |was )?too (long|large)`)
	tooMuch = textx.LazyRegexp(`(?i)exceed|overflow|too (long|large|big|many)|(longer|larger|greater|more) than|` +
		`maximum (context|prompt|input)|must be (<|less|at most)|reduce the|not fit|is full|to keep the first`)
	// These words do for both parts, unless they go on to ask for patience.
	tooManyTokens = textx.LazyRegexp(`(?i)too many (input |prompt )?tokens`)
	askingToWait  = textx.LazyRegexp(`(?i)\bwait\b|per (min|hour|day)`)
	// A limit on tokens in a period is given with the size of the request.
	tokenRate = textx.LazyRegexp(`(?is)tokens per .*\blimit:? ` + tokenCount + `.*\brequested:? ~?` + tokenCount)
	// These are llama.cpp's words when the context runs out during a call, which other calls may have filled.
	contextFull = textx.LazyRegexp(`(?i)context size has been exceeded|failed to find (a memory slot|free space in the KV cache)`)

	// A number that is added to, or said to be too much, is the request's size whatever words come before it.
	excessCount = textx.LazyRegexp(`(?i)` + tokenCount +
		`( tokens)?\)? (\+|>|exceed|is (too|longer|larger|greater|more|over|above))`)

	// Each pattern ties its number to words that say what it is, because a refusal holds several.
	windowPatterns = patterns(
		`(?:context[ _-]?(?:length|size|window|limit)|(?:maximum|max)[ _](?:model|prompt|input)[ _]len(?:gth)?|`+
			`model token limit|n_ctx)(?: is| of| only)*[ :=(]+`+tokenCount,
		tokenCount+`(?: maximum|[ -]tokens?) context (?:length|size|window|limit)`,
		`(?:prompt is too long|context limit|too many (?:input |prompt )?tokens): [* ]+`+tokenCount,
		`(?:maximum number of tokens allowed|configured limit of|max_new_tokens\W+must be <=)[ (]+`+tokenCount,
	)
	promptPatterns = patterns(
		tokenCount+`\W+(?:in (?:the|your) (?:messages|prompt)|of text input|inputs?\W+tokens)`,
		`(?:messages resulted in|(?:prompt|request) contains|prompt is too long:|input token count|`+
			`to keep the first|n_keep:)[ (]+`+tokenCount,
		`(?:request|input|prompt) \((?:length )?`+tokenCount,
		`context limit: `+tokenCount+` \+`,
		`too many (?:input |prompt )?tokens: `+tokenCount+`(?: tokens)? >`,
	)
)

func patterns(sources ...string) []*regexp.Regexp {
	var all []*regexp.Regexp
	for _, source := range sources {
		all = append(all, regexp.MustCompile("(?i)"+source))
	}
	return all
}

// isOverflow reports whether a refusal's text says that the request does not fit the context.
func isOverflow(text string) bool {
	if tooManyTokens().MatchString(text) && !askingToWait().MatchString(text) {
		return true
	}
	return contextFull().MatchString(text) || aboutSize().MatchString(text) && tooMuch().MatchString(text)
}

// exceededRateLimit returns a limit on tokens in a period that the request exceeds by itself, so that no wait will help, or 0.
func exceededRateLimit(text string) int {
	match := tokenRate().FindStringSubmatch(text)
	if match == nil || parseCount(match[2]) <= parseCount(match[1]) {
		return 0
	}
	return parseCount(match[1])
}

// overflow describes a refusal that [isOverflow]. Its fields are trusted before its text.
func (r *refusal) overflow(text string) *OverflowError {
	e := &OverflowError{Window: r.Window, PromptTokens: r.PromptTokens, Shared: contextFull().MatchString(text), Err: r}
	if e.Window <= 0 {
		e.Window = findCount(windowPatterns, excessCount().ReplaceAllString(text, "*"))
	}
	if e.PromptTokens <= 0 {
		e.PromptTokens = findCount(promptPatterns, text)
	}
	return e
}

// findCount returns the number that the first matching pattern captures, or 0.
func findCount(patterns []*regexp.Regexp, text string) int {
	for _, pattern := range patterns {
		match := pattern.FindStringSubmatch(text)
		if match != nil {
			return parseCount(match[1])
		}
	}
	return 0
}

// parseCount returns the number that [tokenCount] captured, or 0 if it is out of range.
func parseCount(digits string) int {
	count, err := strconv.Atoi(strings.ReplaceAll(digits, ",", ""))
	if err != nil {
		return 0
	}
	return count
}
