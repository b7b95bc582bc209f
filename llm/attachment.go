package llm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"leather/internal/base/textx"
)

// An origin identifies a model at an endpoint. It is a hash, because journals keep it and a URL may hold credentials.
type origin string

func (e *endpoint) origin(model string) origin {
	sum := sha256.Sum256([]byte(e.host + e.root.Path + " " + model))
	return origin(fmt.Sprintf("%x", sum[:6]))
}

// An attachment is what a provider added to a reply and wants back. It is stored in [Message.Opaque].
type attachment struct {
	// From is empty in journals that did not record it.
	From origin `json:"from"`
	// InReasoningField says that the reasoning came as "reasoning". Strict servers refuse it as "reasoning_content".
	InReasoningField bool `json:"inReasoningField,omitempty"`
	// Blocks are the thinking blocks of the Messages API.
	Blocks []json.RawMessage `json:"blocks,omitempty"`
	// Details is "reasoning_details".
	Details []reasoningDetail `json:"details,omitempty"`
	// Extra is the message's "extra_content", and CallExtras is that of each call, by id.
	Extra      json.RawMessage            `json:"extra,omitempty"`
	CallExtras map[string]json.RawMessage `json:"callExtras,omitempty"`
}

type reasoningDetail map[string]json.RawMessage

// addDetail adds an entry. A stream sends an entry's text in pieces, and its signature covers the whole.
func (a *attachment) addDetail(next reasoningDetail, streamed bool) {
	if !streamed || len(a.Details) == 0 || !a.Details[len(a.Details)-1].continuedBy(next) {
		a.Details = append(a.Details, next)
		return
	}
	last := a.Details[len(a.Details)-1]
	for key, value := range next {
		switch {
		case !isSet(value):
		case key == "text" || key == "summary":
			last[key] = encode(textx.FromJSON(last[key]) + textx.FromJSON(value))
		default:
			last[key] = value
		}
	}
}

func (d reasoningDetail) continuedBy(next reasoningDetail) bool {
	same := func(key string) bool { return string(d[key]) == string(next[key]) }
	return d != nil && same("type") && same("index") && !isSet(d["signature"]) && !isSet(d["data"])
}

func (a *attachment) addCallExtra(id string, extra json.RawMessage) {
	if extra == nil {
		return
	}
	if a.CallExtras == nil {
		a.CallExtras = map[string]json.RawMessage{}
	}
	a.CallExtras[id] = extra
}

// attach stores a with the message, and marks it and the reasoning as belonging to from.
func (m *Message) attach(from origin, a attachment) {
	if m.Reasoning == "" && len(a.Blocks)+len(a.Details)+len(a.Extra)+len(a.CallExtras) == 0 {
		return
	}
	a.From = from
	m.Opaque = encode(a)
}

// attachment reads [Message.Opaque], which older journals hold as a list of thinking blocks, or as the name of a field.
func (m Message) attachment() attachment {
	var a attachment
	switch {
	case len(m.Opaque) == 0:
	case string(m.Opaque) == `"reasoning"`:
		a.InReasoningField = true
	case m.Opaque[0] == '[':
		_ = json.Unmarshal(m.Opaque, &a.Blocks) // what cannot be read is not sent
	default:
		_ = json.Unmarshal(m.Opaque, &a)
	}
	return a
}

// returnedReasoning is the option of sending reasoning back, which some servers give out and do not take.
var returnedReasoning = newOption(`(unknown|unrecognized|unsupported|unexpected|extra|not (allowed|permitted|supported)).*` +
	`(reasoning_content|reasoning_details|\breasoning\b)|` +
	`(reasoning_content|reasoning_details|\breasoning\b).*(unsupported|extra|not (allowed|permitted|supported))|` +
	`invalid .?signature`)

// reasoningFor returns the reasoning and the attachment of m if they go back to the model at to, and else nothing.
func (m Message) reasoningFor(to origin, t *negotiation) (reasoning string, a attachment) {
	a = m.attachment()
	if m.Reasoning == "" && len(m.Opaque) == 0 || a.From != "" && a.From != to {
		return "", attachment{}
	}
	if !t.try(returnedReasoning, string(a.From)) {
		return "", attachment{Extra: a.Extra, CallExtras: a.CallExtras}
	}
	return m.Reasoning, a
}
