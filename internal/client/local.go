package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"leather/internal/secret"
	"leather/internal/server"
	"leather/store"
)

// Options say how to reach a state directory.
type Options struct {
	StateDir string
	Secrets  *secret.Resolver
	// Create makes the store if there is none. Otherwise a missing store reads as empty, and keeps no write.
	Create bool
	// Patience is how long to look for a server that may be starting.
	Patience time.Duration
}

const (
	localBase    = "http://leather"
	dialInterval = 20 * time.Millisecond
	// holdBody is how long a request's body waits for a handler before it is sent anyway.
	holdBody = 10 * time.Second
)

// Local returns a client of the state directory's server or, if none runs, of its store.
func Local(ctx context.Context, opts Options) (*Client, error) {
	c := &Client{base: localBase, where: "the store in " + opts.StateDir}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return server.DialSocket(ctx, opts.StateDir) }
	for deadline := time.Now().Add(opts.Patience); ; time.Sleep(dialInterval) {
		if conn, err := dial(ctx, "", ""); err == nil {
			c.http = &http.Client{Transport: socket{&http.Transport{DialContext: dial, ExpectContinueTimeout: holdBody}, c, opts}}
			return c, conn.Close()
		}
		if !time.Now().Before(deadline) {
			break
		}
	}
	return c, c.openStore(ctx, opts)
}

// openStore makes c call the handler in this process.
func (c *Client) openStore(ctx context.Context, opts Options) error {
	dir, discard := opts.StateDir, func() error { return nil }
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); errors.Is(err, fs.ErrNotExist) && !opts.Create {
		// An empty stand-in gives every route its usual answer, and leaves nothing behind.
		if dir, err = os.MkdirTemp("", "leather"); err != nil {
			return err
		}
		c.where += ", which does not exist yet"
		discard = func() error { return os.RemoveAll(dir) }
	}
	st, err := store.Open(ctx, dir)
	if err != nil {
		return errors.Join(err, discard())
	}
	c.http = &http.Client{Transport: inProcess{server.New(server.Options{Store: st, Secrets: opts.Secrets})}}
	c.offline, c.close = true, func() error { return errors.Join(st.Close(), discard()) }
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
	if req = req.Clone(req.Context()); req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if err := s.client.openStore(req.Context(), s.opts); err != nil {
		return nil, err
	}
	return s.client.http.Transport.RoundTrip(req)
}

// inProcess calls a handler and buffers its reply. With no server, no reply is endless.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Body == nil {
		req.Body = http.NoBody
	}
	defer req.Body.Close()
	r := &recorder{header: http.Header{}, code: http.StatusOK}
	p.ServeHTTP(r, req)
	return &http.Response{StatusCode: r.code, Status: http.StatusText(r.code), Header: r.header, Body: io.NopCloser(&r.Buffer)}, nil
}

type recorder struct {
	bytes.Buffer
	header http.Header
	code   int
}

func (r *recorder) Header() http.Header  { return r.header }
func (r *recorder) WriteHeader(code int) { r.code = code }
