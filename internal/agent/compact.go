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
	summaryTemperature = 0.3
	// minClipBytes is the least that is left of a text that had to be clipped.
	minClipBytes = 256
)

// fit compacts the conversation if it has reached its threshold. What cannot be
// compacted is sent whole, as the server may hold more than we were told, until it has refused.
func (r *run) fit(offer offer, refused bool) error {
	size := func(c conversation) int { return r.window.correct(c.tokens() + offer.tokens) }
	if !refused && size(r.talk) < r.window.target() {
		return nil
	}
	system, old, recent := r.talk.split()
	// A summary of little, or of a summary, would cost a call and free nothing.
	summarised := len(old) > 0 && old[len(old)-1].turn == 0
	little := size(r.talk) <= r.window.room() && r.window.correct(old.tokens()) < r.window.size/32
	if len(old) > 0 && (refused || !summarised && !little) {
		free := r.window.target() - size(slices.Concat(system, recent))
		summary, err := r.summarise(old, free)
		switch {
		case err != nil:
			return err
		case summary == nil:
			r.talk = r.talk.truncate(estimate(r.window.bytes(free)) / 2)
		default:
			r.talk = slices.Concat(system, summary, recent)
		}
		r.observe(Event{Kind: EventCompact, Tokens: size(r.talk)})
	}
	if over := size(r.talk) - r.window.room(); refused && over > 0 {
		r.talk.clipResults(r.window.bytes(over))
	}
	return nil
}

// summarise returns an exchange that stands for old in about free tokens, or nil if the model gave none.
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
		return nil, nil
	}
	limit = r.window.bytes(max(free*3/4, r.window.size/16))
	var summary conversation
	summary.add(llm.Message{Role: llm.User, Content: summaryRequest}, 0)
	summary.add(llm.Message{Role: llm.Assistant, Content: clip(step.Reply.Message.Content, max(limit, minClipBytes))}, 0)
	return summary, nil
}

// truncate drops the oldest exchanges, whole, until those that can be compacted fit in that many tokens.
func (c conversation) truncate(tokens int) (kept conversation) {
	prompt, start := c.newest()
	for i := start - 1; i >= 0; i-- {
		if i == prompt || c[i].Role == llm.System {
			continue
		}
		if tokens -= c[i].tokens; tokens < 0 {
			break
		}
		// What is kept must open with a user message.
		if c[i].Role == llm.User || c[i].Role == llm.Assistant && i > prompt {
			start = i
		}
	}
	for i, e := range c {
		if e.Role == llm.System || i == prompt || i >= start {
			kept = append(kept, e)
		}
	}
	return kept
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
