package agent

import (
	"time"

	"leather/api"
	"leather/internal/agent/paging"
	"leather/llm"
)

// The kinds of [Event], with the fields that each sets besides Turn.
const (
	EventTurn       = "turn"       // Text is the prompt; Vars
	EventSkill      = "skill"      // Name; Text is what it adds to the system prompt
	EventContext    = "context"    // Request, as it is sent; Tokens
	EventReply      = "reply"      // Text, Usage, Duration
	EventAnswer     = "answer"     // Text is the turn's answer; Usage
	EventToolCall   = "toolCall"   // Name, CallID, Unknown; Text is the arguments
	EventToolResult = "toolResult" // Name, Text or Error, Replayed, Duration
	EventExtract    = "extract"    // Name is the variable; Text
	EventCut        = "cut"        // Cut
	EventCompact    = "compact"    // Tokens is the size that is left
	EventWrapUp     = "wrapUp"     // the turn is out of tool rounds
)

// Event is something that a run just did. Its texts hold no secrets.
type Event struct {
	Kind string
	// Turn counts from 1.
	Turn              int
	Name, Text, Error string
	CallID            string
	// Unknown marks a call of a tool that was not offered.
	Unknown  bool
	Replayed bool
	Vars     map[string]string
	Request  *llm.Request
	// Tokens is the estimated size of Request.
	Tokens   int
	Usage    api.Usage
	Duration time.Duration
	Cut      *paging.Cut
}

// Reading reports whether an event changes the page of a long text that the run is on. That is 0 once it turns to other things.
func (e Event) Reading() (page, pages int, changed bool) {
	if e.Kind == EventCut && e.Cut.TotalPages > 1 {
		return e.Cut.PageNumber, e.Cut.TotalPages, true
	}
	return 0, 0, e.Kind == EventAnswer || e.Kind == EventToolCall && !IsPagingTool(e.Name)
}

// observe passes on a copy of e that has been scrubbed.
func (r *run) observe(e Event) {
	if r.observer.OnEvent == nil || !r.journal.live() {
		return
	}
	e.Turn = r.turns
	e.Text = r.scrub(e.Text)
	if e.Vars != nil {
		vars := make(map[string]string, len(e.Vars))
		for name, value := range e.Vars {
			vars[name] = r.scrub(value)
		}
		e.Vars = vars
	}
	if e.Request != nil {
		req := *e.Request
		req.Messages = make([]llm.Message, len(req.Messages))
		for i, m := range e.Request.Messages {
			m.Content = r.scrub(m.Content)
			req.Messages[i] = m
		}
		e.Request = &req
	}
	if e.Cut != nil {
		cut := *e.Cut
		cut.Content = r.scrub(cut.Content)
		e.Cut = &cut
	}
	r.observer.OnEvent(e)
}
