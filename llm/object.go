package llm

import (
	"bytes"
	"encoding/json"
	"slices"

	"leather/internal/base/textx"
)

// An object is a JSON object that keeps the order of its members. Models fill in a schema's properties in that order.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// parseObject returns nil if data is not an object.
func parseObject(data json.RawMessage) object {
	dec := json.NewDecoder(bytes.NewReader(data))
	opening, err := dec.Token()
	if err != nil || opening != json.Delim('{') {
		return nil
	}
	o := object{}
	for dec.More() {
		token, err := dec.Token()
		key, ok := token.(string)
		if err != nil || !ok {
			return nil
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return nil
		}
		o = append(o, member{key, value})
	}
	return o
}

// parseList returns nil if data is not an array.
func parseList(data json.RawMessage) []json.RawMessage {
	var list []json.RawMessage
	_ = json.Unmarshal(data, &list)
	return list
}

// parseStrings reads a string, or the strings of an array.
func parseStrings(data json.RawMessage) []string {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return []string{textx.FromJSON(data)}
	}
	var list []string
	_ = json.Unmarshal(data, &list)
	return list
}

// encode is for strings, and for values made of JSON that has been parsed, which always encode.
func encode(v any) json.RawMessage {
	data, _ := textx.MarshalJSON(v)
	return data
}

func (o object) get(key string) json.RawMessage {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

func (o *object) set(key string, value json.RawMessage) {
	for i, m := range *o {
		if m.key == key {
			(*o)[i].value = value
			return
		}
	}
	*o = append(*o, member{key, value})
}

func (o *object) delete(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return slices.Contains(keys, m.key) })
}

func (o object) MarshalJSON() ([]byte, error) {
	data := []byte("{")
	for i, m := range o {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, encode(m.key)...)
		data = append(data, ':')
		data = append(data, m.value...)
	}
	return append(data, '}'), nil
}
