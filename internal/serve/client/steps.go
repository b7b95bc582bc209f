package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/step"
)

// Transcript is [Client.Journal] with the journals of the run's agent steps in their places.
func (c *Client) Transcript(ctx context.Context, run api.Ref, follow bool, each func(step.Entry) error) error {
	return lines(ctx, c, pathOf(run)+"/journal", url.Values{"follow": {strconv.FormatBool(follow)}, "agents": {"true"}}, each)
}

// Steps returns how far each step of a run has got.
func (c *Client) Steps(ctx context.Context, run api.Ref) ([]step.Summary, error) {
	return call[[]step.Summary](ctx, c, http.MethodGet, pathOf(run)+"/steps", nil, nil)
}

// State returns the newest keys that a Curing or a Lifecycle remembers.
func (c *Client) State(ctx context.Context, owner api.Ref, limit int) (wire.State, error) {
	return call[wire.State](ctx, c, http.MethodGet, pathOf(owner)+"/state", url.Values{"limit": {strconv.Itoa(limit)}}, nil)
}
