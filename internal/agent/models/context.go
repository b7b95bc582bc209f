package models

import (
	"cmp"

	"leather/llm"
)

const (
	// A generous estimate only costs some parallelism, where a mean one fails every call in flight.
	bytesPerToken = 3
	messageTokens = 8
	// A reply seldom fills its limit, so it counts as one part in this many of the window at most.
	replyShare = 8
)

// sharedContext limits the tokens in flight, on a server whose slots have turned out to share one context.
type sharedContext struct {
	// window is the size of that context, and 0 until calls have failed for want of it.
	window int
	// budget is the limit in force. It is below window while the calls at hand are larger than their estimates.
	budget int
}

// shrink follows a call that failed among others, with peak tokens in flight. The
// window is 0 if the server has not told it. Calls that failed together agree on the result.
func (c *sharedContext) shrink(window, peak int) {
	budget := window
	switch {
	case window == 0:
		budget = peak / 2
	case peak <= window:
		budget = peak * 3 / 4
	}
	budget = max(budget, 1)
	c.budget = min(budget, cmp.Or(c.budget, budget))
	c.window = cmp.Or(window, c.window, budget)
}

// fits reports whether so many tokens may be in flight.
func (c *sharedContext) fits(tokens int) bool { return c.budget == 0 || tokens <= c.budget }

// promptTokens estimates the size of a request.
func promptTokens(req llm.Request) int {
	bytes := 0
	for _, m := range req.Messages {
		bytes += len(m.Content) + len(m.Reasoning) + llm.ImageTokens(m.Images)*bytesPerToken
		for _, call := range m.ToolCalls {
			bytes += len(call.Name) + len(call.Arguments)
		}
	}
	for _, tool := range req.Tools {
		bytes += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return bytes/bytesPerToken + len(req.Messages)*messageTokens
}

// replyTokens estimates how much of a window the reply will take.
func replyTokens(req llm.Request, window int) int {
	return min(cmp.Or(req.MaxTokens, usualReply), window/replyShare)
}
