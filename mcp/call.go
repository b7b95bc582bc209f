package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// A call waits downPatience for a server whose attempts to connect fail,
	// and startPatience for one that is starting.
	downTimeout  = time.Second
	startTimeout = 15 * time.Second
)

// delivery travels in a call's context, for the transport to note how far the request got.
type delivery struct {
	sent atomic.Bool  // the server may have received it
	end  atomic.Int64 // where it ends in a child's stdin
}

type deliveryKey struct{}

// markSent notes that a call's request is on its way. unmark is for one that turns out not to have left.
func markSent(ctx context.Context, end int64) (unmark func()) {
	d, ok := ctx.Value(deliveryKey{}).(*delivery)
	if !ok {
		return func() {}
	}
	d.end.CompareAndSwap(0, end)
	before := d.sent.Swap(true)
	return func() { d.sent.Store(before) }
}

// Call runs a tool. Calls run concurrently, and the end of ctx fails this one
// only. The error is a [*DownError] if there is no connection, or if it broke.
func (s *Server) Call(ctx context.Context, tool string, args json.RawMessage) (Result, error) {
	params := &sdk.CallToolParams{Name: tool}
	if len(args) > 0 && string(args) != "null" {
		if !json.Valid(args) {
			return Result{}, errors.New("the arguments are not valid JSON")
		}
		params.Arguments = args
	}
	for retried := false; ; retried = true {
		c, err := s.acquire(ctx)
		if err != nil {
			return Result{}, err
		}
		result, err := s.callOn(ctx, c, params)
		// A call that never arrived is safe to send on the next connection.
		if down, ok := errors.AsType[*DownError](err); retried || !ok || down.Sent {
			return result, err
		}
	}
}

// acquire waits for a connection that is not waiting for a probe, and counts a call on it.
func (s *Server) acquire(ctx context.Context) (*conn, error) {
	began := time.Now()
	for ctx.Err() == nil {
		s.mu.Lock()
		c := s.current
		state := s.state
		closed := s.closed
		changed := s.changed
		if c != nil && c.abandoned == 0 {
			c.calls.Add(1)
			s.mu.Unlock()
			return c, nil
		}
		s.mu.Unlock()

		timeout := downTimeout
		if state.Connected || state.Connecting || state.Reconnecting {
			timeout = startTimeout
		}
		left := timeout - time.Since(began)
		if closed || left <= 0 {
			return nil, &DownError{Err: cmp.Or(state.Err, errors.New("the server is still starting"))}
		}
		trySend(s.skipBackoff, struct{}{})
		pause(ctx, left, changed)
	}
	return nil, ctx.Err()
}

func (s *Server) callOn(ctx context.Context, c *conn, params *sdk.CallToolParams) (Result, error) {
	defer c.calls.Done()
	var d delivery
	callCtx, cancel := context.WithCancel(context.WithValue(ctx, deliveryKey{}, &d))
	defer cancel()
	defer context.AfterFunc(s.aborted, cancel)()

	afterTimeout := c.timedOut.Load()
	result, err := c.session.CallTool(callCtx, params)
	refusal := refusalIn(err)
	if err == nil || refusal != nil {
		c.worked.Store(true)
		c.timedOut.Store(false)
		if refusal != nil {
			return Result{}, refusal
		}
		return render(result), nil
	}
	switch {
	case ctx.Err() != nil:
		s.abandon(c, errors.Is(ctx.Err(), context.DeadlineExceeded), afterTimeout)
		return Result{}, ctx.Err()
	case s.aborted.Err() != nil:
		return Result{}, &DownError{Sent: d.sent.Load(), Err: errClosed}
	case d.sent.Load() && c.responds(context.WithoutCancel(ctx)):
		return Result{}, c.explain(err)
	}
	err = c.explain(err)
	s.markFailed(c, err)
	unread := c.child != nil && c.child.diedBefore(d.end.Load())
	return Result{}, &DownError{Sent: d.sent.Load() && !unread, Err: err}
}

// abandon deals with a call that its caller gave up on. A process that works on
// one call at a time may be stuck on it, so new calls wait until it has answered
// a probe. One that answers probes but lets two calls in a row time out is
// stuck as well.
func (s *Server) abandon(c *conn, timedOut, afterTimeout bool) {
	if c.child == nil {
		return
	}
	if timedOut {
		stillTimedOut := c.timedOut.Swap(true)
		if stillTimedOut && afterTimeout {
			s.markFailed(c, errStuck)
			return
		}
	}
	s.update(func() { c.abandoned++ })
	trySend(c.needsProbe, struct{}{})
}

// markFailed keeps new calls off c, and has it replaced.
func (s *Server) markFailed(c *conn, why error) {
	s.update(func() {
		if s.current == c {
			s.current = nil
		}
	})
	trySend(c.failed, why)
}
