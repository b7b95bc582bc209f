package notify

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// The reasons that a status gives for the refusals of a service.
const (
	ReasonTokenRejected = "TokenRejected"
	ReasonRateLimited   = "RateLimited"
	ReasonConflict      = "Conflict"
)

// Refusal returns a failure that something other than this package has met. The reason may be "".
func Refusal(reason string, retryAfter time.Duration, message string) *Error {
	return &Error{Reason: reason, RetryAfter: retryAfter, message: message}
}

// SlackReason returns the reason for one of Slack's error codes, or "".
func SlackReason(code string) string {
	rejections := []string{
		"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type", "missing_scope",
	}
	switch {
	case slices.Contains(rejections, code):
		return ReasonTokenRejected
	case code == "ratelimited" || code == "rate_limited":
		return ReasonRateLimited
	}
	return ""
}

func reasonOf(status int, v envelope) string {
	switch {
	// Telegram answers 404 to what does not look like a token.
	case status == http.StatusUnauthorized || v.ErrorCode == http.StatusNotFound:
		return ReasonTokenRejected
	case status == http.StatusTooManyRequests:
		return ReasonRateLimited
	case status == http.StatusConflict:
		return ReasonConflict
	}
	return SlackReason(v.Error)
}

// Stored returns the error as a delivery keeps it, with its reason in front.
func (e *Error) Stored(text string) string {
	if e.Reason == "" {
		return text
	}
	return e.Reason + ": " + text
}

// CutReason takes apart what [Error.Stored] has returned. The reason is "" if there was none.
func CutReason(stored string) (reason, text string) {
	reason, text, _ = strings.Cut(stored, ": ")
	if slices.Contains([]string{ReasonTokenRejected, ReasonRateLimited, ReasonConflict}, reason) {
		return reason, text
	}
	return "", stored
}

// refusesContent reports whether the service may take the same message without its styles.
func (e *Error) refusesContent() bool {
	return e.Permanent && e.Reason == "" && e.movedTo == 0 && (e.status == http.StatusBadRequest || e.status == http.StatusOK)
}
