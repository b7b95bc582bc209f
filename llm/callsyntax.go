package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"leather/internal/base/textx"
)

// The parsers here each read one way of writing calls, and return nil for any other text.

// cutJSON splits off the object or array that a text starts with. It returns nil and the whole text if there is none.
func cutJSON(text string) (value json.RawMessage, rest string) {
	dec := json.NewDecoder(strings.NewReader(text))
	err := dec.Decode(&value)
	if err != nil || value[0] != '{' && value[0] != '[' {
		return nil, text
	}
	return value, text[dec.InputOffset():]
}

// The keys under which models put a call's name and arguments.
var (
	nameKeys     = []string{"name", "tool", "tool_name", "function"}
	argumentKeys = []string{"arguments", "parameters", "args"}
)

// callObjects returns the objects in the JSON values that a text starts with, without the lists and wrappers around them.
func callObjects(text string) (objects []object, rest string) {
	for {
		value, after := cutJSON(text)
		if value == nil {
			return objects, text
		}
		text = strings.TrimLeft(after, ",; \t\r\n")
		if wrapper := parseObject(value); len(wrapper) == 1 && wrapper[0].key == "tool_calls" {
			value = wrapper[0].value
		}
		list := parseList(value)
		if list == nil {
			list = []json.RawMessage{value}
		}
		for _, item := range list {
			o := parseObject(item)
			if inner := parseObject(o.get("function")); inner != nil {
				o = inner
			}
			objects = append(objects, o)
		}
	}
}

// getAny returns the value of the first of the keys that o has.
func (o object) getAny(keys []string) json.RawMessage {
	for _, key := range keys {
		if value := o.get(key); value != nil {
			return value
		}
	}
	return nil
}

// parseJSONCalls reads {"name":"f","arguments":{"a":1}}, or several of them.
func parseJSONCalls(text string) (calls []ToolCall, rest string) {
	objects, rest := callObjects(text)
	for _, o := range objects {
		name := textx.FromJSON(o.getAny(nameKeys))
		arguments := o.getAny(argumentKeys)
		o.delete("id", "type")
		// Arguments under an unknown key must not be taken for none.
		if name == "" || arguments == nil && len(o) > 1 {
			return nil, text
		}
		calls = append(calls, newCall("", name, textx.FromJSON(arguments)))
	}
	return calls, rest
}

// onlyCallKeys reports whether each object has a name, arguments, and nothing that would make it data about a tool.
func onlyCallKeys(text string) bool {
	objects, _ := callObjects(text)
	return !slices.ContainsFunc(objects, func(o object) bool {
		o.delete("id", "type")
		return len(o) != 2
	})
}

var namedCall = textx.LazyRegexp(`(?s)^(?:<function=)?([\w.-]+)>?(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?` +
	`\s*(\{.*\})\s*(?:</function>)?$`)

// parseNamedCall reads f[ARGS]{"a":1}, f{"a":1} and <function=f>{"a":1}.
func parseNamedCall(text string) []ToolCall {
	m := namedCall().FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	return []ToolCall{newCall("", m[1], m[2])}
}

var (
	xmlCallStart = textx.LazyRegexp(`^\s*(?:<(?:function=|invoke name=)"?([^>"]+)"?>|([\w.-]+))`)
	xmlCallEnd   = textx.LazyRegexp(`^\s*(?:</function>|</invoke>|$)\s*`)
	xmlArgument  = textx.LazyRegexp(`(?s)^\s*(?:<parameter(?:=| name=)"?([^>"]+)"?>\n?(.*?)\n?</parameter>|` +
		`<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>)`)
)

// parseXMLCalls reads <function=f><parameter=a>1</parameter></function> and its relatives.
// Every value is a string until the tool's schema says otherwise.
func parseXMLCalls(text string) (calls []ToolCall) {
	for text != "" {
		start := xmlCallStart().FindStringSubmatch(text)
		if start == nil {
			return nil
		}
		text = text[len(start[0]):]
		var arguments object
		for m := xmlArgument().FindStringSubmatch(text); m != nil; m = xmlArgument().FindStringSubmatch(text) {
			arguments = append(arguments, member{m[1] + m[3], encode(m[2] + m[4])})
			text = text[len(m[0]):]
		}
		end := xmlCallEnd().FindStringIndex(text)
		if end == nil {
			return nil
		}
		text = text[end[1]:]
		calls = append(calls, newCall("", start[1]+start[2], string(encode(arguments))))
	}
	return calls
}

var (
	pythonName  = textx.LazyRegexp(`^([\w.-]+)\(`)
	pythonToken = textx.LazyRegexp(`(?s)^\s*(?:(\w+)\s*=|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|([\w.+-]+|[\[\]{},:)]))`)
	pythonWords = map[string]string{"True": "true", "False": "false", "None": "null"}
)

// parsePythonCalls reads f(a=1, b='x'), or a list of such calls.
func parsePythonCalls(text string) (calls []ToolCall) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	for text != "" {
		name := pythonName().FindStringSubmatch(text)
		if name == nil {
			return nil
		}
		arguments, rest := pythonArguments(text[len(name[0]):])
		if !json.Valid([]byte(arguments)) {
			return nil
		}
		calls = append(calls, newCall("", name[1], arguments))
		text = strings.TrimLeft(rest, ",; \t\r\n")
	}
	return calls
}

// pythonArguments translates keyword arguments to JSON token by token, up to the closing parenthesis.
func pythonArguments(text string) (arguments, rest string) {
	var members strings.Builder
	for {
		m := pythonToken().FindStringSubmatch(text)
		if m == nil {
			return "", text
		}
		text = text[len(m[0]):]
		switch keyword, quoted, other := m[1], m[2], m[3]; {
		case keyword != "":
			members.WriteString(`"` + keyword + `":`)
		case quoted != "":
			members.Write(encode(pythonString(quoted[1 : len(quoted)-1])))
		case other == ")":
			return "{" + strings.TrimSuffix(members.String(), ",") + "}", text
		case slices.Contains([]string{"", "[", "]", "{", "}", ",", ":"}, other):
			members.WriteString(other)
		default:
			// The space keeps two numbers in a row from becoming one.
			members.WriteString(cmp.Or(pythonWords[other], other) + " ")
		}
	}
}

// pythonString undoes the escapes of a string. One that means nothing stays as it is written.
func pythonString(text string) string {
	var out strings.Builder
	for text != "" {
		quote := byte(0)
		if len(text) > 1 && text[0] == '\\' {
			quote = text[1]
		}
		r, _, rest, err := strconv.UnquoteChar(text, quote)
		if err != nil {
			r = rune(text[0])
			rest = text[1:]
		}
		out.WriteRune(r)
		text = rest
	}
	return out.String()
}
