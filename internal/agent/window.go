package agent

const (
	bytesPerToken = 4
	messageTokens = 4
	// A smaller request says more about the chat template than about the text.
	minTokensToLearn = 256
	// A smaller request fits any server's window, so it cannot have been cut.
	minTokensToBeCut = 2048
)

func estimate(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// window is the token budget of one request, and what the server's counts have taught about it.
type window struct {
	size, reserve int
	// threshold is the prompt size at which the conversation is summarised.
	threshold int
	// The server's count is about scale times our estimate, plus offset.
	scale  float64
	offset int
	warned bool
	// fixed keeps to the estimate, so that a fixture is summarised at the same call as when it was recorded.
	fixed bool
}

func newWindow(d *Definition) window {
	w := window{size: d.MaxTokens, reserve: d.Reserve, threshold: int(float64(d.MaxTokens) * d.SummarizeThreshold), scale: 1}
	w.fixed = d.Recorded
	if w.reserve >= w.size {
		// As with a reasoning model on default settings: the budget cannot be meant to include the reply.
		w.size += w.reserve
	}
	return w
}

// room is the most that a prompt should hold. A large reserve gives way before a prompt has less than half.
func (w *window) room() int { return w.size - min(w.reserve, w.size/2) }

// target is the prompt size that compaction keeps below.
func (w *window) target() int { return min(w.threshold, w.room()) }

// correct turns our estimate of a request into the count expected of the server.
func (w *window) correct(tokens int) int { return int(float64(tokens)*w.scale) + w.offset }

// bytes returns about how much text makes that many of the server's tokens.
func (w *window) bytes(tokens int) int { return int(float64(tokens) * bytesPerToken / w.scale) }

// replySize returns as much of want as fits beside a prompt, and at least the part of the reserve that never gives way.
func (w *window) replySize(promptTokens, want int) int {
	withMargin := w.correct(promptTokens) * 11 / 10
	return max(min(want, w.size-withMargin), w.size-w.room())
}

// learn takes the server's count of a request. It reports, once, that the server seems to have cut one.
func (w *window) learn(estimated, reported int) (suspect bool) {
	if reported < estimated*6/10 {
		suspect = estimated >= minTokensToBeCut && !w.warned
		w.warned = w.warned || suspect
		return suspect
	}
	if w.fixed {
		return false
	}
	if estimated >= minTokensToLearn {
		w.scale = min(float64(reported)/float64(estimated), 3)
	}
	w.offset = max(0, reported-int(float64(estimated)*w.scale))
	return false
}

// shrink follows the refusal of a request. If the window that the server named
// does not explain it, all that is known is that the prompt was too long.
func (w *window) shrink(named, promptTokens, replyTokens int) {
	if named > 0 && named < promptTokens+replyTokens {
		w.size = min(w.size, named)
		return
	}
	half := max(promptTokens/2, minTokensToLearn)
	w.size = min(w.size, half+min(w.reserve, half))
}
