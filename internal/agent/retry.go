package agent

import (
	"errors"
	"slices"

	"leather/internal/agent/tools"
)

// guardSideEffects keeps a failure from leading to a new run, if that would repeat calls that may have changed something.
// The error that it returns then rewinds the run or, where that cannot help, is permanent.
func (r *run) guardSideEffects(err error) error {
	if Resumable(err) || IsPermanent(err) || !r.hasSideEffects() {
		return err
	}
	end, ok := errors.AsType[*terminalError](err)
	if !ok {
		return permanentf("%v; it is not started again, as that would repeat its tool calls", err)
	}
	return &terminalError{reason: err.Error(), permanent: end.outOfRounds, rewind: !end.outOfRounds}
}

// hasSideEffects reports whether any attempt has called a tool that is not known to be read-only.
func (r *run) hasSideEffects() bool {
	called := slices.Concat(r.state.executed, startedCalls(r.journal.past))
	all, _ := r.def.allTools(r.runner.Tools) // A tool that cannot be bound now is not known to be read-only.
	return mayChange(called, &tools.Set{Tools: all})
}
