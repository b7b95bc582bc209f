package agent

import (
	"errors"
	"fmt"

	"leather/internal/agent/document"
	"leather/internal/agent/tools"
	"leather/llm"
	"leather/mcp"
)

// ErrParked is what [Guards.Approve] returns to end the attempt until a person has decided.
var ErrParked = errors.New("waiting for approval")

// ErrTimedOut is wrapped by the error of a run whose clock ran out.
var ErrTimedOut = llm.ErrTimedOut

// Divergence says that a run does not go as its journal does.
type Divergence struct {
	// Step counts from 1.
	Step   int
	Reason string
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("the run diverges from its journal at step %d: %s", d.Step, d.Reason)
}

// terminalError is a failure that follows from the journalled replies, so that retracing them would only meet it again.
type terminalError struct {
	reason string
	// permanent says that no further attempt is made.
	permanent bool
	// outOfRounds says that the journal leads to the failure even without the replies since its last tool result.
	outOfRounds bool
	// rewind says that the next attempt goes on from the last tool result, where it would otherwise be a new run.
	rewind bool
}

func (e *terminalError) Error() string { return e.reason }

func terminalf(format string, args ...any) error {
	return &terminalError{reason: fmt.Sprintf(format, args...)}
}

func permanentf(format string, args ...any) error {
	return &terminalError{reason: fmt.Sprintf(format, args...), permanent: true}
}

// IsOutage reports whether the model, or an MCP server that had not yet been
// sent the call, is down. The run should wait and resume, spending no attempt.
func IsOutage(err error) bool {
	if _, ok := errors.AsType[*llm.OutageError](err); ok {
		return true
	}
	unbound, ok := errors.AsType[*tools.Unavailable](err)
	return ok && unbound.Reason == tools.ReasonMCPServerNotReady || unsent(err)
}

func unsent(err error) bool {
	down, ok := errors.AsType[*mcp.DownError](err)
	return ok && !down.Sent
}

// IsPermanent reports whether there must be no other attempt: the run spent its tokensPerRun,
// kept repeating one call, could only start again and so repeat its side effects, or cannot read its input.
func IsPermanent(err error) bool {
	if _, unreadable := errors.AsType[*document.Error](err); unreadable {
		return true
	}
	if _, blind := errors.AsType[*llm.BlindError](err); blind {
		return true
	}
	end, ok := errors.AsType[*terminalError](err)
	return ok && end.permanent
}

// Resumable reports whether the next attempt should continue from the journal.
// If not, the journal itself leads to the failure, and only a new run can succeed.
func Resumable(err error) bool {
	_, ended := errors.AsType[*terminalError](err)
	_, diverged := errors.AsType[*Divergence](err)
	return rewinds(err) || !ended && !diverged
}

func rewinds(err error) bool {
	end, ok := errors.AsType[*terminalError](err)
	return ok && end.rewind
}
