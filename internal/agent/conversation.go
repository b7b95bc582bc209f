package agent

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode/utf8"

	"leather/internal/base/textx"
	"leather/llm"
)

// entry is a message with its estimated cost.
type entry struct {
	llm.Message
	// turn is 0 for system messages and summaries.
	turn     int
	tokens   int
	checksum uint32
}

func newEntry(m llm.Message, turn int) entry {
	const callFraming = 80 // bytes of JSON around a call, its id included
	text := m.Content + m.Reasoning
	for _, call := range m.ToolCalls {
		text += call.Name + textx.CanonicalJSON(call.Arguments)
	}
	checksum := crc32.ChecksumIEEE([]byte(text))
	for _, image := range m.Images {
		checksum = crc32.Update(checksum, crc32.IEEETable, image.Data)
	}
	return entry{
		Message: m, turn: turn, checksum: checksum,
		tokens: messageTokens + estimate(len(text)+callFraming*len(m.ToolCalls)) + llm.ImageTokens(m.Images),
	}
}

// conversation is what the model is sent.
type conversation []entry

func (c *conversation) add(m llm.Message, turn int) { *c = append(*c, newEntry(m, turn)) }

func (c conversation) tokens() int {
	total := 0
	for _, e := range c {
		total += e.tokens
	}
	return total
}

// clear forgets everything but the run's own system message, if it has one.
func (c *conversation) clear(hasSystem bool) {
	if hasSystem {
		*c = (*c)[:1]
	} else {
		*c = nil
	}
}

// newest returns the index of the newest prompt, and of the newest exchange after it or else the end.
func (c conversation) newest() (prompt, exchange int) {
	for i, e := range c {
		switch e.Role {
		case llm.User:
			prompt = i
			exchange = len(c)
		case llm.Assistant:
			exchange = i
		}
	}
	return prompt, exchange
}

// split parts the conversation into the system messages, what can be
// compacted, and what cannot: the newest prompt and exchange.
func (c conversation) split() (system, old, recent conversation) {
	prompt, exchange := c.newest()
	for i, e := range c {
		switch {
		case e.Role == llm.System:
			system = append(system, e)
		case i == prompt || i >= exchange:
			recent = append(recent, e)
		default:
			old = append(old, e)
		}
	}
	return system, old, recent
}

// text writes the conversation out for a model to summarise.
func (c conversation) text() string {
	var b strings.Builder
	for _, e := range c {
		fmt.Fprintf(&b, "%s: %s\n", e.Role, e.Content)
		for _, call := range e.ToolCalls {
			fmt.Fprintf(&b, "(calls %s %s)\n", call.Name, textx.CanonicalJSON(call.Arguments))
		}
	}
	return b.String()
}

// clip cuts the middle out of a text that is longer than about limit bytes, and says so.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head := limit / 2
	tail := len(text) - limit/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s[… %d bytes left out …]%s", text[:head], tail-head, text[tail:])
}
