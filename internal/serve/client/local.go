package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"sync/atomic"
	"time"

	"leather/internal/serve/wire"
	"leather/store"
)

// Options say how to reach a state directory.
type Options struct {
	StateDir string
	// Store is a PostgreSQL URL. Without one, the state directory's server is used whichever store it has.
	Store string
	// Handler makes the handler that this process calls when no server answers. served says that another machine serves the store.
	Handler func(st *store.Store, served bool) http.Handler
	// Create makes the store if there is none. Otherwise a missing store reads as empty, and keeps no write.
	Create bool
	// Patience is how long to look for a server that may be starting, but has not yet taken its lock.
	Patience time.Duration
	// Timeout, if set, cuts short the longer wait for one that has taken it.
	Timeout time.Duration
}

func (o Options) location() store.Location { return store.Location{Dir: o.StateDir, URL: o.Store} }

const (
	localBase    = "http://leather"
	dialInterval = 20 * time.Millisecond
	// slowestStart is how long a server may take from locking its state directory to listening.
	slowestStart = 30 * time.Second
	// holdBody is how long a request's body waits for a handler before it is sent anyway.
	holdBody = 10 * time.Second
)

// Local returns a client of the state directory's server or, if none runs, of its store.
func Local(ctx context.Context, opts Options) (*Client, error) {
	c := &Client{base: localBase, where: "the store in " + opts.location().String()}
	transport := Socket(ctx, opts.location())
	for began := time.Now(); transport == nil && ctx.Err() == nil && opts.expectsServer(began); {
		time.Sleep(dialInterval)
		transport = Socket(ctx, opts.location())
	}
	if transport == nil {
		return c, c.openStore(ctx, opts)
	}
	if other := wire.SocketStore(opts.StateDir); other != "" && opts.Store == "" {
		c.where, c.http = "the store in "+other, &http.Client{Transport: transport} // it cannot go on without the server
		return c, nil
	}
	transport.ExpectContinueTimeout = holdBody
	c.http = &http.Client{Transport: socket{transport, c, opts}}
	return c, nil
}

func (o Options) expectsServer(began time.Time) bool {
	waited := time.Since(began)
	if o.Patience == 0 || waited < o.Patience {
		return o.Patience > 0
	}
	return (o.Timeout == 0 || waited < o.Timeout) && time.Since(store.LockedSince(o.StateDir)).Abs() < slowestStart
}

// Socket returns the way to the state directory's server, or nil if none answers.
func Socket(ctx context.Context, at store.Location) *http.Transport {
	conn, err := wire.DialSocket(ctx, at)
	if err != nil {
		return nil
	}
	_ = conn.Close() // nothing was sent
	return socketTransport(at)
}

// CheckReady returns why the state directory's server is not ready. With no server, it is nil.
func CheckReady(ctx context.Context, at store.Location) error {
	transport := Socket(ctx, at)
	if transport == nil {
		return nil
	}
	defer transport.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, localBase+"/readyz", nil)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("ask its server: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	var reply struct{ Error string }
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return fmt.Errorf("ask its server: %w", err)
	}
	return fmt.Errorf("its server is not ready: %s", reply.Error)
}

func socketTransport(at store.Location) *http.Transport {
	return &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return wire.DialSocket(ctx, at) }}
}

// openStore makes c call the handler in this process.
func (c *Client) openStore(ctx context.Context, opts Options) error {
	at, discard := opts.location(), func() error { return nil }
	if !at.Exists() && !opts.Create {
		// An empty stand-in gives every route its usual answer, and leaves nothing behind.
		dir, err := os.MkdirTemp("", "leather")
		if err != nil {
			return err
		}
		at.Dir = dir
		c.where += ", which does not exist yet"
		discard = func() error { return os.RemoveAll(dir) }
	}
	st, err := at.Open(ctx)
	if err != nil {
		return errors.Join(err, discard())
	}
	closeStore := func() error {
		err := st.Close()
		return errors.Join(err, discard())
	}
	served, err := st.HasServer(ctx)
	if err != nil {
		return errors.Join(err, closeStore())
	}
	c.http = &http.Client{Transport: inProcess{opts.Handler(st, served)}}
	c.offline, c.direct, c.close = !served, true, closeStore
	return nil
}

// socket reaches a server that may stop in the middle of a command, which then goes on with the store.
type socket struct {
	*http.Transport
	client *Client
	opts   Options
}

func (s socket) RoundTrip(req *http.Request) (*http.Response, error) {
	// A body is held back until a handler asks for it, so a write that a stopping server drops is known to be undone.
	var asked atomic.Bool
	began := time.Now()
	req = req.Clone(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{Got100Continue: func() { asked.Store(true) }}))
	if req.ContentLength > 0 {
		req.Header.Set("Expect", "100-continue")
	}
	resp, err := s.Transport.RoundTrip(req)
	if err == nil || req.Context().Err() != nil {
		return resp, err
	}
	unsent := req.ContentLength > 0 && req.GetBody != nil && !asked.Load() && time.Since(began) < holdBody
	if req.Method != http.MethodGet && !unsent {
		return nil, fmt.Errorf("its server stopped before it answered; see with leather get whether this was stored: %w", err)
	}
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	if err := s.client.openStore(req.Context(), s.opts); err != nil {
		return nil, err
	}
	return s.client.http.Transport.RoundTrip(req)
}
