package agent

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"

	"leather/llm"
)

const (
	summariser = "You condense conversations. Write a short summary of the one you are given. " +
		"Keep what was asked, every fact, name, number and decision that may matter later, and what tools returned."
	summaryRequest     = "Summarise our conversation so far."
	truncationNotice   = "Earlier messages were dropped to make room. Continue from here."
	summaryTemperature = 0.3
	// minClipBytes is the least that is left of a text that had to be clipped.
	minClipBytes = 256
)

// fit compacts the conversation if it has reached its threshold. What cannot be
// compacted is sent whole, as the server may hold more than we were told, until it has refused.
func (r *run) fit(offer offer, refused bool) error {
	size := func(c conversation) int { return r.window.correct(c.tokens() + offer.tokens) }
	if size(r.talk) < r.window.target() {
		return nil
	}
	system, old, recent := r.talk.split()
	// A summary of little, or of a summary, would cost a call and free nothing.
	summarised := len(old) > 0 && old[len(old)-1].turn == 0
	if len(old) > 0 && (refused || !summarised && (old.tokens() > r.window.size/32 || r.window.offset > 0 || size(r.talk) > r.window.room())) {
		free := r.window.target() - size(slices.Concat(system, recent))
		shorter, err := r.summarise(old, free)
		if err != nil {
			return err
		}
		r.talk = slices.Concat(system, shorter, recent)
	}
	if over := size(r.talk) - r.window.room(); refused && over > 0 {
		r.talk.clipResults(r.window.bytes(over))
	}
	return nil
}

// summarise returns what stands for old in about free tokens: a summary, or failing that its newest part.
func (r *run) summarise(old conversation, free int) (conversation, error) {
	var ask conversation
	ask.add(llm.Message{Role: llm.System, Content: summariser}, 0)
	limit := r.window.bytes(r.window.room()-ask.tokens()) * 9 / 10
	ask.add(llm.Message{Role: llm.User, Content: clip(old.text(), max(limit, minClipBytes))}, 0)
	q := r.question(ask, offer{}, r.window.reserve)
	if q.Temperature != nil {
		// Only then is the model known to take a temperature.
		q.Temperature = new(summaryTemperature)
	}
	r.log(slog.LevelDebug, "summarising the conversation", "messages", len(old), "tokens", old.tokens())
	step, err := r.complete(StepSummary, q)
	if err != nil {
		return nil, err
	}
	if step.Reply == nil || strings.TrimSpace(step.Reply.Message.Content) == "" {
		r.log(slog.LevelWarn, "summary failed, dropping the oldest messages", "error", cmp.Or(step.Error, "the reply was empty"))
		return old.newest(estimate(r.window.bytes(free)) / 2), nil
	}
	limit = r.window.bytes(max(free*3/4, r.window.size/16))
	var summary conversation
	summary.add(llm.Message{Role: llm.User, Content: summaryRequest}, 0)
	summary.add(llm.Message{Role: llm.Assistant, Content: clip(step.Reply.Message.Content, max(limit, minClipBytes))}, 0)
	return summary, nil
}

// newest returns as many whole exchanges from the end as fit in that many tokens.
func (c conversation) newest(tokens int) conversation {
	start := len(c)
	for i := len(c) - 1; i >= 0; i-- {
		if tokens -= c[i].tokens; tokens < 0 {
			break
		}
		if c[i].Role != llm.ToolResult {
			start = i
		}
	}
	if start == len(c) || c[start].Role == llm.User {
		return c[start:]
	}
	return slices.Concat(conversation{newEntry(llm.Message{Role: llm.User, Content: truncationNotice}, 0)}, c[start:])
}

// clipResults takes about that many bytes out of the tool results, from each by its size.
func (c conversation) clipResults(bytes int) {
	total := 0
	for _, e := range c {
		if e.Role == llm.ToolResult {
			total += len(e.Content)
		}
	}
	for i, e := range c {
		if e.Role == llm.ToolResult && total > 0 {
			left := float64(len(e.Content)) * (0.9 - float64(bytes)/float64(total))
			e.Content = clip(e.Content, max(int(left), minClipBytes))
			c[i] = newEntry(e.Message, e.turn)
		}
	}
}
