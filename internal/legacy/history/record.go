// Package history keeps runs as classic leather's run records: the newest in
// memory, for its HTTP routes, and with persist_runs all of them in rotated
// JSON Lines files. The store's runs and journals do not depend on it.
package history

import (
	"leather/internal/agent"
	"leather/internal/base/textx"
	"leather/internal/work"
)

// The statuses of a [Record].
const (
	Success = "success"
	Error   = "error"
)

// Record is one attempt at a run. A failure has no turns and no tokens.
type Record struct {
	// Agent is the name of the job.
	Agent string `json:"agent_name"`
	Time  struct {
		Start      int64 `json:"start_ts"`
		DurationMS int64 `json:"duration_ms"`
	} `json:"time"`
	Status string `json:"status"`
	Tokens struct {
		Prompt   int64 `json:"prompt"`
		Response int64 `json:"response"`
		Total    int64 `json:"total"`
	} `json:"tokens"`
	Error        string `json:"error,omitempty"`
	SystemPrompt string `json:"system_prompt,omitempty"`
	Turns        []turn `json:"turns,omitempty"`
	LastResponse string `json:"last_response,omitempty"`
}

type turn struct {
	Prompt           string     `json:"prompt"`
	Response         string     `json:"response"`
	PromptTokens     int64      `json:"prompt_tokens,omitempty"`
	CompletionTokens int64      `json:"completion_tokens,omitempty"`
	TotalTokens      int64      `json:"total_tokens,omitempty"`
	ToolCalls        []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Name       string `json:"name"`
	Args       string `json:"args,omitempty"`
	Content    string `json:"content,omitempty"`
	Error      string `json:"error,omitempty"`
	Replayed   bool   `json:"replayed,omitempty"`
	DurationMS int64  `json:"duration_ms,omitempty"`
}

func (o Options) record(r work.Report) Record {
	rec := Record{Agent: r.Definition.Name, Status: Success, SystemPrompt: o.Scrub(r.Result.SystemPrompt)}
	rec.Time.Start = r.Started.Unix()
	rec.Time.DurationMS = r.Elapsed.Milliseconds()
	if r.Err != nil {
		rec.Status, rec.Error = Error, o.Scrub(r.Err.Error())
		return rec
	}
	usage := r.Result.Usage
	rec.Tokens.Prompt = usage.PromptTokens
	rec.Tokens.Response = usage.CompletionTokens
	rec.Tokens.Total = usage.Total()
	rec.LastResponse = o.Scrub(r.Result.Output)
	for _, t := range r.Result.Turns {
		rec.Turns = append(rec.Turns, turn{
			Prompt: o.Scrub(t.Prompt), Response: o.Scrub(t.Response), ToolCalls: o.toolCalls(t.ToolCalls),
			PromptTokens: t.Usage.PromptTokens, CompletionTokens: t.Usage.CompletionTokens, TotalTokens: t.Usage.Total(),
		})
	}
	return rec
}

// toolCalls redacts before it cuts, as half a secret would no longer be recognised.
func (o Options) toolCalls(calls []agent.ToolRecord) (kept []toolCall) {
	if o.ToolCap == 0 {
		return nil
	}
	for _, c := range calls {
		kept = append(kept, toolCall{
			Name: c.Name, Args: cut(redact(o.Scrub(c.Args)), o.ToolCap), Content: cut(o.Scrub(c.Content), o.ToolCap),
			Error: o.Scrub(c.Error), Replayed: c.Replayed, DurationMS: c.Duration.Milliseconds(),
		})
	}
	return kept
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return textx.Head(text, limit) + "…[capped]"
}
