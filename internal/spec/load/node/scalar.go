package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
)

// scalar sets v from text as it was typed: the field's type decides what
// 1.10, 0123 and no mean, not YAML.
func scalar(text string, short bool, v reflect.Value) error {
	if d, ok := v.Addr().Interface().(*api.Duration); ok {
		if _, err := strconv.ParseUint(text, 10, 32); err == nil && short {
			text += "s"
		}
		return d.UnmarshalText([]byte(text))
	}
	switch {
	case v.Kind() == reflect.Bool:
		b, err := Bool(text)
		v.SetBool(b)
		return err
	case v.CanInt():
		i, err := strconv.ParseInt(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"), 10, v.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%.40q is too large", text)
		} else if err != nil {
			return fmt.Errorf("%.40q is not a whole number", text)
		}
		v.SetInt(i)
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("%.40q is not a number such as 0.5", text)
		}
		v.SetFloat(f)
	default:
		v.SetString(text)
	}
	return nil
}

// Bool reads the spellings of Go and of YAML 1.1.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "1", "yes", "on":
		return true, nil
	case "false", "f", "0", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

// Words reads `a, b` or `[a, b]` as a list.
func Words(text string, line int) *yaml.Node {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	list := List(line)
	for word := range strings.SplitSeq(text, ",") {
		word = strings.Trim(word, " \t\n\"'")
		if word != "" {
			list.Content = append(list.Content, Scalar(word, line))
		}
	}
	return list
}

// schema returns a JSON Schema, written as YAML or as a string of JSON, in the
// form that the store gives back. The order of keys is kept: models follow it.
func schema(n *yaml.Node) (json.RawMessage, error) {
	if text := String(n); json.Valid([]byte(text)) {
		if docs := Parse(text, false, &Report{}); len(docs) == 1 {
			n = docs[0]
		}
	}
	if !IsMap(n) {
		return nil, errors.New("must be a JSON Schema, such as {type: object}")
	}
	return toJSON(n), nil
}

func toJSON(n *yaml.Node) []byte {
	var parts [][]byte
	switch {
	case IsMap(n):
		for key, value := range Pairs(n) {
			parts = append(parts, fmt.Appendf(nil, "%s:%s", quote(key.Value), toJSON(value)))
		}
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
	case IsList(n):
		for _, item := range n.Content {
			parts = append(parts, toJSON(item))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	case IsNull(n):
		return []byte("null")
	case n.Tag == "!!bool" || n.Tag == "!!int" || n.Tag == "!!float":
		if literal := []byte(strings.ToLower(n.Value)); json.Valid(literal) {
			return literal
		}
		if f, err := strconv.ParseFloat(n.Value, 64); err == nil && n.Tag == "!!float" {
			if literal, err := json.Marshal(f); err == nil {
				return literal
			}
		}
	}
	return quote(n.Value)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
