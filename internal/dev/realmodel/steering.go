package realmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// A ToolCall is a call that a test needs the model to make.
type ToolCall struct {
	Name      string
	Arguments map[string]string
}

// Steering gets tool calls out of a model that seldom makes one unaided.
type Steering struct {
	// Calls replace the server's reply, if the server accepts the request.
	Calls []ToolCall
	// Example shows the model the Calls instead, as its earlier answers to the
	// same question. The reply is then the model's own, as the server parsed it.
	Example bool
}

// Steer applies to the next request that offers tools and has not been steered.
func (p *Proxy) Steer(steering Steering) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steering = append(p.steering, steering)
}

func (p *Proxy) takeSteering(request object) Steering {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request["tools"] == nil || len(p.steering) == 0 {
		return Steering{}
	}
	next := p.steering[0]
	p.steering = p.steering[1:]
	return next
}

// addExamples puts an exchange for each call before the request's last message, and turns sampling off.
func (s Steering) addExamples(path string, request object) {
	var messages []any
	if err := json.Unmarshal(request["messages"], &messages); err != nil || len(messages) == 0 {
		return // The server will refuse it.
	}
	last := len(messages) - 1
	var examples []any
	for i, call := range s.Calls {
		answer := map[string]any{"role": "assistant", "content": "", "tool_calls": []any{call.wire(path, i)}}
		examples = append(examples, messages[last], answer)
	}
	request.set("messages", slices.Insert(messages, last, examples...))
	if path == OllamaPath {
		setOption(request, "temperature", 0)
	} else {
		request.set("temperature", 0)
	}
}

// answer writes the calls in place of the server's reply, with the server's count of tokens.
func (s Steering) answer(w http.ResponseWriter, call Call) {
	w.Header().Set("Content-Type", "application/json")
	if call.Refused() {
		w.WriteHeader(call.Status)
		_, _ = w.Write(call.Reply)
		return
	}
	var calls []any
	for i, toolCall := range s.Calls {
		calls = append(calls, toolCall.wire(call.Path, i))
	}
	message := map[string]any{"role": "assistant", "content": "", "tool_calls": calls}
	reply := object{}
	if call.Path == OllamaPath {
		reply.set("message", message)
		reply.set("done", true)
		reply.set("done_reason", "stop")
		reply.set("prompt_eval_count", call.PromptTokens())
		reply.set("eval_count", call.CompletionTokens())
	} else {
		reply.set("choices", []map[string]any{{"message": message, "finish_reason": "tool_calls"}})
		reply.set("usage", map[string]int{"prompt_tokens": call.PromptTokens(), "completion_tokens": call.CompletionTokens()})
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// wire returns the call in the protocol of a path. Its id has the nine letters and digits that Mistral's templates demand.
func (c ToolCall) wire(path string, index int) map[string]any {
	var arguments any = c.Arguments
	if path == OpenAIPath {
		text, _ := json.Marshal(c.Arguments) // It holds only text.
		arguments = string(text)
	}
	function := map[string]any{"name": c.Name, "arguments": arguments}
	return map[string]any{"id": fmt.Sprintf("call%05d", index), "type": "function", "function": function}
}
