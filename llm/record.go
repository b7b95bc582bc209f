package llm

import (
	"context"
	"fmt"
	"os"
	"sync"

	"leather/internal/base/textx"
)

// recordings orders writes, and holds the files that this process has emptied,
// so that editing a Model does not lose what it has recorded.
var recordings = struct {
	sync.Mutex
	started map[string]bool
}{started: map[string]bool{}}

// recorder appends each reply of a client to a file that a fixture can replay.
type recorder struct {
	client Client
	path   string
}

func newRecorder(client Client, file string, o Options) (Client, error) {
	path, err := o.path(file)
	if err != nil {
		return nil, err
	}
	r := &recorder{client: client, path: path}
	if err := r.write(nil); err != nil {
		return nil, fmt.Errorf("start recording: %w", err)
	}
	return r, nil
}

func (r *recorder) Describe(ctx context.Context, model string) (Capabilities, error) {
	return Describe(ctx, r.client, model)
}

// Complete records no refusal, so a run that overflowed the server's window does not play back.
func (r *recorder) Complete(ctx context.Context, req Request) (*Reply, error) {
	reply, err := r.client.Complete(ctx, req)
	if err != nil {
		return nil, err
	}
	line := fixtureLine{
		Content:          reply.Message.Content,
		Finish:           reply.Finish,
		PromptTokens:     reply.Usage.PromptTokens,
		CompletionTokens: reply.Usage.CompletionTokens,
		TotalTokens:      reply.Usage.Total(),
		CachedTokens:     reply.Usage.CachedTokens,
		Window:           req.Window,
	}
	for _, call := range reply.Message.ToolCalls {
		if call.Malformed != "" {
			call.Arguments, _ = textx.MarshalJSON(brokenArguments{Raw: call.Malformed}) // a string always encodes
		}
		line.ToolCalls = append(line.ToolCalls, fixtureCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	data, err := textx.MarshalJSON(line)
	if err == nil {
		err = r.write(append(data, '\n'))
	}
	if err != nil {
		// A recording with a gap would replay every later reply out of turn.
		return nil, fmt.Errorf("record the reply: %w", err)
	}
	return reply, nil
}

func (r *recorder) write(data []byte) error {
	recordings.Lock()
	defer recordings.Unlock()
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !recordings.started[r.path] {
		flags |= os.O_TRUNC
	}
	f, err := os.OpenFile(r.path, flags, 0o600)
	if err != nil {
		return err
	}
	recordings.started[r.path] = true
	defer f.Close()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Close()
}
