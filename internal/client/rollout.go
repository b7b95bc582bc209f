package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"leather/api"
	"leather/internal/server"
)

// Rollout returns an agent's revisions, and which of them serves.
func (c *Client) Rollout(ctx context.Context, agent api.Ref, withContent bool) (api.Rollout, error) {
	return call[api.Rollout](ctx, c, http.MethodGet, pathOf(agent)+"/revisions", url.Values{"content": {strconv.FormatBool(withContent)}}, nil)
}

// Undo takes agents back to an earlier revision.
func (c *Client) Undo(ctx context.Context, req server.Undo) (server.Result, error) {
	return post[server.Result](ctx, c, "rollout/undo", req)
}
