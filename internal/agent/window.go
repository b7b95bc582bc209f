package agent

import (
	"cmp"
	"math/bits"
	"strings"

	"leather/api"
	"leather/llm"
)

const (
	bytesPerToken = 4
	messageTokens = 4
	// A smaller request says more about the chat template than about the text.
	minTokensToLearn = 256
	// minReplyTokens is the least room in which a reply is worth asking for.
	minReplyTokens = 64
	// maxScale is the most that a text can be denser than the estimate, at one token to a byte.
	maxScale = bytesPerToken
)

func estimate(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// window is the token budget of one request, and what the server's counts have taught about it.
type window struct {
	// limit is the model's context window, and size is as much of it as the agent uses.
	limit, size int
	// known says that the server has named its window.
	known   bool
	reserve int
	// threshold is the share of size at which the conversation is summarised.
	threshold float64
	// The server's count is about scale times our estimate, plus offset.
	scale  float64
	offset int
	// fixed keeps to the estimate, so that a fixture is summarised at the same call as when it was recorded.
	fixed bool
}

// newWindow sizes a run's window. What the user set wins, unless it is more than the server has.
func newWindow(d *Definition, server Server) window {
	limit := max(cmp.Or(d.ContextWindow, server.Window, api.DefaultContextWindow), d.MaxTokens)
	if server.MaxWindow > 0 {
		limit = min(limit, server.MaxWindow)
	}
	size := min(cmp.Or(d.MaxTokens, limit), limit)
	if d.Reserve >= size {
		// As with a reasoning model: the agent's budget cannot be meant to include the reply.
		size = min(size+d.Reserve, limit)
	}
	return window{
		limit: limit, size: size, known: server.Window > 0,
		reserve: d.Reserve, threshold: d.SummarizeThreshold, scale: 1,
		fixed: d.Recorded || d.Provider == api.ProviderFixture,
	}
}

// room is the most that a prompt should hold. A large reserve gives way before a prompt has less than half.
func (w *window) room() int { return w.size - min(w.reserve, w.size/2) }

// target is the prompt size that compaction keeps below.
func (w *window) target() int { return min(int(float64(w.size)*w.threshold), w.room()) }

// correct turns our estimate of a request into the count expected of the server.
func (w *window) correct(tokens int) int { return int(float64(tokens)*w.scale) + w.offset }

// bytes returns about how much text makes that many of the server's tokens.
func (w *window) bytes(tokens int) int { return int(float64(tokens) * bytesPerToken / w.scale) }

// replySize returns as much of want as fits beside a prompt.
func (w *window) replySize(promptTokens, want int) int {
	prompt := w.correct(promptTokens)
	reserved := w.size - w.room()
	// A prompt that leaves no room is sent in case the window is larger than we were told, and then needs its reserve.
	if free := w.limit - prompt; free >= minReplyTokens {
		reserved = min(reserved, free)
	}
	withMargin := prompt * 11 / 10
	return min(want, max(w.size-withMargin, reserved))
}

// learn takes the server's count of a request. A count that is too low to believe teaches nothing.
func (w *window) learn(estimated, reported int) {
	if reported < estimated*6/10 {
		return
	}
	if estimated >= minTokensToLearn {
		w.scale = min(float64(reported)/float64(estimated), maxScale)
	}
	if !w.known {
		// A low count may be that of a prompt that was cut, and must not make the next one larger.
		w.scale = max(w.scale, 1)
	}
	w.offset = max(0, reported-int(float64(estimated)*w.scale))
}

// refused follows the refusal of a request of that many tokens by our estimate, so that the next one is smaller.
func (w *window) refused(refusal *Step, estimated int) {
	if named := refusal.Window; named > 0 {
		w.limit = min(w.limit, named)
		w.size = min(w.size, named)
		w.known = true
	}
	w.learn(estimated, refusal.PromptTokens)
	prompt := w.correct(estimated)
	switch {
	case prompt > w.room() && refusal.Window > 0:
		// The numbers that the server gave explain it.
	case w.known && w.scale < maxScale:
		// The window is as we thought, so the text is denser. The next reply says by how much.
		filling := float64(w.limit) / float64(estimated)
		w.scale = min(max(w.scale*1.5, filling), maxScale)
	default:
		half := max(prompt/2, minTokensToLearn)
		w.size = min(w.size, half+min(w.reserve, half))
	}
}

// wasCut reports whether the server dropped part of a prompt, to judge by its count.
// One that has named its window is expected to refuse such a prompt, so it takes both signs to doubt it.
func (w *window) wasCut(q *modelRequest, reported int) bool {
	// No server has a smaller window, so a lower count is not one of the whole prompt.
	const smallestWindow = 1000
	if reported < smallestWindow {
		return false
	}
	// Padded text has few tokens for its bytes, but no text has fewer tokens than words.
	tooFew := reported < q.tokens*6/10 && reported < countWords(q.Messages)
	// A server that cuts fills its window, with or without room for the reply.
	full := reported < w.correct(q.tokens)*85/100 && (isWindowSize(reported) || isWindowSize(reported+q.MaxTokens))
	if w.known {
		return tooFew && full
	}
	return tooFew || full
}

// isWindowSize reports whether a count is a power of two, give or take a chat template's own tokens.
func isWindowSize(tokens int) bool {
	const below, above = 24, 8
	power := 1 << (bits.Len(uint(tokens+below)) - 1)
	return tokens <= power+above
}

func countWords(messages []llm.Message) (words int) {
	for _, m := range messages {
		for range strings.FieldsSeq(m.Content) {
			words++
		}
	}
	return words
}
