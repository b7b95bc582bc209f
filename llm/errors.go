package llm

import "time"

// The reasons of an [OutageError].
const (
	Unreachable = "Unreachable"
	Overloaded  = "Overloaded"
	KeyRejected = "KeyRejected"
	KeyMissing  = "KeyMissing"
)

// OutageError is a failure that looks like the endpoint's fault, not the
// request's: a broken connection, throttling, a gateway error, or a key that is
// rejected or cannot be read. The caller's own deadline or cancellation is never one.
type OutageError struct {
	Reason string
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
	Err        error
}

// Error returns the cause's text.
func (e *OutageError) Error() string {
	if e.Err == nil {
		return e.Reason
	}
	return e.Err.Error()
}

// Unwrap returns the cause.
func (e *OutageError) Unwrap() error { return e.Err }

// OverflowError says that the request does not fit the model's context window.
type OverflowError struct {
	// Window is the size in tokens that the server named, or 0.
	Window int
	// PromptTokens is the server's count of the prompt, or 0.
	PromptTokens int
	Err          error
}

// Error returns the cause's text.
func (e *OverflowError) Error() string {
	if e.Err == nil {
		return "the request does not fit the context window"
	}
	return e.Err.Error()
}

// Unwrap returns the cause.
func (e *OverflowError) Unwrap() error { return e.Err }
