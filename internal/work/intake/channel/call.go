package channel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"leather/api"
	"leather/internal/base/markup"
)

// maxInlineBytes is the longest value that shares a line with its name.
const maxInlineBytes = 80

// describeCall returns all that an approval would let run or send. Each value is code, so nothing in it can pass for markup.
func describeCall(a *api.Approval) markup.Text {
	text := markup.Text{{Spans: []markup.Span{
		{Text: visible(a.Agent), Bold: true}, {Text: " asks to run "}, {Text: visible(a.Tool), Code: true},
	}}}
	for i, f := range fieldsOf("", a.Arguments) {
		blocks := f.blocks()
		blocks[0].Tight = i > 0
		text = append(text, blocks...)
	}
	return text
}

// field is one value of a call, under a path such as headers.Accept or command[2].
type field struct{ path, value string }

func (f field) blocks() markup.Text {
	name := markup.Span{Text: visible(cmp.Or(f.path, "arguments")) + ":", Bold: true}
	value := visible(f.value)
	if len(value) <= maxInlineBytes && !strings.Contains(value, "\n") {
		return markup.Text{{Spans: []markup.Span{name, {Text: " "}, {Text: value, Code: true}}}}
	}
	return markup.Text{{Spans: []markup.Span{name}}, {Kind: markup.Listing, Tight: true, Spans: []markup.Span{{Text: value}}}}
}

// fieldsOf flattens a JSON value. It keeps the order of keys, each of two that have one name, and numbers as they were written.
func fieldsOf(path string, value json.RawMessage) (fields []field) {
	value = bytes.TrimSpace(value)
	decoder := json.NewDecoder(bytes.NewReader(value))
	token, _ := decoder.Token()
	text, isText := token.(string)
	switch {
	case len(value) == 0 || path == "" && string(value) == "{}":
		return nil
	case !json.Valid(value) || isShortList(value):
		return []field{{path, string(value)}}
	case isText && (strings.TrimSpace(text) == "" || !strings.Contains(text, "\n") && strings.TrimSpace(text) != text):
		return []field{{path, strconv.Quote(text)}} // Its spaces would not show.
	case isText:
		return []field{{path, text}}
	case token != json.Delim('{') && token != json.Delim('[') || !decoder.More():
		return []field{{path, string(value)}}
	}
	for i := 0; decoder.More(); i++ {
		name := fmt.Sprintf("%s[%d]", path, i)
		if token == json.Delim('{') {
			key, _ := decoder.Token()
			name = strings.TrimPrefix(path+"."+keyText(key.(string)), ".")
		}
		var inner json.RawMessage
		_ = decoder.Decode(&inner) // The whole is valid.
		fields = append(fields, fieldsOf(name, inner)...)
	}
	return fields
}

// isShortList reports whether a value reads best as it is, such as ["git","push"].
func isShortList(value json.RawMessage) bool {
	return value[0] == '[' && len(value) <= maxInlineBytes && !bytes.ContainsAny(value, "\\{\n")
}

// keyText quotes a key that could be mistaken for several.
func keyText(key string) string {
	if key == "" || strings.ContainsAny(key, ".:[ \n\t") {
		return strconv.Quote(key)
	}
	return key
}

// visible spells out the characters that show nothing, or that change how others are shown.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		hidden := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) || !unicode.IsPrint(r)
		if hidden && r != '\n' && r != '\t' {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
