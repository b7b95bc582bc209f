// Package httpx makes HTTP requests to addresses that may hold credentials,
// and keeps those out of its errors.
package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	maxRedirects = 10
	excerptRunes = 200
	// Shorter parts of a request would blot out ordinary words and numbers.
	minPrivateBytes = 4
	redacted        = "[REDACTED]"
)

// ErrPrivateAddress is wrapped by the error of a transport that connects only to the internet.
var ErrPrivateAddress = errors.New("is a loopback, private or link-local address")

// Call is one request, and the values that must not be shown.
type Call struct {
	*http.Request
	// Transport is nil for the default.
	Transport http.RoundTripper
	private   []string
}

// NewCall prepares a request. The address's credentials, path and query values
// and the headers' values are all treated as private.
func NewCall(ctx context.Context, method, address string, headers map[string]string, body string) (*Call, error) {
	u, ok := ParseURL(address)
	if !ok {
		return nil, errors.New("the address is not a URL that starts with http:// or https://; is a variable in it unset?")
	}
	r, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%q is not an HTTP method", method)
	}
	password, _ := u.User.Password()
	parts := []string{u.User.Username(), password}
	parts = append(parts, strings.Split(u.Path+"/"+u.EscapedPath(), "/")...)
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(value)
		parts = append(parts, value, plain)
	}
	r.Header.Set("User-Agent", "leather")
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("header %q holds a character that HTTP does not allow", name)
		}
		r.Header.Set(name, value)
		parts = append(parts, value[strings.LastIndex(value, " ")+1:])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	c := &Call{Request: r}
	c.Hide(slices.DeleteFunc(parts, func(part string) bool { return len(part) < minPrivateBytes })...)
	return c, nil
}

// ShowAddress says that the address holds no secret, so its words need not be blotted out of errors.
func (c *Call) ShowAddress() {
	var headers []string
	for _, values := range c.Header {
		headers = append(headers, values...)
	}
	c.private = slices.DeleteFunc(c.private, func(private string) bool {
		return !slices.ContainsFunc(headers, func(value string) bool { return strings.HasSuffix(value, private) })
	})
}

// Hide adds private values.
func (c *Call) Hide(values ...string) {
	c.private = slices.DeleteFunc(append(c.private, values...), func(v string) bool { return v == "" })
	slices.SortFunc(c.private, func(a, b string) int { return len(b) - len(a) })
}

// Default sets a header, unless the user has.
func (c *Call) Default(name, value string) {
	if value != "" && c.Header.Get(name) == "" {
		c.Header.Set(name, value)
	}
}

// Do sends the request; timeout covers reading the reply too. Pass its errors,
// and those from the body, through [Call.Explain].
//
// A redirect that would drop the body or take it to another host is returned as
// the reply. A GET follows any, but takes no credentials to another host.
func (c *Call) Do(timeout time.Duration) (*http.Response, error) {
	client := http.Client{Transport: c.Transport, Timeout: timeout}
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		elsewhere := next.URL.Host != c.URL.Host || c.URL.Scheme == "https" && next.URL.Scheme != "https"
		if len(via) >= maxRedirects || c.Method != http.MethodGet && (elsewhere || next.Method != c.Method) {
			return http.ErrUseLastResponse
		}
		for name := range next.Header {
			if name == "Referer" || elsewhere && !slices.Contains(publicHeaders, name) {
				next.Header.Del(name)
			}
		}
		return nil
	}
	return client.Do(c.Request)
}

var publicHeaders = []string{"User-Agent", "Accept", "Accept-Language", "If-None-Match", "If-Modified-Since"}

// Explain describes a failed exchange without its address.
func (c *Call) Explain(err error, timeout time.Duration) string {
	if errors.Is(err, context.DeadlineExceeded) && c.Context().Err() == nil {
		return fmt.Sprintf("no complete reply within the limit of %s", timeout)
	}
	return c.Excerpt(WithoutURL(err).Error())
}

// Excerpt returns the start of text on one line, without private values, which
// servers like to repeat in their errors.
func (c *Call) Excerpt(text string) string {
	var pairs []string
	for _, value := range c.private {
		pairs = append(pairs, value, redacted)
	}
	runes := []rune(strings.Join(strings.Fields(strings.NewReplacer(pairs...).Replace(text)), " "))
	if len(runes) > excerptRunes {
		return string(runes[:excerptRunes]) + "…"
	}
	return string(runes)
}

// ParseURL is ok only for an http:// or https:// address with a host. It gives no error, which would quote the address.
func ParseURL(address string) (_ *url.URL, ok bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// WithoutURL returns the cause of a failed request, without the address that package http puts before it.
func WithoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

// RetryAfter reads that header, in seconds or as a date. The wait is from 0 to limit.
func RetryAfter(h http.Header, limit time.Duration) (wait time.Duration, asked bool) {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, limit.Seconds()) * float64(time.Second)), true
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(at), 0), limit), true
	}
	return 0, false
}
