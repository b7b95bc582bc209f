package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

// chatChunk is a whole answer or one event of a stream; they differ only in
// whether a choice holds a message or a delta.
type chatChunk struct {
	Error   json.RawMessage `json:"error"`
	Choices []struct {
		Message *chatDelta      `json:"message"`
		Delta   *chatDelta      `json:"delta"`
		Finish  string          `json:"finish_reason"`
		Error   json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage chatUsage `json:"usage"`
	// Timings and PromptProgress are llama.cpp's.
	Timings struct {
		Cached int64 `json:"cache_n"`
	} `json:"timings"`
	PromptProgress json.RawMessage `json:"prompt_progress"`
}

type chatUsage struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
	CacheHits  int64 `json:"prompt_cache_hit_tokens"`
	Details    struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type chatDelta struct {
	Content          looseText   `json:"content"`
	Refusal          looseText   `json:"refusal"`
	ReasoningContent looseText   `json:"reasoning_content"`
	Reasoning        looseText   `json:"reasoning"`
	ToolCalls        []callDelta `json:"tool_calls"`

	Details []reasoningDetail `json:"reasoning_details"`
	Extra   json.RawMessage   `json:"extra_content"`
}

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// looseText is a string, null, or a list of parts of which the text ones count.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "text" {
			*t += looseText(part.Text)
		}
	}
	return err
}

// chatAnswer is the [decoder] of chat completions.
type chatAnswer struct {
	content, reasoning strings.Builder
	attached           attachment
	calls              []*partialCall
	chosen, refused    bool
	finish             string
	usage              api.Usage
	events             int // those that brought part of the reply, or word of the prompt being read
}

type partialCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (a *chatAnswer) whole(data []byte) error {
	err := a.add(data, false)
	if err == nil && !a.chosen {
		return errors.New("it has no choices")
	}
	return err
}

func (a *chatAnswer) event(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	return false, a.add(data, true)
}

func (a *chatAnswer) finished() bool { return a.finish != "" }

func (a *chatAnswer) progress() int { return a.events }

func (a *chatAnswer) hasReasoning() bool { return a.reasoning.Len() > 0 }

func (a *chatAnswer) text() string { return a.content.String() }

func (a *chatAnswer) add(data []byte, streamed bool) error {
	var chunk chatChunk
	err := json.Unmarshal(data, &chunk)
	if isSet(chunk.Error) {
		return refusalIn(chunk.Error)
	}
	if err != nil {
		return err
	}
	a.count(chunk)
	if isSet(chunk.PromptProgress) {
		a.events++
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if isSet(choice.Error) {
		return refusalIn(choice.Error)
	}
	if choice.Finish == "error" {
		return &refusal{status: http.StatusOK, Message: "the server failed partway through the reply"}
	}
	a.chosen = true
	a.finish = cmp.Or(choice.Finish, a.finish)
	delta := cmp.Or(choice.Message, choice.Delta, &chatDelta{})
	if streamed {
		delta = cmp.Or(choice.Delta, delta)
	}
	return a.addDelta(delta, streamed)
}

// count keeps the latest of each figure, as servers spread them over the events.
func (a *chatAnswer) count(chunk chatChunk) {
	u := chunk.Usage
	if u.Prompt > 0 {
		// Some servers count thinking in the total alone.
		u.Completion = max(u.Completion, u.Total-u.Prompt)
	}
	a.usage.PromptTokens = cmp.Or(u.Prompt, a.usage.PromptTokens)
	a.usage.CompletionTokens = cmp.Or(u.Completion, a.usage.CompletionTokens)
	a.usage.CachedTokens = cmp.Or(u.Details.Cached, u.CacheHits, chunk.Timings.Cached, a.usage.CachedTokens)
}

func (a *chatAnswer) addDelta(delta *chatDelta, streamed bool) error {
	content := cmp.Or(delta.Content, delta.Refusal)
	reasoning := cmp.Or(delta.ReasoningContent, delta.Reasoning)
	if content != "" || reasoning != "" || len(delta.ToolCalls) > 0 || len(delta.Details) > 0 {
		a.events++
	}
	a.refused = a.refused || delta.Refusal != ""
	a.content.WriteString(string(content))
	a.reasoning.WriteString(string(reasoning))
	if delta.ReasoningContent == "" && delta.Reasoning != "" {
		a.attached.InReasoningField = true
	}
	if isSet(delta.Extra) {
		a.attached.Extra = delta.Extra
	}
	for _, detail := range delta.Details {
		a.attached.addDetail(detail, streamed)
	}
	for _, d := range delta.ToolCalls {
		call := a.continued(d)
		if call == nil || !streamed {
			call = &partialCall{index: d.Index, id: d.ID}
			a.calls = append(a.calls, call)
		}
		if err := checkCalls(len(a.calls)); err != nil {
			return err
		}
		call.name = cmp.Or(call.name, d.Function.Name)
		call.arguments = append(call.arguments, textx.FromJSON(d.Function.Arguments)...)
		if isSet(d.Extra) {
			call.extra = d.Extra
		}
	}
	return nil
}

// continued returns the call that d adds to, or nil if d starts one. The id
// decides, else the index, else it is the last call.
func (a *chatAnswer) continued(d callDelta) *partialCall {
	for _, call := range slices.Backward(a.calls) {
		if d.ID != "" && d.ID != call.id || d.ID == "" && d.Index != nil && call.index != nil && *d.Index != *call.index {
			continue
		}
		// Where ids and indexes tell nothing, a name after whole arguments is the next call.
		if d.Function.Name != "" && json.Valid(call.arguments) &&
			(d.Function.Name != call.name || textx.FromJSON(d.Function.Arguments) != "") {
			return nil
		}
		return call
	}
	return nil
}

func (a *chatAnswer) reply(req Request, from origin) *Reply {
	m := Message{Content: a.content.String(), Reasoning: a.reasoning.String()}
	for _, call := range a.calls {
		m.ToolCalls = append(m.ToolCalls, newCall(call.id, call.name, string(call.arguments)))
	}
	reply := &Reply{Message: m, Finish: a.finish, Usage: a.usage}
	if a.refused {
		reply.Finish = "refusal"
	}
	reply.interpret(req)
	for i, call := range a.calls {
		a.attached.addCallExtra(reply.Message.ToolCalls[i].ID, call.extra)
	}
	reply.Message.attach(from, a.attached)
	return reply
}
