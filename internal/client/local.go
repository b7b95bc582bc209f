package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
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
)

// Local returns a client of the state directory's server or, if none runs, of its store.
func Local(ctx context.Context, opts Options) (*Client, error) {
	c := &Client{base: localBase, where: "the store in " + opts.StateDir}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return server.DialSocket(ctx, opts.StateDir) }
	for deadline := time.Now().Add(opts.Patience); ; time.Sleep(dialInterval) {
		if conn, err := dial(ctx, "", ""); err == nil {
			c.http = &http.Client{Transport: &http.Transport{DialContext: dial}}
			return c, conn.Close()
		}
		if !time.Now().Before(deadline) {
			break
		}
	}
	dir, discard := opts.StateDir, func() error { return nil }
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); errors.Is(err, fs.ErrNotExist) && !opts.Create {
		// An empty stand-in gives every route its usual answer, and leaves nothing behind.
		if dir, err = os.MkdirTemp("", "leather"); err != nil {
			return nil, err
		}
		c.where += ", which does not exist yet"
		discard = func() error { return os.RemoveAll(dir) }
	}
	st, err := store.Open(ctx, dir)
	if err != nil {
		return nil, errors.Join(err, discard())
	}
	c.http = &http.Client{Transport: inProcess{server.New(server.Options{Store: st, Secrets: opts.Secrets})}}
	c.offline, c.close = true, func() error { return errors.Join(st.Close(), discard()) }
	return c, nil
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
