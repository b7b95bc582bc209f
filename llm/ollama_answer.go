package llm

import (
	"encoding/json"
	"errors"
	"strings"

	"leather/api"
)

// ollamaChunk is one line of a stream. A whole answer is a stream of one.
// Ollama does not report cached tokens, so its cached share is always zero.
type ollamaChunk struct {
	Error      json.RawMessage `json:"error"`
	Message    ollamaMessage   `json:"message"`
	Done       *bool           `json:"done"`
	DoneReason string          `json:"done_reason"`
	Prompt     int64           `json:"prompt_eval_count"`
	Completion int64           `json:"eval_count"`
}

// ollamaAnswer is the [decoder] of Ollama's chat API.
type ollamaAnswer struct {
	content, reasoning strings.Builder
	calls              []ToolCall
	done               bool
	finish             string
	usage              api.Usage
}

func (a *ollamaAnswer) finished() bool { return a.done }

func (a *ollamaAnswer) progress() int { return a.content.Len() + a.reasoning.Len() + len(a.calls) }

func (a *ollamaAnswer) hasReasoning() bool { return a.reasoning.Len() > 0 }

func (a *ollamaAnswer) text() string { return a.content.String() }

func (a *ollamaAnswer) whole(data []byte) error {
	_, err := a.event(data)
	return err
}

func (a *ollamaAnswer) event(data []byte) (bool, error) {
	var chunk ollamaChunk
	err := json.Unmarshal(data, &chunk)
	if isSet(chunk.Error) {
		return false, refusalIn(chunk.Error)
	}
	if err != nil {
		return false, err
	}
	if chunk.Done == nil {
		return false, errors.New("it does not say whether it is done")
	}
	a.content.WriteString(chunk.Message.Content)
	a.reasoning.WriteString(chunk.Message.Thinking)
	for _, call := range chunk.Message.ToolCalls {
		a.calls = append(a.calls, newCall(call.ID, call.Function.Name, string(call.Function.Arguments)))
	}
	a.done, a.finish = *chunk.Done, chunk.DoneReason
	a.usage = api.Usage{PromptTokens: chunk.Prompt, CompletionTokens: chunk.Completion}
	return a.done, checkCalls(len(a.calls))
}

func (a *ollamaAnswer) reply(req Request, from origin) *Reply {
	m := Message{Content: a.content.String(), Reasoning: a.reasoning.String(), ToolCalls: a.calls}
	reply := &Reply{Message: m, Finish: a.finish, Usage: a.usage}
	reply.interpret(req)
	reply.Message.attach(from, attachment{})
	return reply
}
