package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/base/textx"
)

// ServeStdio serves one client, until ctx ends, or its input has ended and each request has its answer.
func (s *Service) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	defer context.AfterFunc(ctx, s.stop)()
	_ = s.relist(ctx) // so that the first list is no change; that request reports a fault
	requests, pass := io.Pipe()
	c := &stdio{out: out, asked: map[jsonrpc.ID]bool{}, pass: pass}
	go c.read(in) // nothing can interrupt a read of stdin, so this ends with the process
	err := s.server.Run(ctx, &mcp.IOTransport{Reader: requests, Writer: c, MaxLineLength: maxMessage})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// stdio stands between a client and the SDK, which drops every request in flight at the end of input or at one bad line.
type stdio struct {
	pass *io.PipeWriter

	mu  sync.Mutex
	out io.Writer
	// asked holds the requests that have no answer yet.
	asked map[jsonrpc.ID]bool
	ended bool
}

func (c *stdio) read(in io.Reader) {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(textx.Decode(lines.Bytes()))
		if len(line) == 0 {
			continue
		}
		message, err := jsonrpc.DecodeMessage(line)
		isBatch := line[0] == '[' && json.Valid(line) // that is left to the SDK
		if err == nil {
			c.track(message)
		} else if !isBatch {
			c.reject(line, n)
			continue
		}
		if _, err := fmt.Fprintf(c.pass, "%s\n", line); err != nil {
			return
		}
	}
	if err := lines.Err(); err != nil {
		c.pass.CloseWithError(fmt.Errorf("read a message of up to %d MiB from stdin: %w", maxMessage>>20, err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	c.endIfAnswered()
}

// reject answers the nth line, which is no message.
func (c *stdio) reject(line []byte, n int) {
	const reply = `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"line %d is not a JSON-RPC 2.0 message"}}` + "\n"
	code := jsonrpc.CodeParseError
	if json.Valid(line) {
		code = jsonrpc.CodeInvalidRequest
	}
	_, _ = fmt.Fprintf(c, reply, code, n) // a client that has gone ends the input too
}

// track notes a request that is owed an answer.
func (c *stdio) track(message jsonrpc.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A subscription is answered only when the session ends.
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() && req.Method != "subscriptions/listen" {
		c.asked[req.ID] = true
	}
}

func (c *stdio) endIfAnswered() {
	if c.ended && len(c.asked) == 0 {
		_ = c.pass.Close()
	}
}

// Write implements [io.Writer], for one whole message.
func (c *stdio) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.out.Write(data)
	message, _ := jsonrpc.DecodeMessage(data)
	if answer, ok := message.(*jsonrpc.Response); ok {
		delete(c.asked, answer.ID)
	}
	if err != nil {
		clear(c.asked) // the client has gone
	}
	c.endIfAnswered()
	return n, err
}

// Close implements [io.Closer], and leaves stdout open.
func (*stdio) Close() error { return nil }
