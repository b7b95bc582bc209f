package tools

import (
	"cmp"
	"context"

	"leather/api"
)

// Workspace is where a run's built-in tools work.
type Workspace struct {
	// Dir is absolute. Without it, the tools that touch files or run programs refuse.
	Dir string `json:"dir,omitempty"`
	// Yolo lifts the confinement to Dir and the check for dangerous commands. Only a command line sets it.
	Yolo bool `json:"yolo,omitempty"`
	// Sandbox is the agent's own.
	Sandbox api.Sandbox `json:"sandbox,omitzero"`
}

// The keys of what a call's context carries.
type (
	libraryKey     struct{}
	workspaceKey   struct{}
	callerKey      struct{}
	confirmKey     struct{}
	approvedKey    struct{}
	idempotencyKey struct{}
)

// WithRun returns the context for a run's tool calls.
func WithRun(ctx context.Context, l *Library, w Workspace) context.Context {
	return context.WithValue(context.WithValue(ctx, libraryKey{}, l), workspaceKey{}, w)
}

// LibraryOf returns the library of the run that makes a call, or an empty one.
func LibraryOf(ctx context.Context) *Library {
	l, _ := ctx.Value(libraryKey{}).(*Library)
	return cmp.Or(l, &Library{})
}

// WorkspaceOf returns the workspace of the run that makes a call.
func WorkspaceOf(ctx context.Context) Workspace {
	w, _ := ctx.Value(workspaceKey{}).(Workspace)
	return w
}

// WithApproval records whether a person has approved a call. Each call sets it, so that a subagent's inherit no approval.
func WithApproval(ctx context.Context, approved bool) context.Context {
	return context.WithValue(ctx, approvedKey{}, approved)
}

// IsApproved reports whether a person has approved the call.
func IsApproved(ctx context.Context) bool { return ctx.Value(approvedKey{}) == true }

// WithIdempotencyKey has an HTTP tool send a key by which its service can tell a repeated call.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// WithAgent names the agent whose tool calls use the context.
func WithAgent(ctx context.Context, agent string) context.Context {
	return context.WithValue(ctx, callerKey{}, agent)
}

// WithConfirm returns a context in which a call that has waited, for a rate limit or to try again,
// goes on only if confirm lets it.
func WithConfirm(ctx context.Context, confirm func() error) context.Context {
	return context.WithValue(ctx, confirmKey{}, confirm)
}

func reconfirm(ctx context.Context) error {
	if confirm, ok := ctx.Value(confirmKey{}).(func() error); ok {
		return confirm()
	}
	return nil
}
