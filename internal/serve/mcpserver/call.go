package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/base/textx"
)

const (
	maxText = 1 << 20
	// heartbeat repeats the last progress, for clients that give up on a silent call.
	heartbeat = 10 * time.Second
)

// handler returns the tool of a resource. Whatever goes wrong is the tool's error, which the caller's model can read.
func (s *Service) handler(ref api.Ref) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := s.call(ctx, ref, req)
		if err != nil {
			result = textResult(s.brief(fmt.Sprintf("%s: %v", ref, err)))
			result.IsError = true
		}
		return result, nil
	}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (s *Service) call(ctx context.Context, ref api.Ref, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	offers, err := s.offers(ctx)
	if err != nil {
		return nil, err
	}
	o, ok := offers[ref]
	if !ok {
		return nil, errNotExposed
	}
	if err := o.unready(); err != nil {
		return nil, err
	}
	args, err := o.parse(req.Params.Arguments)
	if err != nil {
		return nil, fmt.Errorf("bad arguments: %w", err)
	}
	tell, stop := s.progress(ctx, req)
	defer stop()
	if ref.Kind == api.KindCuring {
		return s.submit(ctx, ref, args.Text, tell)
	}
	return s.runAgent(ctx, o, args, tell)
}

func (o offer) unready() error {
	needed := []api.Object{o.object}
	if o.def != nil {
		for _, member := range o.def.Members() {
			needed = append(needed, o.catalog[api.Ref{Kind: api.KindModel, Name: member.ModelRef}])
		}
	}
	for _, obj := range needed {
		if obj != nil && api.IsSuspended(obj) {
			return fmt.Errorf("%s is suspended; undo that in its spec, or with leather resume %[1]s", obj.Ref())
		}
	}
	return o.fault
}

func (o offer) parse(raw json.RawMessage) (args arguments, err error) {
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	schema, err := o.inputSchema().Resolve(nil)
	if err != nil {
		return args, err
	}
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return args, err
	}
	if err := schema.Validate(value); err != nil {
		return args, err
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return args, err
	}
	if len(args.Text) > maxText {
		return args, fmt.Errorf("text is larger than the limit of %d MiB", maxText>>20)
	}
	return args, nil
}

// progress returns a function that tells the caller what is happening, if it asked to be told. Nothing is sent after stop.
func (s *Service) progress(ctx context.Context, req *mcp.CallToolRequest) (tell func(string), stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func(string) {}, func() {}
	}
	var (
		mu      sync.Mutex
		last    = mcp.ProgressNotificationParams{ProgressToken: token}
		timer   *time.Timer
		stopped bool
	)
	tell = func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if stopped {
			return
		}
		last.Progress++
		if message != "" {
			last.Message = s.brief(message)
		}
		_ = req.Session.NotifyProgress(ctx, new(last)) // the work goes on whether or not anyone listens
		timer.Reset(heartbeat)
	}
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(heartbeat, func() { tell("") })
	return tell, func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

const maxBrief = 1000

// brief makes a message fit to send: short, and with no secret.
func (s *Service) brief(message string) string {
	return textx.Excerpt(s.opts.Secrets.Scrub(message), maxBrief)
}
