package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"leather/internal/bounded"
	"leather/internal/remote"
)

const (
	statusOverloaded = 529
	maxMessageBytes  = 500
	maxRetryAfter    = 24 * time.Hour
	// A shorter key is a placeholder, and would match ordinary words.
	minKeyBytes = 6
)

// refusal is an error that a server sent, at any status or inside a stream.
type refusal struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Param   string `json:"param"`
	Code    any    `json:"code"` // a name, or an HTTP status
	Window  int    `json:"n_ctx"`

	status     int
	retryAfter time.Duration
	unreadable bool // Message quotes an answer that could not be decoded, so its words prove nothing
}

func (r *refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.Message) }

// refusalIn reads an error that is a string, an object, either of those under
// "error", or not JSON at all.
func refusalIn(data []byte) *refusal {
	var outer struct{ Error json.RawMessage }
	if json.Unmarshal(data, &outer) == nil && isSet(outer.Error) {
		data = outer.Error
	}
	r := &refusal{status: http.StatusOK}
	if json.Unmarshal(data, &r.Message) != nil {
		_ = json.Unmarshal(data, r) // a field of another type leaves the rest usable
	}
	r.Message = cmp.Or(r.Message, string(data))
	return r
}

func isSet(value json.RawMessage) bool {
	switch string(value) {
	case "", "null", `""`, "{}", "false":
		return false
	}
	return true
}

func refusalOf(resp *http.Response, body []byte) *refusal {
	r := refusalIn(body)
	r.status = resp.StatusCode
	r.Message = cmp.Or(strings.TrimSpace(r.Message), http.StatusText(r.status))
	if to, err := resp.Location(); err == nil {
		r.Message = fmt.Sprintf("redirected to %s://%s%s; make that the endpoint", to.Scheme, to.Host, to.Path)
	}
	r.retryAfter, _ = remote.RetryAfter(resp.Header, maxRetryAfter)
	return r
}

var (
	throttled = regexp.MustCompile(`(?i)rate[ _]limit|throttl|too many requests|overloaded_error`)
	overflow  = regexp.MustCompile(`(?i)exceed_context_size|context_length_exceeded|maximum context length|` +
		`trying to keep the first|prompt is too long|exceeds? (the )?(available )?context (size|window|limit|length)`)
	windowSize = regexp.MustCompile(`(?i)context (?:length|size) (?:is |of |\()(?:only )?(\d+)|> (\d+)`)
)

// classify turns r into the error that callers branch on. Servers quote the
// key back, so it is removed, and before the message is cut to length.
func (r *refusal) classify(key string) error {
	text := fmt.Sprint(r.Type, " ", r.Code, " ", r.Message)
	if len(key) >= minKeyBytes {
		r.Message = strings.ReplaceAll(r.Message, key, "[REDACTED]")
	}
	r.Message = bounded.Excerpt(strings.Join(strings.Fields(r.Message), " "), maxMessageBytes)
	status := r.status
	if code, err := strconv.Atoi(fmt.Sprint(r.Code)); err == nil && status == http.StatusOK {
		status = code
	}
	outage := func(reason string) error { return &OutageError{Reason: reason, RetryAfter: r.retryAfter, Err: r} }
	switch {
	case r.unreadable:
		return r
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return outage(KeyRejected)
	case status == http.StatusTooManyRequests, throttled.MatchString(text):
		// Before overflow, because limits on tokens a minute are worded like it.
		return outage(Overloaded)
	case overflow.MatchString(text):
		if m := windowSize.FindStringSubmatch(text); m != nil && r.Window == 0 {
			r.Window, _ = strconv.Atoi(m[1] + m[2])
		}
		return &OverflowError{Window: r.Window, Err: r}
	case status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
		return outage(Unreachable)
	case status == http.StatusServiceUnavailable, status == statusOverloaded:
		return outage(Overloaded)
	}
	return r
}
