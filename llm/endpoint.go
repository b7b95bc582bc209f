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
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"leather/internal/plainjson"
	"leather/internal/remote"
)

const (
	maxReplyBytes = 32 << 20
	maxErrorBytes = 64 << 10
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
}

// endpoint is the HTTP side that the providers share.
type endpoint struct {
	url  string
	host string // all of the URL that errors show; the rest may hold credentials
	key  func(context.Context) (string, error)
	sign func(h http.Header, key string)

	thinkers thinkers
}

var versioned = regexp.MustCompile(`/v\d+\w*(/openai)?$`)

// newEndpoint accepts base with or without the API version and the route.
func newEndpoint(base, route string, o Options, sign func(http.Header, string)) (*endpoint, error) {
	u, ok := remote.ParseURL(base)
	if !ok {
		return nil, errors.New("the endpoint must be a URL that starts with http:// or https://")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	switch {
	case strings.HasSuffix(u.Path, route):
	case versioned.MatchString(u.Path):
		u.Path += route
	default:
		u.Path += "/v1" + route
	}
	return &endpoint{url: u.String(), host: u.Scheme + "://" + u.Host, key: o.Key, sign: sign}, nil
}

// post sends body and feeds the answer to d.
func (e *endpoint) post(ctx context.Context, body any, d decoder) error {
	key, err := e.readKey(ctx)
	if err == nil {
		err = e.exchange(ctx, key, body, d)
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

func (e *endpoint) exchange(ctx context.Context, key string, body any, d decoder) error {
	data, err := plainjson.Marshal(body)
	if err != nil {
		return fmt.Errorf("encode the request: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(data))
	if err != nil {
		return e.broken(err)
	}
	req.Header.Set("Content-Type", "application/json")
	e.sign(req.Header, key)
	resp, err := httpClient.Do(req)
	if err != nil {
		return e.broken(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		// The status decides; as much of the body as arrives only explains it.
		data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		return refusalOf(resp, data)
	}
	return e.read(bufio.NewReader(http.MaxBytesReader(nil, resp.Body, maxReplyBytes)), d)
}

var streamLine = regexp.MustCompile(`^(:|(data|event|id|retry|error):|$)`)

// read tells a stream from a document by its content, because servers mislabel both.
func (e *endpoint) read(body *bufio.Reader, d decoder) error {
	for {
		raw, err := body.ReadBytes('\n')
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return e.broken(err)
		}
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		if !streamLine.Match(line) {
			rest, err := io.ReadAll(body)
			if err != nil {
				return e.broken(err)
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
			return e.broken(errors.New("the reply stopped before its end"))
		}
	}
}

// explain puts what the server sent into an error from decoding it.
func explain(err error, data []byte) error {
	if _, ok := errors.AsType[*refusal](err); ok || err == nil {
		return err
	}
	return &refusal{status: http.StatusOK, unreadable: true, Message: fmt.Sprintf("not a chat reply (%v): %s", err, data)}
}

// broken describes a failure to send a request or to receive its answer.
func (e *endpoint) broken(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the reply from %s is larger than the limit of %d MiB", e.host, maxReplyBytes>>20)
	}
	// Not wrapped: a dial timeout would pass for the caller's own deadline.
	return &OutageError{Reason: Unreachable, Err: errors.New("call " + e.host + ": " + remote.WithoutURL(err).Error())}
}
