package mcp

import (
	"context"
	"errors"
	"sync"
	"time"

	"leather/internal/base/backoff"
)

var reconnectBackoff = backoff.Exponential{Base: 100 * time.Millisecond, Max: 10 * time.Second}

const (
	// How long a new process holds back for the old one, which may have a lock or a port.
	handover = 500 * time.Millisecond
)

var (
	errClosed = errors.New("the server was stopped")
	errStuck  = errors.New("it stopped answering after a call timed out")
)

// Server is a connection to one MCP server that repairs itself. It is safe for concurrent use.
type Server struct {
	config   func(context.Context) (Config, error)
	onChange func()
	stderr   tail

	stop, abort context.CancelFunc // stop ends reconnecting; abort ends the calls in flight
	aborted     context.Context
	skipBackoff chan struct{} // a caller is waiting, so cut the backoff short
	workers     sync.WaitGroup

	mu      sync.Mutex
	state   State
	current *conn
	closed  bool
	changed chan struct{} // closed and replaced at each update
}

// Keep connects in the background, and reconnects with backoff until
// [Server.Close]. It calls config before each attempt, so that secrets are read
// when they are used. It calls onChange, if set, after each change of
// [Server.State], holding no lock.
func Keep(config func(ctx context.Context) (Config, error), onChange func()) *Server {
	s := &Server{
		config: config, onChange: onChange, state: State{Connecting: true},
		skipBackoff: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.aborted, s.abort = context.WithCancel(context.Background())
	s.workers.Go(func() { s.reconnectLoop(ctx) })
	return s
}

// State returns the present state.
func (s *Server) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Wait blocks until the first attempt to connect has ended, and returns why
// there is no connection, or nil.
func (s *Server) Wait(ctx context.Context) error {
	for {
		s.mu.Lock()
		state, changed := s.state, s.changed
		s.mu.Unlock()
		if !state.Connecting {
			return state.Err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close refuses new calls and lets those in flight finish, until ctx ends. It
// returns once every process of the server is gone.
func (s *Server) Close(ctx context.Context) {
	s.update(func() {
		s.closed = true
		s.setDown(errClosed)
	})
	s.stop()
	defer context.AfterFunc(ctx, s.abort)()
	s.workers.Wait()
	s.abort()
}

// update runs change under the lock, and wakes whoever waits on the server.
func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// publish is update for a change of State. After Close it does nothing.
func (s *Server) publish(change func()) {
	var open bool
	s.update(func() {
		open = !s.closed
		if open {
			change()
		}
	})
	if open && s.onChange != nil {
		s.onChange()
	}
}

func (s *Server) setDown(err error) {
	s.current = nil
	s.state = State{
		Err: err, Name: s.state.Name, Instructions: s.state.Instructions,
		Restarts: s.state.Restarts, Tools: s.state.Tools, Stderr: s.stderr.lines(),
	}
}

func (s *Server) reconnectLoop(ctx context.Context) {
	var failures, connections int
	for ctx.Err() == nil {
		c, state, err := s.connect(ctx)
		if err != nil {
			s.publish(func() { s.setDown(err) })
		} else {
			began := time.Now()
			state.Restarts = connections
			state.Stderr = s.stderr.lines()
			connections++
			s.publish(func() { s.current, s.state = c, state })
			s.serve(ctx, c)
			if c.worked.Load() || time.Since(began) > reconnectBackoff.Max {
				failures = 0
			}
		}
		failures++
		// A caller that is waiting cuts the pause short, but never below its base.
		pause(ctx, reconnectBackoff.Base, nil)
		pause(ctx, reconnectBackoff.Pause(failures)-reconnectBackoff.Base, s.skipBackoff)
	}
}

// serve returns when c is to take no more calls, and leaves it to finish those it has.
func (s *Server) serve(ctx context.Context, c *conn) {
	listing, stopListing := context.WithCancel(ctx)
	s.workers.Go(func() { s.followTools(listing, c) })
	err := s.watch(ctx, c)
	stopListing()
	s.publish(func() {
		s.setDown(err)
		s.state.Reconnecting = true
	})
	gone := make(chan struct{})
	s.workers.Go(func() {
		defer close(gone)
		c.calls.Wait()
		c.close(!errors.Is(err, errStuck))
	})
	pause(ctx, handover, gone)
}

// watch returns why c is no longer fit for calls.
func (s *Server) watch(ctx context.Context, c *conn) error {
	for {
		select {
		case <-ctx.Done():
			return errClosed
		case <-c.ended:
			return c.explain(c.endErr)
		case err := <-c.failed:
			return err
		case <-c.needsProbe:
			s.mu.Lock()
			abandoned := c.abandoned
			s.mu.Unlock()
			if !c.responds(ctx) {
				return errStuck
			}
			s.update(func() { c.abandoned -= abandoned })
		}
	}
}

// followTools lists c's tools again whenever the server says that they changed.
func (s *Server) followTools(ctx context.Context, c *conn) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.stale:
		}
		tools, err := c.listTools(ctx)
		if err != nil {
			trySend(c.failed, c.explain(err))
			return
		}
		s.publish(func() {
			if s.current == c {
				s.state.Tools = tools
			}
		})
	}
}

// pause waits for d, unless ctx ends or wake is ready first.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}

// trySend sends v unless one is already waiting.
func trySend[T any](ch chan<- T, v T) {
	select {
	case ch <- v:
	default:
	}
}
