package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// messagesChunk is a whole answer or one event of a stream.
type messagesChunk struct {
	Type       string            `json:"type"`
	Error      json.RawMessage   `json:"error"`
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      messagesUsage     `json:"usage"`

	Message struct {
		Usage messagesUsage `json:"usage"`
	} `json:"message"`
	Index int             `json:"index"`
	Block json.RawMessage `json:"content_block"`
	Delta struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
}

type messagesUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

// partialBlock is a content block as it started, and what deltas have added.
type partialBlock struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage

	raw   json.RawMessage
	added strings.Builder // text, thinking or input, by the block's type
}

// messagesAnswer is the [decoder] of the Messages API.
type messagesAnswer struct {
	blocks  []*partialBlock
	indexed map[int]*partialBlock
	stop    string
	usage   messagesUsage
	events  int // those that began or added to a block
}

func (a *messagesAnswer) finished() bool { return a.stop != "" }

func (a *messagesAnswer) progress() int { return a.events }

// parse decodes data and takes from it what any kind of chunk may carry.
func (a *messagesAnswer) parse(data []byte) (*messagesChunk, error) {
	var chunk messagesChunk
	err := json.Unmarshal(data, &chunk)
	if isSet(chunk.Error) {
		return nil, refusalIn(chunk.Error)
	}
	a.stop = cmp.Or(chunk.StopReason, chunk.Delta.StopReason, a.stop)
	u := cmp.Or(chunk.Usage, chunk.Message.Usage)
	a.usage = messagesUsage{
		cmp.Or(u.Input, a.usage.Input), cmp.Or(u.CacheWrite, a.usage.CacheWrite),
		cmp.Or(u.CacheRead, a.usage.CacheRead), cmp.Or(u.Output, a.usage.Output),
	}
	return &chunk, err
}

func (a *messagesAnswer) start(index int, raw json.RawMessage) error {
	b := &partialBlock{raw: raw}
	if a.indexed == nil {
		a.indexed = map[int]*partialBlock{}
	}
	a.blocks = append(a.blocks, b)
	a.indexed[index] = b
	return json.Unmarshal(raw, b)
}

func (a *messagesAnswer) whole(data []byte) error {
	chunk, err := a.parse(data)
	if err != nil {
		return err
	}
	if chunk.Content == nil && !a.finished() {
		return errors.New("it has no content")
	}
	for i, raw := range chunk.Content {
		if err := a.start(i, raw); err != nil {
			return err
		}
	}
	return nil
}

func (a *messagesAnswer) event(data []byte) (bool, error) {
	chunk, err := a.parse(data)
	if err != nil {
		return false, err
	}
	switch chunk.Type {
	case "content_block_start":
		a.events++
		return false, a.start(chunk.Index, chunk.Block)
	case "content_block_delta":
		b, d := a.indexed[chunk.Index], chunk.Delta
		if b == nil {
			return false, fmt.Errorf("block %d was never started", chunk.Index)
		}
		b.added.WriteString(d.Text + d.Thinking + d.PartialJSON)
		b.Signature += d.Signature
		b.raw = nil
		a.events++
	}
	return chunk.Type == "message_stop", nil
}

func (a *messagesAnswer) hasReasoning() bool {
	return slices.ContainsFunc(a.blocks, func(b *partialBlock) bool { return b.Type == "thinking" })
}

func (a *messagesAnswer) text() (text string) {
	for _, b := range a.blocks {
		if b.Type == "text" {
			text += b.Text + b.added.String()
		}
	}
	return text
}

var stopReasons = map[string]string{
	"end_turn":                      FinishStop,
	"stop_sequence":                 FinishStop,
	"tool_use":                      FinishToolCalls,
	"max_tokens":                    FinishLength,
	"model_context_window_exceeded": FinishLength,
}

func (a *messagesAnswer) reply(req Request, from origin) *Reply {
	reply := &Reply{Finish: cmp.Or(stopReasons[a.stop], a.stop)}
	reply.Usage.PromptTokens = a.usage.Input + a.usage.CacheWrite + a.usage.CacheRead
	reply.Usage.CachedTokens = a.usage.CacheRead
	reply.Usage.CompletionTokens = a.usage.Output
	m := &reply.Message
	var thinking []json.RawMessage
	for _, b := range a.blocks {
		switch b.Type {
		case "tool_use":
			m.ToolCalls = append(m.ToolCalls, newCall(b.ID, b.Name, cmp.Or(b.added.String(), string(b.Input))))
		case "thinking", "redacted_thinking":
			text := b.Thinking + b.added.String()
			m.Reasoning += text
			if b.raw == nil {
				b.raw, _ = json.Marshal(map[string]string{"type": b.Type, "thinking": text, "signature": b.Signature})
			}
			thinking = append(thinking, b.raw)
		}
	}
	// Local servers offer this API too, and leave reasoning and calls in the text.
	m.Content = a.text()
	reply.interpret(req)
	m.attach(from, attachment{Blocks: thinking})
	return reply
}
