package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"leather/internal/base/textx"
)

func unescaped(text string) string { return text }

// Plain fills in a template with the values as they are.
func (f Filler) Plain(text string) (string, error) {
	parts, err := f.Parts(text)
	return Join(parts, unescaped), err
}

// Line fills in a template for a header or a subject: a value's line breaks and other control characters become spaces.
func (f Filler) Line(text string) (string, error) {
	parts, err := f.Parts(text)
	return Join(parts, OneLine), err
}

// OneLine escapes a value as [Filler.Line] does.
func OneLine(value string) string {
	return strings.Join(strings.FieldsFunc(value, unicode.IsControl), " ")
}

// Text fills in a template for a message or a file. If the template spells out JSON, each value stays one value of that.
func (f Filler) Text(text string) (filled string, isJSON bool, err error) {
	parts, err := f.Parts(text)
	if err != nil {
		return "", false, err
	}
	if !spellsJSON(parts) {
		return Join(parts, unescaped), false, nil
	}
	filled, err = joinJSON(parts)
	return filled, true, err
}

// spellsJSON reports whether the parts are a JSON object or list, whatever their values.
// It takes a quote to tell a list from text in brackets, such as [{{level}}].
func spellsJSON(parts []Part) bool {
	outline := strings.TrimSpace(Join(parts, func(string) string { return "0" }))
	isContainer := strings.HasPrefix(outline, "{") || strings.HasPrefix(outline, "[")
	return isContainer && strings.Contains(outline, `"`) && json.Valid([]byte(outline))
}

func joinJSON(parts []Part) (string, error) {
	var b strings.Builder
	inString := false
	for _, part := range parts {
		switch {
		case !part.IsData:
			b.WriteString(part.Text)
			inString = endsInString(part.Text, inString)
		case inString:
			quoted, _ := textx.MarshalJSON(part.Text) // A string always encodes.
			b.Write(quoted[1 : len(quoted)-1])
		default:
			data, err := JSON(part.Value)
			if err != nil {
				return "", err
			}
			b.Write(data)
		}
	}
	return b.String(), nil
}

// endsInString reports whether a string is open after a piece of JSON.
func endsInString(text string, inString bool) bool {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		}
	}
	return inString
}

// Value fills in a template that stands for a JSON value. A placeholder by itself keeps the type of its value.
func (f Filler) Value(text string) (any, error) {
	parts, err := f.Parts(text)
	if len(parts) == 1 && parts[0].IsData {
		return parts[0].Value, nil
	}
	return Join(parts, unescaped), err
}

// JSON fills in each string of a JSON value as [Filler.Value] does.
func (f Filler) JSON(template json.RawMessage) (any, error) { return f.fillValue(FromJSON(template)) }

func (f Filler) fillValue(value any) (_ any, err error) {
	switch v := value.(type) {
	case string:
		return f.Value(v)
	case []any:
		for i := range v {
			v[i], err = f.fillValue(v[i])
			if err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key := range v {
			v[key], err = f.fillValue(v[key])
			if err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// Path fills in a template for the path of a file, or the name of a queue. A value stays within one visible name:
// its slashes, its control characters and a dot or a tilde at its start are percent-encoded.
func (f Filler) Path(text string) (string, error) {
	parts, err := f.Parts(text)
	for _, part := range parts {
		if part.IsData && part.Text == "" {
			return "", errors.New("a value in it is empty")
		}
	}
	return Join(parts, escapeName), err
}

func escapeName(value string) string {
	var b strings.Builder
	for i, c := range []byte(value) {
		hides := i == 0 && (c == '.' || c == '~')
		if hides || c < ' ' || c == 0x7f || c == '/' || c == '\\' || c == '%' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
