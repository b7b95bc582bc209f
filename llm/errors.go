package llm

import (
	"errors"
	"time"
)

// The reasons of an [OutageError].
const (
	Unreachable   = "Unreachable"
	Overloaded    = "Overloaded"
	KeyRejected   = "KeyRejected"
	KeyMissing    = "KeyMissing"
	NoCredit      = "NoCredit"
	ModelNotFound = "ModelNotFound"
	// Failing is the reason of a server that refuses even a [Ping], in a way that no other reason names.
	Failing = "Failing"
	// ToolsUnsupported is the reason of a model that is up, but takes no request with tools.
	ToolsUnsupported = "ToolsUnsupported"
)

// ErrTimedOut is the cause with which a caller ends a context whose time has run out, as opposed to losing interest.
var ErrTimedOut = errors.New("the run timed out")

// OutageError is a failure that looks like the endpoint's fault, not the
// request's: a broken connection, throttling, a gateway error, a missing model or
// credit, or a key that is rejected or cannot be read. The caller's own deadline or cancellation is never one.
type OutageError struct {
	Reason string
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
	// Quota says that the account is over a limit, which a smaller request may still be within.
	Quota bool
	// Suspect says that the server has gone down on this very work more than once in a row, so other work should go first.
	Suspect bool
	// Advice says what to do, where the server's words allow more than the reason does.
	Advice string
	Err    error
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
	// Chosen says that Window is the one that the call asked for, and so no limit of the server's.
	Chosen bool
	// PromptTokens is the server's count of the prompt, or 0.
	PromptTokens int
	// Shared says that the context ran out during the call, so that other calls may have filled it.
	Shared bool
	Err    error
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
