// Package client calls the HTTP API: of a remote server, of the state
// directory's own, or with neither of a handler in this process.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"leather/internal/serve/wire"
)

// Client is a connection to one store. Close it.
type Client struct {
	// Sent, if set, gets a copy of each request's body as that is sent.
	Sent io.Writer

	http            *http.Client
	base, token     string
	where           string
	offline, direct bool
	close           func() error
}

// Remote returns a client of the server at a URL. A nil transport is the default one.
func Remote(address, token string, transport http.RoundTripper) *Client {
	where := address
	if u, err := url.Parse(address); err == nil {
		where = u.Redacted()
	}
	return &Client{
		http: &http.Client{Transport: transport}, base: strings.TrimRight(address, "/"), token: token, where: "the server at " + where,
	}
}

// Where names the store or server, to end a sentence.
func (c *Client) Where() string { return c.where }

// Offline reports whether no server runs, so that nothing acts on what is stored.
func (c *Client) Offline() bool { return c.offline }

// Direct reports whether this process has opened the store itself, as no server runs on this machine.
func (c *Client) Direct() bool { return c.direct }

// Close lets go of the connections or the store.
func (c *Client) Close() error {
	if c.close != nil {
		return c.close()
	}
	c.http.CloseIdleConnections()
	return nil
}

// Error is a refusal by the API.
type Error struct {
	Code    int
	Message string
}

// Error implements error.
func (e *Error) Error() string { return e.Message }

// IsNotFound reports whether the API has no such object.
func IsNotFound(err error) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Code == http.StatusNotFound
}

const maxErrorBytes = 1 << 20

// open sends a request to a path under [wire.Prefix], and returns the body of a reply that is no refusal.
func (c *Client) open(ctx context.Context, method, path string, params url.Values, body io.Reader) (io.ReadCloser, error) {
	if path != wire.IntakePath {
		path = wire.Prefix + "/" + path
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	if c.Sent != nil && req.ContentLength > 0 {
		req.Body = io.NopCloser(io.TeeReader(req.Body, c.Sent))
	}
	req.URL.RawQuery = params.Encode()
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", c.where, errors.Unwrap(err))
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var status struct{ Kind, Message, Error string }
	err = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&status)
	if path == wire.IntakePath && status.Error != "" {
		status.Message = status.Error
	} else if err != nil || status.Kind != "Status" {
		return nil, fmt.Errorf("%s answered %s, and not as leather's resource API does", c.where, resp.Status)
	}
	if resp.StatusCode == http.StatusUnauthorized {
		status.Message += "; pass it with --token or LEATHER_TOKEN"
	}
	return nil, &Error{resp.StatusCode, status.Message}
}

// call returns the JSON reply to one request.
func call[T any](ctx context.Context, c *Client, method, path string, params url.Values, body io.Reader) (reply T, err error) {
	r, err := c.open(ctx, method, path, params, body)
	if err != nil {
		return reply, err
	}
	defer r.Close()
	if err := json.NewDecoder(r).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read the reply of %s: %w", c.where, err)
	}
	return reply, nil
}

func post[T any](ctx context.Context, c *Client, path string, body any) (reply T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return call[T](ctx, c, http.MethodPost, path, nil, bytes.NewReader(data))
}

// lines calls each for every JSON value of a streamed reply, until it ends or each fails.
func lines[T any](ctx context.Context, c *Client, path string, params url.Values, each func(T) error) error {
	r, err := c.open(ctx, http.MethodGet, path, params, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	for decoder := json.NewDecoder(r); ; {
		var line T
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("lost the connection to %s: %w", c.where, err)
		}
		if err := each(line); err != nil {
			return err
		}
	}
}
