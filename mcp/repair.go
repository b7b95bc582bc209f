package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK fails a whole result for one part that it cannot decode, so results are repaired before it sees them.

type object = map[string]json.RawMessage

// decodes reports whether data can be read as a T.
func decodes[T any](data []byte) bool { return json.Unmarshal(data, new(T)) == nil }

// encode writes a value that is made of decoded JSON, and so cannot fail.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// repairResult returns a tool's result or a list of tools with each unreadable part replaced. Any other result stays as it is.
func repairResult(result json.RawMessage) json.RawMessage {
	var fields object
	if json.Unmarshal(result, &fields) != nil {
		return result
	}
	switch {
	case fields["content"] != nil && !decodes[sdk.CallToolResult](result):
		fields["content"] = repairEach(fields["content"], repairBlock)
	case fields["tools"] != nil && !decodes[sdk.ListToolsResult](result):
		fields["tools"] = repairEach(fields["tools"], repairTool)
	default:
		return result
	}
	return encode(fields)
}

// repairEach repairs the elements of a list, and leaves out those for which repair returns nil.
func repairEach(list json.RawMessage, repair func(json.RawMessage) json.RawMessage) json.RawMessage {
	var elements []json.RawMessage
	if json.Unmarshal(list, &elements) != nil {
		return list
	}
	repaired := []json.RawMessage{}
	for _, element := range elements {
		element = repair(element)
		if element != nil {
			repaired = append(repaired, element)
		}
	}
	return encode(repaired)
}

// repairBlock keeps the text of a block that cannot be read, or else says what it was.
func repairBlock(block json.RawMessage) json.RawMessage {
	if decodes[sdk.CallToolResult](fmt.Appendf(nil, `{"content":[%s]}`, block)) {
		return block
	}
	var known struct{ Type, Text string }
	_ = json.Unmarshal(block, &known) // a field of another type leaves the other usable
	if known.Text == "" {
		known.Text = fmt.Sprintf("[content of the kind %q, which leather cannot read]", known.Type)
	}
	return encode(map[string]string{"type": "text", "text": known.Text})
}

// repairTool keeps what leather uses of a tool whose other fields cannot be read. One without a name cannot be called.
func repairTool(tool json.RawMessage) json.RawMessage {
	if decodes[sdk.Tool](tool) {
		return tool
	}
	var known struct {
		Name, Description string
		InputSchema       json.RawMessage
		Annotations       object
	}
	_ = json.Unmarshal(tool, &known) // a field of another type leaves the rest usable
	if known.Name == "" {
		return nil
	}
	hints := map[string]bool{}
	for _, name := range []string{"readOnlyHint", "idempotentHint"} {
		hints[name] = strings.EqualFold(strings.Trim(string(known.Annotations[name]), `"`), "true")
	}
	return encode(map[string]any{
		"name": known.Name, "description": known.Description, "inputSchema": known.InputSchema, "annotations": hints,
	})
}

// repairMessage repairs the result in a JSON-RPC message, if it has one.
func repairMessage(message []byte) []byte {
	var fields object
	if json.Unmarshal(message, &fields) != nil || fields["result"] == nil {
		return message
	}
	repaired := repairResult(fields["result"])
	if bytes.Equal(repaired, fields["result"]) {
		return message
	}
	fields["result"] = repaired
	return encode(fields)
}

// repairedBody is an HTTP body whose messages are repaired as they are read.
type repairedBody struct {
	io.Closer
	// next returns the next part of the body.
	next    func() ([]byte, error)
	pending []byte
	err     error
}

func (b *repairedBody) Read(p []byte) (int, error) {
	for len(b.pending) == 0 && b.err == nil {
		b.pending, b.err = b.next()
	}
	if len(b.pending) == 0 {
		return 0, b.err
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

// repairDocument repairs a body that is one message.
func repairDocument(body io.ReadCloser) io.ReadCloser {
	return &repairedBody{Closer: body, next: func() ([]byte, error) {
		message, err := io.ReadAll(body)
		if err != nil {
			return nil, err
		}
		return repairMessage(message), io.EOF
	}}
}

// repairEvents repairs a stream of server-sent events, each of whose messages is on one line.
func repairEvents(body io.ReadCloser) io.ReadCloser {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessageBytes)
	return &repairedBody{Closer: body, next: func() ([]byte, error) {
		if !lines.Scan() {
			if err := lines.Err(); err != nil {
				return nil, err
			}
			return nil, io.EOF
		}
		if message, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			return fmt.Appendf(nil, "data:%s\n", repairMessage(message)), nil
		}
		return fmt.Appendf(nil, "%s\n", lines.Bytes()), nil
	}}
}
