package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/httpx"
	"leather/internal/base/textx"
	"leather/internal/base/version"
)

const (
	attemptTimeout = 30 * time.Second
	maxReplyBytes  = 1 << 20
	maxErrorBytes  = 256
	maxRedirects   = 10
)

var errRedirect = errors.New("redirect not followed")

func newHTTPClient() *http.Client {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 16
	return &http.Client{Transport: pool, Timeout: attemptTimeout, CheckRedirect: checkRedirect}
}

// checkRedirect sends nothing of the skill's to another origin. net/http drops
// only the well-known headers, but any header, the body, and the query that
// Referer repeats can hold a credential.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("%w: there were %d in a row", errRedirect, maxRedirects)
	}
	if first := via[0].URL; req.URL.Host == first.Host && (req.URL.Scheme == first.Scheme || req.URL.Scheme == "https") {
		return nil
	}
	if req.ContentLength > 0 {
		return fmt.Errorf("%w: it would send the body to %s", errRedirect, req.URL.Host)
	}
	req.Header = http.Header{"User-Agent": req.Header["User-Agent"], "Accept": req.Header["Accept"]}
	return nil
}

func (t *Tool) method() string { return strings.ToUpper(cmp.Or(t.spec.HTTP.Method, http.MethodGet)) }

// statusError is a reply other than 2xx.
type statusError struct {
	code   int
	body   string
	header http.Header
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", e.code, http.StatusText(e.code), e.body), ": ")
}

func (t *Tool) callHTTP(ctx context.Context, args json.RawMessage, values map[string]json.RawMessage) (string, error) {
	req, err := (&requestBuilder{tool: t, args: values}).request(ctx)
	if err != nil {
		return "", err
	}
	policy := cmp.Or(t.spec.Retry, &api.Retry{})
	for attempt := 1; ; attempt++ {
		if err := t.registry.WaitForRateLimit(ctx, req.url.Hostname()); err != nil {
			return "", err
		}
		result, err := t.send(ctx, req)
		if err == nil {
			return result, nil
		}
		if attempt < policy.MaxAttempts && isTransient(err) {
			waited := t.registry.backOff(ctx, policy, attempt, err)
			if waited && reconfirm(ctx) == nil {
				continue
			}
		}
		if attempt > 1 {
			err = fmt.Errorf("after %d attempts: %w", attempt, err)
		}
		// A refusal, such as a 404, is an answer: the call got through, and only its run need tell of it.
		if isTransient(err) {
			target := cmp.Or(t.spec.HTTP.URL.Text, req.url.Host)
			t.registry.report(ctx, Failure{Tool: t.spec.Name, Target: target, Error: err.Error(), Attempts: attempt, Args: args})
		}
		return "", err
	}
}

// send makes one attempt. Its errors never hold the URL, which may be a secret.
func (t *Tool) send(ctx context.Context, r *request) (string, error) {
	req, err := http.NewRequestWithContext(ctx, t.method(), r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return "", httpx.WithoutURL(err)
	}
	req.Header = r.header.Clone()
	req.Host = r.header.Get("Host")
	if key, ok := ctx.Value(idempotencyKey{}).(string); ok && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", key)
	}
	if req.UserAgent() == "" {
		req.Header.Set("User-Agent", "leather/"+version.Version())
	}
	resp, err := t.registry.client.Do(req)
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", req.Method, r.url.Host, httpx.WithoutURL(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	// Scrubbed before it is cut, so that no half of a secret is left.
	text := t.registry.opts.Secrets.Scrub(string(data))
	switch {
	case resp.StatusCode/100 != 2:
		return "", &statusError{resp.StatusCode, strings.TrimSpace(textx.Head(text, maxErrorBytes)), resp.Header}
	case err != nil:
		return "", fmt.Errorf("read the reply of %s: %w", r.url.Host, err)
	case len(data) > maxReplyBytes:
		return textx.Head(text, maxReplyBytes) + fmt.Sprintf("\n[reply cut at %d MiB]", maxReplyBytes>>20), nil
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}

// isTransient reports whether a later attempt could fare better.
func isTransient(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code == http.StatusTooManyRequests || status.code >= http.StatusInternalServerError
	}
	return !errors.Is(err, errRedirect)
}

// backOff waits after a failed attempt, and reports whether there is time for another.
func (r *Registry) backOff(ctx context.Context, policy *api.Retry, attempt int, err error) bool {
	pauses := backoff.Exponential{
		Base: cmp.Or(policy.BaseDelay.Std(), time.Second),
		Max:  cmp.Or(policy.MaxDelay.Std(), 30*time.Second),
	}
	delay := pauses.Pause(attempt)
	if status, ok := errors.AsType[*statusError](err); ok && (policy.HonorRetryAfter == nil || *policy.HonorRetryAfter) {
		if asked, ok := httpx.RetryAfter(status.header, pauses.Max); ok {
			r.backoffs.Add(1)
			delay = min(asked, pauses.Max)
		}
	}
	if backoff.Sleep(ctx, delay) != nil {
		return false
	}
	r.retries.Add(1)
	return true
}
