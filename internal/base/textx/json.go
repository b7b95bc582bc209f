package textx

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON is [json.Marshal], but leaves <, > and & as they are.
func MarshalJSON(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// CanonicalJSON returns JSON in the one form that it keeps however it is stored:
// compact, with sorted keys. What is not JSON is returned as it is.
func CanonicalJSON(raw json.RawMessage) string {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	var value any
	if dec.Decode(&value) != nil {
		return string(raw)
	}
	data, _ := MarshalJSON(value) // what was decoded encodes
	return string(data)
}

// FromJSON returns a string itself, nothing for null or an absent value, and else the JSON.
func FromJSON(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
