package client

import (
	"context"
	"net/http"

	"leather/api"
	"leather/internal/work"
)

// Given returns what a run was started with.
func (c *Client) Given(ctx context.Context, run string) (work.Given, error) {
	return call[work.Given](ctx, c, http.MethodGet, pathOf(api.Ref{Kind: api.KindRun, Name: run})+"/input", nil, nil)
}
