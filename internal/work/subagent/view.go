package subagent

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"leather/api"
)

const (
	statePending   = "pending"
	stateQueued    = "queued"
	stateRunning   = "running"
	stateCompleted = "completed"
	stateFailed    = "failed"
	stateCancelled = "cancelled"
	stateTimedOut  = "timed_out"
)

func stateOf(run *api.Run) string {
	switch {
	case run.Phase == api.Succeeded:
		return stateCompleted
	case run.Phase == api.Cancelled:
		return stateCancelled
	case run.Phase == api.Failed && run.Subagent.TimedOut:
		return stateTimedOut
	case run.Phase == api.Failed:
		return stateFailed
	case run.Phase == api.Running:
		return stateRunning
	case run.Subagent.Order == 0:
		return statePending
	}
	return stateQueued
}

// view is a child as its parent's model is told of it.
type view struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Status string `json:"status"`
	Output string `json:"output,omitempty"`
	Error  string `json:"error,omitempty"`
	Note   string `json:"note,omitempty"`
}

// views is the answer about several children.
type views struct {
	Subagents []view `json:"subagents"`
}

func viewOf(run *api.Run, withOutput bool) view {
	v := view{ID: run.Subagent.ID, Name: run.Subagent.Name, Status: stateOf(run)}
	switch {
	case run.Phase.Final():
		v.Error = run.Error
	case v.Status == statePending:
		v.Note = "start it with run_subagent"
	case run.Error != "":
		v.Note = run.Error + "; await_subagent lets it go on"
	}
	if withOutput {
		v.Output = run.Subagent.Result
	}
	return v
}

func (v view) withNote(note string) view {
	v.Note = strings.Trim(note+"; "+v.Note, "; ")
	return v
}

// Clip returns the first limit characters of text, and says so if there were more.
func Clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[truncated after %d characters]", string([]rune(text)[:limit]), limit)
}

// clipTotal cuts the outputs to limit characters in all. What a short one leaves goes to the longer ones.
func clipTotal(all []view, limit int) {
	shortestFirst := make([]*view, len(all))
	for i := range all {
		shortestFirst[i] = &all[i]
	}
	length := func(v *view) int { return utf8.RuneCountInString(v.Output) }
	slices.SortStableFunc(shortestFirst, func(a, b *view) int { return length(a) - length(b) })
	for i, v := range shortestFirst {
		part := min(length(v), limit/(len(all)-i))
		v.Output = Clip(v.Output, part)
		limit -= part
	}
}
