// Package notify sends text to messaging services and plain HTTP endpoints.
// It makes one attempt; its errors tell the outbox whether to make another.
package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/markup"
	"leather/internal/base/secret"
)

const (
	sendTimeout   = 15 * time.Second
	postTimeout   = 30 * time.Second
	maxRetryAfter = 24 * time.Hour
	maxReplyBytes = 64 << 10
	// maxEnvelopeBytes holds a hundred of Telegram's longest updates.
	maxEnvelopeBytes = 16 << 20
	plainText        = "text/plain; charset=utf-8"
)

// Error is a failed delivery. It never holds a token, a secret URL or a topic.
type Error struct {
	// Permanent means that the same request would be refused again.
	Permanent bool
	// RetryAfter is the pause that the service asked for, or 0.
	RetryAfter time.Duration
	// Reason is one such as [ReasonRateLimited], or "".
	Reason string

	message string
	status  int
	// movedTo is the id that a Telegram group has had since it became a supergroup, or 0.
	movedTo int64
}

// Error implements error.
func (e *Error) Error() string { return e.message }

// Part is one piece of a [Message].
type Part struct {
	Agent string
	Tags  []string
	// Text comes from [Parts].
	Text string
	// Key is the same on every attempt, and is sent as Idempotency-Key.
	Key string

	// Styled is the same text with its styles, or nil.
	Styled  markup.Text
	Buttons []Button
	// To is zero for the Notifier's own chat.
	To Address
	// Replaces is the id of a message in that chat which is to say this instead, or "".
	Replaces string
}

// Check says what n lacks for its type, or which secret cannot be read. It contacts nothing.
func Check(ctx context.Context, n *api.Notifier, secrets *secret.Resolver) error {
	if n.Spec.Type == Email {
		_, err := smtpServer(ctx, n, secrets)
		return err
	}
	if _, err := prepare(ctx, n, secrets, Part{}); err != nil {
		return &Error{message: err.Error()}
	}
	return nil
}

// Send delivers one part. Type webhook gets the JSON object
// {"agent", "tags", "text"}.
func Send(ctx context.Context, n *api.Notifier, secrets *secret.Resolver, p Part) (Posted, error) {
	reply, failure := send(ctx, n, secrets, p)
	if failure != nil && failure.movedTo != 0 {
		p.To.Chat = strconv.FormatInt(failure.movedTo, 10)
		reply, failure = send(ctx, n, secrets, p)
	}
	if failure != nil && p.Styled != nil && ShowsStyles(n.Spec.Type) && failure.refusesContent() {
		p.Styled = nil
		reply, failure = send(ctx, n, secrets, p)
	}
	if failure != nil {
		return Posted{}, failure
	}
	if !ShowsStyles(n.Spec.Type) {
		return Posted{}, nil
	}
	return postedIn(reply), nil
}

func send(ctx context.Context, n *api.Notifier, secrets *secret.Resolver, p Part) ([]byte, *Error) {
	call, err := prepare(ctx, n, secrets, p)
	if err != nil {
		// The error is not permanent, as the message goes out once the Notifier is put right.
		return nil, &Error{message: err.Error()}
	}
	call.Default("Idempotency-Key", p.Key)
	expectEnvelope := n.Spec.Type == "telegram" || n.Spec.Type == "slack" && n.Spec.URL.IsZero()
	reply, failure := deliver(call, sendTimeout, expectEnvelope)
	if failure == nil {
		return reply, nil
	}
	failure.message = n.Spec.Type + ": " + secrets.Scrub(failure.message)
	if n.Spec.Type == "signal" && failure.status == http.StatusBadRequest {
		// The bridge gives this status to every failure, those of its own network included.
		failure.Permanent = false
	}
	return nil, failure
}

// Unsendable returns the error of a request that can never be sent.
func Unsendable(err error) error { return &Error{Permanent: true, message: err.Error()} }

// Post sends the request of an http output.
func Post(call *httpx.Call) error {
	if _, failure := deliver(call, postTimeout, false); failure != nil {
		return failure
	}
	return nil
}

// envelope is the JSON object in which Telegram and Slack's Web API answer.
type envelope struct {
	OK          bool   `json:"ok"`
	Error       string `json:"error"`
	ErrorCode   int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter float64 `json:"retry_after"`
		MigrateTo  int64   `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

var slackTransientErrors = []string{
	"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout",
}

// deliver sends call, and returns the body of the reply. With expectEnvelope, success also needs an envelope that says so.
func deliver(call *httpx.Call, timeout time.Duration, expectEnvelope bool) ([]byte, *Error) {
	reply, err := call.Do(timeout)
	if err != nil {
		return nil, &Error{message: call.Explain(err, timeout)}
	}
	defer reply.Body.Close()
	limit := int64(maxReplyBytes)
	if expectEnvelope {
		limit = maxEnvelopeBytes
	}
	// The status decides if the body is cut short or is no envelope.
	body, _ := io.ReadAll(io.LimitReader(reply.Body, limit))
	var v envelope
	hasEnvelope := expectEnvelope && json.Unmarshal(body, &v) == nil
	if reply.StatusCode/100 == 2 && (!hasEnvelope || v.OK || v == envelope{}) {
		return body, nil
	}
	return nil, refusal(call, reply, body, v)
}

// refusal says what a reply that is no success means.
func refusal(call *httpx.Call, reply *http.Response, body []byte, v envelope) *Error {
	status := cmp.Or(v.ErrorCode, reply.StatusCode)
	transient := status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooEarly || status == http.StatusTooManyRequests || slices.Contains(slackTransientErrors, v.Error)
	asked := time.Duration(min(max(v.Parameters.RetryAfter, 0), maxRetryAfter.Seconds()) * float64(time.Second))
	inHeader, _ := httpx.RetryAfter(reply.Header, maxRetryAfter)
	cause := call.Excerpt(cmp.Or(v.Description, v.Error, string(body), http.StatusText(status)))
	if status/100 == 3 {
		cause = "the address redirects; give the final one"
	}
	return &Error{
		Permanent:  !transient,
		RetryAfter: max(asked, inHeader),
		Reason:     reasonOf(status, v),
		message:    fmt.Sprintf("status %d: %s", status, cause),
		status:     status,
		movedTo:    v.Parameters.MigrateTo,
	}
}
