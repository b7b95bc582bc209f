package chat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxLineBytes = 1 << 20

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB, and was not sent", maxLineBytes>>20)

// Input is where a person's lines come from. The error is [io.EOF] when they leave.
type Input interface {
	// Line returns the next message or command. names returns what Tab can complete.
	Line(ctx context.Context, names func() []string) (string, error)
	// Answer returns the reply to a question, which is not remembered.
	Answer(ctx context.Context, prompt string) (string, error)
}

// Lines returns an [Input] with no editing. Prompts go to prompts.
func Lines(r io.Reader, prompts io.Writer) Input {
	lines := &lineReader{from: bufio.NewReaderSize(r, maxLineBytes+len("\r\n"))}
	return &plainLines{prompts: prompts, reads: reads{read: lines.read}}
}

type plainLines struct {
	prompts io.Writer
	reads
}

func (p *plainLines) Line(ctx context.Context, _ func() []string) (string, error) {
	return p.Answer(ctx, prompt)
}

func (p *plainLines) Answer(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(p.prompts, prompt)
	return p.next(ctx)
}

type lineReader struct {
	from *bufio.Reader
	// midLine is set after a line was refused before its end.
	midLine bool
}

func (r *lineReader) read() (string, error) {
	for r.midLine {
		_, err := r.from.ReadSlice('\n')
		r.midLine = errors.Is(err, bufio.ErrBufferFull)
		if !r.midLine && err != nil {
			return "", err
		}
	}
	data, err := r.from.ReadSlice('\n')
	line := strings.TrimRight(string(data), "\r\n")
	r.midLine = errors.Is(err, bufio.ErrBufferFull)
	if r.midLine || len(line) > maxLineBytes {
		return "", errLongLine
	}
	if errors.Is(err, io.EOF) && len(data) > 0 {
		err = nil
	}
	return line, err
}

// reads lets a caller stop waiting for a read of stdin. The read itself cannot
// be called off, so it is left for the next caller, or to end with the process.
type reads struct {
	read    func() (string, error)
	pending chan readResult
}

type readResult struct {
	text string
	err  error
}

func (r *reads) next(ctx context.Context) (string, error) {
	if r.pending == nil {
		done := make(chan readResult, 1)
		r.pending = done
		go func() {
			text, err := r.read()
			done <- readResult{text, err}
		}()
	}
	select {
	case got := <-r.pending:
		r.pending = nil
		return got.text, got.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
