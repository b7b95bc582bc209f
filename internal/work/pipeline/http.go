package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"leather/internal/base/httpx"
	"leather/internal/work/request"
	"leather/internal/work/retry"
)

// maxRetryAfter is the longest that a service can hold an item back with one reply.
const maxRetryAfter = time.Hour

var outageStatuses = []int{
	http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// request fills in that of an http step. One with no body sends its input, if it has a method for that or spells out the input.
func (c *Call) request(ctx context.Context, b request.Builder) (request.Request, error) {
	spec := c.Step.HTTP
	var fallback *request.Body
	if spec.Body == nil && (spec.SendsInput() || c.Step.Input != "") {
		input, err := c.Input()
		if err != nil {
			return request.Request{}, err
		}
		fallback = &request.Body{Content: string(input.Content), MediaType: input.MediaType}
	}
	r, err := b.Build(ctx, *spec, fallback)
	return r, inField("", err)
}

func (a Actions) send(ctx context.Context, dir string, call *Call) (Data, error) {
	r, err := call.request(ctx, request.Builder{Values: call.Scope, Secrets: request.Resolved{Resolver: a.Secrets, BaseDir: dir}})
	if err != nil {
		return Data{}, err
	}
	exchange, err := r.Call(ctx, call.Key, a.Guarded)
	if err != nil {
		return Data{}, retry.Permanent(err)
	}
	if r.PlainAddress {
		exchange.ShowAddress()
	}
	if err := a.Tools.WaitForRateLimit(ctx, exchange.URL.Hostname()); err != nil {
		return Data{}, &Outage{Err: err}
	}
	reply, err := exchange.Do(0)
	if err != nil {
		return Data{}, unanswered(exchange, err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, MaxResultBytes+1))
	if reply.StatusCode >= http.StatusMultipleChoices && reply.StatusCode != http.StatusNotModified {
		return Data{}, refusal(exchange, reply, body)
	}
	if err != nil {
		return Data{}, fmt.Errorf("read the reply of %s: %s", exchange.URL.Host, exchange.Explain(err, 0))
	}
	return Data{Content: body, MediaType: reply.Header.Get("Content-Type")}, nil
}

// unanswered takes a host that cannot be reached for an outage. A name that does not exist is none.
func unanswered(exchange *httpx.Call, err error) error {
	why := fmt.Errorf("%s %s: %s", exchange.Method, exchange.URL.Host, exchange.Explain(err, 0))
	if errors.Is(err, httpx.ErrPrivateAddress) {
		return retry.Permanent(why)
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	if isLookup && !lookup.IsNotFound || !isLookup && isNetwork && network.Op == "dial" {
		return &Outage{Err: why}
	}
	return why
}

func refusal(exchange *httpx.Call, reply *http.Response, body []byte) error {
	said := exchange.Excerpt(string(body[:min(len(body), excerptBytes)]))
	if reply.StatusCode < http.StatusBadRequest {
		said = "a redirect is not followed with a body, nor more than ten times"
	}
	why := errors.New(strings.TrimSuffix(
		fmt.Sprintf("%s %s: HTTP %d: %s", exchange.Method, exchange.URL.Host, reply.StatusCode, said), ": "))
	wait, _ := httpx.RetryAfter(reply.Header, maxRetryAfter)
	switch {
	case slices.Contains(outageStatuses, reply.StatusCode):
		return &Outage{Err: why, RetryAfter: wait}
	case reply.StatusCode < http.StatusInternalServerError:
		return retry.Permanent(why)
	}
	return why
}
