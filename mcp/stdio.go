package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessageBytes = 64 << 20
	// What readLine keeps of the end of an overlong line.
	lineEndBytes = 128
)

// A child is the SDK's Transport and Connection. The SDK's own stdio transport
// ends the session at the first banner or oversized reply.

func (c *child) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *child) SessionID() string { return "" }

func (c *child) Close() error {
	closeAll(c.stdin, c.stdout)
	return nil
}

// Read returns the next message, passing over whatever else the server prints.
func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, end, err := readLine(c.replies, maxMessageBytes)
		// A banner without a newline leaves the message in mid-line.
		line = line[max(0, bytes.IndexByte(line, '{')):]
		if end != nil {
			if reply := oversizedReply(line, end); reply != nil {
				return reply, nil
			}
		} else if msg, err := jsonrpc.DecodeMessage(line); err == nil {
			if response, ok := msg.(*jsonrpc.Response); ok {
				response.Result = repairResult(response.Result)
			}
			return msg, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Write gives up when ctx ends, but leaves the message to be written whole, so
// that the stream stays in step. The end of the process ends that write.
func (c *child) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan error, 1)
	// Before the write, as the server may act on the message before the write returns.
	unmark := markSent(ctx, c.written+int64(len(data)))
	go func() {
		n, err := c.stdin.Write(append(data, '\n'))
		if n < len(data) {
			unmark()
		}
		c.written += int64(n)
		<-c.writing
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

var (
	leadingID  = regexp.MustCompile(`^\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)`)
	trailingID = regexp.MustCompile(`"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$`)
)

// idAtEnds returns the id of an overlong message, or nil. It stands before or
// after the bulk, so the two ends of the line suffice.
func idAtEnds(start, end []byte) []byte {
	if match := leadingID.FindSubmatch(start); match != nil {
		return match[1]
	}
	if match := trailingID.FindSubmatch(end); match != nil {
		return match[1]
	}
	return nil
}

// oversizedReply fails the one call that an overlong line answers.
func oversizedReply(start, end []byte) *jsonrpc.Response {
	number, err := strconv.ParseFloat(string(idAtEnds(start, end)), 64)
	if err != nil {
		return nil
	}
	id, err := jsonrpc.MakeID(number)
	if err != nil {
		return nil
	}
	return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{
		Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("the reply is larger than %d MiB", maxMessageBytes>>20),
	}}
}

// readLine consumes a whole line and returns at most limit bytes of it. If
// there was more, end holds the last few bytes.
func readLine(r *bufio.Reader, limit int) (line, end []byte, err error) {
	for {
		chunk, err := r.ReadSlice('\n')
		n := min(len(chunk), limit-len(line))
		line = append(line, chunk[:n]...)
		if n < len(chunk) {
			if end == nil {
				end = line[max(0, len(line)-lineEndBytes):]
			}
			end = slices.Concat(end, chunk[n:])
			end = end[max(0, len(end)-lineEndBytes):]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, end, err
		}
	}
}
