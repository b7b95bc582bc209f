package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"leather/internal/base/textx"
)

// Parse returns the JSON value that text is, with or without a code fence around the whole of it.
// Any other text is returned as a string, without the line breaks at its end.
// So is a number that would not be written the same again, such as the version 1.10.
func Parse(text []byte) any {
	text = textx.Decode(text)
	candidate := bytes.TrimSpace(text)
	if fenced := wholeFence.FindSubmatch(candidate); fenced != nil {
		candidate = bytes.TrimSpace(fenced[1])
	}
	value, ok := decodeJSON(candidate)
	_, isFloat := value.(float64)
	if !ok || value == nil || isFloat && Text(value) != string(candidate) {
		return strings.TrimRight(string(text), "\r\n")
	}
	return value
}

// Decode is [Parse] for a condition on a model's answer: it also finds JSON in a fence that has other text around it.
// Any other text is returned without the space around it.
func Decode(text []byte) any {
	text = bytes.TrimSpace(textx.Decode(text))
	candidates := [][]byte{text}
	for _, fence := range []*regexp.Regexp{wholeFence, jsonFence} {
		for _, block := range fence.FindAllSubmatch(text, -1) {
			candidates = append(candidates, block[1])
		}
	}
	for _, candidate := range candidates {
		if value, ok := decodeJSON(candidate); ok {
			return value
		}
	}
	return string(text)
}

var (
	wholeFence = regexp.MustCompile("(?is)^```(?:json)?(.*)```$")
	jsonFence  = regexp.MustCompile("(?is)```json(.*?)\\n\\s*```")
)

// FromJSON returns the value of stored JSON, or nil if there is none.
func FromJSON(data []byte) any {
	value, _ := decodeJSON(data)
	return value
}

func decodeJSON(data []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return withNumbers(value), true
}

// withNumbers makes whole numbers integers, so that large ids compare exactly and % works.
func withNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		return number(v)
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return value
}

func number(n json.Number) any {
	if small, err := strconv.Atoi(n.String()); err == nil {
		return small
	}
	if large, err := n.Int64(); err == nil {
		return large
	}
	if !strings.ContainsAny(n.String(), ".eE") {
		return n // It is an id, which a float would round.
	}
	f, _ := n.Float64() // Out of range gives an infinity, which still compares rightly.
	return f
}

// JSON encodes the result of an expression.
func JSON(value any) (json.RawMessage, error) {
	data, err := textx.MarshalJSON(Normalize(value))
	if err != nil {
		return nil, fmt.Errorf("the value cannot be written as JSON: %w", err)
	}
	return data, nil
}

// Normalize turns what only expressions make, such as times and the maps of groupBy, into JSON values.
func Normalize(value any) any {
	switch v := value.(type) {
	case time.Time:
		return v.Format(time.RFC3339)
	case time.Duration:
		return v.String()
	case []any:
		return normalizeList(v)
	case []string:
		return normalizeList(v)
	case []int:
		return normalizeList(v)
	case map[string]any:
		return normalizeMap(v)
	case map[any]any:
		return normalizeMap(v)
	case map[any][]any:
		return normalizeMap(v)
	}
	return value
}

func normalizeList[T any](list []T) []any {
	normal := make([]any, len(list))
	for i, element := range list {
		normal[i] = Normalize(element)
	}
	return normal
}

func normalizeMap[K comparable, V any](entries map[K]V) map[string]any {
	normal := make(map[string]any, len(entries))
	for key, value := range entries {
		normal[Text(key)] = Normalize(value)
	}
	return normal
}

// Text returns a string itself, nothing for nil, and the JSON of any other value.
func Text(value any) string {
	switch v := Normalize(value).(type) {
	case nil:
		return ""
	case string:
		return v
	}
	data, err := JSON(value)
	if err != nil {
		return fmt.Sprint(value) // It is an infinity, or no number.
	}
	return string(data)
}
