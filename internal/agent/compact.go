package agent

import (
	"log/slog"
	"slices"

	"leather/internal/agent/paging"
	"leather/llm"
)

const (
	summariser = "You condense conversations. Write a short summary of the one you are given. " +
		"Keep what was asked, every fact, name, number and decision that may matter later, and what tools returned."
	summaryPurpose     = "Do not do the work below. It will be done from your summary, so keep all that it needs."
	summaryRequest     = "Summarise our conversation so far."
	summaryTemperature = 0.3
	// minClipBytes is the least that is left of a text that had to be clipped.
	minClipBytes = 256
)

// fit makes the conversation smaller if it has reached its threshold, and drops nothing that the model has not read.
// What cannot be made smaller is sent whole, as the server may hold more than we were told.
func (r *run) fit(t *turn, offer toolList, refused bool) error {
	size := func(c conversation) int { return r.window.correct(c.tokens() + offer.tokens) }
	if !refused && size(r.conv) < r.window.target() {
		return nil
	}
	system, old, recent := r.conv.split()
	// A summary of little, or of a summary, would cost a call and free nothing.
	summarised := len(old) > 0 && old[len(old)-1].turn == 0
	little := size(r.conv) <= r.window.room() && r.window.correct(old.tokens()) < r.window.size/32
	if len(old) > 0 && (refused || !summarised && !little) {
		summary, err := r.summarise(old, r.window.target()-size(slices.Concat(system, recent)))
		if err != nil {
			return err
		}
		r.conv = slices.Concat(system, summary, recent)
		r.observe(Event{Kind: EventCompact, Tokens: size(r.conv)})
	}
	if t.inputs && size(r.conv) > r.window.room() {
		if err := r.refitInputs(t, offer); err != nil {
			return err
		}
	}
	if over := size(r.conv) - r.window.room(); refused && over > 0 {
		r.repageResults(r.window.bytes(over))
	}
	return nil
}

// refitInputs writes the prompt that holds the inputs again, for the window as it is now known.
func (r *run) refitInputs(t *turn, offer toolList) error {
	at := slices.IndexFunc(r.conv, func(e entry) bool { return e.turn == r.turns && e.Role == llm.User })
	if at < 0 || r.inputState.byTools && t.replied {
		// A summary stands for it, or the model already knows the pages by their numbers.
		return nil
	}
	text, err := r.withInputs(t, offer)
	if err != nil || text == r.conv[at].Content {
		return err
	}
	r.turnRecord().Prompt = r.scrub(text)
	r.journal.addDerived(Step{Kind: StepPrompt, Turn: r.turns, Text: r.turnRecord().Prompt})
	r.conv[at] = newEntry(llm.Message{Role: llm.User, Content: text, Images: r.inputState.images()}, r.turns)
	return nil
}

// summarise returns an exchange that stands for old, in about free tokens if the model can be that brief.
func (r *run) summarise(old conversation, free int) (conversation, error) {
	r.log(slog.LevelDebug, "summarising the conversation", "messages", len(old), "tokens", old.tokens())
	limit := r.window.bytes(max(free*3/4, r.window.size/16))
	text := old.text()
	for again := true; again; {
		parts, err := r.summariseParts(text)
		if err != nil {
			return nil, err
		}
		shorter := paragraphs(parts...)
		again = len(parts) > 1 && len(shorter) > limit && len(shorter) < len(text)
		text = shorter
	}
	var summary conversation
	summary.add(llm.Message{Role: llm.User, Content: summaryRequest}, 0)
	summary.add(llm.Message{Role: llm.Assistant, Content: text}, 0)
	return summary, nil
}

// summariseParts returns a summary of each part of a text, in as few parts as requests can hold.
func (r *run) summariseParts(text string) (summaries []string, err error) {
	capacity := func() int {
		tokens := r.window.room() - r.window.correct(estimate(len(r.summaryBrief()))+2*messageTokens)
		return max(r.window.bytes(tokens)*9/10, minPageBytes)
	}
	size := capacity()
	parts := paging.New("", "", []byte(text), size)
	for n := 1; n <= parts.Pages(); {
		part, _ := parts.Cut(n)
		step, err := r.askForSummary(part.Content)
		switch {
		case err != nil:
			return nil, err
		case step.Kind != StepOverflow:
			summaries = append(summaries, step.Reply.Message.Content)
			n++
		case size == minPageBytes:
			return nil, r.tooLarge(step)
		default:
			size = max(min(capacity(), part.SizeBytes*9/10), minPageBytes)
			parts.Recut(n, size)
		}
	}
	return summaries, nil
}

// summaryBrief returns the summariser's system prompt. It shows the work that remains, so that the summary keeps what that needs.
func (r *run) summaryBrief() string {
	limit := max(r.window.bytes(r.window.size/16), minClipBytes)
	work := paragraphs(clip(r.inputState.notes.system, limit), clip(r.taskText(), limit))
	if work == "" {
		return summariser
	}
	return paragraphs(summariser, summaryPurpose, work)
}

// askForSummary returns a whole summary, or the refusal of its request. An empty or cut-off one is asked for once more.
func (r *run) askForSummary(text string) (*Step, error) {
	var ask conversation
	ask.add(llm.Message{Role: llm.System, Content: r.summaryBrief()}, 0)
	ask.add(llm.Message{Role: llm.User, Content: text}, 0)
	size := r.window.reserve
	for retried := false; ; retried = true {
		q := r.newModelRequest(ask, toolList{}, size)
		if q.Temperature != nil {
			// Only then is the model known to take a temperature.
			q.Temperature = new(summaryTemperature)
		}
		step, err := r.complete(StepSummary, q)
		if err != nil || step.Kind == StepOverflow {
			return step, err
		}
		if step.Reply.Finish != llm.FinishLength && noteIn(step.Reply) != "" {
			return step, nil
		}
		if retried {
			return nil, terminalf("the conversation has filled the window, and the model gave no summary of it (finish reason %s)",
				step.Reply.Finish)
		}
		size *= 2
	}
}
