package client

import (
	"context"
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
)

// Ratings lists those of a run, newest first.
func (c *Client) Ratings(ctx context.Context, run api.Ref) ([]api.Rating, error) {
	return call[[]api.Rating](ctx, c, http.MethodGet, pathOf(run)+"/ratings", nil, nil)
}

// Rate gives a run the caller's rating, in place of any that it has given before.
func (c *Client) Rate(ctx context.Context, run api.Ref, body wire.Rate) error {
	_, err := post[api.Rating](ctx, c, pathOf(run)+"/rate", body)
	return err
}

// Unrate withdraws a rating.
func (c *Client) Unrate(ctx context.Context, run api.Ref, body wire.Unrate) error {
	_, err := post[struct{}](ctx, c, pathOf(run)+"/unrate", body)
	return err
}
