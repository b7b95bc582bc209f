package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"leather/internal/base/httpx"
	"leather/internal/base/textx"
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
	Message      string `json:"message"`
	Type         string `json:"type"`
	Param        string `json:"param"`
	Code         any    `json:"code"` // a name, or an HTTP status
	Window       int    `json:"n_ctx"`
	PromptTokens int    `json:"n_prompt_tokens"`
	// Details is where Google says how long to wait.
	Details []struct{ RetryDelay string } `json:"details"`

	status     int
	retryAfter time.Duration
	unreadable bool // Message quotes an answer that could not be decoded, so its words prove nothing
}

func (r *refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.Message) }

// refusalIn reads an error that is a string, an object, either of those under
// "error", the first in a list of those, or not JSON at all.
func refusalIn(data []byte) *refusal {
	var list []json.RawMessage
	_ = json.Unmarshal(data, &list) // anything else leaves the list empty
	if len(list) > 0 {
		data = list[0]
	}
	var outer struct{ Error json.RawMessage }
	if json.Unmarshal(data, &outer) == nil && isSet(outer.Error) {
		data = outer.Error
	}
	r := &refusal{status: http.StatusOK}
	if json.Unmarshal(data, &r.Message) != nil {
		_ = json.Unmarshal(data, r) // a field of another type leaves the rest usable
	}
	r.Message = cmp.Or(r.Message, string(data))
	for _, detail := range r.Details {
		delay, _ := time.ParseDuration(detail.RetryDelay) // most details have none
		r.retryAfter = max(r.retryAfter, min(delay, maxRetryAfter))
	}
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
	asked, _ := httpx.RetryAfter(resp.Header, maxRetryAfter)
	r.retryAfter = max(r.retryAfter, asked)
	return r
}

var (
	throttled = textx.LazyRegexp(`(?i)rate[ _]limit|throttl|too many requests|overloaded_error`)
	noCredit  = textx.LazyRegexp(`(?i)insufficient[ _](quota|balance|credit|funds)|credit balance is too low`)
	loading   = textx.LazyRegexp(`(?i)loading (the )?model|model is (still |currently )?loading`)
	noTools   = textx.LazyRegexp(`(?i)not support (tools|(tool|function)[ _](use|call))|` +
		`(tools|tool use|(tool|function) calling) (is|are) not supported|` +
		`no endpoints found that support tool|tools param requires|requires --enable-auto-tool-choice`)
	noModel = textx.LazyRegexp(`(?i)model_not_found|not_found_error.* model: |` +
		`\bmodels?\b\S*( \S+)? (is |was )?(not found|does not exist)|(unknown|invalid|not a valid) model\b`)
	// These are Ollama's words for a model that has not been pulled.
	notPulled = textx.LazyRegexp(`model ['"]([^'"\s]+)['"] not found`)
)

// classify turns r into the error that callers branch on. Servers quote the
// key back, so it is removed, and before the message is cut to length.
func (r *refusal) classify(key string) error {
	text := fmt.Sprint(r.Type, " ", r.Code, " ", r.Message)
	if len(key) >= minKeyBytes {
		r.Message = strings.ReplaceAll(r.Message, key, "[REDACTED]")
	}
	r.Message = textx.Excerpt(strings.Join(strings.Fields(r.Message), " "), maxMessageBytes)
	status := r.status
	if code, err := strconv.Atoi(fmt.Sprint(r.Code)); err == nil && status == http.StatusOK {
		status = code
	}
	outage := &OutageError{RetryAfter: r.retryAfter, Err: r}
	outage.Quota = status == http.StatusTooManyRequests || status == http.StatusPaymentRequired
	rate := exceededRateLimit(text)
	switch {
	case r.unreadable:
		return r
	case rate > 0:
		return &OverflowError{Window: rate, Err: r}
	case status == http.StatusRequestEntityTooLarge:
		return r.overflow(text)
	case status == http.StatusPaymentRequired, noCredit().MatchString(text):
		outage.Reason = NoCredit
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		outage.Reason = KeyRejected
	case status == http.StatusTooManyRequests, throttled().MatchString(text):
		// This comes before overflow, because limits on tokens a minute are worded like it.
		outage.Reason = Overloaded
	case isOverflow(text):
		return r.overflow(text)
	case noTools().MatchString(text):
		outage.Reason = ToolsUnsupported
	case noModel().MatchString(text):
		outage.Reason = ModelNotFound
		outage.Advice = pullAdvice(r.Message)
	case loading().MatchString(text):
		outage.Reason, outage.Advice = Overloaded, "its server is still loading the model, so wait"
	case status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
		outage.Reason = Unreachable
	case status == http.StatusServiceUnavailable, status == statusOverloaded:
		outage.Reason = Overloaded
	default:
		return r
	}
	return outage
}

// pullAdvice names the command that fetches a missing model, if the message is Ollama's.
func pullAdvice(message string) string {
	match := notPulled().FindStringSubmatch(message)
	if match == nil {
		return ""
	}
	return "run ollama pull " + match[1] + ", or correct the model id"
}
