package llm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"leather/internal/base/httpx"
	"leather/internal/base/textx"
)

const (
	maxReplyBytes = 32 << 20
	maxErrorBytes = 64 << 10
	// askTimeout bounds a question about the server, which needs no work from a model.
	askTimeout = 10 * time.Second
)

// httpClient is shared, so that a rebuilt client keeps its connections. It has
// no overall timeout: a slow model is for the caller's context to judge.
var httpClient = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     90 * time.Second,
	},
	// Following a redirect could hand the key and the prompt to another host.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A decoder builds a reply from either form of answer, whichever was asked for.
type decoder interface {
	// whole reads an unstreamed answer.
	whole(data []byte) error
	// event reads one event of a stream, and reports whether it is the last.
	event(data []byte) (last bool, err error)
	// finished reports whether the server has said why the reply ended.
	finished() bool
	// progress grows with each event that shows the model at work.
	progress() int
	// hasReasoning reports whether reasoning has come apart from the text.
	hasReasoning() bool
	// text returns the reply's content so far.
	text() string
}

// endpoint is the HTTP side that the providers share.
type endpoint struct {
	root    url.URL // what comes before the API version
	version string  // such as "/v1"; empty if the route follows the root
	host    string  // all of the URL that errors show; the rest may hold credentials
	key     func(context.Context) (string, error)
	sign    func(h http.Header, key string)

	reasoningModels reasoningModels
}

var versioned = textx.LazyRegexp(`/v\d+\w*(/openai)?$`)

// newEndpoint accepts base with or without the API version and the route.
func newEndpoint(base, route string, o Options, sign func(http.Header, string)) (*endpoint, error) {
	u, ok := httpx.ParseURL(base)
	if !ok {
		return nil, errors.New("the endpoint must be a URL that starts with http:// or https://")
	}
	path, whole := strings.CutSuffix(strings.TrimRight(u.Path, "/"), route)
	version := versioned().FindString(path)
	u.Path = strings.TrimSuffix(path, version)
	if version == "" && !whole {
		version = "/v1"
	}
	return &endpoint{root: *u, version: version, host: u.Scheme + "://" + u.Host, key: o.Key, sign: sign}, nil
}

// at returns the URL of a path under the root.
func (e *endpoint) at(path string) url.URL {
	u := e.root
	u.Path += path
	return u
}

// post sends body to a route of the versioned API, and feeds the answer to d.
func (e *endpoint) post(ctx context.Context, route string, body any, d decoder) error {
	return e.call(ctx, e.at(e.version+route), body, func(answer *bufio.Reader) error { return e.read(answer, d) })
}

// ask puts a question about the server. An answer of another shape fills in as much of into as it fits.
func (e *endpoint) ask(ctx context.Context, u url.URL, body, into any) error {
	limited, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	err := e.call(limited, u, body, func(answer *bufio.Reader) error {
		data, err := io.ReadAll(answer)
		if err != nil {
			return e.transportError(err)
		}
		_ = json.Unmarshal(data, into)
		return nil
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return e.transportError(fmt.Errorf("no answer in %s", askTimeout))
	}
	return err
}

// call makes one request, which is a GET if body is nil, and hands a successful answer to read.
func (e *endpoint) call(ctx context.Context, u url.URL, body any, read func(*bufio.Reader) error) error {
	key, err := e.readKey(ctx)
	if err == nil {
		err = e.exchange(ctx, key, u, body, read)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("call %s: %w", e.host, ctx.Err())
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.classify(key)
	}
	return err
}

func (e *endpoint) readKey(ctx context.Context) (string, error) {
	if e.key == nil {
		return "", nil
	}
	key, err := e.key(ctx)
	key = strings.TrimSpace(key)
	if err == nil && strings.ContainsFunc(key, unicode.IsControl) {
		err = errors.New("it holds a line break or another control character")
	}
	if err != nil {
		return "", &OutageError{Reason: KeyMissing, Err: fmt.Errorf("read the API key: %w", err)}
	}
	return key, nil
}

func newRequest(ctx context.Context, u url.URL, body any) (*http.Request, error) {
	if body == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	}
	data, err := textx.MarshalJSON(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	// llama.cpp closes a connection after each stream, and does not say so. A header without a value is not sent,
	// and lets net/http repeat a request that a reused connection has dropped before any reply.
	req.Header["Idempotency-Key"] = nil
	return req, nil
}

func (e *endpoint) exchange(ctx context.Context, key string, u url.URL, body any, read func(*bufio.Reader) error) error {
	req, err := newRequest(ctx, u, body)
	if err != nil {
		return fmt.Errorf("encode the request: %w", httpx.WithoutURL(err))
	}
	e.sign(req.Header, key)
	resp, err := httpClient.Do(req)
	if err != nil {
		return e.transportError(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		// The status decides; as much of the body as arrives only explains it.
		data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		return refusalOf(resp, data)
	}
	return read(bufio.NewReader(http.MaxBytesReader(nil, resp.Body, maxReplyBytes)))
}

var streamLine = textx.LazyRegexp(`^(:|(data|event|id|retry|error):|$)`)

// read tells a stream from a document by its content, because servers mislabel both.
func (e *endpoint) read(body *bufio.Reader, d decoder) error {
	for {
		raw, err := body.ReadBytes('\n')
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return e.transportError(err)
		}
		line := bytes.TrimSpace(textx.Decode(raw))
		if !streamLine().Match(line) {
			rest, err := io.ReadAll(body)
			if err != nil {
				return e.transportError(err)
			}
			document := slices.Concat(line, rest)
			return explain(d.whole(document), document)
		}
		field, data, _ := bytes.Cut(line, []byte(":"))
		data = bytes.TrimSpace(data)
		switch {
		case string(field) == "error":
			return refusalIn(data)
		case string(field) == "data" && len(data) > 0:
			last, err := d.event(data)
			// An event that the end of the stream cut in two is judged below.
			if _, torn := errors.AsType[*json.SyntaxError](err); last || err != nil && (!torn || !atEnd) {
				return explain(err, data)
			}
		}
		if atEnd && d.finished() {
			return nil
		}
		if atEnd {
			return e.transportError(errUnfinished)
		}
	}
}

var errUnfinished = errors.New("the reply stopped before its end")

// readValues reads a stream that is one JSON value after another.
func (e *endpoint) readValues(body io.Reader, d decoder) error {
	values := json.NewDecoder(body)
	for !d.finished() {
		var data json.RawMessage
		err := values.Decode(&data)
		if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
			data, _ = io.ReadAll(values.Buffered()) // it reads from memory
			return explain(err, data)
		}
		if errors.Is(err, io.EOF) {
			return e.transportError(errUnfinished)
		}
		if err != nil {
			return e.transportError(err)
		}
		if _, err := d.event(data); err != nil {
			return explain(err, data)
		}
	}
	return nil
}

// explain puts what the server sent into an error from decoding it.
func explain(err error, data []byte) error {
	if _, ok := errors.AsType[*refusal](err); ok || err == nil {
		return err
	}
	return &refusal{status: http.StatusOK, unreadable: true, Message: fmt.Sprintf("not a chat reply (%v): %s", err, data)}
}

// transportError describes a failure to send a request or to receive its answer.
func (e *endpoint) transportError(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the reply from %s is larger than the limit of %d MiB", e.host, maxReplyBytes>>20)
	}
	// Not wrapped: a dial timeout would pass for the caller's own deadline.
	return &OutageError{Reason: Unreachable, Err: errors.New("call " + e.host + ": " + httpx.WithoutURL(err).Error())}
}
