package llm

import (
	"encoding/json"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

// A callMarker is how one family of models sets a call apart in its text. The closing
// mark may be missing, as it may have been the stop token.
type callMarker struct {
	open, close string
	// named says that the opening mark is the start of the call itself.
	named bool
}

var callMarkers = []callMarker{
	{open: "<tool_call>", close: "</tool_call>"},
	{open: "<tool_calls>", close: "</tool_calls>"},
	{open: "<function_call>", close: "</function_call>"},
	{open: "<function_calls>", close: "</function_calls>"},
	{open: "<function=", close: "</function>", named: true},
	{open: "<invoke name=", close: "</invoke>", named: true},
	{open: "<TOOLCALL>", close: "</TOOLCALL>"},
	{open: "[TOOL_CALLS]", close: "</s>"},
	{open: "[TOOL_REQUEST]", close: "[END_TOOL_REQUEST]"},
	{open: "<|python_tag|>", close: "<|eom_id|>"},
	{open: "<|tool_call|>", close: "<|/tool_call|>"},
	{open: "<|tool_call>", close: "<tool_call|>"},
	{open: "<|tool_call_start|>", close: "<|tool_call_end|>"},
	{open: "<|tool_calls_section_begin|>", close: "<|tool_calls_section_end|>"},
	{open: "<｜tool▁calls▁begin｜>", close: "<｜tool▁calls▁end｜>"},
	{open: fence + "tool_code", close: fence},
	{open: fence + "tool_call", close: fence},
}

// A callFinder finds the calls that a model wrote as text, where its server did not.
type callFinder struct {
	// offered holds the names that the model may know the tools by.
	offered []string
	// answerHasName says that the answer is to be an object with a name, which a bare call cannot be told from.
	answerHasName bool
}

func newCallFinder(req Request) callFinder {
	var f callFinder
	for _, tool := range req.Tools {
		f.offered = append(f.offered, WireName(tool.Name), tool.Name)
	}
	if len(req.Tools) == 0 {
		// A model whose tools have been withdrawn may go on calling them, and its server no longer looks for that.
		for _, m := range req.Messages {
			for _, call := range m.ToolCalls {
				f.offered = append(f.offered, WireName(call.Name), call.Name)
			}
		}
	}
	f.answerHasName = parseObject(parseObject(req.OutputSchema).get("properties")).get("name") != nil
	return f
}

// split takes the calls out of a text. What is surely meant as a call, and cannot be run as it stands, is a malformed one.
func (f callFinder) split(text string) (calls []ToolCall, rest string) {
	if len(f.offered) == 0 {
		return nil, text
	}
	if whole := f.bare(strings.TrimSpace(text)); whole != nil {
		return whole, ""
	}
	if json.Valid([]byte(text)) {
		return nil, text
	}
	calls, rest = f.splitMarked(text)
	if calls == nil {
		return f.splitAmbiguous(text)
	}
	return calls, rest
}

// splitMarked takes out the calls that markers set apart.
func (f callFinder) splitMarked(text string) (calls []ToolCall, rest string) {
	var prose strings.Builder
	for len(calls) <= maxCalls {
		at, marker := f.nextMarker(text)
		if at < 0 {
			break
		}
		prose.WriteString(text[:at])
		var body string
		body, text = marker.cut(text[at:])
		calls = append(calls, f.marked(body)...)
	}
	return calls, strings.TrimSpace(prose.String() + text)
}

// nextMarker finds the first marker that is not quoted and has a call after it. It returns -1 if there is none.
func (f callFinder) nextMarker(text string) (int, callMarker) {
	for i := 0; i < len(text); i++ {
		marker, ok := markerAt(text, i)
		if !ok || !f.opensCall(marker, text[i+len(marker.open):]) {
			length, _ := quotation(text, i)
			i += max(length-1, 0)
			continue
		}
		_, after := marker.cut(text[i:])
		end := quotationEnd(text[:i], after)
		if end < 0 {
			return i, marker
		}
		i = len(text) - len(after) + end
	}
	return -1, callMarker{}
}

func markerAt(text string, i int) (callMarker, bool) {
	if strings.IndexByte("<[`", text[i]) < 0 || inQuotes(text, i) {
		return callMarker{}, false
	}
	for _, marker := range callMarkers {
		if strings.HasPrefix(text[i:], marker.open) {
			return marker, true
		}
	}
	return callMarker{}, false
}

var (
	afterNamedMarker = textx.LazyRegexp(`^[^>\s]*(>\s*([<{]|$)|$)`)
	afterMarker      = textx.LazyRegexp(`^\s*([\[{]|<[^/]|[\w.:-]+([(\[{]|\s*<arg_key>))`)
)

// opensCall tells a marker that is used from one that a sentence mentions.
func (f callFinder) opensCall(marker callMarker, after string) bool {
	if marker.named {
		return afterNamedMarker().MatchString(after)
	}
	first := strings.TrimSpace(after)
	if end := strings.IndexAny(first, " \n<"); end >= 0 {
		first = first[:end]
	}
	return afterMarker().MatchString(after) || slices.Contains(f.offered, first)
}

// cut splits a text that starts with the marker into the call and what follows it.
func (m callMarker) cut(text string) (body, rest string) {
	inside := text[len(m.open):]
	// A mark in a JSON string ends nothing.
	_, afterJSON := cutJSON(inside)
	end := len(inside) - len(afterJSON)
	unclosed, _, _ := strings.Cut(afterJSON, m.open)
	last, _, _ := strings.Cut(unclosed, m.close)
	end += len(last)
	body = inside[:end]
	rest = strings.TrimPrefix(inside[end:], m.close)
	if m.named {
		body = m.open + body
		// The server may have taken the opening tag that was around it.
		if after, ok := strings.CutPrefix(strings.TrimSpace(rest), "</tool_call>"); ok {
			rest = after
		}
	}
	return strings.TrimSpace(body), rest
}

// marked returns the calls in what a marker sets apart.
func (f callFinder) marked(body string) []ToolCall {
	if calls, rest := parseJSONCalls(body); calls != nil && !strings.ContainsAny(rest, "{}") {
		return calls
	}
	for _, parse := range []func(string) []ToolCall{parseXMLCalls, parseNamedCall, parsePythonCalls} {
		if calls := parse(body); calls != nil {
			return calls
		}
	}
	return []ToolCall{f.malformed(body)}
}

var (
	jsonCallStart = textx.LazyRegexp(`^\[?\s*\{\s*(?:"type":\s*"function",\s*)?` +
		`"name":\s*"([^"]+)",\s*"(?:arguments|parameters)":`)
	pythonCallStart = textx.LazyRegexp(`^\[?\s*([\w.-]+)\(\s*\w+\s*=`)
)

// bare returns the calls of a text that is nothing but calls of offered tools, with no marker.
func (f callFinder) bare(text string) []ToolCall {
	calls, rest := parseJSONCalls(text)
	if calls != nil && (rest != "" || f.answerHasName || !onlyCallKeys(text)) {
		return nil
	}
	if calls == nil {
		calls = parsePythonCalls(text)
	}
	if calls == nil && f.isBrokenCall(text) {
		return []ToolCall{f.malformed(text)}
	}
	if slices.ContainsFunc(calls, func(c ToolCall) bool { return !slices.Contains(f.offered, c.Name) }) {
		return nil
	}
	return calls
}

func (f callFinder) isBrokenCall(text string) bool {
	if m := jsonCallStart().FindStringSubmatch(text); m != nil {
		return slices.Contains(f.offered, m[1]) && !json.Valid([]byte(text)) && !f.answerHasName
	}
	m := pythonCallStart().FindStringSubmatch(text)
	return m != nil && slices.Contains(f.offered, m[1]) && strings.HasSuffix(strings.TrimSuffix(text, "]"), ")")
}

var loneFence = textx.LazyRegexp("(?s)^```\\w*\n(.*?)```$")

// splitAmbiguous finds a call that may be an example: one in code with no word around it, or an unmarked one that ends the
// text unquoted. It is neither run nor delivered, but returned as malformed, so that the model says what it means.
func (f callFinder) splitAmbiguous(text string) (calls []ToolCall, rest string) {
	trimmed := strings.TrimSpace(text)
	code := trimmed
	if m := loneFence().FindStringSubmatch(trimmed); m != nil {
		code = strings.TrimSpace(m[1])
	}
	marked, prose := f.splitMarked(code)
	if f.bare(code) != nil || marked != nil && prose == "" {
		return []ToolCall{f.malformed(trimmed)}, ""
	}
	for _, at := range f.bareStarts(trimmed) {
		last := strings.TrimSuffix(trimmed[at:], ".")
		if f.bare(last) != nil {
			return []ToolCall{f.malformed(last)}, strings.TrimSpace(trimmed[:at])
		}
	}
	return nil, text
}

// maxBareStarts bounds the work on a long text, which is read to its end from each of them.
const maxBareStarts = 100

var (
	objectStart = textx.LazyRegexp(`^(\[\s*)?\{\s*("|$)`)
	sentenceEnd = textx.LazyRegexp(`(\n|[.!] )$`)
)

// bareStarts returns the places, outside code and block quotes, at which an unmarked call may start after other text.
func (f callFinder) bareStarts(text string) (starts []int) {
	for i := 0; i < len(text) && len(starts) < maxBareStarts; i++ {
		length, _ := quotation(text, i)
		switch {
		case length > 0:
			i += length - 1
		case i == 0 || text[i-1] != ' ' && text[i-1] != '\n':
		case objectStart().MatchString(text[i:]), text[i-1] == '\n' && text[i] == '{':
			starts = append(starts, i)
		case sentenceEnd().MatchString(text[max(i-2, 0):i]) && f.opensPythonCall(text[i:]):
			starts = append(starts, i)
		}
	}
	return starts
}

func (f callFinder) opensPythonCall(text string) bool {
	return slices.ContainsFunc(f.offered, func(name string) bool { return strings.HasPrefix(text, name+"(") })
}

var word = textx.LazyRegexp(`[\w-]+`)

// malformed returns a call that cannot be run, of the first offered tool that its text names.
func (f callFinder) malformed(text string) ToolCall {
	call := newCall("", "", "")
	call.Malformed = text
	for _, name := range word().FindAllString(text, 20) {
		if slices.Contains(f.offered, name) {
			call.Name = name
			break
		}
	}
	return call
}

// safePrefix returns the start of an unfinished text that is surely no call, whatever follows.
func (f callFinder) safePrefix(text string) string {
	if len(f.offered) == 0 {
		return text
	}
	if f.mayOpenBareCall(text) {
		return ""
	}
	if at, _ := f.nextMarker(text); at >= 0 {
		text = text[:at]
	}
	if starts := f.bareStarts(text); starts != nil {
		text = text[:starts[0]]
	}
	for _, marker := range callMarkers {
		// One word after a marker does not tell yet whether it is used or mentioned.
		at := strings.LastIndex(text, marker.open)
		if at >= 0 && len(strings.Fields(text[at+len(marker.open):])) <= 1 {
			text = text[:at]
		}
		text = withoutStartOf(text, marker.open)
	}
	return text
}

var bareCallLead = textx.LazyRegexp("^\\s*(```\\w*\\s*)?\\[?\\s*")

func (f callFinder) mayOpenBareCall(text string) bool {
	text = text[len(bareCallLead().FindString(text)):]
	return strings.HasPrefix(text, "{") || slices.ContainsFunc(f.offered, func(name string) bool {
		return strings.HasPrefix(name, text) || strings.HasPrefix(text, name+"(")
	})
}
